// Package frame prints the MADs of a capture.
package frame

import (
	"madsh/internal/model/names"
	"madsh/internal/render"
)

type (
	Frame  = render.Frame
	Style  = render.FrameStyle
	Writer = render.FrameWriter
	Clock  = render.Clock
)

const (
	Relative = render.Relative
	Delta    = render.Delta
	Absolute = render.Absolute
	UTC      = render.UTC
)

// NewWriter returns a writer that takes its names from a directory.
func NewWriter(o *render.Output, directory *names.Directory) *Writer {
	return o.NewFrameWriter(directory)
}
