package credit

import (
	"cmp"
	"slices"

	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// maxWork bounds the turns that a search may look at over all its rounds, and so its time.
const maxWork = 50_000_000

// search refines the graph with SLs and VLs, a candidate cycle at a time. One flow proves that a turn joins two VLs,
// so a loop is cheap to confirm. To rule it out takes every flow of a turn.
type search struct {
	*graph
	source   Source
	maxPaths int
	// levels has the flows that were asked for.
	levels map[Flow]uint8
	// stopped is why no more paths can be asked for.
	stopped string
	work    int

	// cyclic are the turns that lie on a cycle if VLs are ignored, and begun those whose flows have been looked at.
	cyclic, begun []*progress
	byTurn        map[turn]*progress
}

// progress is what is known of the VLs that a turn joins.
type progress struct {
	turn
	proofs []proof
	// taken counts the flows that have been looked at, and isSpent says that there are no more.
	taken   int
	isSpent bool
	// doubt is why a flow's VLs stayed unknown.
	doubt string
	// isSettled says that the turn is taken to join no VLs but those of its proofs.
	isSettled bool
}

// proof is a flow that comes to a turn on inVL.
type proof struct {
	Turn
	inVL uint8
}

func newSearch(g *graph, source Source, maxPaths int) *search {
	return &search{graph: g, source: source, maxPaths: maxPaths, levels: map[Flow]uint8{}}
}

func (s *search) findCyclic() {
	edges := make(digraph, len(s.channels))
	for _, c := range s.channels {
		for port := range c.next.All() {
			edges[c.id] = append(edges[c.id], c.to.exits[port].id)
		}
	}
	component := edges.components()
	s.cyclic = nil
	s.begun = nil
	s.byTurn = map[turn]*progress{}
	for _, c := range s.channels {
		for _, next := range edges[c.id] {
			if component[c.id] == component[next] {
				t := turn{c, s.channels[next]}
				s.byTurn[t] = &progress{turn: t}
				s.cyclic = append(s.cyclic, s.byTurn[t])
			}
		}
	}
}

func (s *search) run() Verdict {
	s.findCyclic()
	verdict := Verdict{NeedsVLs: len(s.cyclic) > 0}
	for candidate := s.cycle(true, true); candidate != nil; candidate = s.cycle(true, false) {
		turns := s.turnsOf(candidate)
		loop, isStuck := s.refine(turns)
		if loop != nil {
			return Verdict{Outcome: Confirmed, Turns: s.proofsOf(loop), NeedsVLs: true}
		}
		if !isStuck {
			continue
		}
		if verdict.Outcome == None {
			verdict.Outcome = Possible
			verdict.Why = s.stopped
			for _, t := range turns {
				verdict.Turns = append(verdict.Turns, s.example(t.turn))
				verdict.Why = cmp.Or(verdict.Why, t.doubt)
			}
		}
		if s.stopped != "" {
			break
		}
		// Another cycle may yet be confirmed.
		for _, t := range turns {
			t.isSettled = true
		}
	}
	return verdict
}

func (s *search) turnsOf(cycle []lane) (turns []*progress) {
	for i, l := range cycle {
		turns = append(turns, s.byTurn[turn{l.channel, cycle[(i+1)%len(cycle)].channel}])
	}
	return turns
}

// refine looks at more and more flows of a candidate's turns, until a loop is proved, one more turn is settled, or
// nothing more can be learnt.
func (s *search) refine(turns []*progress) (loop []lane, isStuck bool) {
	for {
		open := slices.DeleteFunc(slices.Clone(turns), func(t *progress) bool { return t.isSettled || t.isSpent })
		s.advance(open)
		loop = s.cycle(false, true)
		if s.work > maxWork {
			s.stopped = cmp.Or(s.stopped, "there are too many cycles to try")
		}
		switch {
		case loop != nil:
			return loop, false
		case s.work <= maxWork && slices.ContainsFunc(open, func(t *progress) bool { return t.isSettled }):
			return nil, false
		case len(open) == 0 || s.stopped != "":
			return nil, true
		}
	}
}

// advance doubles the flows that are known of each turn.
func (s *search) advance(turns []*progress) {
	batches := make([][]witness, len(turns))
	for i, t := range turns {
		batches[i] = s.take(t)
	}
	s.askLevels(slices.Concat(batches...))
	var tables []Turn
	for i, t := range turns {
		for j := range batches[i] {
			w := &batches[i][j]
			if sl, ok := s.levels[w.Flow]; ok {
				w.sl = sl
			}
			if w.sl != Unknown {
				tables = append(tables, Turn{In: w.entry, Out: t.in.port}, t.with(*w))
			}
		}
	}
	s.source.ReadSLToVL(tables)
	for i, t := range turns {
		for _, w := range batches[i] {
			s.prove(t, w)
		}
		t.isSettled = t.isSpent && t.doubt == ""
	}
}

// take returns a turn's next flows whose VLs are in question.
func (s *search) take(t *progress) (batch []witness) {
	if t.taken == 0 {
		s.begun = append(s.begun, t)
	}
	t.isSpent = true
	if s.state.Info(t.in.port).OperationalVLs() == 1 && s.state.Info(t.out.port).OperationalVLs() == 1 {
		only := s.example(t.turn)
		only.VL = 0
		t.proofs = []proof{{Turn: only}}
		return nil
	}
	seen := 0
	for w := range s.flows(t.turn) {
		if len(batch) > t.taken {
			t.isSpent = false
			break
		}
		seen++
		if seen > t.taken {
			batch = append(batch, w)
		}
	}
	s.work += seen
	t.taken += len(batch)
	return batch
}

func (s *search) askLevels(batch []witness) {
	var flows []Flow
	for _, w := range batch {
		if _, isAsked := s.levels[w.Flow]; isAsked || w.LID.IsMulticast() || s.stopped != "" {
			continue
		}
		if len(s.levels) == s.maxPaths {
			s.stopped = "it takes more paths to settle than madsh will ask of the SA"
			break
		}
		s.levels[w.Flow] = Unknown
		flows = append(flows, w.Flow)
	}
	if len(flows) == 0 {
		return
	}
	levels, err := s.source.PathSLs(flows)
	for i, sl := range levels {
		s.levels[flows[i]] = sl
	}
	if err != nil {
		s.stopped = err.Error()
	}
}

func (s *search) prove(t *progress, w witness) {
	if w.sl == Unknown {
		t.doubt = "the SA gives no path for some of the pairs"
		if w.LID.IsMulticast() {
			t.doubt = "the SL of a multicast group is not known"
		}
		return
	}
	if w.barred>>w.sl&1 != 0 {
		return
	}
	p := proof{Turn: t.with(w), inVL: s.vl(w.entry, t.in.port, w.sl)}
	p.VL = s.vl(p.In, p.Out, w.sl)
	switch {
	case p.inVL == model.DropVL || p.VL == model.DropVL:
	case p.inVL == Unknown || p.VL == Unknown:
		t.doubt = "the SL to VL tables are not known"
	case !slices.ContainsFunc(t.proofs, func(old proof) bool { return old.inVL == p.inVL && old.VL == p.VL }):
		t.proofs = append(t.proofs, p)
	}
}

// vl returns the VL on which an SL leaves a switch, or [model.DropVL], or [Unknown].
func (s *search) vl(in, out *topology.Port, sl uint8) uint8 {
	vl, known := s.state.Node(out.Node).VL(in.Number, out.Number, sl)
	count := s.state.Info(out).OperationalVLs()
	switch {
	case !known && count == 1:
		return 0 // a port with one VL need not have a table
	case !known:
		return Unknown
	case count != 0 && vl >= count:
		return model.DropVL
	}
	return vl
}

func (t turn) with(w witness) Turn {
	return Turn{In: t.in.port.Peer, Out: t.out.port, Flow: w.Flow, SL: w.sl, VL: Unknown}
}

// example returns the first flow that takes a turn. Every turn has one.
func (s *search) example(t turn) Turn {
	var first witness
	for first = range s.flows(t) {
		break
	}
	return t.with(first)
}

func (s *search) proofsOf(loop []lane) (turns []Turn) {
	for i, t := range s.turnsOf(loop) {
		joins := func(p proof) bool { return p.inVL == loop[i].vl && p.VL == loop[(i+1)%len(loop)].vl }
		turns = append(turns, t.proofs[slices.IndexFunc(t.proofs, joins)].Turn)
	}
	return turns
}
