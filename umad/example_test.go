package umad_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"madsh/decode"
	"madsh/fixtures"
	"madsh/umad"
)

// Ask the SA for a path. On a host with an adapter, the transport comes from [umad.Open].
func Example() {
	transport, err := fixtures.Transport(fixtures.SlowPath, fixtures.Faults{})
	if err != nil {
		log.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{Timeout: time.Minute})
	defer client.Close()

	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	query := path.NewMAD(decode.MethodGet, 0)
	path.View(query).SetUint(path.MustField("SLID"), 22)
	path.View(query).SetUint(path.MustField("DLID"), 24)
	fmt.Println(query)

	response, err := client.Do(context.Background(), umad.Request{MAD: query})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(path.View(response.MAD).Get(path.MustField("Rate")))
	// Output:
	// SA Get PathRecord: DLID 24, SLID 22
	// exactly 2.5 Gb/s
}
