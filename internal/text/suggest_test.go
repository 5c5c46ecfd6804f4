package text

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"PathRecord", "PortInfo", "PortInfoRecord", "P_Key", "MTU", "sa", "smp", "LinkWidthActive"}
	for word, want := range map[string][]string{
		"PathRecrod": {"PathRecord"}, "portinfi": {"PortInfo"}, "pkye": {"P_Key"}, "MUT": {"MTU"}, "spm": {"smp"},
		"width": {"LinkWidthActive"}, "x": nil, "": nil, "banana": nil,
	} {
		if got := Nearest(word, candidates); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
