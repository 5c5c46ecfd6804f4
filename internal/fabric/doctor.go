package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Severity ranks findings.
type Severity uint8

// The severities, worst first.
const (
	// Critical means that some traffic cannot pass, or that the subnet is not managed.
	Critical Severity = iota
	// Warning means that traffic passes, but slowly or with errors.
	Warning
	// Minor is worth a look, and may be intended or old.
	Minor
)

func (s Severity) String() string { return [...]string{"critical", "warning", "minor"}[s] }

// Finding is one thing that is wrong with a fabric.
type Finding struct {
	Severity Severity
	// Kind is one of [FindingKinds].
	Kind              string
	Summary, Evidence string
	// Command is a madsh command that shows the fault.
	Command string
	// Port is where the fault is, or nil if it concerns no single port.
	Port *topology.Port
	// Weight orders findings of one kind, the greatest first.
	Weight float64
}

// FindingKinds lists the kinds. Within a severity, causes come before their effects.
func FindingKinds() []string {
	return []string{
		"local-down", "no-master", "two-masters", "duplicate-guid", "duplicate-lid", "unreachable", "lossy",
		"not-active", "no-lid", "broken-route", "silent-sm", "mtu-mismatch", "vl-mismatch", "slow-link",
		"error-counters", "incomplete", "small-mtu", "saturated",
	}
}

type doctor struct {
	*Result
	Namer
	findings []Finding
}

func (d *doctor) add(f Finding) { d.findings = append(d.findings, f) }

// Findings says what is wrong with a fabric that was surveyed by [Checkup].
// It ranks the findings about counters among its own, worst first.
func (f *Result) Findings(namer Namer, ofCounters []Finding) []Finding {
	d := &doctor{Result: f, Namer: namer}
	d.checkProblems()
	if slices.ContainsFunc(f.Problems, func(p Problem) bool { return p.Kind == Isolated }) {
		return d.findings // nothing can be said of a fabric that was not seen
	}
	managed := d.checkManagers()
	d.checkPortGUIDs()
	sharedLIDs := d.checkLIDs(managed)
	d.checkLinks(managed)
	d.checkRoutes(sharedLIDs)
	d.findings = append(d.findings, ofCounters...)
	kinds := FindingKinds()
	slices.SortStableFunc(d.findings, func(a, b Finding) int {
		order := cmp.Or(cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)), cmp.Compare(b.Weight, a.Weight))
		if order != 0 || a.Port == nil || b.Port == nil {
			return order
		}
		return namer.Compare(a.Port, b.Port)
	})
	return d.findings
}

// target formats a route as commands take it.
func target(route decode.Route) string {
	if len(route) == 0 {
		return "dr:0"
	}
	return route.String()
}

func (d *doctor) showPort(p *topology.Port) string {
	return fmt.Sprintf("smp get PortInfo %s port=%d", target(d.Route(p).Route), p.Number)
}

// location says where a port is, for when its name or address may mislead.
func (d *doctor) location(p *topology.Port) string {
	if p.Peer != nil {
		return d.Node(p.Node) + " on " + d.Port(p.Peer)
	}
	return d.Node(p.Node) + " at route " + d.Route(p).Route.String()
}

func (d *doctor) checkManagers() (managed bool) {
	describe := func(m Manager) string {
		if m.IsSilent() {
			return d.End(m.Port) + " does not answer"
		}
		if m.Err != nil {
			return d.End(m.Port) + " is " + m.State()
		}
		return fmt.Sprintf("%s is %s with priority %d", d.End(m.Port), m.State(), m.Priority())
	}
	var masters []Manager
	for _, m := range d.Managers {
		if m.IsMaster() {
			masters = append(masters, m)
		}
		if m.IsSilent() {
			d.add(Finding{
				Severity: Warning, Kind: "silent-sm", Port: m.Port,
				Summary:  "the subnet manager on " + d.End(m.Port) + " does not answer",
				Evidence: "its port says IsSM, but " + m.Err.Error(),
				Command:  "smp get SMInfo " + target(d.Route(m.Port).Route),
			})
		}
	}
	switch {
	case len(masters) == 0 && d.MayMissMaster():
		return true
	case len(masters) == 0:
		evidence := cmp.Or(List(d.Managers, describe), "no port that answered says IsSM")
		d.add(Finding{
			Severity: Critical, Kind: "no-master", Command: "sm",
			Summary: "no subnet manager answers as master", Evidence: evidence,
		})
	case len(masters) > 1:
		d.add(Finding{
			Severity: Critical, Kind: "two-masters", Port: masters[1].Port,
			Summary:  fmt.Sprintf("%d subnet managers are master at once", len(masters)),
			Evidence: List(masters, describe), Command: "sm",
		})
	}
	return len(masters) > 0
}

// checkPortGUIDs finds what discovery does not: nodes of different GUIDs with a port GUID in common.
func (d *doctor) checkPortGUIDs() {
	owners := map[decode.GUID][]*topology.Port{}
	for p := range d.EndPorts() {
		owners[p.GUID] = append(owners[p.GUID], p)
	}
	for p := range d.EndPorts() {
		ports := owners[p.GUID]
		clashes := func(other *topology.Port) bool { return other.Node == p.Node || other.Node.GUID != p.Node.GUID }
		if ports[0] == p && slices.ContainsFunc(ports[1:], clashes) {
			d.add(Finding{
				Severity: Critical, Kind: "duplicate-guid", Port: p,
				Summary:  fmt.Sprintf("%d ports have the GUID %s", len(ports), p.GUID),
				Evidence: List(ports, d.location), Command: "smp get NodeInfo " + target(d.Route(ports[1]).Route),
			})
		}
	}
}

// checkLIDs returns the LIDs that more than one port has.
func (d *doctor) checkLIDs(managed bool) (shared map[decode.LID]bool) {
	shared = map[decode.LID]bool{}
	owners := map[decode.LID][]*topology.Port{}
	for p := range d.EndPorts() {
		for lid := range p.LIDs() {
			owners[lid] = append(owners[lid], p)
		}
		// An adapter's port that is not Active has a finding of its own.
		needsLID := p.Node.Type == topology.Switch || d.Info(p).State() == umad.PortActive
		if managed && needsLID && p.LID == 0 && d.Info(p).Known() {
			d.add(Finding{
				Severity: Critical, Kind: "no-lid", Port: p, Summary: d.Node(p.Node) + " has no LID",
				Evidence: "the master has not given one to " + d.location(p), Command: d.showPort(p),
			})
		}
	}
	for p := range d.EndPorts() {
		for lid := range p.LIDs() {
			ports := owners[lid]
			if len(ports) < 2 || ports[0] != p {
				continue
			}
			// Ranges that overlap are one finding, at their first LID.
			shared[lid] = true
			if !slices.Equal(ports, owners[lid-1]) {
				d.add(Finding{
					Severity: Critical, Kind: "duplicate-lid", Port: p,
					Summary:  fmt.Sprintf("%d ports have LID %d", len(ports), lid),
					Evidence: List(ports, d.location), Command: d.showPort(ports[1]),
				})
			}
		}
	}
	return shared
}

func (d *doctor) checkProblems() {
	for _, p := range d.Problems {
		if p.IsUnrecorded() {
			continue
		}
		f := Finding{Severity: Critical, Kind: "unreachable", Command: "smp get NodeInfo " + target(p.Route)}
		f.Summary, f.Evidence = p.Describe(d.Namer)
		if len(p.Ports) > 0 {
			f.Port = p.Ports[0]
		}
		switch p.Kind {
		case Lossy:
			f.Kind = "lossy"
		case Isolated:
			f.Kind = "local-down"
			f.Command = "ports"
		case Twins:
			f.Kind = "duplicate-guid"
		case Unread, Untested:
			f.Severity = Warning
			f.Kind = "incomplete"
		case TooLarge:
			f.Kind = "incomplete"
			f.Command = "discover"
		case Uncounted:
			if wasNotAsked(p.Err) {
				continue // the reason is a finding already
			}
			f.Severity = Warning
			f.Kind = "incomplete"
			f.Command = fmt.Sprintf("counters %d", f.Port.LID)
		}
		d.add(f)
	}
}
