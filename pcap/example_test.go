package pcap_test

import (
	"bytes"
	"fmt"
	"log"

	"madsh/decode"
	"madsh/pcap"
)

// Write a MAD to a capture, and find it there again.
func Example() {
	var file bytes.Buffer
	request := decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)
	sent := decode.Packet{Src: decode.Address{LID: 1}, Dst: decode.Address{LID: 4}, MAD: request}
	if err := pcap.NewWriter(&file, pcap.FormatPcapng).WritePacket(&sent); err != nil {
		log.Fatal(err)
	}

	reader, err := pcap.NewReader(&file)
	if err != nil {
		log.Fatal(err)
	}
	var deframer pcap.Deframer
	var record pcap.Record
	for reader.Next(&record) == nil {
		var packet decode.Packet
		if deframer.Deframe(&record, &packet) == pcap.IsMAD {
			fmt.Println(packet)
		}
	}
	// Output: 1 -> 4  SMP Get NodeInfo
}
