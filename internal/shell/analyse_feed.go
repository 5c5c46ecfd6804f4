package shell

import (
	"errors"

	"madsh/capture"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/analysis"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// viewFeed is a view as a pipeline's consumer. It keeps the view's first error.
type viewFeed struct {
	view   analysis.View
	sink   render.Sink
	source capture.Source
	err    error
}

func (v *viewFeed) hasEnough() bool { return errors.Is(v.err, analysis.ErrEnough) }

func (v *viewFeed) Take(f *frame.Frame) error {
	if v.err == nil {
		v.err = v.view.Take(f)
	}
	if v.hasEnough() {
		return pipeline.ErrEnough
	}
	return v.err
}

func (v *viewFeed) abandon(f *capture.Frame) {
	if v.err == nil {
		v.keep(v.view.Abandon(f))
	}
}

func (v *viewFeed) settle(request int, how capture.Outcome) {
	if v.err == nil {
		v.keep(v.view.Settle(request, how))
	}
}

// keep ends the source on an error, since no frame may ever come to end the pipeline.
func (v *viewFeed) keep(err error) {
	if err != nil {
		v.err = err
		_ = v.source.Close() // the view's error is the one to report
	}
}

func (v *viewFeed) Flush() error { return v.sink.Flush() }
