package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// DefaultArrows and MaxArrows are the default and the largest number of MADs in a diagram.
	DefaultArrows = 100
	MaxArrows     = 2000
	// lookBack is how many frames before a selected one are searched for the rest of its transaction.
	lookBack = 8192
	// maxLifelines is how many peers text has room for side by side.
	maxLifelines = 8
)

// arrow is one MAD of a diagram.
type arrow struct {
	frame    *frame.Frame
	from, to *peer
	// group is the first frame of the MAD's connection, or else of its transaction.
	group   int
	outcome outcome
	// records is the record count of a long table, whose bytes are not kept.
	records int
}

// Flow draws the transactions and connections that selected frames belong to.
type Flow struct {
	*tracker
	match   func(*capture.Frame) bool
	mermaid bool
	// recent has the latest frames that are not in the diagram.
	recent []*arrow
	// forgotten is the last frame to have left recent. Truncated counts the
	// groups that were chosen after their first frames had left it, and firstTruncated is one.
	forgotten, truncated, firstTruncated int
	// transfers gives the group of a recent RMPP transfer, for its ACKs.
	transfers [lookBack]struct{ first, group int }
	chosen    map[int]bool
	arrows    []*arrow
	byNumber  map[int]*arrow
	// judged is how many of the first arrows have a known outcome.
	judged int
	// IsCut is true if the diagram had no room for all that was selected.
	IsCut bool
}

// NewFlow emits a diagram at the capture's end, as text or as Mermaid.
func NewFlow(options Options, mermaid bool) *Flow {
	options.Limit = min(cmp.Or(options.Limit, DefaultArrows), MaxArrows)
	v := &Flow{match: options.Match, mermaid: mermaid, chosen: map[int]bool{}, byNumber: map[int]*arrow{}}
	options.Match = nil // any transaction may be part of a chosen connection
	v.tracker = newTracker(options, v.transaction)
	v.seen = v.frame
	return v
}

// Take implements [View]. A full diagram of a file reads on until it knows the outcomes of its requests.
func (v *Flow) Take(f *frame.Frame) error {
	if err := v.tracker.Take(f); err != nil || !v.IsCut {
		return err
	}
	for v.judged < len(v.arrows) && v.waiting.get(v.arrows[v.judged].frame.Number) == nil {
		v.judged++
	}
	if v.judged == len(v.arrows) || v.Live || v.Piped {
		return pipeline.ErrEnough
	}
	return nil
}

func (v *Flow) groupOf(f *frame.Frame, connection int) int {
	group := cmp.Or(connection, f.Request, f.Retry)
	if f.Transfer != 0 {
		slot := &v.transfers[f.Transfer%len(v.transfers)]
		if slot.first != f.Transfer {
			slot.first = f.Transfer
			slot.group = cmp.Or(group, f.Transfer)
		}
		return slot.group
	}
	return cmp.Or(group, f.Number)
}

func (v *Flow) frame(f *frame.Frame, from, to *peer, _ bool, connection int) {
	if v.IsCut {
		return
	}
	group := v.groupOf(f, connection)
	if (v.match == nil || v.match(f.Frame)) && !v.chosen[group] {
		v.chosen[group] = true
		if group <= v.forgotten {
			v.truncated++
			v.firstTruncated = cmp.Or(v.firstTruncated, group)
		}
		for _, a := range v.recent {
			if a.group == group {
				v.add(a)
			}
		}
	}
	a := newArrow(f, from, to, group)
	switch {
	case v.chosen[group]:
		v.add(a)
	case len(v.recent) < lookBack:
		v.recent = append(v.recent, a)
	default:
		v.forgotten = v.recent[0].frame.Number
		v.recent = append(v.recent[1:], a)
	}
}

func newArrow(f *frame.Frame, from, to *peer, group int) *arrow {
	a := &arrow{frame: cloneFrame(f), from: from, to: to, group: group}
	if len(f.Message) > decode.Size {
		if f.Attribute != nil && f.Message.IsTable() {
			a.records = f.Attribute.Records(f.Message).Len()
		}
		a.frame.Message = nil
		a.frame = cloneFrame(a.frame) // frees the message
	}
	return a
}

func (v *Flow) add(a *arrow) {
	if len(v.arrows) == v.Limit {
		v.IsCut = true
		return
	}
	v.arrows = append(v.arrows, a)
	v.byNumber[a.frame.Number] = a
}

func (v *Flow) transaction(t *transaction) error {
	if a := v.byNumber[t.request.Number]; a != nil && t.countsAsRequest() {
		a.outcome = t.outcome
	}
	return nil
}

// Len returns how many MADs the diagram has.
func (v *Flow) Len() int { return len(v.arrows) }

// Finish emits the diagram.
func (v *Flow) Finish() error {
	if !v.IsCut {
		if err := v.tracker.Finish(); err != nil {
			return err
		}
	}
	slices.SortStableFunc(v.arrows, func(a, b *arrow) int { return a.frame.Number - b.frame.Number })
	e := &emitter{sink: v.Sink}
	words := &render.Printer{Names: v.Names}
	for _, a := range v.arrows {
		e.emit(render.Result{Object: render.Object{
			key("frame", render.Int(a.frame.Number)), key("time", timestamp(a.frame.Time)),
			key("first", render.Int(a.group)),
			key("from", render.String(a.from.address())), key("from_name", render.Optional(a.from.name(v.Names))),
			key("to", render.String(a.to.address())), key("to_name", render.Optional(a.to.name(v.Names))),
			key("message", render.String(a.label())), key("details", render.String(a.details(words))),
		}})
	}
	if v.mermaid {
		e.emit(render.Note(v.printMermaid))
	} else if len(v.arrows) > 0 {
		e.emit(render.Note(v.printText))
	}
	return e.err
}

func (a *arrow) label() string {
	if h := a.frame.MAD.RMPP(); h.Type >= decode.RMPPAck && h.Type <= decode.RMPPAbort {
		return h.Type.String()
	}
	_, label, _ := strings.Cut(subject(a.frame), " ")
	return label
}

func (a *arrow) details(p *render.Printer) string {
	f := a.frame
	parts := []string{f.Details(p)}
	if a.records > 0 {
		parts = append(parts, render.Count(a.records, "record"))
	}
	if f.Err != nil {
		parts = append(parts, f.Err.Error())
	}
	if f.Retry != 0 {
		parts = append(parts, fmt.Sprintf("retry of %d", f.Retry))
	}
	parts = append(parts, outcomeWords[a.outcome].remark)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// lifelines returns at most limit peers in order of appearance, and how many of the first arrows use only those.
func lifelines(arrows []*arrow, limit int) (peers []*peer, fit int) {
	for i, a := range arrows {
		more := peers
		for _, p := range []*peer{a.from, a.to} {
			if !slices.Contains(more, p) {
				more = append(more, p)
			}
		}
		if len(more) > limit {
			return peers, i
		}
		peers = more
	}
	return peers, len(arrows)
}

func (v *Flow) printText(p *render.Printer) {
	limit := maxLifelines
	if p.Width > 0 {
		const stampWidth, lifelineWidth = 18, 36
		limit = min(max((p.Width-stampWidth)/lifelineWidth, 2), limit)
	}
	for rest := v.arrows; len(rest) > 0; {
		peers, fit := lifelines(rest, limit)
		p.Gap()
		v.printLifelines(p, peers, rest[:fit])
		rest = rest[fit:]
	}
}

func (v *Flow) printLifelines(p *render.Printer, peers []*peer, arrows []*arrow) {
	const maxHeading = 40
	width := 0
	margin := 0
	headings := make([]string, len(peers))
	for i, who := range peers {
		headings[i] = render.Printable(who.text(v.Names))
		if i < len(peers)-1 {
			headings[i] = fmt.Sprintf("%.*s", maxHeading, headings[i])
			width = max(width, utf8.RuneCountInString(headings[i])+2)
		}
	}
	stamps := make([]string, len(arrows))
	for i, a := range arrows {
		stamps[i] = stamp(a.frame)
		width = max(width, len(a.label())+8)
		margin = max(margin, len(stamps[i]))
	}
	var heading strings.Builder
	for _, text := range headings {
		fmt.Fprintf(&heading, "%-*s", width, text)
	}
	p.Line(render.Plainf("%*s", margin, ""), render.Plain(strings.TrimRight(heading.String(), " ")).As(render.Strong))
	for i, a := range arrows {
		style := render.Normal
		if a.outcome == unanswered || isRefusal(a.frame.MAD) {
			style = render.Bad
		}
		spans := []render.Span{
			render.Plainf("%*s", margin, stamps[i]).As(render.Faint), render.Plain(a.draw(peers, width)),
		}
		if details := a.details(p); details != "" {
			if p.Width > 0 && render.Cells(spans[0].Text+spans[1].Text+"  "+details) > p.Width {
				p.Line(spans...)
				spans = []render.Span{render.Plainf("%*s", margin, "")}
			}
			spans = append(spans, render.Plain("  "+details).As(style))
		}
		p.Line(spans...)
	}
}

// draw returns the lifelines, with the arrow across some of them.
func (a *arrow) draw(peers []*peer, width int) string {
	line := []byte(strings.Repeat("|"+strings.Repeat(" ", width-1), len(peers)))
	from := slices.Index(peers, a.from) * width
	to := slices.Index(peers, a.to) * width
	left := min(from, to)
	right := max(from, to)
	if from == to {
		copy(line[from+1:], "<> "+a.label())
		return strings.TrimRight(string(line), " ")
	}
	copy(line[left+1:right], strings.Repeat("-", right-left))
	copy(line[left+3:], " "+a.label()+" ")
	if from < to {
		line[right-1] = '>'
	} else {
		line[left+1] = '<'
	}
	return strings.TrimRight(string(line), " ")
}

func (v *Flow) printMermaid(p *render.Printer) {
	peers, _ := lifelines(v.arrows, 2*MaxArrows)
	p.Linef("sequenceDiagram")
	for i, who := range peers {
		p.Linef("    participant P%d as %s", i+1, mermaidText(who.text(v.Names)))
	}
	for _, a := range v.arrows {
		line := "->>"
		if a.outcome == unanswered {
			line = "-x"
		} else if a.frame.IsResponse() {
			line = "-->>"
		}
		text := fmt.Sprintf("%d. %s", a.frame.Number, a.label())
		if details := a.details(p); details != "" {
			text += "<br/>" + mermaidText(details)
		}
		p.Linef("    P%d%sP%d: %s", slices.Index(peers, a.from)+1, line, slices.Index(peers, a.to)+1, text)
	}
}

// mermaidText writes as entity codes all but the characters that mean nothing to Mermaid, HTML or Markdown.
func mermaidText(text string) string {
	var safe strings.Builder
	for _, r := range render.Printable(text) {
		if r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || strings.ContainsRune(" .,()/-_", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	return safe.String()
}
