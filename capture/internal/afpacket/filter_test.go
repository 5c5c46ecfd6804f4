package afpacket

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/net/bpf"

	"madsh/capture/internal/live"
	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

// passing runs the filter in an interpreter, and returns the frames that it passes.
func passing(t *testing.T, s live.Selection, frames ...[]byte) (passed [][]byte) {
	t.Helper()
	program, err := filter(s)
	if err != nil {
		t.Fatal(err)
	}
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	for _, frame := range frames {
		if n, err := machine.Run(frame); err != nil {
			t.Fatal(err)
		} else if n > 0 {
			passed = append(passed, frame)
		}
	}
	return passed
}

func framesOf(t *testing.T, name string) (frames [][]byte) {
	file, err := os.Open(testenv.Data(t, "captures/"+name+".pcap"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := pcap.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for record := (pcap.Record{}); reader.Next(&record) == nil; {
		frames = append(frames, slices.Clone(record.Data))
	}
	return frames
}

func TestFilterOnRealCaptures(t *testing.T) {
	for name, want := range map[string][2]int{ // packets and MADs
		"kernel-cm-ipv4": {17, 5}, "kernel-cm-ipv6": {17, 5}, "kernel-cm-vlan": {17, 5}, "kernel-sa-rmpp-ipv6": {15, 15},
		"public-roce-nvme": {65, 5}, "public-roce-two-connections": {96, 12}, "public-no-mad-dc": {29, 0}, "public-no-mad-ud": {21, 0},
	} {
		frames := framesOf(t, name)
		if got := [2]int{len(frames), len(passing(t, live.Selection{}, frames...))}; got != want {
			t.Errorf("%s: %d packets and MADs, want %d", name, got, want)
		}
	}
}

func TestFilterSelects(t *testing.T) {
	frames := append(framesOf(t, "kernel-cm-vlan"), framesOf(t, "kernel-sa-rmpp-ipv6")...)
	cm, sa := decode.ClassCM, decode.ClassSA
	for _, c := range []struct {
		selection live.Selection
		want      int
	}{
		{live.Selection{Classes: []decode.Class{cm}}, 5},
		{live.Selection{Classes: []decode.Class{sa, decode.ClassPMA, cm}}, 20},
		{live.Selection{Except: []decode.Class{decode.ClassSMP, cm}}, 15},
		{live.Selection{Classes: []decode.Class{cm}, Attributes: []decode.AttrID{0x10, 0x99, 0x16}}, 2},
		{live.Selection{Classes: slices.Repeat([]decode.Class{cm}, 100), Attributes: slices.Repeat([]decode.AttrID{0x10}, 100)}, 1},
	} {
		if got := len(passing(t, c.selection, frames...)); got != c.want {
			t.Errorf("%+v passes %d, want %d", c.selection, got, c.want)
		}
	}
}

func TestFilterFollowsTheHeaders(t *testing.T) {
	mad := passing(t, live.Selection{}, framesOf(t, "kernel-cm-ipv4")...)[0]
	addresses, ip, udp, bth := mad[:12], mad[14:34], mad[34:42], mad[42:]
	changed := func(at int, value byte) []byte {
		frame := slices.Clone(mad)
		frame[at] = value
		return frame
	}
	tunnel := func(protocol byte, parts ...[]byte) []byte {
		return slices.Concat(changed(14+9, protocol)[:34], slices.Concat(parts...))
	}
	vxlan := []byte{2: 0x12, 0xb5, 15: 0}
	for name, c := range map[string]struct {
		frame []byte
		want  int
	}{
		"two VLAN tags":    {slices.Concat(addresses, []byte{0x88, 0xa8, 0, 1, 0x81, 0, 0, 2}, mad[12:]), 1},
		"IPv4 options":     {slices.Concat(addresses, []byte{8, 0, 0x46}, ip[1:], []byte{1, 1, 1, 1}, udp, bth), 1},
		"IP in GRE":        {tunnel(47, []byte{0, 0, 8, 0}, mad[14:]), 1},
		"GRE with options": {tunnel(47, []byte{0xb0, 0, 0x65, 0x58, 15: 0}, mad), 1},
		"ERSPAN I":         {tunnel(47, []byte{0, 0, 0x88, 0xbe}, mad), 1},
		"ERSPAN II":        {tunnel(47, []byte{0x10, 0, 0x88, 0xbe, 15: 0}, mad), 1},
		"ERSPAN III":       {tunnel(47, []byte{0x10, 0, 0x22, 0xeb, 19: 0}, mad), 1},
		"its subheader":    {tunnel(47, []byte{0x10, 0, 0x22, 0xeb, 19: 1, 27: 0}, mad), 1},
		"VXLAN":            {tunnel(17, vxlan, mad), 1},
		"data in VXLAN":    {tunnel(17, vxlan, changed(42, 0x04)), 0},
		"RoCE v1":          {slices.Concat(addresses, []byte{0x89, 0x15}, make([]byte, 40), bth), 1},
		"congestion marks": {changed(42+4, 0xc0), 1},
		"a later fragment": {changed(14+7, 1), 0},
		"TCP":              {changed(14+9, 6), 0},
		"another UDP port": {changed(34+3, 0), 0},
		"a reliable send":  {changed(42, 0x04), 0},
		"QP 0x101":         {changed(42+6, 1), 0},
		"cut in its BTH":   {mad[:45], 0},
	} {
		if got := len(passing(t, live.Selection{}, c.frame)); got != c.want {
			t.Errorf("%s: passed %d, want %d", name, got, c.want)
		}
	}
}
