package export_test

import (
	"bytes"
	"net"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"madsh/capture"
	"madsh/internal/pipeline/export"
	"madsh/pcap"
)

// inUDP puts a payload in an Ethernet frame with right checksums.
func inUDP(t *testing.T, port layers.UDPPort, payload []byte) []byte {
	mac := net.HardwareAddr{0x0c, 0x42, 0xa1, 7, 7, 7}
	ethernet := &layers.Ethernet{SrcMAC: mac, DstMAC: mac, EthernetType: layers.EthernetTypeIPv4}
	ip := &layers.IPv4{
		Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{192, 0, 2, 5}, DstIP: net.IP{192, 0, 2, 6},
	}
	udp := &layers.UDP{SrcPort: 50000, DstPort: port}
	must(t, udp.SetNetworkLayerForChecksum(ip))
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	must(t, gopacket.SerializeLayers(buffer, options, ethernet, ip, udp, gopacket.Payload(payload)))
	return buffer.Bytes()
}

// The frame's ICRC is wrong, and stays so when a key gets a stand-in. The checksums that cover it must still be right.
func TestMirroredFramesLoseTheirKeysAndKeepRightChecksums(t *testing.T) {
	const bthStart, vcrcSize = 16 + 8, 2
	for name, options := range map[string]export.Options{
		"stand-ins": {}, "scrub": {Scrub: true}, "anonymize": {Anonymize: true},
	} {
		f := conversation(t, keyedQuery(1, realKey))[0]
		native := pcap.Frame(&f.Packet)[0].Data
		roce := inUDP(t, 4791, native[bthStart:len(native)-vcrcSize])
		data := inUDP(t, 4789, append([]byte{8, 7: 0}, roce...))
		f.Record = pcap.Record{Time: f.Time, Link: pcap.LinkEthernet, Data: data, Length: len(data)}

		path, _ := exported(t, "out.pcap", options, []*capture.Frame{f}, all)
		written := contents(t, path)
		if bytes.Contains(written, realBytes[:4]) {
			t.Errorf("%s: the file holds the key", name)
		}
		hasAddress := bytes.Contains(written, []byte{192, 0, 2}) || bytes.Contains(written, []byte{0x0c, 0x42, 0xa1})
		if hasAddress == options.Anonymize {
			t.Errorf("%s: real addresses are in the file: %v", name, hasAddress)
		}
		status := tshark(t, "-r", path, "-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE",
			"-T", "fields", "-e", "ip.checksum.status", "-e", "udp.checksum.status")
		if status != "1,1\t1,1\n" {
			t.Errorf("%s: tshark gives the IP and UDP checksums the status %q", name, status)
		}
	}
}
