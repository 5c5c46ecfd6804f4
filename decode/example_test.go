package decode_test

import (
	"fmt"
	"log"

	"madsh/decode"
)

// Decode a MAD: find its attribute, and print the fields that matter most.
func Example() {
	m := decode.NewMAD(decode.ClassSA, decode.MethodGetResp, 0x0035, 0)
	copy(m[96:], []byte{0, 2, 0, 4, 0, 0, 0, 0, 0, 0x80, 0xff, 0xff, 0, 0, 0x84, 0x83})

	attr := decode.Builtin().Of(m)
	fmt.Println(m.Class(), m.Method(), attr.Name())
	view := attr.View(m)
	for _, field := range attr.Fields() {
		if field.IsBrief() {
			fmt.Printf("%s: %s\n", field.Name(), view.Get(field))
		}
	}
	// Output:
	// SA GetResp PathRecord
	// DLID: 2
	// SLID: 4
	// P_Key: 0xffff
	// SL: 0
	// MTU: exactly 2048 bytes
	// Rate: exactly 10 Gb/s
}

// Build an SA request for paths faster than 5 Gb/s, and test a record against it.
func ExampleView_Matches() {
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	rate := attr.MustField("Rate")

	m := attr.NewMAD(decode.MethodGetTable, 0)
	request := attr.View(m)
	request.SetUint(rate.Selector(), decode.SelectMoreThan)
	if err := request.Get(rate).Set("5 Gb/s"); err != nil {
		log.Fatal(err)
	}

	record := attr.New()
	record.SetUint(rate, 3) // 10 Gb/s has a lower code than 5 Gb/s
	fmt.Println(request.Get(rate), request.Matches(record))
	// Output: more than 5 Gb/s true
}

func ExampleView_WithCapabilities() {
	attr := decode.MustAttribute(decode.ClassPMA, "PortCounters")
	counters, wait := attr.New(), attr.MustField("PortXmitWait")
	fmt.Println(counters.Get(wait))
	fmt.Println(counters.WithCapabilities(decode.Capabilities{Mask: 0x0300}).Get(wait))
	// Output:
	// 0
	// unsupported
}

func ExampleCatalog_Scrub() {
	m := decode.MustAttribute(decode.ClassSMP, "PortInfo").NewMAD(decode.MethodGet, 1)
	m.SetKey(0x1234)
	for start, end := range decode.Builtin().Secrets(m) {
		fmt.Println("a key in bytes", start, "to", end-1)
	}
	fmt.Println(decode.Builtin().Scrub(m), decode.Builtin().HasSecret(m))
	// Output:
	// a key in bytes 24 to 31
	// a key in bytes 64 to 71
	// true false
}

func ExampleCatalog_With() {
	attr, err := decode.NewAttribute(decode.AttributeSpec{
		Name: "FanStatus", Class: decode.ClassSMP, ID: 0xff42,
		Fields: []decode.FieldSpec{{Name: "Speed", Offset: 0, Width: 16, Unit: "rpm"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	catalog, err := decode.Builtin().With(attr)
	if err != nil {
		log.Fatal(err)
	}

	m := decode.NewMAD(decode.ClassSMP, decode.MethodGetResp, 0xff42, 0)
	copy(m.Data(), []byte{0x0b, 0xb8})
	fmt.Println(catalog.Of(m).Name(), attr.View(m).Get(attr.MustField("Speed")))
	// Output: FanStatus 3,000 rpm
}
