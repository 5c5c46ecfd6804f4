package decode_test

import (
	"fmt"
	"log"

	"madsh/decode"
)

func ExampleAttribute_Marshal() {
	type PathQuery struct {
		SLID, DLID decode.LID
		SL         *uint8  // nil is not asked for, and 0 is
		MTU        float64 `mad:",omitempty"`
	}
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	request, err := path.Marshal(decode.MethodGetTable, PathQuery{SLID: 22, DLID: 24, MTU: 2048})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mask %#x, MTU %s\n", request.ComponentMask(), path.View(request).Get(path.MustField("MTU")))

	_, err = path.Marshal(decode.MethodGetTable, PathQuery{SL: new(uint8(16))})
	fmt.Println(err)
	// Output:
	// mask 0x30030, MTU exactly 2048 bytes
	// decode_test.PathQuery.SL: SL cannot be "16": it has 4 bits, so the maximum is 15
}

func ExampleAttribute_Unmarshal() {
	nodeInfo := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	answer := nodeInfo.NewMAD(decode.MethodGetResp, 0)
	copy(answer.Data(), []byte{1, 1, 2, 36})

	var node struct {
		Type     string `mad:"NodeType"`
		NumPorts int
	}
	if err := nodeInfo.Unmarshal(answer, &node); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", node)
	fmt.Println(nodeInfo.Unmarshal(answer, &struct{ NumPort int }{}))
	// Output:
	// {Type:Switch NumPorts:36}
	// struct.NumPort: NodeInfo has no field NumPort; did you mean NumPorts?
}
