package names

import (
	"testing"

	"madsh/decode"
)

func twoNodes() *Directory {
	d := New(nil)
	d.AddNode(nodeA, "a")
	d.AddNode(nodeB, "b")
	return d
}

func TestASubnetHasItsOwnLIDsUntilItIsJoined(t *testing.T) {
	first := twoNodes()
	first.AddPort(nodeA, portA, 4, 0)
	second := first.NewSubnet(first.Version())
	first.AddPort(nodeA, portA, 5, 0)
	second.AddPort(nodeB, portB, 6, 0)
	got := func() [4]string { return [4]string{second.LID(4), second.LID(5), second.LID(6), first.LID(6)} }
	if got() != [4]string{"a", "", "b", ""} {
		t.Errorf("apart: %q", got())
	}
	second.Join(first)
	if got() != [4]string{"a", "a", "b", "b"} {
		t.Errorf("joined: %q", got())
	}
}

func TestALIDsEarlierOwnerIsRemembered(t *testing.T) {
	d := twoNodes()
	before := d.Version()
	d.AddPort(nodeA, portA, 5, 0)
	d.ReleaseLID(5)
	d.AddPort(nodeA, portA, 5, 0)
	if d.HasChangedHands(5, before) {
		t.Error("it came back to the same node")
	}
	d.AddPort(nodeB, portB, 5, 0)
	if !d.HasChangedHands(5, before) || d.AsOf(before).LID(5) != "a" || d.AsOf(d.Version()).LID(5) != "b" {
		t.Errorf("it was %q, and is %q", d.AsOf(before).LID(5), d.LID(5))
	}
}

func TestARewoundCopyStartsWithTheCapturesFirstOwner(t *testing.T) {
	session := twoNodes()
	session.AddPort(nodeB, portB, 5, 1)
	d := session.Copy()
	d.AddPort(nodeA, portA, 5, 0)
	d.AddPort(nodeB, portB, 5, 0)
	d.Rewind(nil)
	b, _ := ParseNode("b")
	if d.LID(5) != "a" || d.HasLID(b, 5) || d.LID(6) != "b" || session.LID(5) != "b" {
		t.Errorf("the copy has %q and %q, and the session %q", d.LID(5), d.LID(6), session.LID(5))
	}
}

func TestLIDsAreLearntUpToTheLimit(t *testing.T) {
	d := twoNodes()
	for i := range maxPages + 1 {
		d.NewSubnet(0).AddPort(nodeA, portA, decode.LID(1+i), 0)
	}
	if d.Unlearnt() != 1 {
		t.Errorf("%d were left out", d.Unlearnt())
	}
}
