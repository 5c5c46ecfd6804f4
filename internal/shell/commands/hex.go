package commands

import (
	"encoding/hex"
	"strings"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

var answerHexFlag = shell.SwitchFlag{
	Name: "hex", Short: "x", Help: "also show the answer's bytes, with xx for those of a key",
}

// hexItem is an answer with its bytes.
type hexItem struct {
	render.Item
	digits []byte
}

// withHex adds an attribute's bytes to its record, if -x asks for them.
func withHex(c *shell.Call, record render.Record) render.Item {
	if !answerHexFlag.Get(c) {
		return record
	}
	record.Columns = nil
	view := record.View
	item := hexItem{record, hex.AppendEncode(nil, view.Bytes())}
	for _, f := range view.Layout().Leaves() {
		if f.IsSecret() {
			item.hideKey(c, view.Bytes(), f.Offset()/8, (f.Offset()+f.Width())/8)
		}
	}
	return item
}

// madWithHex is [withHex] for a whole MAD.
func madWithHex(c *shell.Call, resp umad.Response) render.Item {
	m := resp.MAD
	decoded := Answered(c.Session, resp)
	if !answerHexFlag.Get(c) {
		return decoded
	}
	item := hexItem{decoded, hex.AppendEncode(nil, m)}
	for at := range c.Catalog.Keys(m) {
		item.hideKey(c, m, at.Start, at.End)
	}
	return item
}

// hideKey hides a stand-in even with --show-keys, so that nobody takes it for the key.
func (i hexItem) hideKey(c *shell.Call, data []byte, start, end int) {
	start = min(start, len(data))
	end = min(end, len(data))
	if _, isStandIn := decode.StandInOf(data[start:end]); isStandIn || !c.Options.ShowKeys {
		copy(i.digits[2*start:], strings.Repeat("xx", end-start))
	}
}

func (i hexItem) Data() render.Object {
	object := append(i.Item.Data(), render.Key("hex", render.String("0x"+string(i.digits))))
	if m, latency := MessageOf(i.Item); m != nil {
		object = append(object, render.Key("tid", render.Hex(m.TID())),
			render.Key("latency_us", render.Float(float64(latency)/1e3)))
	}
	return object
}

func (i hexItem) Text(p *render.Printer) {
	const digitsPerLine = 32
	i.Item.Text(p)
	for start := 0; start < len(i.digits); start += digitsPerLine {
		var line []byte
		for at := start; at < min(start+digitsPerLine, len(i.digits)); at += 2 {
			if at%(digitsPerLine/2) == 0 {
				line = append(line, ' ')
			}
			line = append(line, ' ', i.digits[at], i.digits[at+1])
		}
		p.Line(render.Plainf("  %04x", start/2).As(render.Faint), render.Plain(string(line)))
	}
}
