package check

import (
	"cmp"
	"fmt"
	"slices"

	"madsh/internal/fabric"
)

var managers = Check{
	Name: "subnet managers",
	Kinds: []Kind{
		{"no-master", "critical", "no port answers SMInfo as master"},
		{"two-masters", "critical", "several ports do"},
		{"silent-sm", "warning", "a port has the IsSM capability bit, but does not answer SMInfo"},
	},
	Lacks: (*Pass).lacksPortInfo,
	Run:   (*Pass).checkManagers,
}

func (p *Pass) masters() []fabric.Manager {
	return slices.DeleteFunc(slices.Clone(p.Managers), func(m fabric.Manager) bool { return !m.IsMaster() })
}

// isManaged reports whether the fabric has a master, or may have one that a capture or a key hides.
func (p *Pass) isManaged() bool {
	return len(p.masters()) > 0 || p.MayMissMaster() || p.HasRefusedKey()
}

func (p *Pass) checkManagers() {
	describe := func(m fabric.Manager) string {
		if m.IsSilent() {
			return p.End(m.Port) + " does not answer"
		}
		if m.Err != nil {
			return p.End(m.Port) + " is " + m.State()
		}
		return fmt.Sprintf("%s is %s with priority %d", p.End(m.Port), m.State(), m.Priority())
	}
	for _, m := range p.Managers {
		if m.IsUnknown() {
			p.NotChecked("the state of the subnet manager on "+p.End(m.Port), "not recorded")
		}
		if m.IsSilent() {
			p.Report(fabric.Finding{
				Severity: fabric.Warning, Kind: "silent-sm", Port: m.Port,
				Summary:  "the subnet manager on " + p.End(m.Port) + " does not answer",
				Evidence: "its port says IsSM, but " + m.Err.Error(),
				Command:  "smp get SMInfo " + p.target(m.Port),
			})
		}
	}
	switch masters := p.masters(); {
	case len(masters) == 0 && p.MayMissMaster():
		p.NotChecked("whether there is a master", "the capture does not show every manager's state")
	case len(masters) == 0 && p.HasRefusedKey():
		p.NotChecked("whether there is a master", "it may be at or behind a node that refuses the M_Key")
	case len(masters) == 0:
		evidence := cmp.Or(fabric.List(p.Managers, describe), "no port that answered says IsSM")
		p.Report(fabric.Finding{
			Severity: fabric.Critical, Kind: "no-master", Command: "sm",
			Summary: "no subnet manager answers as master", Evidence: evidence,
		})
	case len(masters) > 1:
		p.Report(fabric.Finding{
			Severity: fabric.Critical, Kind: "two-masters", Port: masters[1].Port,
			Summary:  fmt.Sprintf("%d subnet managers are master at once", len(masters)),
			Evidence: fabric.List(masters, describe), Command: "sm",
		})
	}
}
