package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/credit"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
	"madsh/umad"
)

// CreditLoops looks for a credit loop in the forwarding and multicast tables that have been read. Only if the routes
// make a cycle does it ask for paths and SL to VL tables.
func (f *Result) CreditLoops(ctx context.Context, c *umad.Client, progress Progress) credit.Verdict {
	verdict := credit.Find(f.State, f.newLoopSource(ctx, c, progress))
	verdict.HidesRoutes = verdict.HidesRoutes || f.HasRefusedKey()
	return verdict
}

func (f *Result) newLoopSource(ctx context.Context, c *umad.Client, progress Progress) *loopSource {
	return &loopSource{
		Result: f, ctx: ctx, client: c, progress: progress, inFlight: query.PathsInFlight,
		asked: map[[2]*topology.Port]bool{},
	}
}

// loopSource is the [credit.Source] of a live or replayed fabric.
type loopSource struct {
	*Result
	ctx      context.Context
	client   *umad.Client
	progress Progress
	paths    int
	inFlight int
	// pace, if not nil, is waited for before each query for a path.
	pace <-chan time.Time
	// asked has the pairs of ports whose table has been asked for.
	asked map[[2]*topology.Port]bool
}

func (s *loopSource) PathSLs(flows []credit.Flow) ([]uint8, error) {
	if s.paths == 0 {
		_, err := s.newRouteGuard(s.client).roundTrip(s.ctx, s.client.Port().SMLID, umad.PortActive)
		if err != nil {
			return nil, whyNoPaths(err)
		}
	}
	levels := slices.Repeat([]uint8{credit.Unknown}, len(flows))
	err := parallel.Ask(s.ctx, len(flows), s.inFlight, func(i int) error {
		if s.pace != nil {
			<-s.pace
		}
		sl, err := query.PathSL(s.ctx, s.client, flows[i].From.LID, flows[i].LID)
		if err == nil {
			levels[i] = sl
		}
		// An SA also hides the paths of partitions that the local port is not in, so this proves nothing.
		if query.StatusOf(err) == decode.StatusNoRecords {
			return nil
		}
		return err
	})
	s.paths += len(flows)
	s.progress.report("asking for the paths of a cycle", s.paths, credit.MaxPaths)
	return levels, whyNoPaths(errors.Join(s.ctx.Err(), err))
}

func whyNoPaths(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, query.ErrNotRecorded):
		return errors.New("the recording lacks the SA's paths for these pairs")
	}
	return fmt.Errorf("the SA gave no paths: %w", err)
}

func (s *loopSource) ReadSLToVL(turns []credit.Turn) {
	var unread ordered.Groups[*topology.Port, model.Key]
	for _, turn := range turns {
		n := s.Node(turn.Out.Node)
		key := n.SLToVLKey(turn.In.Number, turn.Out.Number)
		pair := [2]*topology.Port{turn.In, turn.Out}
		if s.asked[pair] || n.Fact(key).Known() {
			continue
		}
		s.asked[pair] = true
		unread.Add(turn.Out.EndPort(), key)
	}
	ends := unread.Keys
	failures := parallel.Try(s.ctx, len(ends), parallel.Workers(s.client), func(i int) error {
		return s.readKeys(s.ctx, s.client, ends[i], unread.Values[ends[i]])
	})
	s.listUnread(ends, failures)
}

// NoCreditLoop says what a verdict of [credit.None] rests on.
func (Namer) NoCreditLoop(v credit.Verdict) string {
	switch {
	case len(v.Unread) > 0 || v.HidesRoutes:
		return "no credit loop among the routes that are known"
	case v.AggregationDoubt != "":
		return "no credit loop among the routes between hosts"
	case v.NeedsVLs:
		return "no credit loop: the routes make cycles, but their SLs and VLs break each one"
	}
	return "no credit loop: the routes make no cycle"
}

// LoopsNotChecked calls tell with each part of the fabric that a verdict leaves out, and why.
func (n Namer) LoopsNotChecked(v credit.Verdict, tell func(what, why string)) {
	if len(v.Unread) > 0 {
		tell("credit loops through "+List(v.Unread, n.Node), "their forwarding tables are not known in full")
	}
	if len(v.UnreadTrees) > 0 {
		tell("credit loops with multicast through "+List(v.UnreadTrees, n.Node),
			"their multicast tables are not known in full")
	}
	if v.AggregationDoubt != "" {
		tell("credit loops with routes to or from aggregation nodes",
			"one is possible, as they make a cycle; VLs may break it, but "+v.AggregationDoubt)
	}
}

// CreditLoop describes a loop that is possible or confirmed.
func (n Namer) CreditLoop(v credit.Verdict) Finding {
	first := v.Turns[0]
	f := Finding{Severity: Critical, Kind: "credit-loop", Port: first.Out, Turns: v.Turns}
	f.Command = fmt.Sprintf("trace %d %d", first.From.LID, first.To.LID)
	if first.LID.IsUnicast() {
		f.Command = fmt.Sprintf("trace %d %d", first.From.LID, first.LID)
	}
	traffic := "routes"
	if v.Multicast {
		traffic = "routes and multicast trees"
		f.Severity = Warning
	}
	if v.Adaptive {
		traffic = "adaptive " + traffic
		f.Severity = Warning
	}
	if v.Aggregation {
		traffic = "routes to or from aggregation nodes"
		f.Severity = Minor
	}
	f.Summary = fmt.Sprintf("%s make a credit loop of %d links, which can deadlock", traffic, len(v.Turns))
	f.Evidence = "each link waits for the next on the same buffers; route with a deadlock-free engine"
	if v.Multicast {
		f.Evidence = "each link waits for the next on the same buffers; the loop needs the multicast traffic"
	}
	if v.Adaptive {
		f.Evidence = "each link may wait for the next on the same buffers; the static routes alone make no such loop"
	}
	if v.Aggregation {
		f.Evidence = "the routes between hosts have no loop, and aggregation nodes mostly send along their own trees"
	}
	if v.Outcome == credit.Possible {
		f.Severity = Minor
		f.Summary = fmt.Sprintf("a credit loop is possible: %s make a cycle of %d links", traffic, len(v.Turns))
		f.Evidence = "VLs may break it, but " + v.Why
	}
	for _, turn := range v.Turns {
		f.Steps = append(f.Steps, n.turn(turn))
	}
	return f
}

func (n Namer) turn(t credit.Turn) string {
	words := n.Port(t.In) + " to " + t.Out.ShortName()
	if t.VL != credit.Unknown {
		words += fmt.Sprintf(", VL %d", t.VL)
	}
	words += fmt.Sprintf(": %s to %s", n.End(t.From), n.Node(t.To.Node))
	if t.LID.IsMulticast() {
		words += fmt.Sprintf(" (MLID %#x)", uint16(t.LID))
	} else {
		words += fmt.Sprintf(" (LID %d)", t.LID)
	}
	if t.SL != credit.Unknown {
		words += fmt.Sprintf(", SL %d", t.SL)
	}
	return words
}
