package names

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"
)

// The widths are those of _parse_single_range in Slurm's hostlist.c.
func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"node[01-04,07]":   "node01 node02 node03 node04 node07",
		"n[8-11]":          "n8 n9 n10 n11",
		"n[098-101]":       "n098 n099 n100 n101",
		"n[1-002]":         "n1 n2",
		"n[9,010,3]":       "n9 n010 n3",
		"r[1-2]n[1,3]":     "r1n1 r1n3 r2n1 r2n3",
		"a[1-2]-ib,b, c,,": "a1-ib a2-ib b c",
		"[2-4]":            "2 3 4",
		"leaf[1-2]*":       "leaf1* leaf2*",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %s", list, got, err, want)
		}
	}
	for _, list := range []string{"n[", "n]", "n[]", "n[1-]", "n[-1]", "n[2-1]", "n[a-c]", "n[[1]]", "n[1,]", "n[+1]"} {
		if got, err := Expand(list); err == nil {
			t.Errorf("%s: got %q, want an error", list, got)
		}
	}
}

func TestExpandLimit(t *testing.T) {
	if got, err := Expand("n[1-65536]"); err != nil || len(got) != MaxMembers {
		t.Errorf("at the limit: %d members, %v", len(got), err)
	}
	for _, list := range []string{"n[0-65536]", "n[1-65536],a", "a[1-999]b[1-999]", "n[0-9223372036854775807]"} {
		if _, err := Expand(list); !errors.Is(err, ErrTooMany) {
			t.Errorf("%s: %v", list, err)
		}
	}
}

func TestNodeList(t *testing.T) {
	node, _ := ParseNode("node[1-2],leaf?,gone")
	all := []string{"node1 mlx5_0", "NODE2.example.org HCA-1", "MF0;leaf1:MQM9701/U1", "node10 mlx5_0", "leaf10"}
	if got := slices.DeleteFunc(slices.Clone(all), node.IsCalled); !slices.Equal(got, all[3:]) {
		t.Errorf("left out %q", got)
	}
	if got := node.Unmatched(all); !slices.Equal(got, []string{"gone"}) {
		t.Errorf("unmatched: %q", got)
	}
}

func FuzzHostList(f *testing.F) {
	f.Add("r[1-2]n[01-04,07],a", "r1n01")
	f.Add("*a?b*", "xxacbb")
	f.Fuzz(func(t *testing.T, list, name string) {
		members, _ := Expand(list)
		if len(members) > MaxMembers {
			t.Fatalf("%d members", len(members))
		}
		for _, member := range members {
			if member == "" || strings.ContainsAny(member, "[],") {
				t.Fatalf("%q has the member %q", list, member)
			}
		}
		isPlain := !strings.ContainsFunc(list+name, func(r rune) bool { return r > '~' || strings.ContainsRune(`[\/`, r) })
		if want, _ := path.Match(list, name); Glob(list, name) != want && isPlain {
			t.Fatalf("Glob(%q, %q) is not %v", list, name, want)
		}
	})
}
