package render

import (
	"bytes"
	"strconv"

	"madsh/decode"
)

// list prints a list's elements, a run of equal ones on one line.
func (t *Tree) list(v decode.Value, indent int) {
	p := t.Printer
	label, first := v.Numbering()
	all := elementsOf(&v)
	for i := 0; i < v.Field().Count(); {
		end := all.runEnd(i)
		if t.Gutter != nil {
			t.Gutter.Field(v.Index(i), v.Index(end-1))
		}
		b := append(AppendSpaces(p.Buf, indent), label...)
		if label != "" {
			b = append(b, ' ')
		}
		b = appendRange(b, first+i, first+end-1)
		if label == "LID" && end == i+1 {
			b = p.AppendLIDName(b, decode.LID(first+i))
		}
		p.Buf = AppendSpaces(b, max(t.Column-(len(b)-len(p.Buf)), 2))
		all.print(p, i)
		p.EndLine()
		i = end
	}
}

// AddRuns adds the start of a list to the line, with a run of equal elements as one.
func (p *Printer) AddRuns(v decode.Value) {
	const maxLength = 64
	label, first := v.Numbering()
	p.Buf = append(p.Buf, '[')
	if label != "" {
		p.Buf = append(append(p.Buf, label...), ' ')
	}
	all := elementsOf(&v)
	start := len(p.Buf)
	for i := 0; all.has(i); {
		if i > 0 {
			p.Buf = append(p.Buf, "; "...)
		}
		if len(p.Buf)-start > maxLength {
			p.Buf = append(p.Buf, "..."...)
			break
		}
		end := all.runEnd(i)
		p.Buf = append(appendRange(p.Buf, first+i, first+end-1), ": "...)
		all.print(p, i)
		i = end
	}
	p.Buf = append(p.Buf, ']')
}

// appendRange appends "first-last", or one number if they are the same.
func appendRange(b []byte, first, last int) []byte {
	b = strconv.AppendUint(b, uint64(first), 10)
	if last > first {
		b = strconv.AppendUint(append(b, '-'), uint64(last), 10)
	}
	return b
}

// elements is a list that is printed in runs of equal elements.
type elements struct {
	list *decode.Value
	// raw has the present elements of a list of bytes, and is nil for other lists.
	raw []byte
}

func elementsOf(list *decode.Value) elements {
	if list.IsByteList() {
		return elements{list, list.Bytes()}
	}
	return elements{list: list}
}

// has reports whether an element is there, and not truncated.
func (e *elements) has(i int) bool {
	return i < len(e.raw) || i < e.list.Field().Count() && e.list.Index(i).State() != decode.Truncated
}

// runEnd returns the index after the last of the elements that repeat element i.
func (e *elements) runEnd(i int) int {
	end := i + 1
	if i < len(e.raw) {
		for end < len(e.raw) && e.raw[end] == e.raw[i] {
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
	switch {
	case i < len(e.raw):
		p.Buf = e.list.Field().AppendNumber(p.Buf, uint64(e.raw[i]))
	case e.list.Field().IsPortMap():
		p.AddPorts(e.list.Index(i))
	default:
		p.AddValue(e.list.Index(i))
	}
}

// AddPorts adds the ports in a map, without its 64 hex digits.
func (p *Printer) AddPorts(portMap decode.Value) {
	start := len(p.Buf)
	p.Buf = portMap.AppendWords(p.Buf)
	if len(p.Buf) == start {
		p.Buf = append(p.Buf, "no ports"...)
	}
}
