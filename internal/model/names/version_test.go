package names

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"madsh/decode"
)

func TestALaggingReaderSeesTheNamesOfItsVersion(t *testing.T) {
	random, lagged := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		d, then := New(nil), map[uint64][6]string{}
		writer := d.Warning(func() { clear(then) })
		for i := range 20 {
			var now [6]string
			for lid := range now {
				now[lid] = d.LID(decode.LID(lid))
			}
			then[d.Version()] = now
			addAnything(random, writer, i)
			for version, want := range then {
				for lid := range want {
					name := d.LIDAt(decode.LID(lid), version)
					if name != d.LID(decode.LID(lid)) {
						lagged++
					}
					if name != want[lid] {
						t.Fatalf("LID %d was %q, and not %q", lid, want[lid], name)
					}
				}
			}
		}
	}
	if lagged < 1000 {
		t.Errorf("only %d names had changed", lagged)
	}
}

func addAnything(random *rand.Rand, d *Directory, number int) {
	lid, node, port := decode.LID(random.IntN(6)), decode.GUID(random.IntN(6)), decode.GUID(random.IntN(9))
	switch random.IntN(4) {
	case 0:
		d.AddNode(node, strconv.Itoa(number))
	case 1:
		d.AddPort(node, port, lid, uint8(random.IntN(2)))
	case 2:
		d.AddAddress(lid, decode.NewGID(0xfe80<<48, port), node)
	default:
		d.AddLID(lid, strconv.Itoa(number))
	}
}
