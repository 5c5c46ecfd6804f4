package commands

import (
	"context"
	"strconv"
	"strings"

	"madsh/capture"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
)

func compareCommand() *shell.Command {
	return &shell.Command{
		Name: "compare", Group: shell.Captures, Summary: "show the fields in which two frames or records differ",
		Help: `Each is a frame of the buffer, or N:K for record K of the table in frame N, from 0.
A segment stands for its whole message. Bytes outside any field are compared too.`,
		Examples: []string{"!compare 1 3", "!compare 8:0 8:1"},
		Args:     []shell.Arg{{Name: "BEFORE", Kind: shell.Word}, {Name: "AFTER", Kind: shell.Word}},
		Lists:    true, Keys: keysOf(frame.Difference{}.Data()), Run: runCompare,
	}
}

func runCompare(_ context.Context, c *shell.Call) error {
	var sides [2]*frame.Readings
	for i := range sides {
		var err error
		if sides[i], err = BufferedReadings(c.Session, c.Args[i]); err != nil {
			return err
		}
	}
	return emitDifferences(c, sides)
}

func emitDifferences(c *shell.Call, sides [2]*frame.Readings) error {
	differences := frame.Compare(sides[0], sides[1])
	if len(differences) == 0 {
		return c.Note(func(p *render.Printer) { p.Linef("no field differs") })
	}
	return emitAll(c, differences)
}

func messageReadings(s *shell.Session, f *capture.Frame) *frame.Readings {
	if f.Message == nil {
		return frame.ReadMessage(f.MAD, s.Catalog, s.Reveal)
	}
	return frame.ReadMessage(f.Message, s.Catalog, s.Reveal)
}

// BufferedReadings returns the fields of the buffer's frame N, or of its record N:K.
func BufferedReadings(s *shell.Session, word string) (*frame.Readings, error) {
	number, index, isRecord := strings.Cut(word, ":")
	f, err := bufferedMessage(s, number)
	if err != nil {
		return nil, err
	}
	if !isRecord {
		return messageReadings(s, f), nil
	}
	if f.Message == nil || f.Attribute == nil {
		return nil, shell.Usagef("frame %s holds no records that madsh can read", number)
	}
	records := f.Attribute.Records(f.Message)
	k, err := strconv.Atoi(index)
	if err != nil || k < 0 || k >= records.Len() {
		return nil, shell.Usagef("frame %s has %s, counted from 0, so no record %q",
			number, render.Count(records.Len(), "record"), index)
	}
	return frame.ReadRecord(s.Reveal(records.At(k))), nil
}
