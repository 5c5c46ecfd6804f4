package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/hardware"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

// MaxBER is the default threshold of ibdiagnet's --ber_test, in the chapter "Bit Error Rate (BER)" of NVIDIA's manual.
// That chapter also says which rate applications see: the symbol rate from HDR on, and the effective rate at EDR.
const MaxBER = 1e-12

var errorRates = Check{
	Name: "bit error rates",
	Kinds: []Kind{{"high-ber", "warning or minor", "a port's symbol or effective bit error rate is above 1e-12, the " +
		"default of ibdiagnet's BER test. It is minor if retransmission keeps the errors from applications"}},
	Run: (*Pass).checkErrorRates,
}

var temperatures = Check{
	Name: "temperatures",
	Kinds: []Kind{
		{"hot", "warning", "a chip or a cable's module has reached the high threshold that it gives itself"},
		{"slow-fan", "warning", "a switch says that a fan is under its low limit"},
	},
	Run: (*Pass).checkCooling,
}

var firmwares = Check{
	Name:  "firmware",
	Kinds: []Kind{{"mixed-firmware", "minor", "nodes of one model and PSID run different versions of firmware"}},
	Run:   (*Pass).checkFirmware,
}

// readHardware returns the nodes in the scope.
func (p *Pass) readHardware(parts hardware.Parts) []*topology.Node {
	p.ReadHardware(p.Context, p.Client, parts, p.Scope, p.Progress)
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n *topology.Node) bool {
		return !p.Scope.HasPartOf(n) || n.IsAggregationNode()
	})
}

// lacksHardware says why some of all the nodes that were looked at could not be judged in full.
func (p *Pass) lacksHardware(check string, hasJudged bool, lacking []*topology.Node, otherwise string) {
	groups := p.HardwareGaps(lacking)
	others := slices.DeleteFunc(slices.Clone(lacking), func(n *topology.Node) bool { return p.HardwareError(n) != nil })
	if len(others) > 0 {
		groups = append(groups, fabric.HardwareGap{Why: otherwise, Nodes: others})
	}
	if !hasJudged {
		reasons := text.Each(groups, func(group fabric.HardwareGap) string { return group.Why })
		p.NotChecked(check, cmp.Or(strings.Join(reasons, "; "), otherwise))
		return
	}
	for _, group := range groups {
		p.NotChecked("the "+check+" of "+fabric.List(group.Nodes, p.Node), group.Why)
	}
}

// nodeWord is a node as commands take it. A name could need quoting.
func nodeWord(n *topology.Node) string {
	end := model.FirstEnd(n)
	if end.LID == 0 {
		return end.GUID.String()
	}
	return strconv.Itoa(int(end.LID))
}

// pluggedPorts returns a node's ports in the scope that have a link by a cable.
func (p *Pass) pluggedPorts(n *topology.Node) []*topology.Port {
	return slices.DeleteFunc(slices.Collect(n.Cabled()), func(port *topology.Port) bool {
		return !p.Scope.Has(port) || !port.HasCage()
	})
}

func (p *Pass) checkErrorRates() {
	var lacking []*topology.Node
	hasJudged := false
	for _, n := range p.readHardware(hardware.ErrorRates) {
		isWhole := true
		for _, port := range p.pluggedPorts(n) {
			rates := p.Result.Node(n).ErrorRates(port.Number)
			if rates.Effective == nil && rates.Symbol == nil {
				isWhole = false
				continue
			}
			hasJudged = true
			p.judgeErrorRates(port, rates)
		}
		if !isWhole {
			lacking = append(lacking, n)
		}
	}
	p.lacksHardware("bit error rates", hasJudged, lacking, "a port does not give them")
}

func (p *Pass) judgeErrorRates(port *topology.Port, rates model.ErrorRates) {
	isHigh := func(rate *model.BER) bool { return rate != nil && *rate > MaxBER }
	finding := fabric.Finding{Severity: fabric.Warning, Kind: "high-ber", Port: port}
	name := "a symbol"
	worst := rates.Symbol
	if !isHigh(worst) {
		name = "an effective"
		worst = rates.Effective
		if rates.Symbol != nil && port.Speed >= topology.HDR {
			finding.Severity = fabric.Minor
		}
	}
	if !isHigh(worst) {
		return
	}
	finding.Weight = float64(*worst)
	finding.Summary = fmt.Sprintf("%s receives from %s with %s bit error rate of %s",
		p.Port(port), p.Port(port.Peer), name, worst)
	finding.Evidence = fmt.Sprintf("raw %s, effective %s and symbol %s since its counters were cleared; "+
		"the limit is %g, the default of ibdiagnet's BER test", rates.Raw, rates.Effective, rates.Symbol, MaxBER)
	finding.Command = "cables " + nodeWord(port.Node)
	p.Report(finding)
}

func (p *Pass) checkCooling() {
	if p.Wants("hot") {
		p.checkTemperatures()
	}
	if p.Wants("slow-fan") {
		p.checkFans()
	}
}

// checkFans names only switches that have registers as not checked, since the temperatures name the others.
func (p *Pass) checkFans() {
	var lacking []*topology.Node
	for _, n := range p.readHardware(hardware.FanAlarms) {
		facts := p.Result.Node(n)
		slow, known := facts.SlowFans()
		if !known && n.Type == topology.Switch && facts.OffersRegisters() {
			lacking = append(lacking, n)
		}
		if slow == nil {
			continue
		}
		end := model.FirstEnd(n)
		p.Report(fabric.Finding{
			Severity: fabric.Warning, Kind: "slow-fan", Port: end, Weight: float64(len(slow)),
			Summary:  fmt.Sprintf("%s has %s too slow or stopped", p.End(end), render.Count(len(slow), "fan")),
			Evidence: "the switch itself says that it is under the low limit at tachometer " + text.Ranges(slow),
			Command:  "inventory " + nodeWord(n),
		})
	}
	p.lacksHardware("fans", true, lacking, "the switch does not say whether they are too slow")
}

func (p *Pass) checkTemperatures() {
	var lacking []*topology.Node
	hasJudged := false
	for _, n := range p.readHardware(hardware.Temperature | hardware.Modules) {
		facts := p.Result.Node(n)
		chip := facts.Temperature()
		isWhole := chip.CanJudge()
		hasJudged = hasJudged || isWhole
		end := model.FirstEnd(n)
		p.judgeTemperature(chip, end, p.End(end), "inventory")
		for _, port := range n.AllPorts()[1:] {
			if module := facts.Module(port.Number); module != nil && p.Scope.Has(port) {
				hasJudged = hasJudged || module.Temperature.CanJudge()
				// A copper cable has no sensor, so nothing is missing.
				isWhole = isWhole && (module.Temperature.Now == nil || module.Temperature.CanJudge())
				p.judgeTemperature(module.Temperature, port, "the module in "+p.Port(port), "cables")
			}
		}
		isUnread := func(port *topology.Port) bool { return facts.Module(port.Number) == nil }
		if !isWhole || slices.ContainsFunc(p.pluggedPorts(n), isUnread) {
			lacking = append(lacking, n)
		}
	}
	p.lacksHardware("temperatures", hasJudged, lacking, "a chip or a module gives no reading or no threshold")
}

func (p *Pass) judgeTemperature(t model.Temperature, port *topology.Port, what, command string) {
	if !t.IsHot() {
		return
	}
	p.Report(fabric.Finding{
		Severity: fabric.Warning, Kind: "hot", Port: port, Weight: *t.Now - *t.Limit,
		Summary:  fmt.Sprintf("%s is at %.0f °C", what, *t.Now),
		Evidence: fmt.Sprintf("its own high threshold is %.0f °C; look at the fans and the airflow", *t.Limit),
		Command:  command + " " + nodeWord(port.Node),
	})
}

func (p *Pass) checkFirmware() {
	type board struct {
		device uint16
		psid   string
	}
	boards := map[board]map[string][]*topology.Node{}
	var order []board
	var lacking []*topology.Node
	for _, n := range p.readHardware(hardware.Firmware) {
		firmware := p.Result.Node(n).Firmware()
		if !firmware.Known() || firmware.PSID == "" {
			lacking = append(lacking, n)
			continue
		}
		b := board{n.DeviceID, firmware.PSID}
		if boards[b] == nil {
			boards[b] = map[string][]*topology.Node{}
			order = append(order, b)
		}
		boards[b][firmware.Version] = append(boards[b][firmware.Version], n)
	}
	for _, b := range order {
		if len(boards[b]) > 1 {
			p.reportFirmware(b.psid, boards[b])
		}
	}
	p.lacksHardware("firmware", len(order) > 0, lacking, "the node gives no version or no PSID")
}

// reportFirmware names the nodes that differ from the most common version.
func (p *Pass) reportFirmware(psid string, nodes map[string][]*topology.Node) {
	versions := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(nodes[b]), len(nodes[a])), cmp.Compare(b, a))
	})
	words := []string{versions[0] + " on " + render.Count(len(nodes[versions[0]]), "node")}
	for _, version := range versions[1:] {
		words = append(words, version+" on "+fabric.List(nodes[version], p.Node))
	}
	odd := nodes[versions[1]][0]
	p.Report(fabric.Finding{
		Severity: fabric.Minor, Kind: "mixed-firmware", Port: model.FirstEnd(odd),
		Summary: fmt.Sprintf("%s nodes with PSID %s run %d versions of firmware",
			model.ModelOf(odd), psid, len(versions)),
		Evidence: strings.Join(words, "; "), Command: "inventory --sort firmware",
	})
}
