package commands

import (
	"encoding/hex"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// answer is a MAD of any kind, with no addresses.
type answer struct {
	MAD     decode.MAD
	attr    *decode.Attribute
	records []decode.View
	data    []byte // the payload, with keys zeroed unless they are to be shown
}

// Decoded returns a whole message as an item.
func Decoded(s *shell.Session, m decode.MAD) render.Item {
	a := answer{MAD: m, attr: s.Catalog.Of(m)}
	shown := slices.Clone(m)
	if s.Options.ShowKeys {
		s.Catalog.ScrubStandIns(shown)
	} else {
		s.Catalog.Scrub(shown)
	}
	a.data = shown.Data()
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
	if a.attr == nil && slices.ContainsFunc(a.data, func(b byte) bool { return b != 0 }) {
		p.Raw([]byte(hex.Dump(a.data)))
	}
}
