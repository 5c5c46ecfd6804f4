package commands

import (
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/umad"
)

// answer is a MAD of any kind, with no addresses.
type answer struct {
	MAD     decode.MAD
	latency time.Duration // zero if it was not asked for here
	attr    *decode.Attribute
	records []decode.View
	data    []byte // the payload, with keys zeroed unless they are to be shown
}

// Decoded returns a whole message as an item.
func Decoded(s *shell.Session, m decode.MAD) render.Item { return Answered(s, umad.Response{MAD: m}) }

// WithoutKeys returns a copy of a message with its keys zeroed. Real keys stay if the user asked to see them.
func WithoutKeys(s *shell.Session, m decode.MAD) decode.MAD {
	shown := slices.Clone(m)
	if s.Options.ShowKeys {
		s.Catalog.ScrubStandIns(shown)
	} else {
		s.Catalog.Scrub(shown)
	}
	return shown
}

// MessageOf returns the message of a frame or an answer, with its keys, and its latency or zero.
// The message is nil for any other item.
func MessageOf(item render.Item) (decode.MAD, time.Duration) {
	switch item := item.(type) {
	case hexItem:
		return MessageOf(item.Item)
	case targetAnswer:
		return MessageOf(item.Item)
	case answer:
		return item.MAD, item.latency
	case *frame.Frame:
		if item.Message != nil {
			return item.Message, item.Latency
		}
		return item.MAD, item.Latency
	}
	return nil, 0
}

// RecordOf returns the record of a query's result, in whichever form it is printed.
func RecordOf(item render.Item) (_ render.Record, ok bool) {
	switch item := item.(type) {
	case hexItem:
		return RecordOf(item.Item)
	case render.Record:
		return item, true
	case targetRow:
		return item.Record, true
	case editItem:
		return item.Record, true
	case editRows:
		return item.Record, true
	}
	return render.Record{}, false
}

// Answered returns a response as an item.
func Answered(s *shell.Session, resp umad.Response) render.Item {
	m := resp.MAD
	a := answer{MAD: m, latency: resp.Latency, attr: s.Catalog.Of(m), data: WithoutKeys(s, m).Data()}
	if a.attr != nil && m.Status() == 0 {
		records := a.attr.Records(m)
		for i := range records.Len() {
			a.records = append(a.records, s.Reveal(records.At(i)))
		}
	}
	return a
}

func (a answer) attrName() string {
	if a.attr == nil {
		return fmt.Sprintf("0x%04x", uint16(a.MAD.AttrID()))
	}
	return a.attr.Name()
}

func (a answer) Data() render.Object {
	m := a.MAD
	object := render.Object{
		render.Key("class", render.String(m.Class().String())),
		render.Key("method", render.String(m.Method().String())),
		render.Key("attr", render.String(a.attrName())), render.Key("mod", render.Uint(m.Modifier())),
		render.Key("status", render.Uint(m.Status())),
		render.Key("data", render.String("0x"+hex.EncodeToString(a.data))),
	}
	records := render.List{}
	for _, view := range a.records {
		pair := render.Object{
			render.Key("fields", render.Fields{View: view}), render.Key("meaning", render.Meaning{View: view}),
		}
		if !m.IsTable() {
			return append(object, pair...)
		}
		records = append(records, pair)
	}
	if m.IsTable() {
		return append(object, render.Key("records", records))
	}
	return object
}

func (a answer) Text(p *render.Printer) {
	m := a.MAD
	p.Line(render.Plainf("%s %s(%s)", m.Class(), m.Method(), a.attrName()).As(render.Strong),
		render.Plainf(", modifier %#x: %s", m.Modifier(), m.Status().Words(m.Class())))
	for i, view := range a.records {
		if i > 0 {
			p.Gap()
		}
		p.Tree(view, 2, false)
	}
	if a.attr == nil && !text.IsZero(a.data) {
		p.Raw([]byte(hex.Dump(a.data)))
	}
}
