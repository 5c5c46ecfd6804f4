package counters

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
)

// gauges collects series, so that each metric's are written together. A value that is not known has none.
type gauges struct {
	series ordered.Groups[string, string]
}

var gaugeHelp = map[string]string{
	"node_registers_up":               "Whether the node's registers could be read.",
	"node_info":                       "The node's model, firmware and serial number.",
	"node_temperature_celsius":        "The chip's temperature.",
	"node_temperature_limit_celsius":  "The chip's own high threshold.",
	"node_fan_rpm":                    "A fan's speed.",
	"node_power_supply_status":        "The first word of a power supply's status, as the switch gives it.",
	"node_rail_volts":                 "A supply rail's voltage.",
	"node_rail_amperes":               "A supply rail's current.",
	"node_rail_watts":                 "A supply rail's power. One rail may feed another, so do not add them up.",
	"cable_registers_up":              "Whether the registers of the port's node could be read.",
	"cable_info":                      "The cable or module in the port.",
	"cable_length_meters":             "The cable's length.",
	"cable_temperature_celsius":       "The module's temperature.",
	"cable_temperature_limit_celsius": "The module's own high threshold.",
	"cable_rx_power_dbm":              "The light that a lane receives.",
	"cable_tx_power_dbm":              "The light that a lane sends.",
	"cable_raw_ber":                   "The bit error rate before correction, since the counters were cleared.",
	"cable_effective_ber":             "The bit error rate after forward error correction.",
	"cable_symbol_ber":                "The bit error rate after correction and retransmission.",
	"cable_last_down_info":            "Why the link last went down.",
}

func (g *gauges) add(name, labels string, value *float64) {
	if value == nil {
		return
	}
	g.series.Add(name, fmt.Sprintf("madsh_%s{%s} %g\n", name, labels, *value))
}

func (g *gauges) addUp(name, labels string, err error) {
	g.add(name, labels, new(float64(oneIf(err == nil))))
}

func (g *gauges) write(w io.Writer) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	for _, name := range g.series.Keys {
		_, _ = fmt.Fprintf(out, "# HELP madsh_%s %s\n# TYPE madsh_%[1]s gauge\n", name, gaugeHelp[name])
		for _, line := range g.series.Values[name] {
			_, _ = out.WriteString(line)
		}
	}
	return out.Flush()
}

// with adds labels, given as pairs of a name and a value.
func with(labels string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		labels += "," + label(pairs[i], pairs[i+1])
	}
	return labels
}

// WriteNodeHardware writes what nodes' registers say of them, in Prometheus' text format.
func WriteNodeHardware(w io.Writer, found *fabric.Result, nodes []*topology.Node, namer fabric.Namer) error {
	var g gauges
	for _, node := range nodes {
		n := found.Node(node)
		labels := with(label("node", namer.Node(node)), "guid", IDOf(model.FirstEnd(node)).GUID.String())
		g.addUp("node_registers_up", labels, found.HardwareError(node))
		g.add("node_info", with(labels, "model", model.ModelOf(node), "firmware", n.Firmware().Version,
			"psid", n.Firmware().PSID, "part", n.System().Part, "serial", n.System().Serial), new(1.0))
		g.add("node_temperature_celsius", labels, n.Temperature().Now)
		g.add("node_temperature_limit_celsius", labels, n.Temperature().Limit)
		for _, fan := range n.Fans() {
			g.add("node_fan_rpm", with(labels, "fan", strconv.Itoa(fan.Number)), fan.RPM)
		}
		for _, supply := range n.PowerSupplies() {
			g.add("node_power_supply_status", with(labels, "supply", strconv.Itoa(supply.Number)), new(float64(supply.Status)))
		}
		for _, rail := range n.Rails() {
			own := with(labels, "rail", strconv.Itoa(rail.Number), "name", rail.Name)
			g.add("node_rail_volts", own, rail.Volts)
			g.add("node_rail_amperes", own, rail.Amperes)
			g.add("node_rail_watts", own, rail.Watts)
		}
	}
	return g.write(w)
}

// WriteCables writes what ports' registers say of their cables. A port has the labels that its counters have.
func WriteCables(w io.Writer, found *fabric.Result, ports []*topology.Port, namer fabric.Namer) error {
	var g gauges
	for _, p := range ports {
		n := found.Node(p.Node)
		labels := with(label("node", namer.Node(p.Node)), "guid", IDOf(p).GUID.String(),
			"port", strconv.Itoa(int(p.Number)))
		g.addUp("cable_registers_up", labels, found.HardwareError(p.Node))
		if m := n.Module(p.Number); m != nil {
			g.addModule(labels, m)
		}
		rates := n.ErrorRates(p.Number)
		g.add("cable_raw_ber", labels, (*float64)(rates.Raw))
		g.add("cable_effective_ber", labels, (*float64)(rates.Effective))
		g.add("cable_symbol_ber", labels, (*float64)(rates.Symbol))
		if reason := n.LinkDown(p.Number).Reason; reason != "" {
			g.add("cable_last_down_info", with(labels, "reason", reason), new(1.0))
		}
	}
	return g.write(w)
}

func (g *gauges) addModule(labels string, m *model.Module) {
	g.add("cable_info", with(labels, "type", m.Type, "vendor", m.Vendor, "part", m.Part, "serial", m.Serial), new(1.0))
	g.add("cable_length_meters", labels, m.Length)
	g.add("cable_temperature_celsius", labels, m.Temperature.Now)
	g.add("cable_temperature_limit_celsius", labels, m.Temperature.Limit)
	for lane := range m.RxPower {
		g.add("cable_rx_power_dbm", with(labels, "lane", strconv.Itoa(lane)), &m.RxPower[lane])
		g.add("cable_tx_power_dbm", with(labels, "lane", strconv.Itoa(lane)), &m.TxPower[lane])
	}
}
