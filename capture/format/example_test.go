package format_test

import (
	"context"
	"log"
	"os"

	"madsh/capture"
	"madsh/capture/filter"
	"madsh/capture/format"
	"madsh/fixtures"
)

func Example() {
	only, err := filter.Compile("attr == DREP")
	if err != nil {
		log.Fatal(err)
	}
	sample, err := fixtures.SlowPath.Open()
	if err != nil {
		log.Fatal(err)
	}
	file, err := capture.NewFile(sample) // or capture.OpenFile(path)
	if err != nil {
		log.Fatal(err)
	}
	if err := format.Line.Write(context.Background(), os.Stdout, file, only); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 7   0.252282  host-a/1  24 -> 22              CM DREP: LocalCommID 0x91e70200, RemoteCommID 0x5a3c0100  [answers 6 in 160 us]
}
