package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"madsh/internal/check"
	"madsh/internal/fabric"
	"madsh/internal/fabric/hardware"
	"madsh/internal/model"
	"madsh/internal/shell/screen"
)

// cable is what the registers at both ends said. Until they have been read, it is zero.
type cable struct {
	ends [2]cableEnd
	read time.Time
}

type cableEnd struct {
	node *model.Node
	port uint8
	err  error
}

func (e cableEnd) module() *model.Module { return cmp.Or(e.node.Module(e.port), new(model.Module)) }

// cableLines give an empty text for what is not known.
var cableLines = []struct {
	label string
	cell  func(cableEnd) screen.Span
}{
	{"vendor and part", func(e cableEnd) screen.Span {
		return screen.Span{Text: strings.TrimSpace(e.module().Vendor + " " + e.module().Part)}
	}},
	{"serial", func(e cableEnd) screen.Span { return screen.Span{Text: e.module().Serial} }},
	{"type", func(e cableEnd) screen.Span { return screen.Span{Text: e.module().Type} }},
	{"length", func(e cableEnd) screen.Span { return reading("%g m", e.module().Length, false) }},
	{"temperature", func(e cableEnd) screen.Span {
		return reading("%.0f °C", e.module().Temperature.Now, e.module().Temperature.IsHot())
	}},
	{"weakest lane received", func(e cableEnd) screen.Span {
		if lanes := e.module().RxPower; lanes != nil {
			return reading("%.1f dBm", new(slices.Min(lanes)), false)
		}
		return screen.Span{}
	}},
	{"BER: raw, effective, symbol", errorRates},
	{"last down", func(e cableEnd) screen.Span {
		if down := e.node.LinkDown(e.port); down.HasHappened {
			return screen.Warning.Span(down.Reason)
		}
		return screen.Span{}
	}},
}

func reading(format string, value *float64, isBad bool) (cell screen.Span) {
	if value != nil {
		cell.Text = fmt.Sprintf(format, *value)
	}
	if isBad {
		cell.Style = screen.Bad
	}
	return cell
}

func errorRates(e cableEnd) (cell screen.Span) {
	rates := e.node.ErrorRates(e.port)
	if rates != (model.ErrorRates{}) {
		cell.Text = fmt.Sprintf("%s, %s, %s", rates.Raw, rates.Effective, rates.Symbol)
	}
	for _, rate := range []*model.BER{rates.Effective, rates.Symbol} {
		if rate != nil && *rate > check.MaxBER {
			cell.Style = screen.Bad
		}
	}
	return cell
}

func (s *sheet) cable(c *cable) {
	if c.read.IsZero() {
		s.heading("CABLE, being read")
		return
	}
	s.heading("CABLE, read " + seconds(time.Since(c.read)) + " ago")
	for _, line := range cableLines {
		var cells [2]screen.Span
		for i, end := range c.ends {
			if end.node != nil {
				cells[i] = line.cell(end)
			}
		}
		if cells != [2]screen.Span{} {
			s.pair(screen.Span{Text: line.label}, func(i int) screen.Span { return cmp.Or(cells[i], dash) })
		}
	}
	for i, end := range c.ends {
		style := screen.Warning
		if hardware.IsUnsupported(end.err) {
			style = screen.Faint
		}
		if end.err != nil {
			s.say("Not read", s.ends[i].name+": "+fabric.HardwareReason(end.err), style)
		}
	}
}
