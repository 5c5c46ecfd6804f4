package topology

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

const sampleMap = "\ufeffRack 4 names\r\n" + `# a comment
0x0002c9030000a620 "host-a"
0x2c9030000a5b4	rack 4 leaf   # unquoted
0002:c903:0000:a700 "switch #3" # quoted
0x10
0x11 # only a comment
0x12 "open
0x0002c9030000a620 "again"
19 “curly”
0x14,"from a spreadsheet"
`

func TestNameMap(t *testing.T) {
	names, notices, err := readNameMap(strings.NewReader(sampleMap))
	want := NameMap{0x2c9030000a620: "host-a", 0x2c9030000a5b4: "rack 4 leaf", 0x2c9030000a700: "switch #3", 19: "curly", 0x14: "from a spreadsheet"}
	if err != nil || !maps.Equal(names, want) {
		t.Errorf("names %q, error %v", names, err)
	}
	wantNotices := []string{
		"line 1 does not start with a GUID: Rack 4 names",
		"line 6 has a GUID and no name: 0x10",
		"line 7 has a GUID and no name: 0x11 # only a comment",
		`line 8 has no closing quote: 0x12 "open`,
		`line 9 names a GUID again, and the first name stands: 0x0002c9030000a620 "again"`,
	}
	if !slices.Equal(notices, wantNotices) {
		t.Errorf("notices:\n%s", strings.Join(notices, "\n"))
	}
}

func FuzzNameMap(f *testing.F) {
	f.Add(sampleMap)
	f.Fuzz(func(t *testing.T, text string) {
		names, notices, _ := readNameMap(strings.NewReader(text))
		for _, name := range names {
			if name == "" || len(name) > maxNameBytes {
				t.Errorf("name %q", name)
			}
		}
		if len(notices) > maxNotices+1 || strings.ContainsAny(strings.Join(notices, ""), "\x1b\n") {
			t.Errorf("notices %q", notices)
		}
	})
}
