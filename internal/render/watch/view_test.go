package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func TestMarks(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a 1\nb 9\n", "a  1\nb 10\n", "  a  1\n* b 10\n"},
		{"a\nb\nc\n", "a\nc\nd\n", "  a\n- b\n  c\n+ d\n"},
		{"a\n", "", "- a\n"},
		{"p1\nState Up\np2\nState Up\n", "p1\nState Down\np2\nState Up\n", "  p1\n* State Down\n  p2\n  State Up\n"},
		{"p1\nState Up\np2\nState Down\n", "p1\nState Down\np2\nState Up\n", "  p1\n* State Down\n  p2\n* State Up\n"},
	} {
		v := View{Title: "t"}
		v.Log(noon, c.before)
		if got := v.Log(noon, c.after); got != "\n12:00:00, last change 12:00:00; t\n"+c.want {
			t.Errorf("%q to %q: got %q", c.before, c.after, got)
		}
	}
}

func TestComparingLosesNoLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.StringMatching(`[ab] [12]`), 0, 6)
		before := text.Draw(t, "before")
		after := text.Draw(t, "after")
		var kept []string
		for _, l := range compare(before, after) {
			if l.mark != removed {
				kept = append(kept, l.text)
			}
		}
		if !slices.Equal(kept, after) {
			t.Fatalf("got %q", kept)
		}
	})
}

func TestAChangeBelowTheScreenIsShownUnderTheHeader(t *testing.T) {
	table := "PORT STATE\n"
	for port := range 100 {
		table += fmt.Sprintf("p%d Active\n", port)
	}
	v := View{Color: true}
	v.Screen(noon, table, "", 10)
	got := v.Screen(noon, strings.Replace(table, "p90 Active", "p90 Down", 1), "no answer\n", 10)
	for _, want := range []string{"  PORT STATE\n", "* p90 \x1b[7mDown\x1b[0m\n", "95 more lines", "p99", "no answer"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
	if rows := strings.Count(got, "\n"); rows != 9 {
		t.Errorf("drew %d rows", rows)
	}
}

func TestCSVKeepsItsQuotesAndTables(t *testing.T) {
	for output, want := range map[string]string{
		"name\n\"MF0;=1+1\"\n":   "watch_time,name\nT,\"MF0;=1+1\"\nT,\"MF0;=1+1\"\n",
		"name\n\nb\n":            "watch_time,name\nT,\nT,b\nT,\nT,b\n",
		"a,b\n1,2\n\nc,d\n3,4\n": "watch_time,a,b\nT,1,2\n\nwatch_time,c,d\nT,3,4\n\nwatch_time,a,b\nT,1,2\n\nwatch_time,c,d\nT,3,4\n",
	} {
		var v View
		var at time.Time
		if got := strings.ReplaceAll(v.CSV(at, output)+v.CSV(at, output), stamp(at), "T"); got != want {
			t.Errorf("two rounds of %q are %q, want %q", output, got, want)
		}
	}
}
