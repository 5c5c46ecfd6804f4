package demo

import (
	"math/bits"
	"slices"
	"time"

	"madsh/decode"
)

// The bits of the performance agent's capability masks.
const (
	hasClassMask2 = 1 << 2
	allPortSelect = 1 << 8
	wideCounters  = 1 << 9
	wideNoIETF    = 1 << 10
	countsWaits   = 1 << 12

	wideErrors = 1 << 1
)

var modernCounters = decode.Capabilities{Mask: hasClassMask2 | wideCounters | countsWaits, Mask2: wideErrors}

// counter is an index in counterNames.
type counter int

const (
	linkDowned counter = iota
	// Each of these is followed by the matching receive counter.
	xmitData        counter = 1
	xmitPkts        counter = 3
	unicastXmitPkts counter = 5
)

var counterNames = [...]string{
	"LinkDownedCounter", "PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts",
	"PortUnicastXmitPkts", "PortUnicastRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
	"SymbolErrorCounter", "LinkErrorRecoveryCounter", "PortRcvErrors",
	"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
	"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
	"PortXmitWait", "QP1Dropped",
}

func counterNamed(name string) counter { return counter(slices.Index(counterNames[:], name)) }

type counts [len(counterNames)]uint64

// counters is what a port has counted. Its narrow and its wide counters are
// cleared separately, so each set remembers the count at its last clear.
type counters struct {
	counts               counts
	narrowZero, wideZero counts
	flows                []flow
}

// flow is a rise in one counter.
type flow struct {
	counter   counter
	perSecond float64
	since     time.Duration
	wave      wave
}

func (p *port) tally() *counters {
	if p.counters == nil {
		p.counters = &counters{}
	}
	return p.counters
}

func (c *counters) at(now time.Duration) counts {
	totals := c.counts
	for _, flow := range c.flows {
		totals[flow.counter] += uint64(flow.perSecond * flow.wave.seconds(max(0, now-flow.since)))
	}
	return totals
}

// traffic gives each counter that some bytes raise on the two ends of a link, and by how much.
func traffic(out *port, bytes float64, raise func(*counters, counter, float64)) {
	packets := bytes / float64(uint(128)<<out.neighborMTU)
	for c, amount := range map[counter]float64{xmitData: bytes / 4, xmitPkts: packets, unicastXmitPkts: packets} {
		raise(out.tally(), c, amount)
		raise(out.peer.tally(), c+1, amount)
	}
}

func fillClassPortInfo(info record, c call, have decode.Capabilities) {
	info.set("BaseVersion", 1)
	info.set("ClassVersion", uint64(c.mad.ClassVersion()))
	info.set("CapabilityMask", uint64(have.Mask))
	info.set("CapabilityMask2", uint64(have.Mask2))
	info.set("RespTimeValue", 16)
}

// answerPMA is a node's performance management agent.
func answerPMA(f *Network, c call, answer record) decode.Status {
	have := c.at.node.counting
	name := c.attribute.Name()
	switch {
	case name == "ClassPortInfo":
		fillClassPortInfo(answer, c, have)
		return 0
	case name == "PortCountersExtended" && have.Mask&(wideCounters|wideNoIETF) != 0:
	case name == "PortCounters", name == "PortRcvErrorDetails", name == "PortXmitDiscardDetails":
	default:
		return decode.StatusUnsupportedAttribute
	}
	ports := c.selectedPorts()
	if ports == nil {
		return decode.StatusInvalidField
	}
	answer.copyFrom(c.request(), "PortSelect", "CounterSelect")
	if name != "PortCounters" && name != "PortCountersExtended" {
		return 0 // The model does not break its errors down by cause.
	}
	var sums counts
	now := f.elapsed()
	cleared := c.clearedCounters()
	for _, p := range ports {
		tally := p.counters
		if tally == nil {
			continue
		}
		totals := tally.at(now)
		zero := &tally.narrowZero
		if name == "PortCountersExtended" {
			zero = &tally.wideZero
		}
		for _, c := range cleared {
			zero[c] = totals[c]
		}
		for c := range sums {
			sum, carry := bits.Add64(sums[c], totals[c]-min(zero[c], totals[c]), 0)
			sums[c] = sum | -carry
		}
	}
	view := answer.WithCapabilities(have)
	for _, field := range view.Fields() {
		if c := counterNamed(field.Name()); c >= 0 && view.Get(field).State() == decode.Present {
			view.SetUint(field, min(sums[c], 1<<field.Width()-1))
		}
	}
	return 0
}

// selectedPorts returns the ports that PortSelect names, or nil. An adapter
// answers only for the port that is asked or its planes, and a base port 0 counts nothing.
func (c call) selectedPorts() []*port {
	n := c.at.node
	number := int(c.request().get("PortSelect"))
	first := 1
	if n.EnhancedPort0 {
		first = 0
	}
	switch {
	case number == 255 && n.counting.Mask&allPortSelect != 0:
		return n.ports[first:]
	case number < first || number >= len(n.ports) || !n.isSwitch() && !c.at.IsSamePort(n.Port(number)):
		return nil
	}
	return n.ports[number : number+1]
}

// clearedCounters returns those that a Set selects. As on a device, the values in the Set are ignored.
func (c call) clearedCounters() (cleared []counter) {
	if !c.isSet() {
		return nil
	}
	for _, name := range []string{"CounterSelect", "CounterSelect2"} {
		mask := c.request().value(name)
		for _, bit := range mask.Field().Choices() {
			if c := counterNamed(bit.Words); c >= 0 && mask.Wire()&bit.Code != 0 {
				cleared = append(cleared, c)
			}
		}
	}
	return cleared
}
