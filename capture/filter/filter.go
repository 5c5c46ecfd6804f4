// Package filter selects a capture's frames by the expressions of the shell's -Y, such as
// "attr == PathRecord && latency > 10ms". docs/filters.md has the language.
package filter

import (
	"context"

	"madsh/capture"
	"madsh/capture/internal/selection"
	"madsh/internal/pipeline"
	"madsh/internal/render/frame"
)

// Filter is an expression that has been checked. It is safe for concurrent use. A nil Filter selects every frame.
type Filter struct{ expression string }

// Compile checks an expression. The error shows where it is wrong. Keys, such as M_Key, cannot be tested.
func Compile(expression string) (*Filter, error) {
	if _, err := selection.New(expression); err != nil {
		return nil, err
	}
	return &Filter{expression}, nil
}

// String returns the expression.
func (f *Filter) String() string {
	if f == nil {
		return ""
	}
	return f.expression
}

// Select reads a source to its end, closes it, and gives take each frame that passes, reassembled and paired. The
// frame is good until take returns: [capture.Frame.Clone] keeps it. An error from take ends the reading.
//
// It takes a source and not one frame, because latency, outcomes and names come from the frames around. A node's
// name counts from the frame that gives it, and a name that no frame gives is an error. The source is a file or a
// [capture.LiveSource], not a [capture.Stream]. A live one ends with the context, which is then no error.
func (f *Filter) Select(ctx context.Context, source capture.Source, take func(*capture.Frame) error) error {
	s, err := selection.New(f.String())
	if err != nil {
		return err
	}
	return s.Read(ctx, source, pipeline.ConsumerFunc(func(shown *frame.Frame) error { return take(shown.Frame) }))
}
