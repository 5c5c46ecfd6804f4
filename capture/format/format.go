// Package format prints frames as the shell's decode does. Keys, such as M_Key, are hidden, and text from the fabric
// is escaped.
package format

import (
	"cmp"
	"context"
	"io"
	"strings"

	"madsh/capture"
	"madsh/capture/filter"
	"madsh/capture/internal/selection"
	"madsh/internal/pipeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// Form is a way to print a frame.
type Form uint8

// The forms.
const (
	Line Form = iota // one line
	Tree             // the line and every field, as with -V
	JSON             // one object on one line, as with --json
)

func (form Form) output(w io.Writer) *render.Output {
	if form == JSON {
		return render.NewOutput(w, render.JSON, false, nil)
	}
	return render.NewOutput(w, render.Text, false, nil)
}

// Text returns one frame of a [capture.Stream] or a filter, with no newline at the end. Its time is in UTC. It lacks
// what only other frames can tell, which [Form.Write] adds: nodes' names, and which optional fields a port supports.
func (form Form) Text(f *capture.Frame) string {
	var text strings.Builder
	output := form.output(&text)
	// A strings.Builder takes all that it is given.
	_ = output.Emit(&frame.Frame{Frame: f, Style: &frame.Style{Verbose: form == Tree, Clock: frame.UTC}})
	_ = output.Flush()
	return strings.TrimRight(text.String(), "\n")
}

// Write prints the frames that pass a filter, which may be nil. It reads the source as [filter.Filter.Select] does.
func (form Form) Write(ctx context.Context, w io.Writer, source capture.Source, only *filter.Filter) error {
	s, err := selection.New(only.String())
	if err != nil {
		return err
	}
	s.Style.Verbose = form == Tree
	output := form.output(w)
	err = s.Read(ctx, source, pipeline.Print(output, s.Names))
	return cmp.Or(err, output.Flush())
}
