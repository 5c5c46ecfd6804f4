package render

import (
	"encoding/binary"
	"slices"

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
	kind   quickKind
	word   madWord
	// skip and drop are the bits of the word before the field, and outside it.
	skip, drop uint8
	// labelSize is how much of the text before a count goes if that is zero.
	labelSize uint16
	text      func([]byte, uint64) []byte
}

// quick is the way to fill a hole from its field's bits alone.
type quick struct {
	kind quickKind
	// text prints a number, after the label if it is a count.
	text  func([]byte, uint64) []byte
	label string
}

type quickKind uint8

const (
	quickNothing quickKind = iota
	quickLID
	quickGID
	quickNumber
	// quickCount prints nothing for zero.
	quickCount
)

// quicken gives the latest hole a quick way to fill it. One that is not a GID's must lie in eight bytes.
func (c *cutter) quicken(kind quickKind, label string) {
	i := len(c.holes) - 1
	f := c.holes[i].field
	q := quick{kind: kind, label: label}
	if kind == quickNumber || kind == quickCount {
		q.text = stencilhook.NumberText(f)
		if q.text == nil {
			return
		}
	}
	if i < lastHole && (kind == quickGID || f.Offset()%8+f.Width() <= 64) {
		c.holes[i].quick = q
		c.quick = c.quick | 1<<i
	}
}

// direct returns the stencil for MADs like one whose attribute it has just printed,
// or nil if a hole that is always filled is not quick, or the text might not fit a [sheet].
func (s *stencil) direct(a *decode.Attribute, m *wholeMAD) *directStencil {
	// A hole's label and its words have up to 200 characters each, so the holes add less than half a sheet.
	const longestText = len(sheet{}) / 16
	live := s.changed & s.quick
	if s.always&^s.quick != 0 || len(s.text) > longestText {
		return nil
	}
	if s.cutDown != nil && s.cutDown.live == live {
		return s.cutDown
	}
	d := &directStencil{live: live, isOfCounts: s.key.form == formBrief}
	done := 0
	// The guards compare with the record that the stencil was cut from.
	marks := new(wholeMAD)
	record := *m
	copy(record[a.Start():], s.record)
	inRecord := marks[a.Start():][:len(s.record)]
	for i, h := range s.holes {
		if live>>min(i, lastHole)&1 == 0 {
			for _, input := range h.inputs {
				stencilhook.MarkInputs(input, inRecord)
			}
			continue
		}
		next := step{kind: h.quick.kind, text: h.quick.text, labelSize: uint16(len(h.quick.label))}
		next.word = wordWith(a.Start() + h.field.Offset()/8)
		next.skip = uint8(8*(a.Start()-int(next.word)) + h.field.Offset())
		next.drop = uint8(64 - h.field.Width())
		d.add(slices.Concat(s.text[done:h.start], []byte(h.quick.label)), next)
		done = h.end
	}
	if done < len(s.text) {
		d.add(s.text[done:], step{})
	}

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

// add appends a step, after as many others as the text before it needs.
func (d *directStencil) add(before []byte, last step) {
	for before = last.before.set(before); len(before) > 0; before = last.before.set(before) {
		d.steps = append(d.steps, step{before: last.before})
	}
	d.steps = append(d.steps, last)
}

func (d *directStencil) fits(m *wholeMAD) bool {
	var changed uint64
	for i := range d.guards {
		g := &d.guards[i]
		changed |= (g.word.in(m) ^ g.value) & g.bits
	}
	return changed == 0
}

func (d *directStencil) write(w pen, p *Printer, m *wholeMAD) pen {
	for i := range d.steps {
		s := &d.steps[i]
		w = w.snippet(&s.before)
		if s.kind == quickNothing {
			continue
		}
		switch n := s.word.in(m) << (s.skip & 63) >> (s.drop & 63); {
		case s.kind == quickLID:
			w = w.snippet(&p.heldLID(decode.LID(n)).snippet)
		case s.kind == quickGID:
			w = w.after(digits.IPv6(w.written(), (*[16]byte)(m[s.word:])))
		case s.kind == quickNumber || n != 0:
			w = w.after(s.text(w.written(), n))
		default:
			w.at -= s.labelSize
		}
	}
	return w
}
