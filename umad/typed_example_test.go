package umad_test

import (
	"context"
	"fmt"
	"log"

	"madsh/decode"
	"madsh/fixtures"
	"madsh/umad"
)

func ExampleGet() {
	transport, err := fixtures.Transport(fixtures.TwoPorts, fixtures.Faults{})
	if err != nil {
		log.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{})
	defer client.Close()

	type Port struct {
		LID   decode.LID
		State string  `mad:"PortState"`
		Width string  `mad:"LinkWidthActive"`
		MTU   float64 `mad:"NeighborMTU"`
	}
	portInfo := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	port, err := umad.Get[Port](context.Background(), client, decode.LID(22), portInfo, struct{ Port int }{1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", port)
	// Output: {LID:22 State:Active Width:1X MTU:2048}
}

func ExampleTable() {
	transport, err := fixtures.Transport(fixtures.SlowPath, fixtures.Faults{})
	if err != nil {
		log.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{})
	defer client.Close()

	type Node struct {
		LID  decode.LID
		Name string `mad:"NodeDescription"`
	}
	nodeRecord := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	switches, err := umad.Table[Node](context.Background(), client, nodeRecord, struct{ NodeType string }{"Switch"})
	if err != nil {
		log.Fatal(err)
	}
	for _, node := range switches {
		fmt.Printf("%d %q\n", node.LID, node.Name)
	}
	// Output:
	// 2 "edge-1"
	// 4 "old-core"
	// 5 "edge-2"
}
