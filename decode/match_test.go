package decode

import (
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		attr, request, record string
		modifier              uint32
		want                  bool
	}{
		{"PR", "", "DLID=3", 0, true},
		{"PR", "DLID=3 SGID=fe80::1", "DLID=3 SGID=fe80::1 SLID=9", 0, true},
		{"PR", "DLID=3 SGID=fe80::1", "DLID=3 SGID=fe80::2", 0, false},
		{"PR", "RateSelector=0 Rate=5", "Rate=10", 0, true},
		{"PR", "RateSelector=0 Rate=10", "Rate=5", 0, false},
		{"PR", "RateSelector=0 Rate=10", "Rate=10", 0, false},
		{"PR", "RateSelector=1 Rate=40", "Rate=14", 0, true},
		{"PR", "RateSelector=1 Rate=40", "Rate=0x3f", 0, false},
		{"PR", "MTUSelector=2 MTU=2048", "MTU=4096", 0, false},
		{"PR", "MTUSelector=3 MTU=256", "MTU=4096", 0, true},
		{"PR", "MTU=2048", "MTUSelector=2 MTU=2048", 0, true},
		{"PR", "MTU=2048", "MTU=4096", 0, false},
		{"PR", "NumbPath=127 Reversible=no P_Key=0x7fff", "Reversible=yes P_Key=0xffff", 0, true},
		{"PR", "Reversible=yes", "", 0, false},
		{"NR", "NodeType=Switch NodeString=leaf", "NodeType=Switch NodeString=leaf NumPorts=36", 0, true},
		{"NR", "NodeString=leaf", "NodeString=leaf2", 0, false},
		{"PIR", "CapabilityMask=IsSM", "CapabilityMask=0x4a", 0, false},
		{"PIR", "CapabilityMask=IsSM", "CapabilityMask=0x4a", 1 << 31, true},
		{"PIR", "CapabilityMask=IsSM", "CapabilityMask=0x48", 1 << 31, false},
		{"IIR", "TrapNumber=64", "IsGeneric=1 TrapNumber=65", 0, false},
	} {
		a := MustAttribute(ClassSA, c.attr)
		m := a.NewMAD(MethodGetTable, c.modifier)
		for assignment := range strings.FieldsSeq(c.request) {
			name, _, _ := strings.Cut(assignment, "=")
			m.SetComponentMask(m.ComponentMask() | a.MustField(name).Mask())
		}
		if got := set(t, a.View(m), c.request).Matches(set(t, a.New(), c.record)); got != c.want {
			t.Errorf("%s %s against %s: %v", c.attr, c.request, c.record, got)
		}
	}
}

func TestMatchesOneElementOfAList(t *testing.T) {
	a := MustAttribute(ClassSA, "GUIDInfoRecord")
	m := a.NewMAD(MethodGetTable, 0)
	request := set(t, a.View(m), "GUID=1,2")
	m.SetComponentMask(1 << 5)
	if !request.Matches(set(t, a.New(), "GUID=7,2,9")) || request.Matches(set(t, a.New(), "GUID=1,3")) {
		t.Error("the second GUID alone must decide")
	}
}
