package render

import (
	"bytes"
	"math/bits"

	"madsh/decode"
	"madsh/internal/stencilhook"
)

// elements is a list that is printed in runs of equal elements.
type elements struct {
	list *decode.Value
	// Forwarding tables are a byte an element, and are much of a capture. Their
	// present elements are in quick, and text prints one. Other lists have none there.
	quick []byte
	text  func([]byte, uint64) []byte
}

func (p *Printer) elementsOf(list *decode.Value) elements {
	f := list.Field()
	c := p.frames
	if !p.isQuick() || f.Width() != 8 || list.Offset()%8 != 0 || bits.OnesCount64(f.Mask()) > 1 ||
		f.Kind() == decode.KindCounter || list.State() != decode.Present {
		return elements{list: list}
	}
	if c.listField != f {
		c.listField, c.listText = f, stencilhook.NumberText(f)
	}
	if c.listText == nil {
		return elements{list: list}
	}
	return elements{list, list.Bytes(), c.listText}
}

// has reports whether an element is there, and not truncated.
func (e *elements) has(i int) bool {
	return i < len(e.quick) || i < e.list.Field().Count() && e.list.Index(i).State() != decode.Truncated
}

// runEnd returns the index after the last of the elements that repeat element i.
func (e *elements) runEnd(i int) int {
	end := i + 1
	if i < len(e.quick) {
		for end < len(e.quick) && e.quick[end] == e.quick[i] {
			end++
		}
		return end
	}
	for first := e.list.Index(i); end < e.list.Field().Count() && sameElement(first, e.list.Index(end)); {
		end++
	}
	return end
}

func sameElement(a, b decode.Value) bool {
	if a.Field().Width() <= 64 {
		return a.Wire() == b.Wire() && a.State() == b.State()
	}
	return bytes.Equal(a.Bytes(), b.Bytes())
}

func (e *elements) print(p *Printer, i int) {
	if i < len(e.quick) {
		p.buf = e.text(p.buf, uint64(e.quick[i]))
	} else {
		p.appendValue(e.list.Index(i))
	}
}
