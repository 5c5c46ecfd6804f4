// Package browse is the full screen for a capture: a list of its MADs, and the fields and bytes of one of them.
// What is known of the MADs comes from the index, the filter and package frame.
package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/internal/pipeline/filter"
	"madsh/internal/pipeline/index"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

const (
	// checkEvery is how often the files are looked at for a change.
	checkEvery = time.Second
	// progressEvery is how often a growing index asks for a draw.
	progressEvery = 50 * time.Millisecond
	// maxClockLead is how far ahead of ours the clock of a host that sniffs into a pipe may be.
	maxClockLead = time.Minute
)

// Options say what is browsed.
type Options struct {
	Index *index.Index
	// Title names the source.
	Title string
	// Filter is the one to start with, and FilterOptions are for completion.
	Filter        string
	FilterOptions filter.Options
	// IsLive makes the list follow from the start.
	IsLive bool
	// Greeting, if not empty, is the first notice.
	Greeting string
	// Gap, if not nil, returns what the source has missed so far.
	Gap func() error
	// Notice is told what a command would print beside its results.
	Notice   func(string)
	Commands Commands
	HasColor bool
}

// tab is a page of the screen. The first is the frames.
type tab struct {
	name string
	view screen.View
}

// browser is the whole screen: the tab bar, a problem if there is one, and a tab.
type browser struct {
	Options
	ctx    context.Context
	screen *screen.Screen
	frames *frames
	tabs   []tab
	active int

	// problem is what is wrong with the files or the source, and noticed counts the index's notices that were shown.
	problem error
	noticed int
	opened  time.Time
	// lastCheck belongs to checkSource, so that an idle screen is not drawn again.
	lastCheck string
}

// New returns the view. Searches end with ctx.
func New(ctx context.Context, s *screen.Screen, options Options) (screen.View, error) {
	b := &browser{Options: options, ctx: ctx, screen: s, opened: time.Now()}
	b.frames = newFrames(b)
	b.tabs = []tab{{"frames", b.frames}}
	for _, command := range []string{"explain", "timeline", "stats"} {
		b.tabs = append(b.tabs, tab{command, newReport(b, command)})
	}
	if options.Filter != "" {
		if err := b.frames.setFilter(options.Filter); err != nil {
			return nil, err
		}
	}
	b.frames.isFollowing = options.IsLive
	if options.Greeting != "" {
		b.Notice(options.Greeting)
	}
	s.Repeat(progressEvery, b.redrawOnChange)
	s.Repeat(checkEvery, b.checkSource)
	return b, nil
}

// redrawOnChange draws what the index has now, and waits until it has more.
func (b *browser) redrawOnChange(ctx context.Context) {
	changed := b.Index.Changed()
	b.screen.Redraw()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

func (b *browser) checkSource(context.Context) {
	problem := b.Index.Check()
	if problem == nil && b.Gap != nil {
		problem = b.Gap()
	}
	if words := fmt.Sprint(problem); words != b.lastCheck {
		b.lastCheck = words
		b.screen.Post(func() { b.problem = problem })
	}
}

func (b *browser) Keys() []screen.Binding {
	var keys []screen.Binding
	for i, tab := range b.tabs {
		keys = append(keys, screen.Binding{
			Keys: strconv.Itoa(i + 1), Help: "the " + tab.name + " tab", Do: func() { b.active = i },
		})
	}
	return slices.Concat(b.tabs[b.active].view.Keys(), keys)
}

func (b *browser) Draw(a screen.Area) {
	b.stopHiddenReports()
	progress := b.Index.Progress()
	b.detectLivePipe(progress)
	for ; b.noticed < len(progress.Notices); b.noticed++ {
		b.Notice(progress.Notices[b.noticed])
	}
	bar, rest := a.SplitRows(1)
	b.drawBar(bar, progress)
	if problem := cmp.Or(b.problem, failure(progress)); problem != nil {
		const maxRows = 2
		text := strings.ReplaceAll(problem.Error(), "\n", "; ")
		rows := rest.Sub(0, 0, rest.Width, maxRows).Paragraph(text, screen.Bad)
		_, rest = rest.SplitRows(min(rows, maxRows))
	}
	b.tabs[b.active].view.Draw(rest)
}

// detectLivePipe makes a pipe live once it brings a MAD that passed after the screen opened: a sniff is writing it.
func (b *browser) detectLivePipe(progress index.Progress) {
	if b.IsLive || progress.Done || !b.Index.IsOpenEnded() {
		return
	}
	last, err := b.Index.Frame(progress.Frames - 1)
	if err != nil || !last.Time.After(b.opened) || time.Until(last.Time) > maxClockLead {
		return
	}
	b.IsLive = true
	if f := b.frames; f.list.Cursor == 0 && f.focus == listPane && len(f.trail) <= 1 {
		f.isFollowing = true
	}
}

// failure returns why work ended early, unless the user ended it.
func failure(progress index.Progress) error {
	if errors.Is(progress.Err, context.Canceled) {
		return nil
	}
	return progress.Err
}

func (b *browser) drawBar(bar screen.Area, progress index.Progress) {
	x := 0
	for i, tab := range b.tabs {
		label := fmt.Sprintf(" %d %s ", i+1, tab.name)
		style := screen.Normal
		if i == b.active {
			style = screen.Heading | screen.Lit
		}
		bar.Sub(x, 0, screen.Width(label), 1).OnClick(func(int, int) { b.active = i })
		x = bar.Text(x+1, 0, strings.TrimSpace(label), style) + 1
	}
	_, rest := bar.SplitColumns(x + 1)
	status := "  " + render.Count(progress.Frames, "MAD")
	switch {
	case b.IsLive && progress.Done:
		status += ", ended"
	case b.IsLive:
		status += ", live"
	case !progress.Done:
		status += ", reading" + percent(progress.Fraction)
	}
	title, _ := rest.SplitColumns(rest.Right(0, status, screen.Normal))
	title.Right(0, b.Title, screen.Strong)
}

func percent(fraction float64) string {
	if fraction < 0 {
		return ""
	}
	return fmt.Sprintf(" %d%%", min(int(100*fraction), 99))
}
