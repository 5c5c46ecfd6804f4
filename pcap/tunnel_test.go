package pcap_test

import (
	"bytes"
	"net"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"madsh/decode"
	"madsh/pcap"
)

var (
	outerMAC  = net.HardwareAddr{2, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5}
	outerIPv4 = net.IP{198, 51, 100, 77}
	outerIPv6 = net.ParseIP("2001:db8::77")
)

// tunnelSamples has an Ethernet frame with IPv4 in every tunnel.
func tunnelSamples(tb testing.TB, frame []byte) map[string]pcap.Record {
	wrap := func(stack ...gopacket.SerializableLayer) pcap.Record {
		ethernet := &layers.Ethernet{DstMAC: outerMAC, SrcMAC: outerMAC, EthernetType: layers.EthernetTypeIPv4}
		if stack[0].LayerType() == layers.LayerTypeIPv6 {
			ethernet.EthernetType = layers.EthernetTypeIPv6
		}
		buffer := gopacket.NewSerializeBuffer()
		options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
		if err := gopacket.SerializeLayers(buffer, options, slices.Insert(stack, 0, gopacket.SerializableLayer(ethernet))...); err != nil {
			tb.Fatal(err)
		}
		return pcap.Record{Link: pcap.LinkEthernet, Data: buffer.Bytes()}
	}
	inGRE := func(gre layers.GRE, payload ...[]byte) pcap.Record {
		ip := &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolGRE, SrcIP: outerIPv4, DstIP: outerIPv4}
		return wrap(ip, &gre, gopacket.Payload(slices.Concat(payload...)))
	}
	v6 := &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolUDP, SrcIP: outerIPv6, DstIP: outerIPv6}
	udp := &layers.UDP{SrcPort: 50000, DstPort: 4789}
	if err := udp.SetNetworkLayerForChecksum(v6); err != nil {
		tb.Fatal(err)
	}
	type3 := layers.GRE{Protocol: 0x22eb, SeqPresent: true}
	return map[string]pcap.Record{
		"GRE":                   inGRE(layers.GRE{Protocol: layers.EthernetTypeIPv4}, frame[14:]),
		"GRE, checksum, key":    inGRE(layers.GRE{Protocol: 0x6558, ChecksumPresent: true, KeyPresent: true}, frame),
		"ERSPAN I":              inGRE(layers.GRE{Protocol: 0x88be}, frame),
		"ERSPAN II":             inGRE(layers.GRE{Protocol: 0x88be, SeqPresent: true}, []byte{0x10, 7: 0}, frame),
		"ERSPAN III":            inGRE(type3, []byte{0x20, 11: 0}, frame),
		"ERSPAN III, subheader": inGRE(type3, []byte{0x20, 11: 1, 3 << 2, 19: 0}, frame),
		"VXLAN":                 wrap(v6, udp, &layers.VXLAN{ValidIDFlag: true, VNI: 5}, gopacket.Payload(frame)),
	}
}

func TestAddressesIncludeATunnels(t *testing.T) {
	samples, _ := linkSamples(t)
	for name, record := range tunnelSamples(t, samples["IPv4 options"].Data) {
		for _, address := range record.Addresses() {
			clear(address)
		}
		for _, address := range [][]byte{outerMAC, outerIPv4, outerIPv6, macs[:6], {192, 0, 2, 1}} {
			if bytes.Contains(record.Data, address) {
				t.Errorf("%s still has %x", name, address)
			}
		}
	}
}

func TestAMirrorThatTruncatesGivesASnappedMAD(t *testing.T) {
	samples, mad := linkSamples(t)
	frame := samples["IPv4 options"].Data
	for name, record := range tunnelSamples(t, frame[:bytes.Index(frame, mad)+100]) {
		record.Data = append(record.Data, 1, 2, 3, 4) // the outer frame's FCS
		record.Seal()
		var p decode.Packet
		if verdict := new(pcap.Deframer).Deframe(&record, &p); verdict != pcap.IsMAD || !bytes.Equal(p.MAD, mad[:100]) {
			t.Errorf("%s: %v, with %d bytes", name, verdict, len(p.MAD))
		}
	}
}
