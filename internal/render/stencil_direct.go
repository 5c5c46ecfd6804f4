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

// madWord is eight bytes of a MAD, by where they start.
type madWord uint8

func wordWith(offset int) madWord { return madWord(min(offset, decode.Size-8)) }

func (w madWord) in(m *wholeMAD) uint64 { return binary.BigEndian.Uint64(m[w : int(w)+8]) }

type guard struct {
	word        madWord
	bits, value uint64
}

// step prints a piece of the stencil's text, then a field.
type step struct {
	before snippet
	quick
	word madWord
	// skip and drop are the bits of the word before the field, and outside it.
	skip, drop uint8
}

// quick is the way to fill a hole from its field's bits alone.
type quick struct {
	kind quickKind
	// text prints a number, after the label if it is a count.
	text  func([]byte, uint64) []byte
	label snippet
}

type quickKind uint8

const (
	quickLID quickKind = iota
	quickGID
	quickNumber
	// quickCount prints nothing for zero.
	quickCount
)

// quicken gives the latest hole a quick way to fill it. One that is not a GID's must lie in eight bytes.
func (c *cutter) quicken(kind quickKind, label string) {
	i := len(c.holes) - 1
	f, q := c.holes[i].field, quick{kind: kind}
	if kind == quickNumber || kind == quickCount {
		if q.text = stencilhook.NumberText(f); q.text == nil {
			return
		}
	}
	if i < lastHole && (kind == quickGID || f.Offset()%8+f.Width() <= 64) {
		q.label.set([]byte(label))
		c.holes[i].quick, c.quick = q, c.quick|1<<i
	}
}

// direct returns the stencil for MADs like one whose attribute it has just printed,
// or nil if a hole that is always filled is not quick.
func (s *stencil) direct(a *decode.Attribute, m *wholeMAD) *directStencil {
	live := s.changed & s.quick
	if s.always&^s.quick != 0 {
		return nil
	}
	if s.cutDown != nil && s.cutDown.live == live {
		return s.cutDown
	}
	d, done := &directStencil{live: live, isOfCounts: s.key.form == formBrief}, 0
	// The guards compare with the record that the stencil was cut from.
	marks, record := new(wholeMAD), *m
	copy(record[a.Start():], s.record)
	inRecord := marks[a.Start():][:len(s.record)]
	for i, h := range s.holes {
		if live>>min(i, lastHole)&1 == 0 {
			for _, input := range h.inputs {
				stencilhook.MarkInputs(input, inRecord)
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
		stencilhook.MarkInputs(mask, inRecord)
	}
	if s.key.shape.IsRequest {
		decode.MAD(marks[:]).SetComponentMask(1<<64 - 1)
	}
	for at := 0; at < len(marks); at += 8 {
		if bits := madWord(at).in(marks); bits != 0 {
			d.guards = append(d.guards, guard{madWord(at), bits, madWord(at).in(&record)})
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
