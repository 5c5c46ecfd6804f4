package model

import (
	"strconv"
	"strings"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

type counterField struct {
	*decode.Field
	isError bool
}

var counterFields = sync.OnceValue(func() map[decode.AttrID][]counterField {
	all := map[decode.AttrID][]counterField{}
	for _, id := range []decode.AttrID{PortCountersID, PortCountersExtendedID} {
		for _, f := range decode.Builtin().ByID(decode.ClassPMA, id).Fields() {
			name := f.Name()
			isTraffic := strings.HasSuffix(name, "Data") || strings.HasSuffix(name, "Pkts") || name == "PortXmitWait"
			if f.Kind() == decode.KindCounter {
				all[id] = append(all[id], counterField{Field: f, isError: !isTraffic})
			}
		}
	}
	return all
})

var violationFields = sync.OnceValue(func() []*decode.Field {
	return fieldsNamed(smp.PortInfo().Attribute, "M_KeyViolations", "P_KeyViolations", "Q_KeyViolations")
})

// compareReadings compares the counters in an answer with those that the port last gave.
func (t *Tracker) compareReadings(at *Port, f *capture.Frame, old Fact) {
	// Of two readings that overlap in time, it is not known which the agent took first.
	if t.Changed == nil || !old.Known() || t.asked != 0 && t.asked < old.Frame {
		return
	}
	if f.MAD.Class() == decode.ClassPMA {
		t.compareCounters(at, f, old)
	} else if f.MAD.AttrID() == PortInfoID {
		t.compareViolations(at, f.MAD.Data(), old)
	}
}

// compareViolations reports an end port's counts of bad keys that have risen. A subnet manager may set them back.
func (t *Tracker) compareViolations(at *Port, data []byte, old Fact) {
	info := smp.PortInfo()
	// A switch's external ports have no capabilities, and a route may lead to another node than it did.
	if number(data, info.CapabilityMask) == 0 || number(data, info.LID) != number(old.Data, info.LID) {
		return
	}
	for _, counter := range violationFields() {
		was := number(old.Data, counter)
		is := number(data, counter)
		if is > was {
			t.report(Change{
				Kind: Counter, Port: at.end().Port, OfNode: at.end().Number == 0, What: counter.Name(),
				Before: strconv.FormatUint(was, 10), After: strconv.FormatUint(is, 10), Since: old.Frame,
			})
		}
	}
}

// compareCounters reports the error counters that have risen since a port's last reading, or that it was reset.
func (t *Tracker) compareCounters(at *Port, f *capture.Frame, old Fact) {
	n := at.node
	key := n.Key(f.MAD, at.Number)
	change := Change{Kind: Counter, Port: at.end().Port, OfNode: key.Port == AllPorts, Since: old.Frame}
	if !change.OfNode {
		change.Port = n.Port(key.Port).Port
	}
	// Where both attributes are read, one rise would be reported twice.
	narrow := Key{Class: decode.ClassPMA, Port: key.Port, Attr: PortCountersID}
	wantsErrors := key == narrow || !n.Fact(narrow).Known()
	var rises []Change
	for _, counter := range counterFields()[key.Attr] {
		was := number(old.Data, counter.Field)
		is := number(f.MAD.Data(), counter.Field)
		if is == was || is > was && (!counter.isError || !wantsErrors) {
			continue
		}
		change.What = counter.Name()
		change.Before = strconv.FormatUint(was, 10)
		change.After = strconv.FormatUint(is, 10)
		if is < was {
			change.Kind = CounterReset
			t.report(change)
			return
		}
		rises = append(rises, change)
	}
	for _, rise := range rises {
		t.report(rise)
	}
}
