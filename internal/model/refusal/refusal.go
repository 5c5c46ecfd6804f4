// Package refusal says why an SA refused or dropped a request. Its tables have a row for each way in which
// OpenSM does so. A row is shown, ruled out or left open by the request itself and by what is known of the fabric.
package refusal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/model/smp"
)

// Evidence is what is known of the things that a request names. Any part may be zero, for unknown.
type Evidence struct {
	// Group is the request's multicast group, and Broadcast is the group that [BroadcastGroup] gives for it.
	Group, Broadcast Group
	// Port is the port that joins, or a path's source.
	Port, Destination Port
}

// Group is what the SA has said of a multicast group.
type Group struct {
	// Record is its MCMemberRecord, if it exists.
	Record           decode.View
	Exists, IsAbsent bool
	// IsVisible is true if the requester itself was given the record, and IsAbsent only if it was given none.
	IsVisible bool
	// Source says how this is known, such as "frame 4". It is "" if nothing is.
	Source string
}

// Port is what is known of an end port.
type Port struct {
	Name string
	// MTU is its link's, in bytes, and Rate is in Gb/s. Zero is unknown.
	MTU, Rate float64
	// IsOwn is true if it is known to be the requester's, and IsAbsent if the SA has no record of it.
	IsOwn, IsAbsent bool
	Source          string
}

// LinkOf returns the MTU and the rate at which a port's link runs, from its PortInfo.
func LinkOf(info decode.View) Port {
	rows := smp.PortInfo()
	lane := cmp.Or(amount(info.Get(rows.Active.SpeedExt2)), amount(info.Get(rows.Active.SpeedExt)),
		amount(info.Get(rows.Active.Speed)))
	return Port{MTU: amount(info.Get(rows.NeighborMTU)), Rate: lane * amount(info.Get(rows.Active.Width))}
}

func amount(value decode.Value) float64 {
	n, _ := value.Field().Magnitude(value.Uint())
	return n
}

// Verdict is the cause of a refusal, or the causes that are still possible. It is zero if no table has the status.
type Verdict struct {
	// Cause is set only if the evidence shows it. Row then tells it from the other causes of the same status.
	Cause string
	Row   int
	// Next says how to tell which of the Possible causes it is.
	Possible []string
	Next     string
}

func (v Verdict) String() string {
	if len(v.Possible) == 0 {
		return v.Cause
	}
	return "not shown. Possible: " + strings.Join(v.Possible, "; ") + ". To tell: " + v.Next
}

// result is what the evidence says of one row: that it is the cause, that it may be, or, if zero, that it is not.
type result struct {
	words   string
	isShown bool
}

var ruledOut result

func shown(format string, args ...any) result { return result{fmt.Sprintf(format, args...), true} }

func possible(format string, args ...any) result { return result{fmt.Sprintf(format, args...), false} }

// row is one way in which a request gets a status.
type row struct {
	status decode.Status
	check  func(*request) result
}

// table has the rows of one kind of request, and says how to tell apart those that stay open.
type table struct {
	rows []row
	next func(*request) string
}

// request is a refused request, with the evidence.
type request struct {
	Evidence
	mad  decode.MAD
	attr *decode.Attribute
}

// Explain judges a request that the SA answered with a status. An empty table counts as [decode.StatusNoRecords].
func Explain(mad decode.MAD, status decode.Status, evidence Evidence) Verdict {
	attr := decode.Builtin().Of(mad)
	if attr == nil || mad.Class() != decode.ClassSA || mad.IsResponse() || len(mad) < decode.Size {
		return Verdict{}
	}
	r := &request{evidence, mad, attr}
	t := tableFor(attr.Name(), mad.Method())
	if !slices.ContainsFunc(t.rows, func(row row) bool { return row.status == status }) {
		return Verdict{}
	}
	var verdict Verdict
	for i, row := range t.rows {
		if row.status != status {
			continue
		}
		found := row.check(r)
		if found.isShown {
			return Verdict{Cause: found.words, Row: i + 1}
		}
		if found != ruledOut {
			verdict.Possible = append(verdict.Possible, found.words)
		}
	}
	if verdict.Possible == nil {
		return Verdict{Possible: []string{"a rule that OpenSM does not have"}, Next: "the SM's log"}
	}
	verdict.Next = t.next(r)
	return verdict
}

func tableFor(attribute string, method decode.Method) table {
	switch {
	case attribute == "MCMemberRecord" && method == decode.MethodSet:
		return joins
	case attribute == "MCMemberRecord" && method == decode.MethodDelete:
		return leaves
	case attribute == "MCMemberRecord":
		return table{rows: []row{{decode.StatusRequestInvalid, badCode}}}
	case attribute == "PathRecord":
		return paths
	case attribute == "MultiPathRecord":
		return multiPaths
	}
	return table{}
}

func (r *request) value(name string) decode.Value {
	return r.attr.View(r.mad).Get(r.attr.MustField(name))
}

func (r *request) asks(name string) bool {
	return r.mad.ComponentMask()&r.attr.MustField(name).Mask() != 0
}

// selects reports whether the request has an MTU or a rate with its selector. OpenSM ignores one without.
func (r *request) selects(name string) bool { return r.asks(name) && r.asks(name+"Selector") }

// lacks lists the components that the request does not have, or is "".
func (r *request) lacks(names ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(names), r.asks), ", ")
}

// asked is a component in words, with its selector if it has one.
func (r *request) asked(name string) string { return name + " " + r.value(name).String() }

// measure is MTU or rate.
type measure struct {
	field, name, unit string
	of                func(Port) float64
}

var measures = []measure{
	{"MTU", "MTU", "bytes", func(p Port) float64 { return p.MTU }},
	{"Rate", "rate", "Gb/s", func(p Port) float64 { return p.Rate }},
}

func badCode(r *request) result {
	for _, m := range measures {
		if r.selects(m.field) && amount(r.value(m.field)) == 0 {
			return shown("the request's %s code, %d, stands for no %[1]s", m.name, r.value(m.field).Wire())
		}
	}
	return ruledOut
}

func badPKey(r *request) result {
	if r.asks("P_Key") && r.value("P_Key").Wire()&^smp.FullMember == 0 {
		return shown("the request's %s names no partition", r.asked("P_Key"))
	}
	return ruledOut
}

// beyond is shown if the request asks for an MTU or a rate that a port's link does not have.
func (r *request) beyond(port Port) result {
	for _, m := range measures {
		has := m.of(port)
		if has == 0 || !r.selects(m.field) {
			continue
		}
		want := amount(r.value(m.field))
		selector := r.value(m.field + "Selector").Wire()
		if selector == decode.SelectExactly && want > has || selector == decode.SelectMoreThan && want >= has {
			return shown("the request asks for %s, and %s runs at %g %s (%s)",
				r.asked(m.field), port.Name, has, m.unit, port.Source)
		}
	}
	return ruledOut
}

// always is a row that the evidence can neither show nor rule out.
func always(words string) func(*request) result {
	return func(*request) result { return result{words: words} }
}

// needs is a row for components that a request must have.
func needs(names ...string) func(*request) result {
	return func(r *request) result {
		if missing := r.lacks(names...); missing != "" {
			return shown("the request lacks %s", missing)
		}
		return ruledOut
	}
}
