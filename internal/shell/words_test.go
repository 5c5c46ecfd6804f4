package shell

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		`a  "b c" 'd"e' f\ g # rest`: {"a", "b c", `d"e`, "f g"},
		`x="" a#b`:                   {"x=", "a#b"},
		"load C:\\temp\\a.pcap":      {"load", `C:\temp\a.pcap`},
		"get\u00a0“host a”\t''":      {"get", "host a", ""},
	} {
		if got, err := Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
	if _, err := Split(`a "b`); StatusOf(err) != StatusRefused {
		t.Errorf("an open quote gave %v", err)
	}
}

func TestALinesFlagsDoNotCarryPermissionToARealFabric(t *testing.T) {
	for _, settings := range [][]Setting{{{"json", "true"}}, {{"allow-write", "false"}}} {
		before := Options{Location: Location{Fabric: "demo"}, AllowWrite: true}
		var afterUseLocal Options
		if afterUseLocal.revert(settings, before); afterUseLocal.AllowWrite {
			t.Errorf("writes are allowed again after a line with %v", settings)
		}
	}
}
