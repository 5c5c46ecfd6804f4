package filter

import (
	"strings"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// summaryOperand is a frame's line, after its number and time.
func summaryOperand(catalog *decode.Catalog, showKeys bool) *operand {
	style := &frame.Style{Catalog: catalog, ShowKeys: showKeys}
	anyValue := func(s *scope, passes predicate) bool {
		shown := frame.Frame{Frame: s.frame}
		if s.shown != nil {
			shown = *s.shown
		} else if s.options != nil && s.options.Fabric != nil {
			s.options.Fabric.Describe(&shown)
		}
		shown.Style = style
		_, line, _ := strings.Cut(strings.TrimSpace(render.TextOf(&shown, nil)), " ")
		if !s.frame.Time.IsZero() {
			_, line, _ = strings.Cut(strings.TrimSpace(line), " ")
		}
		s.datum.bytes = []byte(strings.TrimSpace(line))
		return passes(s)
	}
	return &operand{
		name: "summary", about: "the MAD's whole line, after its number and time", kind: kindText, anyValue: anyValue,
	}
}
