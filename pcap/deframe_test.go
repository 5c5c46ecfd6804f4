package pcap_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"madsh/decode"
	"madsh/pcap"
)

var macs = []byte{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2}

// linkSamples has one MAD on every link. gopacket makes the Ethernet, IP and UDP headers.
func linkSamples(tb testing.TB) (map[string]pcap.Record, decode.MAD) {
	p := samplePackets()[3]
	erf := pcap.Frame(&p)[0].Data
	native := erf[16:]
	global := native[8 : len(native)-2]
	serialize := func(stack ...gopacket.SerializableLayer) []byte {
		udp := &layers.UDP{SrcPort: 49152, DstPort: 4791}
		if err := udp.SetNetworkLayerForChecksum(stack[len(stack)-1].(gopacket.NetworkLayer)); err != nil {
			tb.Fatal(err)
		}
		buffer := gopacket.NewSerializeBuffer()
		if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, append(stack, udp, gopacket.Payload(global[40:]))...); err != nil {
			tb.Fatal(err)
		}
		return buffer.Bytes()
	}
	ethernet := func(next layers.EthernetType) *layers.Ethernet {
		return &layers.Ethernet{DstMAC: macs[:6], SrcMAC: macs[6:], EthernetType: next}
	}
	v4 := &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2}}
	v6 := &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolUDP, SrcIP: p.Src.GID[:], DstIP: p.Dst.GID[:]}
	withOptions := *v4
	withOptions.Options = []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}}
	erfOf := func(kind byte, extensions, payload, padding []byte) []byte {
		record := slices.Concat(erf[:16], extensions, payload, padding)
		record[8] = kind
		binary.BigEndian.PutUint16(record[10:], uint16(len(record)))
		binary.BigEndian.PutUint16(record[14:], uint16(len(payload)))
		return record
	}
	onEthernet := serialize(ethernet(layers.EthernetTypeIPv4), v4)
	samples := map[string]pcap.Record{
		"ERF":                     {Link: pcap.LinkERF, Data: erf},
		"ERF, extensions, padded": {Link: pcap.LinkERF, Data: erfOf(21|0x80, []byte{0x91, 1, 2, 3, 4, 5, 6, 7, 0x10, 1, 2, 3, 4, 5, 6, 7}, native, make([]byte, 6))},
		"ERF Ethernet":            {Link: pcap.LinkERF, Data: erfOf(2, []byte{0, 0}, onEthernet, nil)},
		"ERF IPv6":                {Link: pcap.LinkERF, Data: erfOf(23, nil, serialize(v6), nil)},
		"InfiniBand":              {Link: pcap.LinkInfiniBand, Data: native},
		"RoCE v1":                 {Link: pcap.LinkEthernet, Data: slices.Concat(macs, []byte{0x89, 0x15}, global)},
		"IPv4, FCS":               {Link: pcap.LinkEthernet, Data: slices.Concat(onEthernet, []byte{1, 2, 3, 4})},
		"IPv4 options":            {Link: pcap.LinkEthernet, Data: serialize(ethernet(layers.EthernetTypeIPv4), &withOptions)},
		"stacked VLANs": {Link: pcap.LinkEthernet, Data: serialize(ethernet(layers.EthernetTypeQinQ),
			&layers.Dot1Q{VLANIdentifier: 5, Type: layers.EthernetTypeDot1Q}, &layers.Dot1Q{VLANIdentifier: 6, Type: layers.EthernetTypeIPv6}, v6)},
		"cooked v1": {Link: pcap.LinkLinuxSLL, Data: slices.Concat([]byte{0, 4, 0, 1, 0, 6}, macs[:8], []byte{8, 0}, serialize(v4))},
		"cooked v2": {Link: pcap.LinkLinuxSLL2, Data: slices.Concat([]byte{0x86, 0xdd, 0, 0, 0, 0, 0, 2, 0, 1, 0, 6}, macs[:8], serialize(v6))},
		"raw IPv4":  {Link: pcap.LinkRawIP, Data: serialize(v4)},
		"link 229":  {Link: 229, Data: serialize(v6)},
		"loopback":  {Link: 0, Data: slices.Concat([]byte{2, 0, 0, 0}, serialize(v4))},
	}
	maps.Copy(samples, tunnelSamples(tb, onEthernet))
	return samples, p.MAD
}

func TestEveryLink(t *testing.T) {
	samples, mad := linkSamples(t)
	for name, record := range samples {
		var p decode.Packet
		if verdict := new(pcap.Deframer).Deframe(&record, &p); verdict != pcap.IsMAD || !bytes.Equal(p.MAD, mad) {
			t.Fatalf("%s: %v, %x", name, verdict, p.MAD)
		}
		source, destination := p.Src.GID.String(), p.Dst.GID.String()
		if (source != "fe80::22" || destination != "fe80::3") && (p.Src.GID != ipv4(192, 0, 2, 1) || p.Dst.GID != ipv4(192, 0, 2, 2)) {
			t.Errorf("%s: from %s to %s", name, source, destination)
		}
		if want := map[string]decode.Direction{"cooked v1": decode.Sent, "cooked v2": decode.Received}[name]; p.Direction != want {
			t.Errorf("%s: direction %d", name, p.Direction)
		}
		start := bytes.Index(record.Data, mad)
		for size := range len(record.Data) {
			snapped := pcap.Record{Link: record.Link, Data: record.Data[:size:size]}
			verdict := new(pcap.Deframer).Deframe(&snapped, &p)
			if size < start+18 && verdict != pcap.Snapped || size >= start+18 && (verdict != pcap.IsMAD || len(p.MAD) != min(size-start, decode.Size)) {
				t.Fatalf("%s snapped at %d: %v, with %d bytes", name, size, verdict, len(p.MAD))
			}
		}
	}
}

func ipv4(a, b, c, d byte) decode.GID { return decode.GID{10: 0xff, 0xff, a, b, c, d} }

func TestTsharkFindsTheMADOnEveryLink(t *testing.T) {
	t.Parallel()
	samples, _ := linkSamples(t)
	names := slices.Sorted(maps.Keys(samples))
	var records []pcap.Record
	for _, name := range names {
		record := samples[name]
		record = record.Clone()
		for _, address := range record.Addresses() {
			if len(address) >= 4 {
				address[len(address)-1] ^= 0x40
			}
		}
		if record.Seal(); record.CheckCRC() != nil {
			t.Errorf("%s, once sealed: %v", name, record.CheckCRC())
		}
		records = append(records, record)
	}
	out := run(t, "tshark", "-r", save(t, write(t, pcap.FormatPcapng, records)), "-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
		"-Y", "infiniband.pathrecord.dlid == 24 && "+
			"!(ip.checksum.status !== 1) && !(udp.checksum.status !== 1) && !(gre.checksum.status !== 1) && "+
			"(ip.src == 192.0.2.65 || ipv6.src == fe80::62 || infiniband.grh.sgid == fe80::62)", "-T", "fields", "-e", "frame.number")
	if found := bytes.Fields(out); len(found) != len(names) {
		t.Errorf("tshark finds the MAD, new addresses and right checksums only in frames %s of %q", found, names)
	}
}

func TestWhyAPacketIsNoMAD(t *testing.T) {
	samples, _ := linkSamples(t)
	changed := func(name string, at int, to ...byte) pcap.Record {
		record := samples[name]
		record = record.Clone()
		copy(record.Data[at:], to)
		return record
	}
	for name, c := range map[string]struct {
		record pcap.Record
		want   pcap.Verdict
	}{
		"a reliable send to QP 1": {changed("raw IPv4", 28, 0x04), pcap.OtherTraffic},
		"a datagram to QP 2":      {changed("raw IPv4", 35, 2), pcap.OtherTraffic},
		"another UDP port":        {changed("raw IPv4", 22, 0, 53), pcap.OtherProtocol},
		"a later fragment":        {changed("raw IPv4", 7, 9), pcap.OtherProtocol},
		"ARP":                     {changed("RoCE v1", 12, 8, 6), pcap.OtherProtocol},
		"a raw InfiniBand packet": {changed("InfiniBand", 1, 0), pcap.OtherProtocol},
		"flow control":            {changed("ERF", 8, 25), pcap.OtherProtocol},
		"no room for a MAD":       {changed("raw IPv4", 24, 0, 40), pcap.Malformed},
		"Wi-Fi":                   {pcap.Record{Link: 105, Data: make([]byte, 300)}, pcap.UnknownLink},
	} {
		if got := new(pcap.Deframer).Deframe(&c.record, new(decode.Packet)); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestRedirectedQueuePair(t *testing.T) {
	info := decode.MustAttribute(decode.ClassPMA, "ClassPortInfo")
	request := decode.Packet{Src: decode.Address{LID: 1, QP: 1}, Dst: decode.Address{LID: 7, QP: 0x10}, MAD: decode.NewMAD(decode.ClassPMA, decode.MethodGet, 0x12, 0)}
	redirect := decode.Packet{Src: decode.Address{LID: 5, QP: 1}, Dst: request.Src, MAD: request.MAD.Reply(decode.StatusRedirect)}
	info.RawView(redirect.MAD).SetUint(info.MustField("RedirectLID"), 7)
	info.RawView(redirect.MAD).SetUint(info.MustField("RedirectQP"), 0x10)
	otherLID, otherClass := request, request
	otherLID.Dst.LID, otherClass.MAD = 8, decode.NewMAD(decode.ClassCM, decode.MethodSend, 0x10, 0)

	var deframer pcap.Deframer
	var got []bool
	for _, p := range []decode.Packet{request, redirect, request, otherLID, otherClass} {
		got = append(got, deframer.Deframe(&pcap.Frame(&p)[0], new(decode.Packet)) == pcap.IsMAD)
	}
	if want := []bool{false, true, true, false, false}; !slices.Equal(got, want) {
		t.Errorf("taken for MADs: %v, want %v", got, want)
	}
}

func FuzzDeframe(f *testing.F) {
	samples, _ := linkSamples(f)
	for _, record := range samples {
		f.Add(uint16(record.Link), record.Data)
	}
	f.Fuzz(func(t *testing.T, link uint16, data []byte) {
		record := pcap.Record{Link: pcap.LinkType(link), Data: slices.Clip(slices.Clone(data))}
		var before, after decode.Packet
		verdict := new(pcap.Deframer).Deframe(&record, &before)
		before.MAD = slices.Clone(before.MAD)
		for _, address := range record.Addresses() {
			clear(address)
		}
		record.Seal()
		if err := record.CheckCRC(); err != nil {
			t.Fatal("once sealed:", err)
		}
		if verdict == pcap.IsMAD && (new(pcap.Deframer).Deframe(&record, &after) != verdict || !bytes.Equal(before.MAD, after.MAD)) {
			t.Fatalf("sealing changed the MAD from %x to %x", before.MAD, after.MAD)
		}
	})
}
