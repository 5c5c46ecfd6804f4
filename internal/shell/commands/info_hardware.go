package commands

import (
	"fmt"
	"slices"
	"strings"

	"madsh/internal/render"
)

func (i cardItem) printDevice(p *render.Printer) {
	line := func(label string, style render.Style, words ...string) {
		if words = slices.DeleteFunc(words, func(word string) bool { return word == "" }); len(words) > 0 {
			cardLine(p, label, style, "%s", strings.Join(words, ", "))
		}
	}
	labelled := func(label, text string) string {
		if text == "" {
			return ""
		}
		return label + " " + text
	}
	amount := func(format string, value *float64) string {
		if value == nil {
			return ""
		}
		return fmt.Sprintf(format, *value)
	}
	n := i.Hardware
	line("Firmware", render.Normal, n.Firmware().Version, labelled("PSID", n.Firmware().PSID))
	line("Product", render.Normal, n.System().Product, labelled("part", n.System().Part),
		labelled("serial", n.System().Serial))
	if t := n.Temperature(); t.Now != nil {
		now := temperatureCell(t)
		line("Temperature", now.Style, now.Text+" °C", amount("threshold %.0f °C", t.Limit))
	}
	fans := fanCell(n)
	line("Fans", fans.Style, fans.Text)
	if words := supplyWords(n.PowerSupplies()); words != "" {
		line("Supplies", render.Normal, "raw status "+words, "whose meaning is not published")
	}
	for _, rail := range n.Rails() {
		line(fmt.Sprint("Rail ", rail.Number), render.Normal, rail.Name, amount("%g V", rail.Volts),
			amount("%g A", rail.Amperes), amount("%g W", rail.Watts))
	}
}

func (i cardItem) printCables(p *render.Printer, isAfterGap bool) {
	hasRows := false
	for _, port := range i.Ports {
		if !i.Hardware.ShowsCable(port.Number) {
			continue
		}
		if !hasRows && !isAfterGap {
			p.Gap()
		}
		hasRows = true
		p.Header(append([]string{"  PORT"}, cableHeader...)...)
		p.Row(append([]render.Span{portCell(port.Port)}, cableCells(i.Hardware, port.Number)...)...)
	}
	if hasRows {
		p.Gap()
	}
}
