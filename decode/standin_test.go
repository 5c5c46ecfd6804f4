package decode_test

import (
	"strings"
	"testing"

	"madsh/decode"
)

func TestKeysDiffer(t *testing.T) {
	first := uint64(decode.NewStandIn(7, 1))
	unknown := uint64(decode.UnknownKey)
	for _, c := range []struct {
		a, b uint64
		want bool
	}{
		{1, 2, true}, {1, 1, false}, {0, 0, false}, {0, first, true}, {0, unknown, true},
		{first, first, false}, {first, uint64(decode.NewStandIn(7, 2)), true},
		{first, uint64(decode.NewStandIn(8, 2)), false}, {first, 0x1234, false}, {first, unknown, false},
	} {
		if decode.KeysDiffer(c.a, c.b) != c.want || decode.KeysDiffer(c.b, c.a) != c.want {
			t.Errorf("KeysDiffer(%#x, %#x) is not %v", c.a, c.b, c.want)
		}
	}
}

// Files hold these bits, so they must never change.
func TestStandInNeverPrintsAsAKey(t *testing.T) {
	record := decode.MustAttribute(decode.ClassSA, "PortInfoRecord")
	key := record.MustField("M_Key")
	view := record.Over(make([]byte, record.Size()))
	view.SetUint(key, 0x57a9d1e7c3a10002)
	for _, v := range []decode.View{view, view.Revealed()} {
		if got := v.Get(key).String(); got != "stand-in-7c3a1-2" {
			t.Errorf("it prints as %s", got)
		}
		if got := v.Get(key.Parent()).String(); got != "hidden" {
			t.Errorf("its group prints as %s", got)
		}
	}
	if err := view.Get(key).Set("stand-in-7c3a1-2"); err == nil || !strings.Contains(err.Error(), "real key") {
		t.Errorf("storing a stand-in gave %v", err)
	}
}

func FuzzParseStandIn(f *testing.F) {
	for _, text := range []string{"stand-in-7c3a1-2", "stand-in-unknown", "stand-in-1-2", "stand-in-fffffff-1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, ok := decode.ParseStandIn(text); ok && (s.String() != text || !decode.IsStandIn(uint64(s))) {
			t.Errorf("%q reads as %s", text, s)
		}
	})
}
