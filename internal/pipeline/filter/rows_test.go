package filter

import (
	"math/rand/v2"
	"slices"
	"testing"

	"madsh/capture"
	"madsh/decode"
)

func TestTheShortCutToANumberGivesWhatTheWalkDoes(t *testing.T) {
	random, shortCuts := rand.New(rand.NewPCG(1, 2)), 0
	methods := []decode.Method{decode.MethodGet, decode.MethodGetResp, decode.MethodGetResp, decode.MethodGetTableResp}
	for _, o := range (&fieldIndex{catalog: decode.Builtin()}).rowOperands() {
		for i := 0; i < 24 && o.attribute != nil; i++ {
			m := o.attribute.NewMAD(methods[i%len(methods)], 0)
			for at := decode.HeaderSize; at < len(m); at++ {
				m[at] = byte(random.Uint32())
			}
			if o.attribute.Class() == decode.ClassSA {
				m.SetRecordStride(o.attribute.Size() * random.IntN(2))
			}
			if random.IntN(3) == 0 {
				m = m[:random.IntN(len(m))]
			}
			numbers := func(some func(*scope, test) bool) (all []uint64) {
				f := &capture.Frame{Attribute: o.attribute, Message: m}
				f.MAD = m
				some(&scope{frame: f}, func(s *scope) bool {
					if all = append(all, s.datum.number); s.datum.value.Field() == nil {
						shortCuts++
					}
					return false
				})
				return all
			}
			if got, want := numbers(o.forTests()), numbers(o.some); !slices.Equal(got, want) {
				t.Fatalf("%v of MAD %x is %v, want %v", o.path, []byte(m), got, want)
			}
		}
	}
	if shortCuts < 5000 {
		t.Errorf("the short cut was taken only %d times", shortCuts)
	}
}
