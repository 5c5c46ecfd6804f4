package analysis

import (
	"fmt"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/model/refusal"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// This file has the formatting helpers that the views share.

// emitter keeps the first error of many emits.
type emitter struct {
	sink render.Sink
	err  error
}

func (e *emitter) emit(item render.Item) {
	if e.err == nil {
		e.err = e.sink.Emit(item)
	}
}

func key(name string, value render.Value) render.Member { return render.Key(name, value) }

func frameNumber(n int) render.Value { return render.NullUnless(n != 0, render.Int(n)) }

func microseconds(d time.Duration) render.Value { return render.Float(float64(d) / 1e3) }

func timestamp(t time.Time) render.Value {
	return render.NullUnless(!t.IsZero(), render.String(t.UTC().Format("2006-01-02T15:04:05.000000Z07:00")))
}

// clock is a frame's time as its style asks for it.
func clock(f *frame.Frame) string {
	switch {
	case f.Time.IsZero():
		return ""
	case f.Style.Clock == frame.Absolute:
		return f.Time.Local().Format("2006-01-02 15:04:05.000000")
	case f.Style.Clock == frame.UTC:
		return f.Time.UTC().Format("2006-01-02T15:04:05.000000Z")
	}
	return fmt.Sprintf("%10.6f", f.Elapsed.Truncate(time.Microsecond).Seconds())
}

// stamp is the start of a frame's line: its number and its time.
func stamp(f *frame.Frame) string { return fmt.Sprintf("%5d %s  ", f.Number, clock(f)) }

type tally struct {
	count int
	words string
}

// nonZero lists, after a first part, the tallies that are not zero.
func nonZero(first string, tallies ...tally) string {
	for _, t := range tallies {
		if t.count != 0 {
			first += ", " + render.Grouped(t.count) + " " + t.words
		}
	}
	return first
}

func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func statusWords(status decode.Status, class decode.Class) string {
	return fmt.Sprintf("%s (status %#04x)", status.Words(class), uint16(status))
}

func list(parts []string) string { return strings.Join(parts, ", ") }

// possibly is the cause of a finding whose cause the capture does not show. next says how to tell which it is.
func possibly(next string, causes ...string) string {
	return refusal.Verdict{Possible: causes, Next: next}.String()
}
