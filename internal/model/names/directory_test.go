package names

import (
	"testing"

	"madsh/decode"
)

const (
	nodeA, portA = 0x0002c9030000a620, 0x0002c9030000a621
	nodeB, portB = 0x0002c9030000a5b4, 0x0002c9030000a5b5
	linkLocal    = 0xfe80 << 48
)

func TestNameReachesEveryAddress(t *testing.T) {
	gid := decode.NewGID(linkLocal, portA)
	for how, teach := range map[string]func(*Directory){
		"a node record":             func(d *Directory) { d.AddNode(nodeA, "a"); d.AddPort(nodeA, portA, 22, 0) },
		"a path, then a LID's name": func(d *Directory) { d.AddAddress(22, gid, 0); d.AddLID(22, "a") },
		"a REQ, then a node's name": func(d *Directory) { d.AddAddress(22, gid, nodeA); d.AddNode(nodeA, "a") },
	} {
		d := New(nil)
		teach(d)
		if d.LID(22) != "a" || d.GID(gid) != "a" || d.GUID(portA) != "a" || d.LID(23) != "" {
			t.Errorf("%s: %q, %q, %q", how, d.LID(22), d.GID(gid), d.GUID(portA))
		}
	}
}

func TestAddressOnRoCE(t *testing.T) {
	ip, _ := decode.ParseGID("192.0.2.1")
	d := New(map[decode.GUID]string{nodeA: "mapped"})
	d.AddAddress(0, ip, nodeA)
	if node, _ := ParseNode("mapped"); d.GID(ip) != "mapped" || !d.HasGID(node, ip) || d.Fresh().GID(ip) != "" {
		t.Errorf("%q", d.GID(ip))
	}
}

func TestLIDThatMovesTakesTheNewName(t *testing.T) {
	d := New(nil)
	d.AddNode(nodeA, "a")
	d.AddNode(nodeB, "b")
	d.AddPort(nodeA, portA, 22, 0)
	d.AddPort(nodeB, portB, 24, 0)
	d.AddAddress(22, decode.NewGID(linkLocal, 0x1234), 0)
	if d.LID(22) != "a" {
		t.Errorf("an alias GUID made it %q", d.LID(22))
	}
	d.AddAddress(22, decode.NewGID(linkLocal, portB), 0)
	if a, _ := ParseNode("a"); d.LID(22) != "b" || d.HasLID(a, 22) {
		t.Errorf("after the move it is %q", d.LID(22))
	}
}
