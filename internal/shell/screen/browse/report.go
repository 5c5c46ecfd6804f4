package browse

import (
	"context"
	"slices"
	"strings"

	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// report is a tab that shows a command's text. The command runs when the tab is first drawn.
type report struct {
	*browser
	query Query
	// compared, if not nil, makes it a comparison of the frames at these positions.
	compared []int
	page     *page
	isWide   bool

	// running is the command while it runs, and finished is its last run, if that was of the present query.
	running  *job
	finished *run
	// laidOut is what the page was last given, or is about to be.
	laidOut     layout
	isLayingOut bool
}

// run is a command's results, with its notices and its error as the last items.
type run struct {
	items []render.Item
	// frames is how many it read.
	frames int
}

type layout struct {
	run   *run
	width int
}

func newReport(b *browser, command string) *report {
	r := &report{browser: b, query: Query{Command: command}}
	r.page = newPage(r.follow)
	return r
}

// stopHiddenReports cancels the commands of the tabs that the user has left.
func (b *browser) stopHiddenReports() {
	for i, tab := range b.tabs {
		if r, ok := tab.view.(*report); ok && i != b.active {
			r.stop()
		}
	}
}

func (r *report) stop() {
	if r.running != nil {
		r.running.cancel()
		r.running = nil
	}
}

func (r *report) start() {
	r.stop()
	query := r.query
	kept := new(results)
	r.running = r.startJob(func(ctx context.Context, j *job) error {
		if r.compared != nil {
			return r.compare(ctx, r.compared, kept)
		}
		if err := j.awaitFrames(ctx); err != nil {
			return err
		}
		return r.Commands.Report(ctx, query, j.source, kept)
	}, func(j *job, err error) {
		if j == r.running {
			r.running = nil
			r.finished = &run{items: withRemarks(kept, err), frames: int(j.total.Load())}
		}
	})
}

// withRemarks puts what the results lack above them, where it cannot be missed, and the notices below.
func withRemarks(kept *results, err error) []render.Item {
	var problems []string
	if err != nil {
		problems = strings.Split(err.Error(), "\n")
	}
	if kept.dropped > 0 {
		problems = append(problems, "the last "+render.Count(kept.dropped, "result")+
			" did not fit here: / narrows them, and the plain command prints them all")
	}
	remarks := func(texts []string, style render.Style) []render.Item {
		return []render.Item{render.Note(func(p *render.Printer) {
			if len(texts) > 0 {
				p.Gap()
			}
			for _, text := range texts {
				p.Line(render.Plain(text).As(style))
			}
		})}
	}
	return slices.Concat(remarks(problems, render.Bad), kept.items, remarks(kept.notices, render.Warning))
}

// ask changes the query. The old text goes at once, since the title no longer describes it.
func (r *report) ask(query Query) {
	if query.Filter != r.query.Filter {
		r.page = newPage(r.follow)
	}
	r.query = query
	r.finished = nil
	r.stop()
}

func (r *report) Keys() []screen.Binding {
	keys := []screen.Binding{
		{Keys: "Enter", Hint: "frames", Help: "to the frames of the line under the cursor", Do: r.follow},
		{Keys: "Esc Backspace", Hint: "back", Help: "to the frames tab; a command that is still running stops",
			Do: func() { r.active = 0 }},
	}
	if r.compared == nil {
		keys = append(keys, r.queryKeys()...)
	}
	const columns = 20
	return slices.Concat(keys, []screen.Binding{
		{Keys: "w", Hint: "wide", Help: "leave nothing out to fit, as --wide does; Left and Right then move sideways",
			Do: r.toggleWide},
		{Keys: "Right l", Do: func() {
			if r.isWide {
				r.page.pan(columns)
			}
		}},
		{Keys: "Left h", Do: func() { r.page.pan(-columns) }},
	}, r.page.keys())
}

func (r *report) toggleWide() {
	r.isWide = !r.isWide
	r.page.left = 0
}

func (r *report) queryKeys() []screen.Binding {
	refresh := screen.Binding{Keys: "R", Help: "run the command again, with the MADs that have come since", Do: r.start}
	if r.behind() > 0 {
		refresh.Hint = "refresh"
	}
	return []screen.Binding{
		refresh,
		{Keys: "/", Hint: "filter", Help: "give this tab a filter, as -Y does; Up recalls the list's", Do: r.askFilter},
		{Keys: "a", Hint: "all", Help: "show every row, as --all does, or the first few again", Do: func() {
			query := r.query
			query.All = !query.All
			r.ask(query)
		}},
	}
}

func (r *report) askFilter() {
	filters := &r.frames.filters
	if listed := r.frames.scope.expression; listed != "" {
		*filters = screen.AppendLatest(*filters, listed)
	}
	r.screen.Ask(screen.Input{
		Label: r.query.Command + " -Y ", Text: r.query.Filter, History: filters, Complete: r.completeFilter,
		Accept: func(text string) error {
			if _, err := filter.Compile(text, r.FilterOptions); err != nil && strings.TrimSpace(text) != "" {
				return err
			}
			query := r.query
			query.Filter = strings.TrimSpace(text)
			r.ask(query)
			return nil
		},
	})
}

// follow lists the frames of the cursor's line.
func (r *report) follow() {
	link := r.page.link()
	if link == nil || r.finished == nil {
		r.screen.Say("This line leads to no frames.")
		return
	}
	var err error
	if link.Filter != "" {
		err = r.frames.enter(r.frames.filterScope(filter.And(r.query.Filter, link.Filter)), 0)
	} else {
		err = r.frames.enterNumbers(link.Title, link.Frames)
	}
	if err != nil {
		r.screen.Complain(err)
		return
	}
	r.frames.scope.origin = *link
	r.frames.trail[len(r.frames.trail)-1].tab = r.active
	r.frames.setFocus(listPane)
	r.active = 0
}

// behind counts the MADs that have come since the command ran.
func (r *report) behind() int {
	if r.finished == nil || r.compared != nil {
		return 0
	}
	return r.Index.Len() - r.finished.frames
}

func (r *report) Draw(a screen.Area) {
	// A pipe that has ended is a file like any other.
	isStale := r.behind() > 0 && !r.IsLive && r.Index.Progress().Done
	if r.running == nil && (r.finished == nil || isStale) {
		r.start()
	}
	rule, body := a.SplitRows(1)
	if r.finished == nil {
		body.Text(1, 0, "Reading the capture. Esc stops.", screen.Faint)
	} else {
		r.fit(body.Width)
		r.page.draw(body)
	}
	drawRule(rule, r.title(), r.status(), true)
}

// fit lays the text out in the background, since a table may have a hundred thousand rows.
func (r *report) fit(width int) {
	if r.isWide {
		width = 0
	}
	wanted := layout{r.finished, width}
	if r.isLayingOut || r.laidOut == wanted {
		return
	}
	r.laidOut = wanted
	r.isLayingOut = true
	r.screen.Go(func(context.Context) error {
		lines := layOut(wanted.run.items, width)
		r.screen.Post(func() {
			r.isLayingOut = false
			if wanted.run == r.finished {
				r.page.show(lines)
			}
		})
		return nil
	})
}

func (r *report) title() string {
	title := r.query.Command
	if r.query.All {
		title += " --all"
	}
	if r.isWide {
		title += " --wide"
	}
	if r.query.Filter != "" {
		return title + " -Y " + r.query.Filter
	}
	if r.compared == nil {
		title += " of all MADs"
	}
	return title
}

func (r *report) status() string {
	switch {
	case r.running != nil && r.running.percent() == "" && r.compared == nil:
		return "waiting for the index"
	case r.running != nil:
		return "reading" + r.running.percent()
	case r.compared == nil && (r.behind() > 0 || !r.Index.Progress().Done):
		return "read " + render.Count(r.finished.frames, "MAD") + ", " + render.Grouped(r.behind()) + " since"
	}
	return r.page.place()
}
