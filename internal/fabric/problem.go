package fabric

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/keys"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// ProblemKind says what went wrong in a sweep.
type ProblemKind uint8

// The kinds of problem.
const (
	// Silent is a neighbour that does not answer, though its cables are up.
	Silent ProblemKind = iota
	// Unread is a node that answered only some of what it was asked.
	Unread
	// Lossy is a node that loses SMPs even when they come one at a time.
	Lossy
	// Twins means that several nodes have the same GUID.
	Twins
	// Uncounted are ports whose counters could not be read.
	Uncounted
	// Isolated means that the local port has no link.
	Isolated
	// TooLarge means that discovery stopped at its limit.
	TooLarge
	// Untested are routes that lost SMPs, and were too many to be tested for it.
	Untested
	// NoRecords means that the SA did not give all that it was asked for.
	NoRecords
	// NoManagerInfo is a subnet manager that did not give its SMInfo.
	NoManagerInfo
)

// Problem is something that makes a sweep's result incomplete or doubtful.
type Problem struct {
	Kind ProblemKind
	// Ports are where the problem is: the near ends of a silent neighbour's
	// cables, and otherwise a port of each node concerned.
	Ports []*topology.Port
	// Route leads to the problem.
	Route decode.Route
	// Neighbour is what the SA remembers of a silent neighbour, if anything.
	Neighbour *query.EndPort
	// Elsewhere means that the silent neighbour did answer by another cable.
	Elsewhere bool
	// MayBeKeyed means that a subnet manager has brought up the silent neighbour's link, so it did answer once.
	MayBeKeyed bool
	// Records names what the SA did not give.
	Records string
	Err     error
}

// Describe says what the problem is, and what shows it.
func (p Problem) Describe(n Namer) (what, evidence string) {
	switch p.Kind {
	case Silent:
		return p.describeSilence(n)
	case Unread:
		if refusal, ok := errors.AsType[*keys.Refusal](p.Err); ok {
			return n.End(p.Ports[0]) + " " + refusal.Verdict(), refusal.Evidence()
		}
		return n.End(p.Ports[0]) + " could not be read in full", p.Err.Error()
	case Uncounted:
		return "the counters of " + List(p.Ports, n.agent) + " could not be read", p.Err.Error()
	case Untested:
		return "some routes that lost SMPs were not judged", p.Err.Error()
	case NoRecords:
		return "the SA's " + p.Records + " are missing", p.Err.Error()
	case NoManagerInfo:
		return "the state of the subnet manager on " + n.End(p.Ports[0]) + " could not be read", p.Err.Error()
	case Isolated:
		return "the local port, " + n.Port(p.Ports[0]) + ", has no link", p.Err.Error()
	case Lossy:
		return n.End(p.Ports[0]) + " loses management packets", p.Err.Error()
	case Twins:
		what = fmt.Sprintf("%d nodes have the GUID %s", len(p.Ports), p.Ports[0].Node.GUID)
		return what, List(p.Ports, func(port *topology.Port) string {
			for own := range port.Node.Cabled() {
				return n.End(port) + " on " + n.Port(own.Peer)
			}
			return n.End(port)
		})
	}
	return "discovery stopped early", fmt.Sprintf("the fabric claims more than the limit of %d nodes or %d ports",
		maxNodes, maxPorts)
}

func (p Problem) describeSilence(n Namer) (what, evidence string) {
	who := "the neighbour of " + n.Port(p.Ports[0])
	if known := p.Neighbour; known != nil {
		who = n.Recalled(known)
	}
	if refusal, ok := errors.AsType[*keys.Refusal](p.Err); ok {
		return who + " " + refusal.Verdict(), "it is cabled to " + List(p.Ports, n.Port) + "; " + refusal.Evidence()
	}
	evidence = "the link is up, but route " + p.Route.String() + " gets no answer"
	switch {
	case !errors.Is(p.Err, umad.ErrTimeout):
		return who + " cannot be identified", p.Err.Error()
	case p.Elsewhere:
		return who + " answers, but not by way of " + List(p.Ports, n.Port), evidence
	case p.Neighbour != nil:
		evidence = "it is cabled to " + List(p.Ports, n.Port) + "; " + evidence
	case p.MayBeKeyed:
		evidence += "; the link is Active and the SA did not say what is there, so an M_Key may be the cause (--key-dir)"
	}
	return who + " does not answer", evidence
}

func (w *walk) listProblems(ctx context.Context) {
	if local := w.Info(w.Origin); w.Origin.Number != 0 && local.Known() && !local.IsUp() {
		w.Problems = append(w.Problems, Problem{
			Kind: Isolated, Ports: []*topology.Port{w.Origin},
			Err: fmt.Errorf("its physical state is %s; check its cable, or choose another port with -C and -P",
				local.Physical()),
		})
	}
	w.listLossy(ctx)
	w.listSilent(ctx)
	for _, t := range w.Nodes {
		n := w.nodes[t]
		if n.failure != nil {
			w.addUnread(n.anyEnd(), n.route, n.failure)
		}
		if twins := w.byGUID[t.GUID]; len(twins) > 1 && twins[0] == n {
			problem := Problem{Kind: Twins, Route: twins[1].route}
			for _, twin := range twins {
				problem.Ports = append(problem.Ports, twin.anyEnd())
			}
			w.Problems = append(w.Problems, problem)
		}
	}
	if w.overflowed {
		w.Problems = append(w.Problems, Problem{Kind: TooLarge})
	}
}

func (f *Result) addUnread(end *topology.Port, route decode.Route, err error) {
	f.Problems = append(f.Problems, Problem{Kind: Unread, Ports: []*topology.Port{end}, Route: route, Err: err})
}

func (n *node) anyEnd() *topology.Port {
	return &n.Ports[max(slices.IndexFunc(n.ports, func(p port) bool { return p.reached }), 0)]
}

// IsKeyRefused reports whether a node ignored SMPs because of its M_Key.
func (p Problem) IsKeyRefused() bool {
	return (p.Kind == Silent || p.Kind == Unread) && errors.Is(p.Err, umad.ErrKeyRefused)
}

// HasRefusedKey reports whether some node refuses the M_Key. A master or a route could be at or behind it.
func (f *Result) HasRefusedKey() bool {
	return slices.ContainsFunc(f.Problems, Problem.IsKeyRefused)
}

// IsUnrecorded reports whether the problem is only that a replayed capture lacks something.
func (p Problem) IsUnrecorded() bool { return errors.Is(p.Err, query.ErrNotRecorded) }

// Unrecorded says in one sentence what a replayed capture lacks, or returns "" if that is no problem's cause.
func Unrecorded(problems []Problem, n Namer) string {
	ports := map[ProblemKind][]*topology.Port{}
	var records []string
	for _, p := range problems {
		switch {
		case !p.IsUnrecorded():
		case p.Kind == NoRecords:
			records = append(records, p.Records)
		default:
			ports[p.Kind] = append(ports[p.Kind], p.Ports...)
		}
	}
	var parts []string
	add := func(kind ProblemKind, what string, name func(*topology.Port) string) {
		if some := slices.Compact(ports[kind]); len(some) > 0 {
			parts = append(parts, what+List(some, name))
		}
	}
	add(Silent, "what is cabled to ", n.Port)
	add(Unread, "some attributes or tables of ", n.End)
	add(NoManagerInfo, "the state of the subnet manager on ", n.End)
	add(Uncounted, "the counters of ", n.agent)
	if records != nil {
		parts = append(parts, "the SA's "+List(records, strings.Clone))
	}
	if parts == nil {
		return ""
	}
	return "not recorded, and so not known: " + strings.Join(parts, "; ")
}

// MayMissMaster reports whether a master could be among what a replayed capture lacks.
func (f *Result) MayMissMaster() bool {
	mayHide := func(p Problem) bool {
		return p.IsUnrecorded() && (p.Kind == Silent || p.Kind == Unread && !f.Info(p.Ports[0].EndPort()).Known())
	}
	return slices.ContainsFunc(f.Managers, Manager.IsUnknown) || slices.ContainsFunc(f.Problems, mayHide)
}
