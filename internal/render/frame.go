package render

import (
	"iter"
	"time"

	"madsh/capture"
	"madsh/decode"
)

// Clock is a way to show a frame's time.
type Clock uint8

// The clocks.
const (
	Relative Clock = iota // since the first frame
	Delta                 // since the frame shown before
	Absolute              // in the local time zone
	UTC
)

// FrameStyle says how frames are shown. The zero value gives one line each.
type FrameStyle struct {
	// Verbose adds every field, and Hex each field's offset and bytes too.
	Verbose, Hex bool
	ShowKeys     bool
	Clock        Clock
	// Catalog says which bytes are keys. Nil means the built-in one.
	Catalog *decode.Catalog
}

// Frame is one MAD of a capture, as an [Item].
type Frame struct {
	*capture.Frame
	Style *FrameStyle
	// Elapsed is the frame's time by a Relative or Delta clock.
	Elapsed time.Duration
	// Node is the name of the node at the far end of a directed route, if known.
	Node string
	// Capabilities are those of the port or agent that sent the frame, if known.
	Capabilities *decode.Capabilities
	// NamesVersion keeps a [FrameWriter] from showing names that later frames have taught.
	NamesVersion uint64
}

// Text prints the frame's line, and below it as much as its style asks for.
func (f *Frame) Text(p *Printer) {
	if p.table.header != nil || len(p.table.rowEnds) > 0 {
		p.endTable()
	}
	if p.isQuick() {
		f.lineQuickly(p)
	} else {
		f.line(p)
	}
	if f.Style.Verbose || f.Style.Hex {
		f.tree(p)
		p.endLine()
	}
}

// apply gives a view of the frame's attribute what the frame knows of it.
func (f *Frame) apply(v *decode.View) {
	if f.Capabilities != nil {
		*v = v.WithCapabilities(*f.Capabilities)
	}
	if f.Style.ShowKeys {
		*v = v.Revealed()
	}
}

func (f *Frame) view(v decode.View) decode.View {
	f.apply(&v)
	return v
}

// records yields a table's records. A switch's outer ports get the capabilities
// of its port 0, if that came before them.
func (f *Frame) records(p *Printer) iter.Seq2[int, decode.View] {
	return func(yield func(int, decode.View) bool) {
		records := f.Attribute.Records(f.Message)
		ports := p.plan(f.Attribute.Layout).ports
		var switchLID uint64
		var have decode.Capabilities
		for i := range records.Len() {
			v := f.view(records.At(i))
			if ports != nil {
				if own, declared := PortCapabilities(v.Get(ports.info).View()); declared {
					switchLID = v.Uint(ports.lid)
					have = own
				} else if have.Mask != 0 && v.Uint(ports.lid) == switchLID {
					v = v.WithCapabilities(have)
				}
			}
			if !yield(i, v) {
				return
			}
		}
	}
}

// appendAttr appends the attribute's name, or else its number.
func (f *Frame) appendAttr(b []byte) []byte {
	if f.Attribute != nil {
		return append(b, f.Attribute.Name()...)
	}
	return appendHex(b, uint64(f.MAD.AttrID()), 4)
}
