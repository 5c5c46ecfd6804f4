package model

import (
	"strconv"
	"strings"
	"sync"

	"madsh/capture"
	"madsh/decode"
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

// compareCounters reports the error counters that have risen since a port's last reading, or that it was reset.
func (t *Tracker) compareCounters(at *Port, f *capture.Frame, old Fact) {
	// Of two readings that overlap in time, it is not known which the agent took first.
	if t.Changed == nil || !old.Known() || t.asked != 0 && t.asked < old.Frame {
		return
	}
	n := at.node
	key := n.Key(f.MAD, at.Number)
	change := Change{Kind: Counter, Port: at.end().Port, OfNode: key.Port == AllPorts}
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
