// Package credit finds credit loops: cycles of links in which each waits for buffer space on the next, so that all
// can stop for good.
//
// The traffic that counts is from each host to every LID of every other host, on routes that arrive, and from each
// host on a multicast tree to the others. Routers count as hosts. Switches' own LIDs do not count, as routing
// engines leave them out of their guarantee. A loop that needs aggregation nodes is told apart.
package credit

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

const (
	// MaxPaths is how many paths the search among hosts may ask for. A tree of 5,007 nodes under dfsssp needs 12,000.
	MaxPaths = 50_000
	// maxAggregationPaths is less, since those routes make too many cycles to rule out on a large fabric.
	maxAggregationPaths = 2_000
)

// Outcome says whether there is a loop.
type Outcome uint8

// The outcomes. Possible means that the routes make a cycle, and that it is not known whether VLs break it.
const (
	None Outcome = iota
	Possible
	Confirmed
)

func (o Outcome) String() string { return [...]string{"none", "possible", "confirmed"}[o] }

// Flow is the traffic from one host to another. Its LID is one of To's, or a multicast LID.
type Flow struct {
	From, To *topology.Port
	LID      decode.LID
}

// Turn is one step of a loop: a flow that enters a switch by In and leaves by Out.
type Turn struct {
	In, Out *topology.Port
	Flow
	// SL, and the VL on which the flow leaves, are [Unknown] where they were not learnt.
	SL, VL uint8
}

// Unknown stands for an SL or a VL that is not known.
const Unknown = 0xff

// Verdict is the result of a search.
type Verdict struct {
	Outcome Outcome
	// Turns are the loop, in order.
	Turns []Turn
	// Multicast says that the loop needs a multicast tree.
	Multicast bool
	// Adaptive says that it was found only with the turns that adaptive routing groups allow.
	Adaptive bool
	// HidesRoutes says that some switch may have adaptive routes or private tables that were not followed, or
	// could not be read for lack of its key.
	HidesRoutes bool
	// Aggregation says that it needs routes to or from aggregation nodes, which little traffic takes.
	Aggregation bool
	// Why is the reason that a loop is only possible.
	Why string
	// AggregationDoubt is why a cycle of routes to or from aggregation nodes was neither confirmed nor ruled out.
	AggregationDoubt string
	// NeedsVLs says that the routes make a cycle if VLs are ignored.
	NeedsVLs bool
	// Paths counts the paths that were asked for.
	Paths int
	// Unread are the switches whose forwarding tables lack an entry that a route needs.
	Unread []*topology.Node
	// UnreadTrees are those whose multicast tables are not known.
	UnreadTrees []*topology.Node
}

// Source gets what a search turns out to need. It is used only if the routes make a cycle.
type Source interface {
	// PathSLs returns the SL of each unicast flow, or [Unknown]. After an error it is not called again.
	PathSLs(flows []Flow) ([]uint8, error)
	// ReadSLToVL adds to the state the SL to VL tables for the turns' In and Out, as far as it can.
	ReadSLToVL(turns []Turn)
}

// Find looks for a loop in unicast routes, then in those together with the multicast trees that the state has, and
// then with every turn that adaptive routing allows as well.
func Find(state *model.State, source Source) Verdict {
	g := newGraph(state, false)
	g.addRoutes()
	s := newSearch(g, source, MaxPaths)
	verdict := s.run()
	widen := func(isAdaptive bool) {
		if wider := s.run(); wider.Outcome == Confirmed || verdict.Outcome == None {
			verdict = wider
			verdict.Adaptive = isAdaptive && wider.Outcome != None
		}
	}
	if verdict.Outcome != Confirmed && g.addTrees() {
		widen(false)
	}
	if verdict.Outcome != Confirmed && g.addGroups() {
		widen(true)
	}
	paths := len(s.levels)
	if verdict.Outcome == None && slices.ContainsFunc(state.Nodes, (*topology.Node).IsAggregationNode) {
		all := newGraph(state, true)
		all.addRoutes()
		wider := newSearch(all, source, maxAggregationPaths)
		found := wider.run()
		if found.Outcome == Confirmed {
			verdict = found
			verdict.Aggregation = true
		}
		// On a tree these routes make cycles under any engine that relies on VLs, so a doubt is no finding.
		verdict.AggregationDoubt = found.Why
		verdict.NeedsVLs = verdict.NeedsVLs || found.NeedsVLs
		paths += len(wider.levels)
	}
	for _, turn := range verdict.Turns {
		verdict.Multicast = verdict.Multicast || turn.LID.IsMulticast()
	}
	verdict.Paths = paths
	lids := make([]decode.LID, len(g.targets))
	for i, target := range g.targets {
		lids[i] = target.LID
	}
	verdict.HidesRoutes = len(state.AdaptiveUse(lids).Gaps) > 0
	for _, sw := range g.switches {
		if sw.isUnread {
			verdict.Unread = append(verdict.Unread, sw.Node.Node)
		}
		if _, known := sw.MulticastPorts(model.FirstMLID); !known || sw.lacksTree {
			verdict.UnreadTrees = append(verdict.UnreadTrees, sw.Node.Node)
		}
	}
	return verdict
}
