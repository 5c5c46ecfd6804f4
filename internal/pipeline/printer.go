package pipeline

import (
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// Print returns a consumer that gives frames to a sink. To a [render.Stream],
// a pipeline prints files on all cores, and keeps their order.
func Print(sink render.Sink, directory *names.Directory) Consumer {
	if output, ok := sink.(render.Stream); ok {
		return &printer{output, directory, frame.NewWriter(output, directory)}
	}
	return emitter{sink}
}

type emitter struct{ render.Sink }

func (e emitter) Take(f *frame.Frame) error {
	item := *f
	item.Frame = f.Clone()
	return e.Emit(&item)
}

type printer struct {
	output render.Stream
	names  *names.Directory
	writer *frame.Writer
}

func (p *printer) Take(f *frame.Frame) error { return p.writer.Write(f) }

func (p *printer) Flush() error { return p.writer.Commit() }
