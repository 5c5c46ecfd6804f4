package names

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		text, name string
		want       Fit
	}{
		{"leaf1", "leaf1", Exact},
		{"LEAF1", " leaf1 ", Whole},
		{"node01", "node01 mlx5_0", Host},
		{"leaf1", "MF0;leaf1:MQM9701/U1", Host},
		{"node01", "node01.example.org mlx5_0", Start},
		{"node01 mlx5_0", "node01 mlx5_0 spare", Start},
		{"Quantum", "Quantum Mellanox Technologies", Start},
		{"leaf1", "leaf1-old", Part},
		{"leaf1", "leaf10-leaf1", Part},
		{"leaf", "leaf10", Part},
		{"mlx5_0", "node01 mlx5_0", Part},
		{"MQM9701", "MF0;leaf1:MQM9701/U1", Part},
		{"leaf1", "leaf10", NoFit},
		{"leaf1", "MF0;leaf10:MQM9701/U1", NoFit},
		{"leaf1", "subleaf1", NoFit},
		{"1-a", "leaf11-a", NoFit},
		{"host-a", "host-ab", NoFit},
		{"n", "nœud", NoFit},
		{"", "", NoFit},
	} {
		if got := Match(test.text, test.name); got != test.want {
			t.Errorf("Match(%q, %q) = %d, want %d", test.text, test.name, got, test.want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("leaf", "MF0;leaf1:MQM9701/U1")
	f.Add("\xff", "a\xffb")
	f.Fuzz(func(t *testing.T, text, name string) {
		Match(text, name)
		if !strings.Contains(text, "1") && Match(text+"1", text+"10") != NoFit {
			t.Errorf("%q fits a longer number", text+"1")
		}
	})
}
