package frame

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"madsh/decode"
)

// A template is the text of one record, with holes for its fields. Records of one kind mostly
// differ in only a few fields, so the next is printed by copying the text and filling just those holes.
// That makes -V and JSON three times as fast. The tests check it against printing without templates.
type template struct {
	key   templateKey
	text  []byte
	holes []hole
	words []watchedWord
	// always are the holes that are filled for every record.
	always holeSet
}

// form is a way to print a record.
type form uint8

const (
	formFields     form = iota // JSON's "fields"
	formMeaning                // JSON's "meaning"
	formTree                   // one field a line
	formBrief                  // the fields that sum a record up
	formComponents             // the fields that an SA request asks about
	formSelects                // the fields that say what a Get is for
)

// templateKey is what records of one layout must have in common to share a template.
type templateKey struct {
	shape  decode.Shape
	column int
	form   form
	// method only keeps unlike records, such as a Get's and its answer's, from sharing a template.
	method decode.Method
}

// hole is a part of a template's text, with the way to print it for another record.
type hole struct {
	start, end int
	field      *decode.Field
	fill       filler
}

type filler func(*printer, *decode.View, *decode.Field)

// holeSet has a bit for each hole. Those from lastHole on share one.
type holeSet uint64

const lastHole = 63

// watchedWord is eight bytes of the template's record, with the holes that depend on them.
type watchedWord struct {
	offset int
	value  uint64
	// watched are the bits that any hole depends on.
	watched  uint64
	watchers []watcher
}

type watcher struct {
	bits uint64
	hole holeSet
}

// templateCache is one printer's templates.
type templateCache struct {
	byLayout      map[*decode.Layout][]*template
	count, misses int
	// view is a copy of the record being printed. Fillers get this, so that the caller's need not be on the heap.
	view decode.View
}

const (
	// maxTemplates bounds a printer's memory, and maxPerLayout the time of a search.
	maxTemplates = 128
	maxPerLayout = 24
	// maxMisses is how many records go without a template before all are thrown away to make room.
	maxMisses     = 1 << 15
	maxRecordSize = 512
)

// useTemplate prints a view from a template, which it builds if need be.
// It is false if there is no room for one, and the caller must print the view.
func (p *printer) useTemplate(view *decode.View, form form, column int) bool {
	c := p.templates
	if c == nil || len(view.Bytes()) > maxRecordSize {
		return false
	}
	c.view = *view
	key := templateKey{shape: view.Shape(), column: column, form: form, method: p.method}
	known := c.byLayout[view.Layout()]
	for _, t := range known {
		// Comparing two bytes first rules most templates out more cheaply.
		if t.key.form == form && t.key.method == key.method && t.key == key {
			t.print(p, &c.view)
			return true
		}
	}
	if c.count >= maxTemplates || len(known) >= maxPerLayout {
		c.misses++
		if c.misses == maxMisses {
			*c = templateCache{}
		}
		return false
	}
	if c.byLayout == nil {
		c.byLayout = map[*decode.Layout][]*template{}
	}
	c.byLayout[view.Layout()] = append(known, buildTemplate(p, &c.view, key))
	c.count++
	return true
}

func (t *template) print(p *printer, view *decode.View) {
	stale := t.always
	data := view.Bytes()
	for i := range t.words {
		word := &t.words[i]
		changed := wordAt(data, word.offset) ^ word.value
		if changed&word.watched == 0 {
			continue
		}
		for _, w := range word.watchers {
			if changed&w.bits != 0 {
				stale |= w.hole
			}
		}
	}
	done := 0
	for i := 0; stale>>min(uint(i), lastHole) != 0; i++ {
		i += bits.TrailingZeros64(uint64(stale >> min(uint(i), lastHole)))
		if i >= len(t.holes) {
			break
		}
		h := &t.holes[i]
		p.Buf = append(p.Buf, t.text[done:h.start]...)
		h.fill(p, view, h.field)
		done = h.end
	}
	p.Buf = append(p.Buf, t.text[done:]...)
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

// builder makes a template while it prints the first record. What it prints outside holes is fixed text.
type builder struct {
	*template
	p     *printer
	view  *decode.View
	start int // of the record's text in the printer's buffer
}

func buildTemplate(p *printer, view *decode.View, key templateKey) *template {
	b := builder{template: &template{key: key}, p: p, view: view, start: len(p.Buf)}
	b.record()
	b.text = slices.Clone(p.Buf[b.start:])
	return b.template
}

// isCacheable reports whether the template's shape decides the field's state, and known bits its text.
func isCacheable(f *decode.Field) bool { return f.MarkInputs(nil) }

func (b *builder) fixed(text string) { b.p.Buf = append(b.p.Buf, text...) }

// alwaysFill prints a hole that is filled for every record.
func (b *builder) alwaysFill(f *decode.Field, fill filler) { b.always |= b.addHole(f, fill) }

// hole prints a hole that is filled again when the field has changed.
func (b *builder) hole(f *decode.Field, fill filler) { b.holeOver(f, fill, []*decode.Field{f}) }

// holeOver prints a hole that is filled again when one of the inputs has changed.
func (b *builder) holeOver(f *decode.Field, fill filler, inputs []*decode.Field) {
	data := b.view.Bytes()
	marks := make([]byte, len(data))
	for _, input := range inputs {
		if !input.MarkInputs(marks) {
			b.alwaysFill(f, fill)
			return
		}
	}
	added := b.addHole(f, fill)
	for offset := 0; offset < len(marks); offset += 8 {
		marked := wordAt(marks, offset)
		if marked == 0 {
			continue
		}
		i := slices.IndexFunc(b.words, func(w watchedWord) bool { return w.offset == offset })
		if i < 0 {
			i = len(b.words)
			b.words = append(b.words, watchedWord{offset: offset, value: wordAt(data, offset)})
		}
		b.words[i].watched |= marked
		b.words[i].watchers = append(b.words[i].watchers, watcher{marked, added})
	}
}

func (b *builder) addHole(f *decode.Field, fill filler) holeSet {
	start := len(b.p.Buf) - b.start
	fill(b.p, b.view, f)
	b.holes = append(b.holes, hole{start: start, end: len(b.p.Buf) - b.start, field: f, fill: fill})
	return 1 << min(len(b.holes)-1, lastHole)
}
