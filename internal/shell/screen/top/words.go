package top

import (
	"fmt"
	"math"
	"strings"
	"time"

	"madsh/internal/fabric/counters"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// fullShare is the use of a link at which it stands out.
const fullShare = 0.9

var dash = screen.Faint.Span("-")

// seconds is an age, rounded up.
func seconds(d time.Duration) string {
	return render.Duration(d.Truncate(time.Second) + time.Second)
}

func period(d time.Duration) string {
	if d > time.Second {
		return render.Duration(d.Round(time.Second / 10))
	}
	return render.Duration(d.Round(time.Millisecond))
}

func firstLine(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first
}

// short is an amount in at most five columns.
func short(amount float64) string {
	if amount < 1 {
		return fmt.Sprintf("%.1g", max(amount, 0.01))
	}
	return strings.Replace(render.Scaled(amount, ""), " ", "", 1)
}

// whyNoRate says in a word why a counter has no rate.
func whyNoRate(t *counters.Track, counter counters.Counter) screen.Span {
	switch {
	case t.Err != nil:
		return screen.Warning.Span("stale")
	case t.Saturated.Has(counter):
		return screen.Warning.Span("saturated")
	case t.Change == nil || !t.Has.Has(counter):
		return dash
	case t.Change.Fell.Has(counter):
		return screen.Warning.Span("reset")
	}
	return screen.Warning.Span("unknown")
}

// dataCounters are the counters behind the orders that go by data.
var dataCounters = [numOrders]counters.Counter{bySent: counters.PortXmitData, byReceived: counters.PortRcvData}

func (o order) dataCell(t *counters.Track) screen.Span {
	rate := o.rate(t.Latest())
	switch {
	case math.IsNaN(rate):
		return whyNoRate(t, dataCounters[o])
	case rate == 0:
		return screen.Faint.Span("0")
	}
	return screen.Span{Text: render.Scaled(rate, "B/s")}
}

// share is the part of the link that a rate takes, or NaN.
func share(t *counters.Track, rate float64) float64 {
	if t.Capacity == 0 {
		return math.NaN()
	}
	return rate / t.Capacity
}

func (o order) useCell(t *counters.Track) screen.Span {
	counter := dataCounters[o]
	use := share(t, o.rate(t.Latest()))
	words := fmt.Sprintf("%.0f%%", min(use, 1)*100)
	switch {
	case math.IsNaN(use) && t.Saturated.Has(counter):
		return screen.Warning.Span("sat.")
	case t.Change != nil && t.Change.LowerBound.Has(counter):
		return screen.Warning.Span("?")
	case math.IsNaN(use):
		return dash
	case use == 0:
		return screen.Faint.Span(words)
	case use < 0.005:
		return screen.Span{Text: "<1%"}
	case use >= fullShare:
		return screen.Span{Text: words, Style: screen.Warning | screen.Strong}
	}
	return screen.Span{Text: words}
}

func waitCell(t *counters.Track) screen.Span {
	switch wait := float64(t.Latest().Wait); {
	case math.IsNaN(wait):
		return whyNoRate(t, counters.PortXmitWait)
	case wait == 0:
		return screen.Faint.Span("0")
	default:
		return screen.Warning.Span(short(wait))
	}
}

// errorsCell has the errors since the start, with a plus, or else those from before.
func errorsCell(t *counters.Track) screen.Span {
	switch {
	case t.NewErrors() > 0:
		return screen.Bad.Span("+" + short(float64(t.NewErrors())))
	case t.Saturated&counters.Faults != 0:
		return screen.Warning.Span("≥" + short(float64(t.Errors())))
	case t.Errors() > 0:
		return screen.Span{Text: short(float64(t.Errors()))}
	case t.Has&counters.Faults == 0 || t.Err != nil:
		return dash
	}
	return screen.Faint.Span("0")
}

// staleWords says how old a failed port's counters are.
func staleWords(t *counters.Track) string {
	if age, wasRead := t.Age(time.Now()); wasRead {
		return "stale for " + seconds(age)
	}
	return "stale, never read"
}

// linkWords is a port's state and rate.
func linkWords(t *counters.Track) string {
	switch {
	case t.State == 0:
		return ""
	case t.IsDown():
		return "Down (" + t.Physical.String() + ")"
	case t.Capacity == 0:
		return t.State.String()
	}
	return t.State.String() + ", " + t.Link.String()
}
