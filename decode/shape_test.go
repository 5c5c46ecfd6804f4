package decode

import (
	"math/rand/v2"
	"testing"
)

func TestAppendNumberAgreesWithTheValuesText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for _, a := range Builtin().Attributes() {
		for _, f := range a.Leaves() {
			v := a.Over(make([]byte, a.Size())).Get(f)
			if v.IsList() {
				v = v.Index(0)
			}
			for _, n := range []uint64{0, 1, 4, 1<<64 - 1, random.Uint64()} {
				v.SetUint(n)
				if !f.IsPlainNumber() || v.State() != Present {
					continue
				}
				compared++
				if got := string(f.AppendNumber(nil, v.Wire())); got != v.String() {
					t.Errorf("%s.%s: got %q, want %q", a.Name(), f.Path(), got, v)
				}
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d values were compared", compared)
	}
}
