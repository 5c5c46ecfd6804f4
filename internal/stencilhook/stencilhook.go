// Package stencilhook lets render and filter ask decode what a field depends on, so that
// they can reuse its text or read its bits directly. The answers follow decode's insides, which
// is why they are not in its public API. Package decode sets the functions as it starts.
package stencilhook

// Shape is all that the text of a view of one layout depends on, beside its bytes.
type Shape struct {
	Size          int
	ComponentMask uint64
	Capabilities  [2]uint32

	KnowsCapabilities, IsRequest, IsRevealed bool
}

var (
	// ShapeOf returns the shape of a *decode.View.
	ShapeOf func(view any) Shape

	// MarkInputs sets in marks, which stands for a view's bytes, each bit that the
	// text and words of a *decode.Field depend on. Between views of one layout and
	// shape that agree in those bits, they are the same, and the field's state is the
	// same whatever the bits. It is false, and promises nothing, for a field that may
	// depend on more, as a variant does. A list's numbering is not covered.
	MarkInputs func(field any, marks []byte) bool

	// NumberText returns a function that appends the text of a *decode.Field that is
	// present, or of a list's element, from its number alone. It may write to the slice's spare capacity.
	// It is nil for a field that has no such short cut.
	NumberText func(field any) func(b []byte, n uint64) []byte
)
