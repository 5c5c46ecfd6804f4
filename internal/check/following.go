package check

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

var following = Check{
	Name: "ports' SM and prefix",
	Kinds: []Kind{
		{"wrong-sm", "warning", "an active port's MasterSMLID is not the master's, so its SA queries go astray"},
		{"wrong-prefix", "warning", "an active port's subnet prefix is not that of the master's port"},
	},
	Run: (*Pass).checkFollowing,
}

func (p *Pass) checkFollowing() {
	masters := p.masters()
	if len(masters) != 1 || masters[0].Port.LID == 0 || !p.Info(masters[0].Port).Known() {
		p.cannotJudge("no single master is known")
		return
	}
	master := masters[0].Port
	followed := func(end *topology.Port) decode.LID { return decode.LID(p.Info(end).Field(smp.PortInfo().MasterSMLID)) }
	prefix := func(end *topology.Port) uint64 { return p.Info(end).Field(smp.PortInfo().GIDPrefix) }
	var astray, foreign []*topology.Port
	for _, end := range p.activeEnds() {
		if !master.HasLID(followed(end)) {
			astray = append(astray, end)
		}
		if prefix(end) != prefix(master) {
			foreign = append(foreign, end)
		}
	}
	if len(astray) > 0 {
		p.Report(fabric.Finding{
			Severity: fabric.Warning, Kind: "wrong-sm", Port: astray[0], Command: p.showPort(astray[0]),
			Summary: p.subject(astray, "follows", "follow") + " a LID that is not the master's",
			Evidence: "the master is " + p.End(master) + ", but " + fabric.List(astray, func(end *topology.Port) string {
				return fmt.Sprintf("%s has MasterSMLID %d", p.End(end), followed(end))
			}),
		})
	}
	if len(foreign) > 0 {
		describe := func(end *topology.Port) string { return fmt.Sprintf("%s has %#016x", p.End(end), prefix(end)) }
		p.Report(fabric.Finding{
			Severity: fabric.Warning, Kind: "wrong-prefix", Port: foreign[0], Command: p.showPort(foreign[0]),
			Summary:  p.subject(foreign, "has", "have") + " a foreign subnet prefix",
			Evidence: "the master " + describe(master) + ", but " + fabric.List(foreign, describe),
		})
	}
}

// activeEnds returns the end ports that a subnet manager has set up, in the order of their names.
func (p *Pass) activeEnds() (ends []*topology.Port) {
	for _, end := range p.WholeEndPorts() {
		if end.LID != 0 && p.Info(end).Known() && p.IsActive(end) {
			ends = append(ends, end)
		}
	}
	slices.SortFunc(ends, p.Compare)
	return ends
}

// subject starts a sentence about one port by name, or about many by their number.
func (p *Pass) subject(ports []*topology.Port, singular, plural string) string {
	if len(ports) == 1 {
		return p.Port(ports[0]) + " " + singular
	}
	return fmt.Sprintf("%d ports %s", len(ports), plural)
}
