package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Fault is a way in which a route fails. Its text is a word for programs.
type Fault string

// The faults.
const (
	NoEntry    Fault = "no_entry"     // the switch drops the LID
	Loop       Fault = "loop"         // the hop leads to a switch that the packet has passed
	Down       Fault = "down"         // the port has no link, or does not exist
	NotActive  Fault = "not_active"   // the link carries only SMPs
	NoAnswer   Fault = "no_answer"    // a node does not answer
	KeyRefused Fault = "key_refused"  // a node ignores SMPs that lack its M_Key
	Unknown    Fault = "not_recorded" // a replayed capture does not show how the route goes on
	WrongEnd   Fault = "wrong_end"    // the packet is given to a port that is not its destination
	DroppedSL  Fault = "dropped_sl"   // the SL is mapped to VL 15, or to one that is not operational
)

// Hop is one cable of a route.
type Hop struct {
	// Number counts from 1. In a tree it is the depth.
	Number int
	// From is a switch's port 0 if the switch has chosen no port, and To is nil
	// if the far end is not known.
	From, To *topology.Port
	// Link is how the cable runs, and Best what both its ports support, in the lanes that it is meant to have.
	Link, Best topology.Link
	// MTU is the largest packet that both ports take as they are set, in bytes.
	MTU int
	// Bottleneck marks the slowest hops of a route that has faster ones.
	Bottleneck bool
	// Lane is set by [Walker.FollowSL].
	Lane Lane
	// Choice and Alternatives are set by [Walker.FollowGroups].
	Choice       Choice
	Alternatives []Alternative

	Fault Fault
	// Problem is the fault in words.
	Problem string
}

// IsDegraded reports whether the link runs below what both its ports support.
func (h *Hop) IsDegraded() bool {
	return h.Link.DataRate() > 0 && h.Link.DataRate() < h.Best.DataRate()
}

// NormalName returns the name of a narrow rate at which the link is meant to run, such as HDR100, or "".
func (h *Hop) NormalName() string {
	if h.To == nil || h.IsDegraded() {
		return ""
	}
	return h.Link.NarrowName()
}

func (h *Hop) fail(fault Fault, format string, args ...any) {
	h.Fault = fault
	h.Problem = fmt.Sprintf(format, args...)
}

// failToRead marks a hop for which a query failed, unless that only says that a capture lacks its subject.
func (h *Hop) failToRead(err error, subject, format string, args ...any) {
	if errors.Is(err, query.ErrNotRecorded) {
		h.fail(Unknown, "%s is not recorded, so the route is not known from there", subject)
	} else if errors.Is(err, umad.ErrKeyRefused) {
		h.fail(KeyRefused, "%s cannot be read: %v", subject, err)
	} else {
		h.fail(NoAnswer, "%s: %v", fmt.Sprintf(format, args...), err)
	}
}

// Trace is a route, or a multicast tree with each branch before the next.
type Trace struct {
	// End is nil unless the packet comes to its destination.
	Start, End *topology.Port
	LID        decode.LID
	Hops       []Hop
	// HasLanes says that [Walker.FollowSL] found the VL of some hop.
	HasLanes bool
	// Gaps are where [Walker.FollowGroups] could not follow adaptive routing.
	Gaps []model.AdaptiveGap
}

// keyError is a hop's problem that is a [umad.ErrKeyRefused].
type keyError string

func (e keyError) Error() string { return string(e) }
func (e keyError) Unwrap() error { return umad.ErrKeyRefused }

// maxProblems is how many of a tree's faults an error spells out.
const maxProblems = 20

// Err names the trace's faults, and is nil if it has none.
func (t *Trace) Err() error {
	var problems []error
	for _, hop := range t.Hops {
		if hop.Fault == KeyRefused {
			problems = append(problems, keyError(hop.Problem))
		} else if hop.Fault != "" {
			problems = append(problems, errors.New(hop.Problem))
		}
	}
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Errorf("and %d more", more))
	}
	return errors.Join(problems...)
}

// Slowest returns the first of the slowest hops, or nil if no hop has a link.
func (t *Trace) Slowest() (slowest *Hop) {
	for i := range t.Hops {
		if rate := t.Hops[i].Link.DataRate(); rate > 0 && (slowest == nil || rate < slowest.Link.DataRate()) {
			slowest = &t.Hops[i]
		}
	}
	return slowest
}

func (t *Trace) markBottleneck() {
	slowest := t.Slowest()
	if slowest == nil {
		return
	}
	least := slowest.Link.DataRate()
	uneven := slices.ContainsFunc(t.Hops, func(h Hop) bool { return h.Link.DataRate() > least })
	for i := range t.Hops {
		t.Hops[i].Bottleneck = uneven && t.Hops[i].Link.DataRate() == least
	}
}

// Unicast follows a LID from an end port for as far as it goes. If the
// destination's node is given, another node with the same LID is the wrong end.
func (w *Walker) Unicast(ctx context.Context, start *topology.Port, to query.Dest) *Trace {
	t := &Trace{Start: start, LID: to.LID}
	defer t.markBottleneck()
	passed := map[*topology.Node]bool{start.Node: true}
	arrived := func(p *topology.Port) bool {
		return w.takes(ctx, p.EndPort(), to.LID) && (to.Node == 0 || to.Node == p.Node.GUID)
	}
	for at := start; ; {
		// An adapter turns its own packets round, and a switch asks its table.
		if at.Node.Type != topology.Switch && arrived(at) {
			t.End = at
			return t
		}
		hop := Hop{Number: len(t.Hops) + 1, From: at.EndPort()}
		switch ports := w.exits(ctx, &hop, to.LID); {
		case len(ports) == 0:
		case ports[0] == 0 && arrived(at):
			t.End = at.EndPort()
			return t
		case ports[0] == 0:
			hop.fail(WrongEnd, "%s keeps LID %d for itself, though it is not the destination", w.Namer.End(at), to.LID)
		default:
			w.cross(ctx, &hop, ports[0], to.LID)
		}
		goesOn := w.admit(&hop, passed, to.LID)
		if goesOn && hop.To.Node.Type != topology.Switch && !arrived(hop.To) {
			goesOn = false
			hop.fail(WrongEnd, "the route to LID %d ends at %s, which is not its destination",
				to.LID, w.Namer.Port(hop.To))
			if hop.To.TakesLID(to.LID) {
				hop.Problem += ": two ports have that LID"
			} else if w.visits[hop.To.Node].virtualErr != nil {
				hop.Problem += ", unless a virtual port has that LID: those could not be read"
			}
		}
		t.Hops = append(t.Hops, hop)
		at = hop.To
		if !goesOn {
			return t
		}
	}
}

// exits returns the ports by which a hop's node sends a LID, or marks the hop.
func (w *Walker) exits(ctx context.Context, hop *Hop, lid decode.LID) []uint8 {
	n := hop.From.Node
	name := w.Namer.End(hop.From)
	if n.Type != topology.Switch {
		return []uint8{hop.From.Number}
	}
	switch entries, err := w.Entries(ctx, n, LIDs{lid, lid}); {
	case err != nil:
		hop.failToRead(err, "the entry of "+name+" for "+Words(lid), "the forwarding table of %s cannot be read", name)
	case len(entries) > 0:
		return entries[0].Ports
	case lid.IsUnicast() && lid > w.top(n):
		hop.fail(NoEntry, "%s has no forwarding entry for LID %d: its table ends at LID %d", name, lid, w.top(n))
	default:
		hop.fail(NoEntry, "%s has no forwarding entry for %s", name, Words(lid))
	}
	return nil
}

// Words returns "LID 24", or "multicast LID 0xc000".
func Words(lid decode.LID) string {
	if lid.IsMulticast() {
		return fmt.Sprintf("multicast LID %#04x", uint16(lid))
	}
	return fmt.Sprintf("LID %d", lid)
}

// cross fills in a hop that leaves its node by a port.
func (w *Walker) cross(ctx context.Context, hop *Hop, number uint8, lid decode.LID) {
	out := hop.From.Node.Port(int(number))
	if out == nil {
		hop.fail(Down, "%s sends %s to port %d, which it does not have", w.Namer.End(hop.From), Words(lid), number)
		return
	}
	hop.From = out
	near, err := w.read(ctx, out)
	if err != nil {
		hop.failToRead(err, "the state of "+w.Namer.Port(out), "%s cannot be read", w.Namer.Port(out))
		return
	}
	if !near.IsUp() {
		hop.fail(Down, "%s leaves by %s, which is down (%s)", Words(lid), w.Namer.Port(out), near.Physical())
		return
	}
	hop.Link = near.Link()
	hop.MTU = near.MTU()
	in, err := w.Peer(ctx, out)
	if err == nil {
		_, err = w.read(ctx, in)
	}
	if err != nil {
		hop.failToRead(err, "the node behind "+w.Namer.Port(out),
			"%s, behind %s, does not answer though the link is up", w.neighbour(ctx, out), w.Namer.Port(out))
		return
	}
	far := w.Info(in)
	hop.To = in
	hop.Best = near.Supported().And(far.Supported()).Best().AtMost(w.WidthByDesign(ctx, out))
	hop.MTU = min(hop.MTU, far.MTU(), near.MTUCap(), far.MTUCap())
	if state := min(near.State(), far.State()); state != umad.PortActive {
		hop.fail(NotActive, "the link from %s to %s is in %s, so it carries only SMPs",
			w.Namer.Port(out), w.Namer.Port(in), state)
	}
}

// admit reports whether the packet goes on from a hop's far end, and marks a loop.
func (w *Walker) admit(hop *Hop, passed map[*topology.Node]bool, lid decode.LID) bool {
	switch {
	case hop.To == nil:
		return false
	case passed[hop.To.Node] && hop.To.Node.Type == topology.Switch:
		hop.fail(Loop, "a loop: %s sends %s back to %s", w.Namer.Port(hop.From), Words(lid), w.Namer.End(hop.To))
		return false
	}
	passed[hop.To.Node] = true
	return true
}

// neighbour names a silent node from what the SA remembers of a cable.
func (w *Walker) neighbour(ctx context.Context, out *topology.Port) string {
	if known := fabric.RecallNeighbour(ctx, w.Client, out); known != nil {
		return w.Namer.Recalled(known)
	}
	return "the node"
}
