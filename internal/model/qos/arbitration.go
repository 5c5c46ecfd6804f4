// Package qos works out what a fabric's SL to VL and VL arbitration tables mean: which ports are alike, which SLs
// are dropped on the routes in use, and which VLs have no weight. It sends nothing.
package qos

import (
	"fmt"
	"slices"

	"madsh/internal/model"
	"madsh/internal/model/smp"
)

// Weight is an entry of an arbitration table: how many units of 64 bytes a VL may send in its turn.
type Weight struct{ VL, Weight uint8 }

func (w Weight) String() string { return fmt.Sprintf("%d:%d", w.VL, w.Weight) }

// Arbitration is a port's two tables, without the entries that the port skips: those with no weight, or with a VL
// that is not operational.
type Arbitration struct {
	High, Low []Weight
	// Known is false unless both tables were read whole. A port with one operational VL needs none.
	Known bool
}

// Arbitrates reports whether a port has several VLs to choose between.
func Arbitrates(info *model.PortInfo) bool { return info.OperationalVLs() > 1 }

// arbitrationOf returns a port's arbitration tables.
func arbitrationOf(n *model.Node, port uint8) (a Arbitration) {
	const perBlock, entrySize, firstHighBlock = 32, 2, 3
	info := n.PortInfo(port)
	if !Arbitrates(info) {
		return Arbitration{Known: info.Known()}
	}
	blocks, _ := n.ArbitrationBlocks(port)
	for _, key := range blocks {
		table := &a.Low
		size := info.Field(smp.PortInfo().VLArbitrationLowCap)
		if key.Index >= firstHighBlock {
			table = &a.High
			size = info.Field(smp.PortInfo().VLArbitrationHighCap)
		}
		// Blocks 2 and 4 are the tables' second halves. What a block holds past its table's size means nothing.
		count := min(int(size)-int(key.Index-1)%2*perBlock, perBlock)
		data := n.Fact(key).Data
		if len(data) < count*entrySize {
			return Arbitration{}
		}
		for entry := range slices.Chunk(data[:count*entrySize], entrySize) {
			if w := (Weight{entry[0] & 0xf, entry[1]}); w.Weight > 0 && !info.Drops(w.VL) {
				*table = append(*table, w)
			}
		}
	}
	a.Known = true
	return a
}

// Starves reports whether an operational VL has no weight while another has. A port that gives no VL any weight
// has not been configured, and arbitrates as its maker chose.
func (a Arbitration) Starves(vl uint8) bool {
	isOwn := func(w Weight) bool { return w.VL == vl }
	return len(a.High)+len(a.Low) > 0 && !slices.ContainsFunc(a.High, isOwn) && !slices.ContainsFunc(a.Low, isOwn)
}
