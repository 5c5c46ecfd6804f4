package render

import (
	"fmt"
	"slices"
	"testing"

	"madsh/decode"
)

// Records that differ in any one field must differ in a column. A key prints the same whatever it is.
func TestColumnsTellRecordsApart(t *testing.T) {
	tried := 0
	for _, attr := range decode.Builtin().Attributes() {
		if attr.Class() != decode.ClassSA || Columns([]decode.View{attr.New()}) == nil {
			continue
		}
		for _, f := range attr.Leaves() {
			a, b := attr.New(), attr.New()
			if f.Width() > 64 {
				b.Get(f).SetBytes([]byte("x"))
			} else {
				b.SetUint(f, 1)
			}
			if f.IsSecret() || b.Get(f).State() != decode.Present {
				continue
			}
			tried++
			columns := Columns([]decode.View{a, b})
			differs := func(c *decode.Field) bool { return fmt.Sprint(a.Get(c)) != fmt.Sprint(b.Get(c)) }
			if !slices.ContainsFunc(columns, differs) {
				t.Errorf("%s: records that differ in %s have the same row", attr.Name(), f.Name())
			}
		}
	}
	if tried < 200 {
		t.Errorf("only %d fields were tried", tried)
	}
}
