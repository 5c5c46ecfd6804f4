package render

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCellsCountsWhatATerminalShows(t *testing.T) {
	for line, want := range map[string]int{"abc": 3, "交换机": 6, "e\u0301": 1, "\x1b[31mbad\x1b[0m": 3, "": 0} {
		if got := Cells(line); got != want {
			t.Errorf("%q takes %d cells, want %d", line, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string]string{
		"the link from the switch runs at a lower rate\n": "the link from the switch runs at a lower\n  rate\n",
		"  Mask  IsSM, IsTrapSupported, IsSLMappingSupported": "  Mask  IsSM, IsTrapSupported,\n" +
			"        IsSLMappingSupported",
		"\x1b[31mthe link from the switch runs at a lower rate\x1b[0m": "\x1b[31mthe link from the switch runs at a " +
			"lower\x1b[0m\n  \x1b[31mrate\x1b[0m",
		"help options|attributes|targets|values|filters|scripts": "help options|attributes|targets|values|\n" +
			"  filters|scripts",
	} {
		if got := Wrap(text, 40); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWrapKeepsEveryWordWithinTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`( {1,30}[a-c,交é]{1,5}){1,30}`).Draw(t, "text")
		width := rapid.IntRange(20, 90).Draw(t, "width")
		got := Wrap(text, width)
		wantWithin(t, got, width)
		if fmt.Sprint(strings.Fields(got)) != fmt.Sprint(strings.Fields(text)) {
			t.Fatalf("the words changed: %q", got)
		}
	})
}

func wantWithin(t *rapid.T, text string, width int) {
	for line := range strings.SplitSeq(text, "\n") {
		if Cells(line) > width {
			t.Fatalf("%q is wider than %d", line, width)
		}
	}
}

func screenOutput(columns *int, rows int) (*Output, *strings.Builder) {
	var text strings.Builder
	out := NewOutput(&text, Text, false, nil)
	out.Screen = func() (int, int) { return *columns, rows }
	return out, &text
}

func tableRow(header []string, cells ...string) Note {
	return func(p *Printer) {
		p.Header(header...)
		var spans []Span
		for _, cell := range cells {
			spans = append(spans, Plain(cell))
		}
		p.Row(spans...)
	}
}

func TestTableSaysWhatItDropsAndFollowsAResize(t *testing.T) {
	columns := 80
	out, text := screenOutput(&columns, 24)
	row := tableRow([]string{"NODE", "PORT GUID", "STATE", ""},
		"MF0;交换机-1:MQM9701/U1", "0x0002c9020020b4dd", "Active", "degraded from 4X NDR")
	for _, columns = range []int{80, 30} {
		if err := out.Emit(row); err != nil {
			t.Fatal(err)
		}
		if err := out.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	const want = `NODE                     PORT GUID           STATE
MF0;交换机-1:MQM9701/U1  0x0002c9020020b4dd  Active  degraded from 4X NDR
NODE      STATE
交换机-1  Active
    degraded from 4X NDR
(not shown: PORT GUID; text
  shortened; --wide shows all)
`
	if text.String() != want {
		t.Errorf("got\n%s", text)
	}
}

func TestAnyTableFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.IntRange(20, 140).Draw(t, "columns")
		out, text := screenOutput(&columns, 24)
		header := rapid.SliceOfN(rapid.SampledFrom([]string{"", "LID", "NODE", "PORT GUID"}), 1, 8).Draw(t, "header")
		for range 3 {
			cells := rapid.SliceOfN(rapid.StringMatching(`[a-z0 交]{0,60}`), 0, 9).Draw(t, "cells")
			_ = out.Emit(tableRow(header, cells...))
			_ = out.Flush()
		}
		wantWithin(t, text.String(), columns)
	})
}
