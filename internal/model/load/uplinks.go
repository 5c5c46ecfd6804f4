package load

import (
	"cmp"
	"math"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// crowding is how many times their even share some uplinks must carry to be few. It is below 2, so that one of two
// uplinks is few for an odd number of hosts too.
const crowding = 1.75

// Imbalance is a leaf that sends most remote hosts up a few of its equal uplinks.
type Imbalance struct {
	Leaf *topology.Node
	// Busy are the few, the busiest first, and Uplinks counts those that would do as well, with them.
	Busy    []*topology.Port
	Uplinks int
	// Busy has Carried of the Remote hosts' LIDs, and would have Even if they were spread out.
	Carried, Remote, Even int
	// MayBeDesign says that other leaves do the same, and nothing shows that the routing engine would do better.
	MayBeDesign bool
}

// Imbalances returns the leaves that use their uplinks unevenly, and those whose tables are not known well enough to
// say. A leaf is a switch with hosts, and its uplinks lead to switches with fewer, so an even ring or torus has none.
// An uplink is equal to another, for one host, if it is as fast and on a shortest way there.
func Imbalances(s *model.State) (found []Imbalance, unknown []*topology.Node) {
	hosts, _ := Hosts(s, func(p *topology.Port) bool { return !p.Node.IsAggregationNode() })
	t := tree{SwitchGraph: newGraph(s, hosts)}
	for _, v := range t.Switches {
		if len(v.Hosts) > 0 {
			t.leaves = append(t.leaves, newLeaf(t.SwitchGraph, v))
		}
	}
	var judged []*leaf
	for _, l := range t.leaves {
		switch {
		case len(l.uplinks) < 2:
		case t.spread(l):
			l.judge()
			judged = append(judged, l)
		default:
			unknown = append(unknown, l.Node)
		}
	}
	even := slices.DeleteFunc(slices.Clone(judged), func(l *leaf) bool { return l.Busy != nil })
	areMostUneven := len(judged) > 1 && 2*len(even) < len(judged)
	engineSpreads := t.spreadsOverParallelCables()
	for _, l := range judged {
		if l.Busy != nil {
			wastesCable := engineSpreads && t.shunsParallelCable(l)
			l.MayBeDesign = (areMostUneven || t.crowdTheSame(even, l)) && !wastesCable
			found = append(found, l.Imbalance)
		}
	}
	return found, unknown
}

type tree struct {
	*model.SwitchGraph
	leaves []*leaf
}

// leaf is a switch with hosts.
type leaf struct {
	*model.Switch
	Imbalance
	// lids are all its hosts' LIDs, since an LMC is there to spread the load.
	lids      []decode.LID
	distances []int16
	uplinks   []*uplink
	// dealt counts by port the LIDs that [leaf.dealOut] has seen.
	dealt []int
}

type uplink struct {
	*topology.Port
	to   *model.Switch
	rate float64
	// carried counts LIDs, and even is how many it would be with each LID shared among its equal uplinks.
	carried int
	even    float64
}

func newLeaf(g *model.SwitchGraph, v *model.Switch) *leaf {
	l := &leaf{Switch: v, Imbalance: Imbalance{Leaf: v.Node}, distances: distancesFrom(g, v)}
	for _, host := range v.Hosts {
		l.lids = slices.AppendSeq(l.lids, host.LIDs())
	}
	for number, next := range v.Next {
		if p := &v.Ports[number]; next != nil && len(next.Hosts) < len(v.Hosts) {
			l.uplinks = append(l.uplinks, &uplink{Port: p, to: next, rate: p.DataRate()})
		}
	}
	return l
}

// exits counts some LIDs by the port that a switch sends them to.
func exits(v *model.Switch, lids []decode.LID) (counts [model.NoRoute + 1]int, known bool) {
	for _, lid := range lids {
		exit, known := v.Table.Route(lid)
		if !known {
			return counts, false
		}
		counts[exit]++
	}
	return counts, true
}

// spread counts what each of a leaf's uplinks carries, and could carry. It reports whether the table is known.
func (t tree) spread(l *leaf) bool {
	var shortest []*uplink
	for _, remote := range t.leaves {
		if remote == l {
			continue
		}
		counts, known := l.dealOut(remote.lids)
		if !known {
			return false
		}
		l.Remote += len(remote.lids)
		shortest = shortest[:0]
		for _, u := range l.uplinks {
			if remote.distances[u.to.Index] < remote.distances[l.Index] {
				shortest = append(shortest, u)
			}
		}
		for _, u := range shortest {
			if count := counts[u.Number]; count > 0 {
				u.carry(count, shortest)
			}
		}
	}
	return true
}

// carry counts some LIDs, and shares them out among the uplinks that are no slower.
func (u *uplink) carry(count int, shortest []*uplink) {
	u.carried += count
	equal := 0
	for _, other := range shortest {
		if other.rate >= u.rate {
			equal++
		}
	}
	for _, other := range shortest {
		if other.rate >= u.rate {
			other.even += float64(count) / float64(equal)
		}
	}
}

// judge sets Busy if the busiest uplinks carry most of the remote LIDs, and far more than their share.
func (l *leaf) judge() {
	const roundingError, leastExcess = 1e-6, 2
	slices.SortStableFunc(l.uplinks, func(a, b *uplink) int { return cmp.Compare(b.carried, a.carried) })
	var busy []*topology.Port
	var carried, even int
	for _, u := range l.uplinks {
		if u.even > 0 {
			l.Uplinks++
		}
		share := int(math.Ceil(u.even - roundingError))
		if u.carried <= share {
			continue
		}
		busy = append(busy, u.Port)
		carried += u.carried
		even += share
		if 2*carried > l.Remote && float64(carried) >= crowding*float64(even) && carried-even >= leastExcess {
			l.Busy = busy
			l.Carried = carried
			l.Even = even
		}
	}
}

// crowdTheSame reports whether most other leaves send the LIDs that crowd one leaf's uplinks up as few of their own.
// Fat-tree routing does so where leaves are part empty, since it keeps uplinks for the missing hosts.
func (t tree) crowdTheSame(others []*leaf, l *leaf) bool {
	const enough = 8
	others = others[:min(len(others), enough)]
	alike := 0
	for _, other := range others {
		var lids []decode.LID
		for _, remote := range t.leaves {
			if remote != l && remote != other {
				lids = append(lids, l.crowded(remote)...)
			}
		}
		counts, _ := exits(other.Switch, lids)
		used := slices.DeleteFunc(counts[:], func(count int) bool { return count == 0 })
		if len(lids) > len(l.Busy) && len(used) <= len(l.Busy) {
			alike++
		}
	}
	return 2*alike > len(others)
}

// crowded returns those of a remote leaf's LIDs that go up the busy uplinks.
func (l *leaf) crowded(remote *leaf) []decode.LID {
	return slices.DeleteFunc(slices.Clone(remote.lids), func(lid decode.LID) bool {
		exit, _ := l.Table.Route(lid)
		return !slices.Contains(l.Busy, l.Port(int(exit)))
	})
}

// spreadsOverParallelCables reports whether any switch sends one leaf's hosts by two cables to the same neighbour.
// An engine that routes from switch to switch, as lash does, never would.
func (t tree) spreadsOverParallelCables() bool {
	for _, v := range t.Switches {
		for _, remote := range t.leaves {
			if len(remote.lids) > 1 && splits(v, remote.lids) {
				return true
			}
		}
	}
	return false
}

// splits reports whether a switch sends the first of some LIDs and another by different cables to one neighbour.
func splits(v *model.Switch, lids []decode.LID) bool {
	first, _ := v.Table.Route(lids[0])
	return v.Beyond(first) != nil && slices.ContainsFunc(lids[1:], func(lid decode.LID) bool {
		exit, _ := v.Table.Route(lid)
		return exit != first && v.Beyond(exit) == v.Beyond(first)
	})
}

// shunsParallelCable reports whether a leaf sends several hosts of one leaf up its busiest cable, and nothing up an
// equal one to the same switch. No rule against deadlock can tell the two apart.
func (t tree) shunsParallelCable(l *leaf) bool {
	busiest := l.uplinks[0]
	hasIdleTwin := slices.ContainsFunc(l.uplinks, func(u *uplink) bool {
		return u.to == busiest.to && u.carried == 0 && u.rate >= busiest.rate
	})
	return hasIdleTwin && slices.ContainsFunc(t.leaves, func(remote *leaf) bool {
		counts, _ := exits(l.Switch, remote.lids)
		return counts[busiest.Number] > 1
	})
}
