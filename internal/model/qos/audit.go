package qos

import (
	"cmp"
	"maps"
	"slices"

	"madsh/internal/model"
	"madsh/internal/model/topology"
)

const (
	// maxAuditSMPs is the most that an audit reads whole, unless it is told to.
	maxAuditSMPs = 4096
	// sampledPorts is how many switch ports, and how many other ports, stand for a larger fabric.
	sampledPorts = 256
)

// Key names one table of one node.
type Key struct {
	Node *topology.Node
	model.Key
}

// Keys returns the tables that an audit of some exits needs.
func Keys(s *model.State, exits []Exit) map[Key]bool {
	keys := map[Key]bool{}
	for _, exit := range exits {
		n := s.Node(exit.Port.Node)
		info := s.Info(exit.Port)
		for _, pair := range exit.Pairs {
			if info.MapsSLs() {
				keys[Key{n.Node, n.SLToVLKey(pair.In, exit.Port.Number)}] = true
			}
		}
		if Arbitrates(info) {
			blocks, _ := n.ArbitrationBlocks(exit.Port.Number)
			for _, block := range blocks {
				keys[Key{n.Node, block}] = true
			}
		}
	}
	return keys
}

// Sample returns all the exits if they take at most maxAuditSMPs to read. Otherwise it returns some that are
// spread evenly over the fabric, each with one pair.
func Sample(s *model.State, exits []Exit) (sample []Exit) {
	if CountPairs(exits) <= maxAuditSMPs && len(Keys(s, exits)) <= maxAuditSMPs {
		return exits
	}
	for _, ofSwitches := range []bool{true, false} {
		kind := slices.DeleteFunc(slices.Clone(exits), func(e Exit) bool {
			return (e.Port.Node.Type == topology.Switch) != ofSwitches
		})
		count := min(len(kind), sampledPorts)
		for i := range count {
			exit := kind[i*len(kind)/count]
			// A large fabric's snapshot has the table from the next port.
			next := max(slices.IndexFunc(exit.Pairs, func(p Pair) bool { return p.In > exit.Port.Number }), 0)
			sample = append(sample, Exit{exit.Port, exit.Pairs[next : next+1]})
		}
	}
	return sample
}

// CountPairs counts the pairs of all the exits.
func CountPairs(exits []Exit) (count int) {
	for _, exit := range exits {
		count += len(exit.Pairs)
	}
	return count
}

// Fault is an SL that is dropped, or a VL that has no weight, with all the places where that is so.
type Fault struct {
	// SL and VL are those of the first place.
	SL, VL uint8
	Exits  []Exit
}

func (f *Fault) add(port *topology.Port, pair Pair) {
	if len(f.Exits) == 0 || f.Exits[len(f.Exits)-1].Port != port {
		f.Exits = append(f.Exits, Exit{Port: port})
	}
	last := &f.Exits[len(f.Exits)-1]
	if !slices.Contains(last.Pairs, pair) {
		last.Pairs = append(last.Pairs, pair)
	}
}

// Audit is what the known tables show.
type Audit struct {
	// Dropped has a fault for each SL, and Starved for each VL.
	Dropped, Starved []*Fault
	// Pairs counts those whose SL to VL table is known, and Ports those whose weights could be judged.
	Pairs, Ports int
}

// Check judges the exits' tables as far as they are known. Every SL counts, in use or not: an application may choose
// one without asking anyone.
func Check(s *model.State, exits []Exit) (audit Audit) {
	dropped := faults{}
	starved := faults{}
	for _, exit := range exits {
		n := s.Node(exit.Port.Node)
		info := s.Info(exit.Port)
		weights := arbitrationOf(n, exit.Port.Number)
		before := audit.Pairs
		for _, pair := range exit.Pairs {
			table, known := tableOf(n, pair.In, exit.Port.Number)
			if !known {
				continue
			}
			audit.Pairs++
			for i, vl := range table {
				sl := uint8(i)
				switch {
				case info.Drops(vl):
					dropped.of(sl, sl, vl).add(exit.Port, pair)
				case weights.Starves(vl):
					starved.of(vl, sl, vl).add(exit.Port, pair)
				}
			}
		}
		if weights.Known && audit.Pairs > before {
			audit.Ports++
		}
	}
	audit.Dropped = slices.SortedFunc(maps.Values(dropped), func(a, b *Fault) int { return cmp.Compare(a.SL, b.SL) })
	audit.Starved = slices.SortedFunc(maps.Values(starved), func(a, b *Fault) int { return cmp.Compare(a.VL, b.VL) })
	return audit
}

type faults map[uint8]*Fault

func (f faults) of(key, sl, vl uint8) *Fault {
	if f[key] == nil {
		f[key] = &Fault{SL: sl, VL: vl}
	}
	return f[key]
}

// tableOf is [model.Node.SLToVL], except that a port without a table sends everything on VL 0.
func tableOf(n *model.Node, in, out uint8) (_ model.SLToVL, known bool) {
	if !n.PortInfo(out).MapsSLs() {
		return model.SLToVL{}, true
	}
	return n.SLToVL(in, out)
}
