package shell

import (
	"io"
	"slices"
	"testing"

	"madsh/decode"
)

func sessionWithNames(t *testing.T, descriptions ...string) *Session {
	t.Helper()
	commands := []*Command{
		{Name: "look", Args: []Arg{{Name: "TARGETS", Kind: Target}}},
		{Name: "check", Flags: []Flag{{Name: "skip", Kind: Word, Items: []string{"hot", "high-ber"}}}},
		{Name: "again", Args: []Arg{{Kind: Duration}, {Kind: CommandLine, Repeated: true}}},
	}
	s, err := NewSession(Env{Stderr: io.Discard}, Options{}, commands)
	if err != nil {
		t.Fatal(err)
	}
	for i, description := range descriptions {
		s.Names.AddNode(decode.GUID(i+1), description)
	}
	return s
}

func TestTabMatchesAsTargetsDo(t *testing.T) {
	s := sessionWithNames(t, "MF0;IBLEAF-01-03:MQM9701/U1", "MF0;IBLEAF-01-04:MQM9701/U1", "MF0;IBSPINE-07:MQM9701/U1",
		"node01 mlx5_0", "rack2-node09", "rack2-gpu1", "rack2-gpu2")
	for before, want := range map[string]string{
		"look IBLEAF":             "look IBLEAF-01-0",
		"look ibleaf-01-03":       "look 'MF0;IBLEAF-01-03:MQM9701/U1' ",
		`look "IBSP`:              "look 'MF0;IBSPINE-07:MQM9701/U1' ",
		"look node0":              "look 'node01 mlx5_0' ",
		"look node09":             "look rack2-node09 ",
		"look gp":                 "look gpu",
		"look LEAF":               "look LEAF", // a part starts at a word's start
		"look 22,n[1,2],IBSP":     "look '22,n[1,2],MF0;IBSPINE-07:MQM9701/U1' ",
		"look n[1,07":             "look n[1,07",
		"look 0,07":               "look 0,07",
		"again 2s look node09":    "again 2s look rack2-node09 ",
		"again 2s lo":             "again 2s look ",
		"look self | grep node09": "look self | grep node09",
		"!look node09":            "!look node09",
	} {
		if got := s.Complete(t.Context(), before).Extend(before); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}

func TestTabCompletesFlagsAndTheirLists(t *testing.T) {
	s := sessionWithNames(t)
	for before, want := range map[string]string{
		"check --skip ho":     "check --skip hot ",
		"check --skip hot,hi": "check --skip hot,high-ber ",
		"check --skip=hot,hi": "check --skip=hot,high-ber ",
		"check --key-d":       "check --key-dir ",
	} {
		if got := s.Complete(t.Context(), before).Extend(before); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}

func TestACompletedNameStaysOneWord(t *testing.T) {
	for _, name := range []string{"a b | c", "a' > f '", `a" | c "`, "a$(1)", `a\ #`, "a” | c “"} {
		s := sessionWithNames(t, name)
		for _, before := range []string{"look a", "look 'a", `look "a`, "look “a"} {
			completion := s.Complete(t.Context(), before)
			line := completion.Extend(before)
			if endings, ok := completion.Endings(); ok {
				line = before + endings[0]
			}
			words, _ := Split(line)
			r, _ := cutRedirection(s.Commands, line)
			if !slices.Equal(words, []string{"look", name}) || r.Operator != "" {
				t.Errorf("%q became %q", before, line)
			}
		}
	}
}
