package render

import (
	"encoding/binary"

	"madsh/decode"
	"madsh/internal/digits"
	"madsh/internal/stencilhook"
)

// directStencil is a stencil of a frame's line, cut down to the holes that have been seen
// to change and are quick to fill. It reads the MAD itself, and needs no view or shape.
type directStencil struct {
	// live are the holes that it has steps for.
	live holeSet
	// guards are all the other bits that the text depends on.
	guards []guard
	steps  []step
	last   snippet
	// isOfCounts says that it does not suit idle counters, which have words of their own.
	isOfCounts bool
}

type wholeMAD = [decode.Size]byte

// word is eight bytes of a MAD, by where they start.
type word uint8

func wordWith(offset int) word { return word(min(offset, decode.Size-8)) }

func (w word) in(m *wholeMAD) uint64 { return binary.BigEndian.Uint64(m[w : int(w)+8]) }

type guard struct {
	word        word
	bits, value uint64
}

// step prints a piece of the stencil's text, then a field.
type step struct {
	before snippet
	quick
	word word
	// skip and drop are the bits of the word before the field, and outside it.
	skip, drop uint8
}

// quick is the way to fill a hole from its field's bits alone. The zero value says that there is none.
type quick struct {
	kind quickKind
	// text prints a number, after the label if it is a count.
	text  func([]byte, uint64) []byte
	label snippet
}

type quickKind uint8

const (
	notQuick quickKind = iota
	quickLID
	quickGID
	quickNumber
	// quickCount prints nothing for zero.
	quickCount
)

// direct returns the stencil for MADs like one whose attribute it has just printed,
// or nil if a hole that is always filled is not quick.
func (s *stencil) direct(a *decode.Attribute, m *wholeMAD) *directStencil {
	live := s.changed & s.quick
	if s.always&^s.quick != 0 {
		return nil
	} else if s.cutDown != nil && s.cutDown.live == live {
		return s.cutDown
	}
	d, done := &directStencil{live: live, isOfCounts: s.key.form == formBrief}, 0
	// Like the stencil, the guards know the record that it was cut from.
	marks, record := new(wholeMAD), *m
	copy(record[a.Start():], s.record)
	for i, h := range s.holes {
		if live>>min(i, lastHole)&1 == 0 {
			for _, input := range h.inputs {
				stencilhook.MarkInputs(input, marks[a.Start():][:len(s.record)])
			}
			continue
		}
		next := step{quick: h.quick, word: wordWith(a.Start() + h.field.Offset()/8), drop: uint8(64 - h.field.Width())}
		next.skip = uint8(8*(a.Start()-int(next.word)) + h.field.Offset())
		next.before.set(s.text[done:h.start])
		d.steps, done = append(d.steps, next), h.end
	}
	d.last.set(s.text[done:])

	// These are what a shape is read from.
	for _, mask := range named(a.Layout, "CapabilityMask", "CapabilityMask2") {
		stencilhook.MarkInputs(mask, marks[a.Start():][:len(s.record)])
	}
	if s.key.shape.IsRequest {
		decode.MAD(marks[:]).SetComponentMask(1<<64 - 1)
	}
	for at := 0; at < len(marks); at += 8 {
		if bits := word(at).in(marks); bits != 0 {
			d.guards = append(d.guards, guard{word(at), bits, word(at).in(&record)})
		}
	}
	s.cutDown = d
	return d
}

func (d *directStencil) fits(m *wholeMAD) bool {
	var changed uint64
	for _, g := range d.guards {
		changed |= (g.word.in(m) ^ g.value) & g.bits
	}
	return changed == 0
}

func (d *directStencil) appendTo(b []byte, p *Printer, m *wholeMAD) []byte {
	for i := range d.steps {
		s := &d.steps[i]
		b = s.before.appendTo(b)
		switch n := s.word.in(m) << (s.skip & 63) >> (s.drop & 63); {
		case s.kind == quickLID:
			b = p.appendLID(b, decode.LID(n))
		case s.kind == quickGID:
			b = digits.IPv6(b, (*[16]byte)(m[s.word:]))
		case s.kind == quickNumber || n != 0:
			b = s.text(s.label.appendTo(b), n)
		}
	}
	return d.last.appendTo(b)
}
