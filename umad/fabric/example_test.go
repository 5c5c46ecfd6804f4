package fabric_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"madsh/fixtures"
	"madsh/umad"
	"madsh/umad/fabric"
)

// sample stands in for a client on [umad.Open].
func sample(capture fixtures.Capture) *umad.Client {
	transport, err := fixtures.Transport(capture, fixtures.Faults{})
	if err != nil {
		log.Fatal(err)
	}
	return umad.NewClient(transport, umad.Options{Timeout: time.Minute})
}

func ExampleDiscover() {
	client := sample(fixtures.TwoPorts)
	defer client.Close()

	found, err := fabric.Discover(context.Background(), client)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range found.Local.Node.Ports {
		fmt.Printf("%s, LID %d: %dX %s, %g Gb/s, to %s\n", p, p.LID, p.Lanes, p.Speed, p.Gbps, p.Peer)
	}
	fmt.Println(len(found.Nodes), "nodes,", len(found.Problems), "problems")
	// Output:
	// host-a port 1, LID 22: 1X SDR, 2.5 Gb/s, to switch port 2
	// host-a port 2, LID 23: 4X SDR, 10 Gb/s, to switch port 3
	// 4 nodes, 0 problems
}

func ExampleReadCounters() {
	client := sample(fixtures.Saturated)
	defer client.Close()

	ctx := context.Background()
	target, err := fabric.Resolve(ctx, client, "host-b")
	if err != nil {
		log.Fatal(err)
	}
	readings, err := fabric.ReadCounters(ctx, client, target)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"PortXmitData", "PortRcvData", "PortUnicastRcvPkts"} {
		if c, err := readings[0].Counter(name); err != nil {
			fmt.Println(err)
		} else {
			fmt.Printf("%+v\n", c)
		}
	}
	// Output:
	// {Name:PortXmitData Value:360000000 Wide:false Saturated:false}
	// {Name:PortRcvData Value:17179869180 Wide:false Saturated:true}
	// PortUnicastRcvPkts of host-b port 1: unsupported operation
}
