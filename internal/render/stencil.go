package render

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"madsh/decode"
	"madsh/internal/stencilhook"
)

// A capture's records mostly differ from others of their kind in a few fields.
// A stencil is the text of one record, in which only those are printed anew.
type stencil struct {
	key   stencilKey
	text  []byte
	holes []hole
	words []watchedWord
	// always has a bit for each hole that is printed anew whatever the record.
	always holeSet

	// The rest are for [stencil.direct]. Changed has the holes that were ever printed anew.
	changed, quick holeSet
	record         []byte
	cutDown        *directStencil
}

// form is a way to print a record.
type form uint8

const (
	formFields form = iota
	formMeaning
	formTree
	formBrief
	formComponents
	formSelects
)

type stencilKey struct {
	shape  stencilhook.Shape
	column int
	form   form
	// method only keeps unlike records, such as a Get's and its answer's, from sharing a stencil.
	method decode.Method
	color  bool
}

// hole is a part of a stencil's text, with the way to print it for another record.
type hole struct {
	start, end int
	field      *decode.Field
	fill       filler
	// inputs are the fields that its text depends on, unless it is always filled.
	inputs []*decode.Field
	quick  quick
}

type filler func(*Printer, *decode.View, *decode.Field)

// holeSet has a bit for each hole. Those from lastHole on share one.
type holeSet uint64

const lastHole = 63

// watchedWord is eight bytes of the stencil's record, with the holes that depend on them.
type watchedWord struct {
	offset int
	// watched are the bits that any hole depends on.
	value, watched uint64
	watchers       []watcher
}

type watcher struct {
	bits uint64
	hole holeSet
}

const (
	// mostStencils bounds a printer's memory, and mostLayoutStencils a search.
	mostStencils, mostLayoutStencils = 128, 24
	// mostMisses is how many records go without a stencil before all are thrown away to make room.
	mostMisses    = 1 << 15
	longestRecord = 512
)

// stenciled prints a view in a form. It is false if the caller must do so the plain way.
func (p *Printer) stenciled(view *decode.View, plan *plan, form form, column int) bool {
	c := p.frames
	if !c.usesStencils || len(view.Bytes()) > longestRecord {
		return false
	}
	// Fillers are given this copy, so that the caller's need not be on the heap.
	c.view = *view
	shape := stencilhook.ShapeOf(&c.view)
	for _, s := range plan.stencils {
		if k := &s.key; k.form == form && k.method == c.method && k.column == column && k.color == p.Color && k.shape == shape {
			c.latest = s
			s.print(p, &c.view)
			return true
		}
	}
	if c.stencils >= mostStencils || len(plan.stencils) >= mostLayoutStencils {
		c.misses++
		if c.misses == mostMisses {
			for _, plan := range c.plans {
				plan.stencils = nil
			}
			c.stencils = 0
			c.misses = 0
		}
		return false
	}
	key := stencilKey{shape: shape, column: column, form: form, method: c.method, color: p.Color}
	cut := cutter{stencil: &stencil{key: key}, p: p, view: &c.view, start: len(p.buf)}
	cut.form(plan)
	cut.text = slices.Clone(p.buf[cut.start:])
	cut.record = slices.Clone(view.Bytes())
	cut.changed = cut.always
	plan.stencils, c.stencils = append(plan.stencils, cut.stencil), c.stencils+1
	return true
}

func (s *stencil) print(p *Printer, view *decode.View) {
	stale := s.always
	data := view.Bytes()
	for i := range s.words {
		word := &s.words[i]
		if changed := wordAt(data, word.offset) ^ word.value; changed&word.watched != 0 {
			for _, w := range word.watchers {
				if changed&w.bits != 0 {
					stale |= w.hole
				}
			}
		}
	}
	s.changed |= stale
	done := 0
	text := s.text
	for i := 0; stale>>min(uint(i), lastHole) != 0; i++ {
		i += bits.TrailingZeros64(uint64(stale >> min(uint(i), lastHole)))
		if i >= len(s.holes) {
			break
		}
		h := &s.holes[i]
		p.buf = append(p.buf, text[done:h.start]...)
		done = h.end
		h.fill(p, view, h.field)
	}
	p.buf = append(p.buf, text[done:]...)
}

// wordAt reads eight bytes, or as many as there are.
func wordAt(data []byte, offset int) (word uint64) {
	if offset+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[offset:])
	}
	for i, b := range data[offset:] {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// cutter makes a stencil while it prints the first record. What it prints outside holes is fixed.
type cutter struct {
	*stencil
	p     *Printer
	view  *decode.View
	start int
}

// isSteady reports whether the stencil's shape settles the field's state, and its own bits its text.
func isSteady(f *decode.Field) bool { return stencilhook.MarkInputs(f, nil) }

func (c *cutter) fixed(text string) { c.p.buf = append(c.p.buf, text...) }

// open prints a hole that is always filled anew.
func (c *cutter) open(f *decode.Field, fill filler) { c.always |= c.add(f, fill) }

// hole prints a hole that is filled anew when the field, or one of the others, has changed.
func (c *cutter) hole(f *decode.Field, fill filler, others ...*decode.Field) {
	data := c.view.Bytes()
	inputs := append(others[:len(others):len(others)], f)
	marks := make([]byte, len(data))
	if slices.ContainsFunc(inputs, func(input *decode.Field) bool { return !stencilhook.MarkInputs(input, marks) }) {
		c.open(f, fill)
		return
	}
	added := c.add(f, fill)
	c.holes[len(c.holes)-1].inputs = inputs
	for offset := 0; offset < len(marks); offset += 8 {
		marked := wordAt(marks, offset)
		if marked == 0 {
			continue
		}
		i := slices.IndexFunc(c.words, func(w watchedWord) bool { return w.offset == offset })
		if i < 0 {
			i = len(c.words)
			c.words = append(c.words, watchedWord{offset: offset, value: wordAt(data, offset)})
		}
		c.words[i].watched |= marked
		c.words[i].watchers = append(c.words[i].watchers, watcher{marked, added})
	}
}

func (c *cutter) add(f *decode.Field, fill filler) holeSet {
	start := len(c.p.buf) - c.start
	fill(c.p, c.view, f)
	c.holes = append(c.holes, hole{start: start, end: len(c.p.buf) - c.start, field: f, fill: fill})
	return 1 << min(len(c.holes)-1, lastHole)
}
