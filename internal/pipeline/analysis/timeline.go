package analysis

import (
	"slices"
	"strings"
	"time"

	"madsh/internal/render"
)

const (
	timelineSlots = 60
	chartRows     = 5
)

// timeline counts MADs in equal slots of time, which widen as the capture goes on.
type timeline struct {
	start time.Time
	width time.Duration
	slots [timelineSlots]int
	used  int
}

func (l *timeline) add(when time.Time) {
	if when.IsZero() {
		return
	}
	if l.start.IsZero() {
		l.start = when
		l.width = time.Second / 64000 // doubles to 1 ms, and on to 1.024 s
	}
	// A clock that was set back counts at the start.
	elapsed := max(when.Sub(l.start), 0)
	for elapsed/timelineSlots >= l.width {
		l.widen()
	}
	slot := int(elapsed / l.width)
	l.slots[slot]++
	l.used = max(l.used, slot+1)
}

func (l *timeline) widen() {
	var wider [timelineSlots]int
	for i, n := range l.slots {
		wider[i/2] += n
	}
	l.slots = wider
	l.width *= 2
	l.used = (l.used + 1) / 2
}

func (l *timeline) chart(p *render.Printer) {
	peak := slices.Max(l.slots[:])
	if l.used < 2 {
		return
	}
	p.Gap()
	p.Line(render.Plain("MADs over time").As(render.Strong),
		render.Plainf(": a column is %s, and the peak %s", render.Duration(l.width), rate(peak, l.width)))
	for row := chartRows - 1; row >= 0; row-- {
		bars := make([]byte, l.used)
		for i, n := range l.slots[:l.used] {
			// Rounding up keeps a single MAD in sight. A row has two steps.
			steps := (2*chartRows*n+peak-1)/peak - 2*row
			bars[i] = " .#"[min(max(steps, 0), 2)]
		}
		p.Linef("  |%s", strings.TrimRight(string(bars), " "))
	}
	p.Linef("  +%s %s", strings.Repeat("-", l.used), render.Duration(time.Duration(l.used)*l.width))
}

func rate(count int, over time.Duration) string {
	perSecond := float64(count) / over.Seconds()
	if perSecond >= 100 {
		return render.Grouped(int(perSecond+0.5)) + "/s"
	}
	return strings.Replace(render.Scaled(perSecond, "/s"), " ", "", 1)
}
