package browse

import (
	"context"
	"fmt"
	"slices"

	"madsh/internal/render"
	"madsh/internal/shell/screen"
)

// maxCompared is how many marked frames can be compared at once.
const maxCompared = 100

func (f *frames) markKeys() []screen.Binding {
	mark := screen.Binding{
		Keys: "m", Hint: "mark", Help: "mark the MAD, or take its mark off; in the list, the cursor moves on",
		Do: f.onFrame(f.toggleMark),
	}
	if f.focus == listPane {
		mark.Keys += " Space"
	}
	return []screen.Binding{
		{Keys: "C", Hint: "compare", Do: f.onFrame(f.compareMarked),
			Help: "compare each marked MAD with the next, or a lone one with the MAD under the cursor"},
		{Keys: "x", Hint: "export", Do: f.askExport,
			Help: "write the marked MADs to a capture, or with no marks, those of the list"},
		mark,
		{Keys: "M", Help: "list only the marked MADs", Do: f.listMarked},
		{Keys: "u", Hint: "unmark", Help: "take all marks off", Do: func() { f.marks = nil }},
	}
}

// withMarkKeys adds the keys for marks and the strip. Their hints come first while there are marks.
func (f *frames) withMarkKeys(keys []screen.Binding) []screen.Binding {
	keys = slices.Concat(f.exportKeys(), keys)
	marks := f.markKeys()
	if len(f.marks) > 0 {
		return slices.Concat(marks, keys, f.stripKeys())
	}
	for i := range marks {
		if marks[i].Hint != "mark" {
			marks[i].Hint = ""
		}
	}
	return slices.Concat(keys, marks, f.stripKeys())
}

func (f *frames) toggleMark() error {
	at, isMarked := slices.BinarySearch(f.marks, f.shown)
	if isMarked {
		f.marks = slices.Delete(f.marks, at, at+1)
	} else {
		f.marks = slices.Insert(f.marks, at, f.shown)
	}
	if f.focus == listPane {
		screen.Press(f.list.Keys(), "Down")
	}
	f.isFollowing = false
	return nil
}

func (f *frames) drawMark(cell screen.Area, position int) {
	if _, isMarked := slices.BinarySearch(f.marks, position); isMarked {
		cell.Text(0, 0, "*", screen.Heading)
	}
}

// markStatus starts the list's status.
func (f *frames) markStatus() string {
	status := ""
	if f.exporting != nil {
		status = "exporting" + f.exporting.percent() + ", "
	}
	if len(f.marks) > 0 {
		status += render.Grouped(len(f.marks)) + " marked, "
	}
	return status
}

func (f *frames) listMarked() {
	if len(f.marks) == 0 {
		f.screen.Say("No MAD is marked. m marks one.")
		return
	}
	f.screen.Complain(f.enter(&scope{ix: f.Index, label: "the marked MADs", selection: f.Index.Of(f.marks)}, f.marks[0]))
}

// enterNumbers lists the frames that have some numbers, with the cursor on the first that is given.
func (f *frames) enterNumbers(label string, numbers []int) error {
	var positions []int
	for _, number := range numbers {
		if position, isFound := f.Index.Position(number); isFound {
			positions = append(positions, position)
		}
	}
	if len(positions) == 0 {
		return fmt.Errorf("the capture has no MAD with the number %d", numbers[0])
	}
	selection := f.Index.Of(slices.Compact(slices.Sorted(slices.Values(positions))))
	return f.enter(&scope{ix: f.Index, label: label, selection: selection}, positions[0])
}

// compareMarked shows a comparison in a tab of its own, in place of the last one.
func (f *frames) compareMarked() error {
	positions := slices.Clone(f.marks)
	if len(positions) == 1 && positions[0] != f.shown {
		positions = append(positions, f.shown)
	}
	if len(positions) < 2 {
		f.screen.Say("Mark a MAD with m, and then move to another or mark that too.")
		return nil
	}
	if len(positions) > maxCompared {
		return fmt.Errorf("at most %d MADs are compared at once, and %d are marked; u takes the marks off",
			maxCompared, len(positions))
	}
	r := newReport(f.browser, "compare")
	r.compared = positions
	f.tabs = slices.DeleteFunc(f.tabs, func(t tab) bool { return t.name == "compare" })
	f.tabs = append(f.tabs, tab{"compare", r})
	f.active = len(f.tabs) - 1
	return nil
}

// compare gives a title and a table for each frame and the next.
func (b *browser) compare(ctx context.Context, positions []int, sink render.Sink) error {
	for i, after := range positions[1:] {
		kept := new(results)
		if err := b.Commands.Compare(ctx, positions[i], after, kept); err != nil {
			return err
		}
		numbers := []int{b.Index.Number(positions[i]), b.Index.Number(after)}
		title := fmt.Sprintf("frame %d before, and frame %d after", numbers[0], numbers[1])
		heading := render.Note(func(p *render.Printer) {
			p.Gap()
			p.Line(render.Plain(title).As(render.Strong))
		})
		table := render.Note(func(p *render.Printer) {
			for _, item := range withRemarks(kept, nil) {
				item.Text(p)
			}
		})
		for _, item := range []render.Item{heading.Linked(render.Link{Title: title, Frames: numbers}), table} {
			if err := sink.Emit(item); err != nil {
				return err
			}
		}
	}
	return nil
}
