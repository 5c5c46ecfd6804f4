package demo

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// Faults says how the fabric loses, delays or damages requests. The zero value answers at once.
type Faults struct {
	// These are chances from 0 to 1, drawn for each request. Loss takes the
	// request or its answer, so a Set that timed out may have been made. Late
	// holds an answer until the sender's timeout has passed, and Reorder for up
	// to 2 ms. Short cuts an answer within its first MAD.
	Loss, Duplicate, Late, Reorder, Short, WrongAttribute, Busy float64
	// Seed makes the draws repeat, for requests that come in the same order.
	Seed uint64
	// Only, if set, chooses the requests that the chances apply to. It must not call the fabric.
	Only func(umad.Message) bool

	// Delay is every request's round trip.
	Delay time.Duration
	// Silent leaves the sender of a lost or undeliverable request to wait for its own timeout.
	Silent bool

	// A switch drops an SMP when it already holds Queue that are meant for it,
	// or TransitQueue directed ones, for itself or to pass on. It holds each for
	// Delay. Zero is no limit.
	Queue, TransitQueue int
}

// Stats is what the fabric has been sent since its faults were last set.
type Stats struct {
	// Requests counts them all, Writes the Sets and Deletes, and Overflows the SMPs that found a queue full.
	Requests, Writes, Overflows int
	// PeakInFlight is the most requests in flight at once, and PeakSMPsToNode the
	// most SMPs to any one node. Without a Delay, nothing stays in flight.
	PeakInFlight, PeakSMPsToNode int
}

// SetFaults replaces the fabric's faults, and zeroes its [Stats].
func (f *Network) SetFaults(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faultState.faults = faults
	f.faultState.stats = Stats{}
	f.faultState.random = rand.New(rand.NewPCG(faults.Seed, 0))
	for _, n := range f.nodes {
		n.smps.peak = 0
	}
}

// Stats returns the counts so far.
func (f *Network) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.faultState.stats
}

type faultState struct {
	faults   Faults
	random   *rand.Rand
	stats    Stats
	inFlight int
}

// smpLoad counts the SMPs that a node holds.
type smpLoad struct{ own, directed, peak int }

// trip tracks one request while the faults are applied to it.
type trip struct {
	*faultState
	asker   *Transport
	request umad.Message
	exposed bool
	// passed are the switches that a directed route went through, and target
	// the node that an SMP is for. Each holds the SMP until the trip ends.
	passed []*node
	target *node
}

func (n *faultState) begin(asker *Transport, m umad.Message) *trip {
	n.stats.Requests++
	if m.MAD.Method() == decode.MethodSet || m.MAD.Method() == decode.MethodDelete {
		n.stats.Writes++
	}
	n.inFlight++
	n.stats.PeakInFlight = max(n.stats.PeakInFlight, n.inFlight)
	return &trip{faultState: n, asker: asker, request: m, exposed: n.faults.Only == nil || n.faults.Only(m)}
}

func (t *trip) happens(chance float64) bool {
	return t.exposed && chance > 0 && t.random.Float64() < chance
}

func (t *trip) visit(n *node) {
	if t.faults.TransitQueue > 0 && n.isSwitch() {
		t.passed = append(t.passed, n)
		n.smps.directed++
	}
}

// arrives reports whether the request survives the way to its node.
func (t *trip) arrives(n *node) bool {
	if t.request.MAD.Class().IsSMP() {
		t.target = n
		n.smps.own++
		n.smps.peak = max(n.smps.peak, n.smps.own)
		t.stats.PeakSMPsToNode = max(t.stats.PeakSMPsToNode, n.smps.own)
		if n.isSwitch() && t.faults.Queue > 0 && n.smps.own > t.faults.Queue ||
			slices.ContainsFunc(t.passed, func(n *node) bool { return n.smps.directed > t.faults.TransitQueue }) {
			t.stats.Overflows++
			return false
		}
	}
	return !t.happens(t.faults.Loss / 2)
}

func (t *trip) isBusy() bool { return t.happens(t.faults.Busy) }

func (t *trip) release() {
	for _, n := range t.passed {
		n.smps.directed--
	}
	if t.target != nil {
		t.target.smps.own--
	}
	t.passed = nil
	t.target = nil
}

// fail gives the request's header back, as the kernel does after a timeout.
func (t *trip) fail() {
	t.release()
	if t.faults.Silent || t.request.Timeout == 0 {
		t.inFlight--
		return
	}
	m := t.request
	m.MAD = m.MAD[:decode.HeaderSize]
	m.Err = umad.ErrTimeout
	t.finish(t.asker, m)
}

// answer sends a response back through the faults.
func (t *trip) answer(m umad.Message) {
	// Together with the chance on the way out, this makes Loss.
	if t.happens(t.faults.Loss / (2 - t.faults.Loss)) {
		t.fail()
		return
	}
	if t.happens(t.faults.WrongAttribute) {
		binary.BigEndian.PutUint16(m.MAD[16:], uint16(m.MAD.AttrID())^3)
	}
	if t.happens(t.faults.Short) {
		m.MAD = m.MAD[:t.random.IntN(m.MAD.Class().DataOffset()+4)]
		if m.MAD.IsTable() {
			// The kernel never passes on part of a table, so only a cut within the headers is realistic.
			m.MAD = m.MAD[:min(len(m.MAD), m.MAD.Class().DataOffset()-1)]
		}
	}
	if t.happens(t.faults.Duplicate) {
		again := m
		again.MAD = slices.Clone(m.MAD)
		time.AfterFunc(t.faults.Delay+time.Millisecond, func() { t.asker.deliver(again) })
	}
	t.finish(t.asker, m)
}

// finish ends the trip with a message for a transport.
func (t *trip) finish(to *Transport, m umad.Message) {
	delay := t.faults.Delay
	if m.Err == nil && t.happens(t.faults.Late) {
		t.release()
		delay += t.request.Timeout + t.request.Timeout/4
	}
	if t.happens(t.faults.Reorder) {
		delay += time.Duration(t.random.Int64N(int64(2 * time.Millisecond)))
	}
	end := func() {
		t.release()
		t.inFlight--
		to.deliver(m)
	}
	if delay == 0 {
		end()
		return
	}
	time.AfterFunc(delay, func() {
		to.fabric.mu.Lock()
		defer to.fabric.mu.Unlock()
		end()
	})
}
