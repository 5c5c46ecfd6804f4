package frame

import (
	"slices"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

// plan is what is worked out once for a layout, so that each frame need not.
type plan struct {
	// brief are the fields of a one-line summary, and components those that an SA request can ask about.
	brief, components []*decode.Field
	// selects are the fields that say what a Get is for.
	selects []*decode.Field
	// modifier are the fields that the line shows, if the layout is a modifier's.
	modifier    []*decode.Field
	link        *linkFields
	service     *serviceFields
	layout      *decode.Layout
	hasCounters bool
	nameWidth   int
}

// linkFields are the fields of a PortInfo that are shown or not depending on the others.
type linkFields struct {
	state *decode.Field
	// settings are what a Set is most often for, and each of speeds overrides those after it.
	settings, width, speeds []*decode.Field
}

// serviceFields are the fields of a CM request that may carry IP addresses.
type serviceFields struct {
	header, source, destination, id *decode.Field
	others                          []*decode.Field
}

func named(layout *decode.Layout, names ...string) []*decode.Field {
	var fields []*decode.Field
	for _, name := range names {
		if f := layout.Field(name); f != nil {
			fields = append(fields, f)
		}
	}
	return fields
}

func without(fields []*decode.Field, others ...*decode.Field) []*decode.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f *decode.Field) bool { return slices.Contains(others, f) })
}

// leaves returns the fields that hold values, counting a list of groups as one field.
func leaves(fields []*decode.Field) []*decode.Field {
	var all []*decode.Field
	for _, f := range fields {
		if f.Kind() == decode.KindGroup && f.Count() == 0 {
			all = append(all, leaves(f.Members())...)
		} else {
			all = append(all, f)
		}
	}
	return all
}

// plans maps each *decode.Layout that has been printed to its *plan.
var plans sync.Map

func planFor(layout *decode.Layout) *plan {
	found, ok := plans.Load(layout)
	if !ok {
		found, _ = plans.LoadOrStore(layout, newPlan(layout))
	}
	return found.(*plan)
}

func newPlan(layout *decode.Layout) *plan {
	p := &plan{layout: layout, nameWidth: render.NameWidth(layout.Fields())}
	all := leaves(layout.Fields())
	for _, f := range all {
		// Any error that has been counted matters, but packets beside bytes would only crowd the line.
		isCounter := f.Kind() == decode.KindCounter && !strings.HasSuffix(f.Name(), "Pkts")
		isTable := f.Count() > 0 && f.Parent() == nil && !f.IsSecret()
		if f.IsBrief() || isCounter || isTable {
			p.brief = append(p.brief, f)
		}
		p.hasCounters = p.hasCounters || isCounter && f.Parent() == nil && layout.Field("PortSelect") != nil
		if f.Mask() != 0 {
			p.components = append(p.components, f)
		}
		if f.Name() == "PortSelect" || f.IsIndex() {
			p.selects = append(p.selects, f)
		}
	}
	if len(p.brief) == 0 {
		p.brief = all[:min(len(all), 4)]
	}
	p.modifier = without(layout.Fields(), named(layout, "SMSupportsExtendedSpeeds")...)
	state := layout.Field("PortState")
	width := named(layout, "LinkWidthActive")
	if state != nil && width != nil {
		p.link = &linkFields{
			state:    state,
			width:    width,
			speeds:   named(layout, "LinkSpeedExtActive2", "LinkSpeedExtActive", "LinkSpeedActive"),
			settings: named(layout, "LID", "MasterSMLID", "PortState", "PortPhysicalState", "NeighborMTU"),
		}
		p.brief = without(p.brief, slices.Concat(width, p.link.speeds)...)
	}
	if found := named(layout, "IP_CM", "SourceIP", "DestinationIP", "ServiceID"); len(found) == 4 {
		p.service = &serviceFields{header: found[0], source: found[1], destination: found[2], id: found[3]}
		p.service.others = without(p.brief, found...)
	}
	return p
}

// isShown reports whether a component has a phrase in a request with this mask.
// A selector has none if its field is shown, since the field's words include it.
func (p *plan) isShown(component int, mask uint64) bool {
	f := p.components[component]
	rest := p.components[component+1:]
	return f.Mask()&mask != 0 && (!f.IsSelector() || len(rest) == 0 || rest[0].Mask()&mask == 0)
}

// isIdle reports whether a record is of a port's counters, and has nothing but what selects them.
func (p *plan) isIdle(data []byte) bool {
	return p.hasCounters && text.IsZero(data[min(4, len(data)):min(p.layout.Size(), len(data))])
}
