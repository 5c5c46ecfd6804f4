package commands

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/render"
	"madsh/internal/text"
)

// counterStyle is what the items of one round share.
type counterStyle struct {
	namer       fabric.Namer
	want, reset counters.CounterSet
	// With since the counts are differences, and with totals they are a state file's.
	since, watch, totals bool
	verbose, alone       bool
}

type counterItem struct {
	*counters.Sample
	*counterStyle
}

// counts returns the values to show, which of them are known, and which of those are lower bounds.
func (i counterItem) counts() (values *[counters.NumCounters]uint64, has, low counters.CounterSet) {
	if i.since {
		return &i.Change.Values, i.Change.Has, i.Change.LowerBound
	}
	return &i.Values, i.Has, i.LowerBound
}

// measured is a number that may be unknown, to six figures.
func measured(n float64, known bool) render.Value {
	switch {
	case !known:
		return render.Null{}
	case n == 0:
		return render.Float(0)
	}
	scale := math.Pow(10, max(0, 5-math.Floor(math.Log10(math.Abs(n)))))
	return render.Float(math.Round(n*scale) / scale)
}

func (i counterItem) bytes(counter counters.Counter) render.Value {
	switch values, has, _ := i.counts(); {
	case !has.Has(counter):
		return render.Null{}
	case values[counter] > math.MaxUint64/counters.WordSize:
		return render.Float(float64(values[counter]) * counters.WordSize)
	default:
		return render.Uint(values[counter] * counters.WordSize)
	}
}

// rate is in bytes a second for a data counter.
func (i counterItem) rate(counter counters.Counter) (float64, bool) {
	rate, known := i.Change.Rate(counter)
	if counters.Data.Has(counter) {
		rate *= counters.WordSize
	}
	return rate, known
}

func (i counterItem) eachCounter(value func(counters.Counter) render.Value) render.Object {
	object := make(render.Object, 0, counters.NumCounters)
	for counter := range i.want.All() {
		object = append(object, render.Key(counter.String(), value(counter)))
	}
	return object
}

func (i counterItem) Data() render.Object {
	values, has, low := i.counts()
	object := append(make(render.Object, 0, 24), portObject("", i.Port, i.namer)...)
	if i.Terms != nil {
		object[slices.Index(portKeys, "port")].Value = render.Null{}
		object[slices.Index(portKeys, "label")].Value = render.Null{}
		object = append(object, render.Key("ports", render.Ints(i.Terms)))
	}
	object = append(object,
		render.Key("time", render.String(i.Time.UTC().Format("2006-01-02T15:04:05.000000Z"))),
		render.Key("fields", i.eachCounter(func(counter counters.Counter) render.Value {
			return render.NullUnless(has.Has(counter), render.Uint(values[counter]))
		})),
		render.Key("saturated", render.Strings(i.Saturated.Names())),
		render.Key("lower_bound", render.Strings(low.Names())),
		render.Key("xmit_bytes", i.bytes(counters.PortXmitData)),
		render.Key("rcv_bytes", i.bytes(counters.PortRcvData)),
		render.Key("data_bits", amount(float64(i.DataBits()))),
		render.Key("state", render.NullUnless(i.State != 0, render.String(i.State.String()))),
		render.Key("physical_state", render.NullUnless(i.State != 0, render.String(i.Physical.String()))))
	if i.reset != 0 {
		object = append(object, render.Key("cleared", render.Strings((i.reset&i.Has).Names())))
	}
	if i.Change == nil {
		return object
	}
	if i.since {
		object = append(object, render.Key("counter_seconds",
			i.eachCounter(func(counter counters.Counter) render.Value {
				return measured(i.Change.Span(counter).Seconds(), has.Has(counter))
			})))
	}
	return append(object,
		render.Key("seconds", measured(i.Change.Elapsed.Seconds(), true)),
		render.Key("fell", render.Strings(i.Change.Fell.Names())),
		render.Key("rates", i.eachCounter(func(counter counters.Counter) render.Value {
			return measured(i.Change.Rate(counter))
		})),
		render.Key("xmit_bytes_per_second", measured(i.rate(counters.PortXmitData))),
		render.Key("rcv_bytes_per_second", measured(i.rate(counters.PortRcvData))),
		render.Key("xmit_utilisation", measured(i.Utilisation(counters.PortXmitData))),
		render.Key("rcv_utilisation", measured(i.Utilisation(counters.PortRcvData))))
}

func (i counterItem) Text(p *render.Printer) {
	switch {
	case i.verbose || i.alone && !i.watch:
		i.printList(p)
	case i.want&columnCounters == 0 && i.since:
		p.Header("NODE", "LID", "PORT", "IN", "COUNTERS")
		p.Row(append(i.where(), render.Plain(i.period()).Right(), i.remarksOrZero())...)
	case i.want&columnCounters == 0:
		p.Header("NODE", "LID", "PORT", "COUNTERS")
		p.Row(append(i.where(), i.remarksOrZero())...)
	case i.watch:
		p.Header("NODE", "LID", "PORT", "LINK", "SENT", "USE", "RECEIVED", "USE", "PACKETS OUT", "PACKETS IN", "")
		var link render.Span
		if i.Link.DataRate() > 0 {
			link = render.Plain(i.Link.String())
		}
		where := i.where()
		p.Row(where[0], where[1], where[2], link, i.rateCell(counters.PortXmitData),
			i.useCell(counters.PortXmitData),
			i.rateCell(counters.PortRcvData), i.useCell(counters.PortRcvData), i.rateCell(counters.PortXmitPkts),
			i.rateCell(counters.PortRcvPkts), i.remarks())
	case i.since:
		p.Header("NODE", "LID", "PORT", "IN", "BYTES SENT", "RATE", "BYTES RECEIVED", "RATE", "")
		p.Row(append(i.where(), render.Plain(i.period()).Right(), i.countCell(counters.PortXmitData),
			i.rateCell(counters.PortXmitData),
			i.countCell(counters.PortRcvData), i.rateCell(counters.PortRcvData), i.remarks())...)
	default:
		p.Header("NODE", "LID", "PORT", "BYTES SENT", "BYTES RECEIVED", "PACKETS OUT", "PACKETS IN", "")
		p.Row(append(i.where(), i.countCell(counters.PortXmitData), i.countCell(counters.PortRcvData),
			i.countCell(counters.PortXmitPkts), i.countCell(counters.PortRcvPkts), i.remarks())...)
	}
}

// period is the time since the baseline, or its range if the counters were saved at different times.
func (i counterItem) period() string {
	shortest := spanWords(i.Change.Shortest())
	longest := spanWords(i.Change.Elapsed)
	if shortest == longest {
		return longest
	}
	return shortest + " to " + longest
}

func spanWords(span time.Duration) string { return render.Duration(span.Round(time.Millisecond)) }

// ownSpan says over what time a counter rose, if the port's others differ.
func (i counterItem) ownSpan(counter counters.Counter) string {
	if !i.since || spanWords(i.Change.Shortest()) == spanWords(i.Change.Elapsed) {
		return ""
	}
	return " in " + spanWords(i.Change.Span(counter))
}

func (i counterItem) where() []render.Span {
	cells := portCells(i.Port, i.namer)
	if i.Terms != nil {
		cells[2].Text = "sum"
	}
	return cells
}

func (i counterItem) countCell(counter counters.Counter) render.Span {
	values, has, low := i.counts()
	if !has.Has(counter) {
		return render.Plain("-").Right()
	}
	text := render.Grouped(values[counter])
	if counters.Data.Has(counter) {
		text = render.Grouped(values[counter] * counters.WordSize)
		if values[counter] > math.MaxUint64/counters.WordSize {
			text = strconv.FormatFloat(float64(values[counter])*counters.WordSize, 'g', 6, 64)
		}
	}
	if low.Has(counter) {
		return render.Plain(">= " + text).As(render.Warning).Right()
	}
	return render.Plain(text).Right()
}

func (i counterItem) rateCell(counter counters.Counter) render.Span {
	switch rate, known := i.rate(counter); {
	case !i.Change.Has.Has(counter):
		return render.Plain("-").Right()
	case !known:
		return render.Plain("unknown").As(render.Warning).Right()
	case rate == 0:
		return render.Plain("0").As(render.Faint).Right()
	case counters.Data.Has(counter):
		return render.Plain(render.Scaled(rate, "B/s")).Right()
	default:
		return render.Plain(strings.Replace(render.Scaled(rate, "/s"), " ", "", 1)).Right()
	}
}

func (i counterItem) useCell(counter counters.Counter) render.Span {
	if share, known := i.Utilisation(counter); known {
		return render.Plain(strconv.FormatFloat(share*100, 'f', 0, 64) + "%").Right()
	}
	return render.Span{}
}

// columnCounters are the counters that have a column of their own.
const columnCounters = counters.Data | 1<<counters.PortXmitPkts | 1<<counters.PortRcvPkts

// remarks ends a row with the errors that are not zero, and with what has stopped or fallen.
func (i counterItem) remarks() render.Span {
	values, has, _ := i.counts()
	sign := ""
	listed := counters.ErrorCounters
	if i.Change != nil {
		values = &i.Change.Values
		has = i.Change.Has
		sign = "+"
	}
	if i.want != counters.AllCounters && i.want != counters.TrafficCounters {
		listed = i.want &^ columnCounters
	}
	var words []string
	if i.IsDown() {
		words = append(words, "link down")
	}
	if i.Saturated&columnCounters != 0 {
		words = append(words, "saturated")
	}
	if i.Change != nil && i.Change.Fell != 0 {
		words = append(words, "reset meanwhile")
	}
	for counter := range (has & listed).All() {
		switch stopped := i.Saturated.Has(counter); {
		case stopped && i.Change != nil:
			words = append(words, counter.String()+" saturated")
		case stopped:
			words = append(words, counter.String()+" "+render.Grouped(values[counter])+" saturated")
		case values[counter] > 0:
			words = append(words, counter.String()+" "+sign+render.Grouped(values[counter])+i.ownSpan(counter))
		case i.IsDown() && i.Values[counter] > 0: // they may be why it is down
			words = append(words, counter.String()+" still "+render.Grouped(i.Values[counter]))
		}
	}
	return render.Plain(strings.Join(words, ", ")).As(render.Warning)
}

// remarksOrZero is for a row that has no other column of counters.
func (i counterItem) remarksOrZero() render.Span {
	_, has, _ := i.counts()
	switch remarks := i.remarks(); {
	case remarks.Text != "":
		return remarks
	case has == 0:
		return render.Plain("-")
	}
	return render.Plain("0").As(render.Faint)
}

func (i counterItem) title() string {
	title := i.namer.Port(i.Port)
	switch {
	case i.Port.Number == counters.AllPorts:
		title = i.namer.End(i.Port) + " " + portWords([]uint8{i.Port.Number})
	case i.Terms != nil && i.Port.Planes() != nil:
		title = i.namer.End(i.Port) + ", the sum of planes " + text.Ranges(i.Terms)
	case i.Terms != nil:
		title = i.namer.End(i.Port) + ", the sum of " + portWords(i.Terms)
	}
	if i.IsDown() {
		title += ", whose link is down"
	}
	switch bits := i.DataBits(); {
	case i.since:
		return title + ", in the last " + i.period()
	case i.totals:
		return title + ", totals"
	case bits != 0 && i.Terms == nil:
		return fmt.Sprintf("%s, with %d-bit data counters", title, bits)
	}
	return title
}

// printList gives a counter a line, traffic first. Zeros are hidden away, except the data's.
func (i counterItem) printList(p *render.Printer) {
	p.Gap()
	p.Line(render.Plain(i.title()).As(render.Strong))
	values, has, low := i.counts()
	zeros := 0
	traffic := slices.Collect((has & counters.TrafficCounters).All())
	for _, counter := range slices.AppendSeq(traffic, (has & counters.ErrorCounters).All()) {
		if values[counter] == 0 && !(low | counters.Data).Has(counter) && !i.verbose &&
			i.want == counters.AllCounters {
			zeros++
			continue
		}
		var unit, rate, mark render.Span
		if size := float64(values[counter]) * counters.WordSize; counters.Data.Has(counter) {
			unit.Text = "bytes"
			if size >= 1e6 {
				unit.Text += " (" + render.Scaled(size, "B") + ")"
			}
		}
		if i.Change != nil {
			rate = i.rateCell(counter)
		}
		switch {
		case i.Saturated.Has(counter):
			mark.Text = "saturated"
		case i.Change != nil && i.Change.Fell.Has(counter):
			mark.Text = "reset meanwhile"
		case low.Has(counter):
			mark.Text = "lower bound"
		}
		mark.Text = strings.TrimSpace(mark.Text + i.ownSpan(counter))
		p.Row(render.Plain("  "+counter.String()), i.countCell(counter), unit, rate, mark.As(render.Warning))
	}
	if zeros > 0 {
		line := "  " + render.Count(zeros, "other counter") + " are zero"
		p.Line(render.Plain(strings.Replace(line, "counter are", "counter is", 1)).As(render.Faint))
	}
	switch lacking := i.want &^ i.Has; {
	case lacking != 0 && (i.verbose || i.want != counters.AllCounters):
		p.Line(render.Plain("  unsupported: " + strings.Join(lacking.Names(), ", ")).As(render.Faint))
	case lacking != 0:
		p.Line(render.Plainf("  %d unsupported, which -V lists", len(lacking.Names())).As(render.Faint))
	}
}

// portWords returns "port 3" or "ports 1,3-5" for numbers in order, and "" for none.
func portWords(numbers []uint8) string {
	switch {
	case len(numbers) == 0:
		return ""
	case numbers[0] == counters.AllPorts:
		return "port 255 (all ports)"
	case len(numbers) == 1:
		return "port " + strconv.Itoa(int(numbers[0]))
	}
	return "ports " + text.Ranges(numbers)
}
