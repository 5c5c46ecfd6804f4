package render

import (
	"slices"
	"strings"
	"sync"

	"madsh/decode"
)

// plan is what is worked out once for a layout, so that each frame need not.
type plan struct {
	// brief are the fields of a one-line summary, and components those that an SA request can ask about.
	brief, components []*decode.Field
	// selects are the fields that say what a Get is for.
	selects []*decode.Field
	// modifier are the fields that are worth a place in the line, if the layout is a modifier's.
	modifier    []*decode.Field
	link        *linkFields
	service     *serviceFields
	layout      *decode.Layout
	stencils    []*stencil
	hasCounters bool
	nameWidth   int
	ports       *portRecordFields
}

// linkFields are the fields of a PortInfo whose worth depends on the others.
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

type portRecordFields struct{ lid, info *decode.Field }

// leaves returns the fields that hold values, taking a list of groups for one.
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

func newPlan(layout *decode.Layout) *plan {
	p := &plan{layout: layout, nameWidth: nameWidth(layout.Fields())}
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
		if f.Name() == "PortSelect" {
			p.selects = append(p.selects, f)
		}
	}
	if len(p.brief) == 0 {
		p.brief = all[:min(len(all), 4)]
	}
	p.modifier = without(layout.Fields(), named(layout, "SMSupportsExtendedSpeeds")...)
	if state, width := layout.Field("PortState"), named(layout, "LinkWidthActive"); state != nil && width != nil {
		p.link = &linkFields{
			state: state, width: width, speeds: named(layout, "LinkSpeedExtActive2", "LinkSpeedExtActive", "LinkSpeedActive"),
			settings: named(layout, "LID", "MasterSMLID", "PortState", "PortPhysicalState", "NeighborMTU"),
		}
		p.brief = without(p.brief, slices.Concat(width, p.link.speeds)...)
	}
	if found := named(layout, "IP_CM", "SourceIP", "DestinationIP", "ServiceID"); len(found) == 4 {
		p.service = &serviceFields{header: found[0], source: found[1], destination: found[2], id: found[3], others: without(p.brief, found...)}
	}
	if lid, info := layout.Field("EndportLID"), layout.Field("PortInfo"); lid != nil && info != nil {
		p.ports = &portRecordFields{lid: lid, info: info}
	}
	return p
}

// isShown reports whether a component has a phrase in a request with this mask. A selector stands in the words of its field.
func (p *plan) isShown(component int, mask uint64) bool {
	f := p.components[component]
	rest := p.components[component+1:]
	return f.Mask()&mask != 0 && (!f.IsSelector() || len(rest) == 0 || rest[0].Mask()&mask == 0)
}

// isIdle reports whether a record is of a port's counters, and has nothing but what selects them.
func (p *plan) isIdle(data []byte) bool {
	return p.hasCounters && isZero(data[min(4, len(data)):min(p.layout.Size(), len(data))])
}

var portMasks = sync.OnceValues(func() (mask, mask2 *decode.Field) {
	portInfo := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	return portInfo.MustField("CapabilityMask"), portInfo.MustField("CapabilityMask2")
})

// PortCapabilities reads a PortInfo's masks. It is false for a switch's outer ports, which leave them zero.
func PortCapabilities(portInfo decode.View) (decode.Capabilities, bool) {
	mask, mask2 := portMasks()
	first, _ := mask.Uint(portInfo.Bytes())
	if first == 0 {
		return decode.Capabilities{}, false
	}
	return decode.Capabilities{Mask: uint32(first), Mask2: uint32(portInfo.Uint(mask2))}, true
}
