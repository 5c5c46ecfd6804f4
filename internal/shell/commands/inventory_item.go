package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"madsh/internal/check"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

var (
	noHardware = &model.Node{Node: new(topology.Node)}
	deviceKeys = slices.Concat(keysOf(deviceObject(noHardware)), keysIn("fans", []string{"fan", "rpm", "slow"}),
		keysIn("power_supplies", []string{"supply", "status"}), keysIn("rails", keysOf(railObject(model.Rail{}))))
	moduleKeys    = keysOf(cableObject(noHardware, 0))
	inventoryKeys = slices.Concat(portKeys, []string{"model", "device_id", "not_read"}, deviceKeys)
	pluggedKeys   = slices.Concat(portPairKeys, []string{"state", "not_read"}, moduleKeys)
)

// reading is Null for a value that is not known.
func reading[T ~float64](value *T) render.Value {
	if value == nil {
		return render.Null{}
	}
	return render.Float(*value)
}

// deviceObject is what a node's registers say of it.
func deviceObject(n *model.Node) render.Object {
	firmware := n.Firmware()
	system := n.System()
	temperature := n.Temperature()
	fans := render.ListOf(n.Fans(), func(fan model.Fan) render.Object {
		return render.Object{
			render.Key("fan", render.Int(fan.Number)), render.Key("rpm", reading(fan.RPM)),
			render.Key("slow", render.NullUnless(fan.IsSlow != nil, render.Bool(fan.IsSlow != nil && *fan.IsSlow))),
		}
	})
	supplies := render.ListOf(n.PowerSupplies(), func(supply model.PowerSupply) render.Object {
		return render.Object{render.Key("supply", render.Int(supply.Number)), render.Key("status", render.Uint(supply.Status))}
	})
	return render.Object{
		render.Key("firmware", render.Optional(firmware.Version)), render.Key("psid", render.Optional(firmware.PSID)),
		render.Key("product", render.Optional(system.Product)), render.Key("part", render.Optional(system.Part)),
		render.Key("serial", render.Optional(system.Serial)), render.Key("revision", render.Optional(system.Revision)),
		render.Key("temperature", reading(temperature.Now)), render.Key("temperature_limit", reading(temperature.Limit)),
		render.Key("fans", render.NullUnless(n.Fans() != nil, fans)),
		render.Key("power_supplies", render.NullUnless(len(supplies) > 0, supplies)),
		render.Key("rails", render.NullUnless(n.Rails() != nil, render.ListOf(n.Rails(), railObject))),
	}
}

func railObject(rail model.Rail) render.Object {
	return render.Object{
		render.Key("rail", render.Int(rail.Number)), render.Key("name", render.Optional(rail.Name)),
		render.Key("volts", reading(rail.Volts)), render.Key("amperes", reading(rail.Amperes)),
		render.Key("watts", reading(rail.Watts)),
	}
}

// cableObject is what a port's registers say of its cable.
func cableObject(n *model.Node, port uint8) render.Object {
	module := cmp.Or(n.Module(port), new(model.Module))
	rates := n.ErrorRates(port)
	down := n.LinkDown(port)
	lanes := func(powers []float64) render.Value {
		list := render.ListOf(powers, func(dBm float64) render.Float { return render.Float(dBm) })
		return render.NullUnless(powers != nil, list)
	}
	return render.Object{
		render.Key("cable_type", render.Optional(module.Type)), render.Key("vendor", render.Optional(module.Vendor)),
		render.Key("part", render.Optional(module.Part)), render.Key("serial", render.Optional(module.Serial)),
		render.Key("revision", render.Optional(module.Revision)), render.Key("length_m", reading(module.Length)),
		render.Key("temperature", reading(module.Temperature.Now)),
		render.Key("temperature_limit", reading(module.Temperature.Limit)),
		render.Key("rx_power_dbm", lanes(module.RxPower)), render.Key("tx_power_dbm", lanes(module.TxPower)),
		render.Key("raw_ber", reading(rates.Raw)), render.Key("effective_ber", reading(rates.Effective)),
		render.Key("symbol_ber", reading(rates.Symbol)),
		render.Key("down_reason", render.Optional(down.Reason)),
		render.Key("peer_down_reason", render.Optional(down.PeerReason)),
		render.Key("down_blame", render.Optional(down.Blame)),
	}
}

func textCell(text string) render.Span { return render.Plain(cmp.Or(text, "-")) }

func numberCell(format string, value *float64) render.Span {
	if value == nil {
		return textCell("").Right()
	}
	return render.Plainf(format, *value).Right()
}

func temperatureCell(t model.Temperature) render.Span {
	if t.IsHot() {
		return numberCell("%.0f", t.Now).As(render.Bad)
	}
	return numberCell("%.0f", t.Now)
}

// rangeWords gives the count of some sensors and the range of their readings, as in "6: 0-7200 rpm".
func rangeWords[T any](sensors []T, unit string, read func(T) *float64) string {
	var values []float64
	for _, sensor := range sensors {
		if value := read(sensor); value != nil {
			values = append(values, *value)
		}
	}
	if values == nil {
		return ""
	}
	span := fmt.Sprintf("%g-%g %s", slices.Min(values), slices.Max(values), unit)
	if len(values) < len(sensors) {
		return fmt.Sprintf("%d of %d: %s", len(values), len(sensors), span)
	}
	return fmt.Sprintf("%d: %s", len(sensors), span)
}

// fanCell adds what the switch says of its fans.
func fanCell(n *model.Node) render.Span {
	words := rangeWords(n.Fans(), "rpm", func(fan model.Fan) *float64 { return fan.RPM })
	if slow, _ := n.SlowFans(); slow != nil {
		return render.Plain(strings.TrimPrefix(fmt.Sprintf("%s, %d slow", words, len(slow)), ", ")).As(render.Bad)
	}
	return render.Plain(words)
}

func supplyWords(supplies []model.PowerSupply) string {
	words := text.Each(supplies, func(supply model.PowerSupply) string { return fmt.Sprintf("%#x", supply.Status) })
	return strings.Join(words, " ")
}

// nodeEnd is the port that stands for a node, also for an adapter whose cables are not known.
func nodeEnd(n *topology.Node) *topology.Port {
	if end := model.FirstEnd(n); end.Number > 0 || n.Type == topology.Switch || n.NumPorts() == 0 {
		return end
	}
	return &n.Ports[1]
}

// portObject has Null for the GUIDs of a node that a capture shows only by its LID.
func (r hardwareRun) portObject(p *topology.Port) render.Object {
	object := portObject("", p, r.Namer())
	for i, member := range object {
		if p.Node.GUID == 0 && strings.HasSuffix(member.Key, "_guid") {
			object[i].Value = render.Null{}
		}
	}
	return object
}

type inventoryItem struct {
	run  hardwareRun
	node *model.Node
}

func (i inventoryItem) Data() render.Object {
	n := i.node.Node
	chip := render.Object{
		render.Key("model", render.Optional(model.ChipOf(n))), render.Key("device_id", render.Int(n.DeviceID)),
	}
	return slices.Concat(i.run.portObject(nodeEnd(n)), chip, deviceObject(i.node),
		render.Object{i.run.notRead(n)})
}

func (i inventoryItem) Text(p *render.Printer) {
	n := i.node
	place := portCells(nodeEnd(n.Node), i.run.Namer())
	fans := fanCell(n)
	rails := rangeWords(n.Rails(), "V", func(rail model.Rail) *float64 { return rail.Volts })
	p.Header("NODE", "LID", "MODEL", "FIRMWARE", "PSID", "SERIAL", "°C", "FANS", "SUPPLIES (RAW)", "RAILS")
	p.Row(place[0], place[1], textCell(model.ModelOf(n.Node)), textCell(n.Firmware().Version), textCell(n.Firmware().PSID),
		textCell(n.System().Serial), temperatureCell(n.Temperature()), textCell(fans.Text).As(fans.Style),
		textCell(supplyWords(n.PowerSupplies())), textCell(rails))
}

// pluggedItem is one end of a cable.
type pluggedItem struct {
	run  hardwareRun
	port *topology.Port
}

func (i pluggedItem) Data() render.Object {
	state := i.run.found.LinkState(i.port)
	return slices.Concat(i.run.portObject(i.port), portObject("peer_", i.port.Peer, i.run.Namer()),
		render.Object{render.Key("state", render.NullUnless(state != 0, render.String(state.String())))},
		cableObject(i.run.found.Node(i.port.Node), i.port.Number), render.Object{i.run.notRead(i.port.Node)})
}

var cableHeader = []string{"VENDOR", "PART", "SERIAL", "M", "°C", "RX dBm", "RAW", "EFFECTIVE", "SYMBOL", "LAST DOWN"}

func (i pluggedItem) Text(p *render.Printer) {
	own := portCells(i.port, i.run.Namer())
	peer := textCell("")
	if i.port.Peer != nil {
		peer = render.Plainf("%s/%s", i.run.Namer().Node(i.port.Peer.Node), i.port.Peer.ShortName())
	}
	p.Header(append([]string{"NODE", "PORT", "PEER"}, cableHeader...)...)
	p.Row(append([]render.Span{own[0], own[2], peer}, cableCells(i.run.found.Node(i.port.Node), i.port.Number)...)...)
}

func cableCells(n *model.Node, port uint8) []render.Span {
	module := cmp.Or(n.Module(port), new(model.Module))
	var weakest *float64
	if module.RxPower != nil {
		weakest = new(slices.Min(module.RxPower))
	}
	rates := n.ErrorRates(port)
	rate := func(ber *model.BER, isJudged bool) render.Span {
		switch {
		case ber == nil:
			return textCell("")
		case isJudged && *ber > check.MaxBER:
			return textCell(ber.String()).As(render.Warning)
		}
		return textCell(ber.String())
	}
	return []render.Span{
		textCell(module.Vendor), textCell(module.Part), textCell(module.Serial), numberCell("%g", module.Length),
		temperatureCell(module.Temperature), numberCell("%.1f", weakest),
		rate(rates.Raw, false), rate(rates.Effective, true), rate(rates.Symbol, true), textCell(n.LinkDown(port).Reason),
	}
}
