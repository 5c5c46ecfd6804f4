package commands

import (
	"fmt"
	"slices"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/card"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
	"madsh/internal/render"
	"madsh/umad"
)

type cardItem struct {
	*card.Card
	namer fabric.Namer
	// manager is the name of the node at the subnet manager's LID, or "".
	manager string
}

func (i cardItem) Data() render.Object {
	gaps := render.List{}
	for _, gap := range i.Gaps {
		gaps = append(gaps, render.Object{
			render.Key("part", render.String(gap.Part)), render.Key("ports", render.Ints(gap.Ports)),
			render.Key("reason", render.String(gap.Err.Error())),
		})
	}
	n := i.Node
	return append(slices.Concat(portObject("", i.End.Port, i.namer), deviceObject(i.Hardware)),
		render.Key("description", render.String(n.Description)), render.Key("system_guid", render.Hex(n.SystemGUID)),
		render.Key("vendor_id", render.Int(n.VendorID)), render.Key("vendor", render.Optional(model.VendorOf(n))),
		render.Key("device_id", render.Int(n.DeviceID)), render.Key("device", render.Optional(model.ChipOf(n))),
		render.Key("sm_lid", render.NullUnless(i.End.Manager() != 0, render.Int(i.End.Manager()))),
		render.Key("sm_name", render.Optional(i.manager)),
		render.Key("is_sm", render.NullUnless(i.End.Info.Known(), render.Bool(i.End.Info.IsSM()))),
		render.Key("ports", render.ListOf(i.Ports, i.portData)), render.Key("not_read", gaps))
}

func (i cardItem) portData(port *card.Port) render.Object {
	counts := render.Object{}
	for counter := range port.Errors().All() {
		counts = append(counts, render.Key(counter.String(), render.Uint(port.Counters.Values[counter])))
	}
	own := render.Object{
		render.Key("port", render.Int(port.Number)), render.Key("label", render.Optional(port.Label)),
		render.Key("port_guid", render.NullUnless(port.GUID != 0, render.Hex(port.GUID))),
		render.Key("lid", render.NullUnless(port.LID != 0, render.Int(port.LID))),
		render.Key("lmc", render.NullUnless(port.LID != 0, render.Int(port.LMC))),
	}
	return slices.Concat(own, linkFacts(port.Link, port.Info, port.State(), port.Shortfall()),
		portObject("peer_", port.Peer, i.namer), render.Object{
			render.Key("partitions", render.NullUnless(port.HasPartitions, render.Ints(port.Partitions))),
			render.Key("errors", render.NullUnless(port.Counters.Has != 0, counts)),
			render.Key("saturated", render.Strings((port.Errors() & port.Counters.Saturated).Names())),
			render.Key("cable",
				render.NullUnless(i.Hardware.ShowsCable(port.Number), cableObject(i.Hardware, port.Number))),
			render.Key("virtual_ports", render.ListOf(port.Virtual, virtualPortData)),
		})
}

func virtualPortData(v topology.VirtualPort) render.Object {
	return render.Object{
		render.Key("index", render.Int(v.Index)), render.Key("port_guid", render.Hex(v.GUID)),
		render.Key("lid", render.NullUnless(v.LID != 0, render.Int(v.LID))),
	}
}

// cardLine prints one fact under a label.
func cardLine(p *render.Printer, label string, style render.Style, format string, args ...any) {
	p.Line(render.Plainf("  %-11s ", label), render.Plainf(format, args...).As(style))
}

func (i cardItem) Text(p *render.Printer) {
	p.Gap()
	i.printIdentity(p)
	i.printDevice(p)
	i.printAddresses(p)
	isAfterGap := i.printLinks(p)
	i.printCables(p, isAfterGap)
	i.printErrors(p)
	for _, gap := range i.Gaps {
		cardLine(p, "Not read", render.Warning, "%s of %s: %v", gap.Part, labelledPorts(i.Node, gap.Ports), gap.Err)
	}
}

func (i cardItem) printIdentity(p *render.Printer) {
	n := i.Node
	name := i.namer.Node(n)
	p.Line(render.Plain(name).As(render.Strong))
	if description := names.OneLine(strings.TrimSpace(n.Description)); description != name && description != "" {
		cardLine(p, "Description", render.Normal, "%s", description)
	}
	cardLine(p, "Type", render.Normal, "%s with %s", n.Type, render.Count(int(n.NumPorts()), "port"))
	product := fmt.Sprintf("vendor %#06x, device %#04x", n.VendorID, n.DeviceID)
	if vendor := model.VendorOf(n); vendor != "" {
		product = fmt.Sprintf("%s (%s)", strings.TrimSpace(vendor+" "+model.ChipOf(n)), product)
	}
	cardLine(p, "Device", render.Normal, "%s", product)
	cardLine(p, "GUID", render.Normal, "%s, in system %s", n.GUID, n.SystemGUID)
}

func (i cardItem) printAddresses(p *render.Printer) {
	for _, port := range i.Ports {
		if !port.IsEnd() || port != i.End && !port.Info.IsUp() || i.IsFurtherPlane(port) {
			continue
		}
		label := fmt.Sprintf("Port %d", port.Number)
		if planes := port.Planes(); planes != nil {
			label = render.Count(len(planes), "plane")
		}
		cardLine(p, label, render.Normal, "%s", addressWords(port))
		if port.HasPartitions {
			cardLine(p, "", render.Normal, "partitions %s", query.ListKeys(port.Partitions))
		}
		for _, v := range port.Virtual {
			lid := "no LID of its own"
			if v.LID != 0 {
				lid = fmt.Sprintf("LID %d", v.LID)
			}
			cardLine(p, "", render.Normal, "virtual port %d: %s, GUID %s", v.Index, lid, v.GUID)
		}
	}
	manager := "none has set this port up"
	if lid := i.End.Manager(); lid != 0 && i.manager != "" {
		manager = fmt.Sprintf("LID %d (%s)", lid, names.OneLine(i.manager))
	} else if lid != 0 {
		manager = fmt.Sprintf("LID %d", lid)
	}
	if i.End.Info.IsSM() {
		manager += "; this port runs a subnet manager"
	}
	if i.End.Info.Known() {
		cardLine(p, "SM", render.Normal, "%s", manager)
	}
}

func addressWords(port *card.Port) string {
	words := fmt.Sprintf("LID %d", port.LID)
	switch {
	case !port.Info.Known():
		words = "LID not known"
	case port.LID == 0:
		words = "no LID"
	case port.LMC > 0:
		words = "LIDs " + model.LIDRange(port.LID, port.LMC)
	}
	if port.GUID != 0 {
		words += ", GUID " + port.GUID.String()
	}
	return words
}

// printLinks gives each link a row. What is true of several ports comes once, under the table.
// printLinks reports whether it ended with an empty line.
func (i cardItem) printLinks(p *render.Printer) bool {
	var down ordered.Groups[model.PhysicalState, uint8]
	var narrow ordered.Groups[string, uint8]
	var slow ordered.Groups[fabric.Shortfall, uint8]
	p.Gap()
	hasRows := false
	for _, port := range i.Ports {
		if port.Number > 0 && port.Info.IsDown() {
			down.Add(port.Info.Physical(), port.Number)
		}
		if short := port.Shortfall(); short != (fabric.Shortfall{}) {
			slow.Add(short, port.Number)
		}
		if name := port.NormalName(); name != "" {
			narrow.Add(name, port.Number)
		}
		if port.Number > 0 && port.Info.IsUp() {
			i.printLink(p, port)
			hasRows = true
		}
	}
	if hasRows {
		p.Gap()
	}
	for _, short := range slow.Keys {
		condition := ""
		if short.BySetting {
			condition = ", if enabled"
		}
		ports := labelledPorts(i.Node, slow.Values[short])
		cardLine(p, "Slow (*)", render.Warning, "%s could be %s%s", ports, short.Could, condition)
	}
	for _, name := range narrow.Keys {
		cardLine(p, "Narrow", render.Normal, "%s: %s", labelledPorts(i.Node, narrow.Values[name]), normalWords(name))
	}
	for _, state := range down.Keys {
		cardLine(p, "Down", render.Normal, "%s (%s)", labelledPorts(i.Node, down.Values[state]), state)
	}
	return len(slow.Keys)+len(narrow.Keys)+len(down.Keys) == 0
}

func (i cardItem) printLink(p *render.Printer, port *card.Port) {
	state := render.Plain(port.State().String())
	if port.State() != umad.PortActive {
		state = state.As(render.Bad)
	}
	link := render.Plain(port.String())
	if port.Shortfall() != (fabric.Shortfall{}) {
		link = render.Plain(link.Text + "*").As(render.Warning)
	}
	peer := portCells(port.Peer, i.namer)
	if port.Peer == nil {
		peer[0] = render.Plain("?")
	}
	p.Header("  PORT", "STATE", "LINK", "Gb/s", "PEER", "PORT", "LID")
	number := portCell(port.Port)
	number.Text = "  " + number.Text
	p.Row(number, state, link, render.Plainf("%g", port.NominalRate()).Right(),
		peer[0], peer[2], peer[1])
}

func (i cardItem) printErrors(p *render.Printer) {
	label := "Errors"
	read := 0
	for _, port := range i.Ports {
		if port.Counters.Has != 0 {
			read++
		}
		for counter := range port.Errors().All() {
			count := render.Grouped(port.Counters.Values[counter])
			if port.Counters.Saturated.Has(counter) {
				count += " (saturated)"
			}
			cardLine(p, label, render.Bad, "%s: %s %s", port.Name(), counter, count)
			label = ""
		}
	}
	if label != "" && read > 0 {
		cardLine(p, label, render.Normal, "none on %s", render.Count(read, "port"))
	}
}
