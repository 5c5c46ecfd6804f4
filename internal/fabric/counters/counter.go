package counters

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/internal/text"
)

// Counter is one of a port's counters, whichever attribute holds it.
type Counter uint8

// The counters, errors first.
const (
	SymbolErrorCounter Counter = iota
	LinkErrorRecoveryCounter
	LinkDownedCounter
	PortRcvErrors
	PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors
	PortXmitDiscards
	PortXmitConstraintErrors
	PortRcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors
	QP1Dropped
	VL15Dropped
	PortXmitWait
	PortXmitData
	PortRcvData
	PortXmitPkts
	PortRcvPkts
	PortUnicastXmitPkts
	PortUnicastRcvPkts
	PortMulticastXmitPkts
	PortMulticastRcvPkts

	// NumCounters is how many there are.
	NumCounters
)

var counterNames = [NumCounters]string{
	"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
	"PortRcvRemotePhysicalErrors",
	"PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors",
	"LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "QP1Dropped", "VL15Dropped", "PortXmitWait",
	"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts",
	"PortUnicastXmitPkts", "PortUnicastRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
}

func (c Counter) String() string { return counterNames[c] }

// CounterNamed finds a counter. Case and underscores do not matter.
func CounterNamed(name string) (Counter, bool) {
	i := slices.Index(layouts().wideFields[:], layouts().wide.Field(name))
	return Counter(max(i, 0)), i >= 0
}

// CounterSet is a set of counters.
type CounterSet uint32

// The usual sets.
const (
	AllCounters CounterSet = 1<<NumCounters - 1
	// ErrorCounters include PortXmitWait, as ibqueryerrors' do.
	ErrorCounters   CounterSet = 1<<PortXmitData - 1
	TrafficCounters            = AllCounters &^ ErrorCounters
)

// SetNamed returns one counter, or those of "all", "errors" or "traffic".
func SetNamed(name string) (CounterSet, error) {
	if counter, ok := CounterNamed(name); ok {
		return counter.Set(), nil
	}
	groups := map[string]CounterSet{"all": AllCounters, "errors": ErrorCounters, "traffic": TrafficCounters}
	if group, ok := groups[strings.ToLower(name)]; ok {
		return group, nil
	}
	hint := text.Hint(name, append(AllCounters.Names(), "errors", "traffic"))
	return 0, fmt.Errorf("no counter is named %q%s", name, cmp.Or(hint, ": `help PortCountersExtended` lists them"))
}

// Set returns the set of this counter alone.
func (c Counter) Set() CounterSet { return 1 << c }

// Has reports whether a counter is in the set.
func (s CounterSet) Has(c Counter) bool { return s&c.Set() != 0 }

// All yields the set's counters in order.
func (s CounterSet) All() iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		for rest := s; rest != 0 && yield(Counter(bits.TrailingZeros32(uint32(rest)))); {
			rest &= rest - 1
		}
	}
}

// Names lists the set's counters.
func (s CounterSet) Names() []string {
	names := []string{}
	for c := range s.All() {
		names = append(names, c.String())
	}
	return names
}

// Counters are one port's counters, each from the widest attribute that has it.
type Counters struct {
	// Values are as on the wire, so data is in words of four bytes.
	Values [NumCounters]uint64
	// Has are the counters that were read: the others are unsupported or were not
	// asked for, which is not the same as zero. Wide are those of 64 bits, and
	// Saturated those that have stopped at their maximum.
	Has, Wide, Saturated CounterSet
}

// take copies some counters from an attribute's bytes.
func (c *Counters) take(data []byte, fields *[NumCounters]*decode.Field, which CounterSet) {
	for counter := range which.All() {
		field := fields[counter]
		value, ok := field.Uint(data)
		if !ok {
			continue
		}
		c.Values[counter] = value
		c.Has |= counter.Set()
		if field.Width() == 64 {
			c.Wide |= counter.Set()
		}
		if value == 1<<field.Width()-1 {
			c.Saturated |= counter.Set()
		}
	}
}

type counterLayouts struct {
	narrow, wide             *decode.Attribute
	narrowFields, wideFields [NumCounters]*decode.Field
	// narrowMax is where each narrow counter stops, or 0 if there is no narrow one.
	narrowMax [NumCounters]uint64
}

var layouts = sync.OnceValue(func() *counterLayouts {
	l := &counterLayouts{
		narrow: decode.MustAttribute(decode.ClassPMA, "PortCounters"),
		wide:   decode.MustAttribute(decode.ClassPMA, "PortCountersExtended"),
	}
	for c, name := range counterNames {
		l.wideFields[c] = l.wide.MustField(name)
		if f := l.narrow.Field(name); f != nil {
			l.narrowFields[c] = f
			l.narrowMax[c] = 1<<f.Width() - 1
		}
	}
	return l
})
