package madlayer_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap/madlayer"
)

func packetsOf(t *testing.T, name string) (packets [][]byte, link layers.LinkType) {
	madlayer.Register()
	file, err := os.ReadFile(testenv.Data(t, "captures/"+name+".pcap"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := pcapgo.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for {
		data, _, err := reader.ReadPacketData()
		if err != nil {
			return packets, reader.LinkType()
		}
		packets = append(packets, data)
	}
}

func TestRealCaptures(t *testing.T) {
	for name, want := range map[string]int{
		"public-ib-2008": 17, "public-ib-rping": 5, "public-roce-two-connections": 12,
		"kernel-cm-vlan": 5, "kernel-cm-ipv6": 5, "public-no-mad-dc": 0, "public-no-mad-ud": 0,
	} {
		packets, link := packetsOf(t, name)
		mads := 0
		for i, data := range packets {
			packet := gopacket.NewPacket(data, link, gopacket.Default)
			if failure := packet.ErrorLayer(); failure != nil {
				t.Errorf("%s, frame %d: %v", name, i+1, failure.Error())
			}
			if mad, ok := packet.ApplicationLayer().(*madlayer.MAD); ok {
				if mads++; len(mad.MAD) != decode.Size || mad.Attribute == nil || packet.String() == "" {
					t.Errorf("%s, frame %d: %x is not a known MAD", name, i+1, mad.MAD)
				}
			}
		}
		if mads != want {
			t.Errorf("%s has %d MADs, want %d", name, mads, want)
		}
	}
}

func TestDecodingLayerParser(t *testing.T) {
	packets, _ := packetsOf(t, "kernel-cm-ipv4")
	var headers madlayer.Headers
	var mad madlayer.MAD
	parser := gopacket.NewDecodingLayerParser(layers.LayerTypeEthernet, new(layers.Ethernet), new(layers.IPv4), new(layers.UDP), &headers, &mad, new(gopacket.Payload))
	var names []string
	var decoded []gopacket.LayerType
	for _, data := range packets {
		if err := parser.DecodeLayers(data, &decoded); err != nil {
			t.Fatal(err)
		}
		if slices.Contains(decoded, madlayer.LayerTypeMAD) && headers.Dst.QP == 1 && len(headers.Contents) == 20 {
			names = append(names, mad.Attribute.Name())
		}
	}
	if want := []string{"REQ", "REP", "RTU", "DREQ", "DREP"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
	if err := parser.DecodeLayers(packets[0][:120], &decoded); err != nil || !parser.Truncated || len(mad.MAD) != 120-62 {
		t.Errorf("a snapped packet gave %v, Truncated=%t and %d bytes", err, parser.Truncated, len(mad.MAD))
	}
}
