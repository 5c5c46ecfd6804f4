package commands

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// namedAttributes finds "PathRecord", or "pma ClassPortInfo" where classes share a name.
func namedAttributes(s *shell.Session, words []string) []*decode.Attribute {
	var attrs []*decode.Attribute
	for _, attr := range s.Catalog.Attributes() {
		inClass := len(words) == 1 || len(words) == 2 && text.SameName(words[0], attr.Class().String())
		if inClass && attr.IsNamed(words[len(words)-1]) {
			attrs = append(attrs, attr)
		}
	}
	return attrs
}

// namedFields finds "MTU" in every attribute that has it, or "PathRecord.MTU" or "PathRecord MTU" in one.
func namedFields(s *shell.Session, name string) []render.Item {
	attrs := s.Catalog.Attributes()
	if first, rest, found := strings.Cut(strings.Replace(name, " ", ".", 1), "."); found {
		attrs = namedAttributes(s, []string{first})
		name = rest
	}
	var pages []render.Item
	for _, attr := range attrs {
		for _, f := range attr.Leaves() {
			if text.SameName(f.Name(), name) || text.SameName(f.Path(), name) {
				pages = append(pages, fieldHelp{attr: attr, Field: f, alone: true})
			}
		}
	}
	return pages
}

// registerPages lists a register's fields, as far as the answer to one Get has them.
func registerPages(name string) (pages []render.Item) {
	at := slices.IndexFunc(decode.Registers(), func(r *decode.Register) bool { return text.SameName(r.Name(), name) })
	if at < 0 {
		return nil
	}
	register := decode.Registers()[at]
	pages = append(pages, render.Note(func(p *render.Printer) {
		p.Line(render.Plain(register.Name()).As(render.Strong), render.Plainf(": NVIDIA's register %#04x", register.ID()))
		p.Linef("To read it: vendor get AccessRegisterGMP NODE RegisterID=%s", register.Name())
		p.Gap()
	}))
	attr := decode.MustAttribute(decode.ClassVendor, "AccessRegisterGMP")
	for _, f := range attr.Leaves() {
		if strings.HasPrefix(f.Path(), register.Name()+".") {
			pages = append(pages, fieldHelp{attr: attr, Field: f})
		}
	}
	return pages
}

func helpAttributes(c *shell.Call) error {
	return emitEach(c, c.Catalog.Attributes(), func(attr *decode.Attribute) render.Item {
		class := attr.Class().String()
		id := fmt.Sprintf("0x%04x", uint16(attr.ID()))
		return render.Result{
			Object: render.Object{
				render.Key("class", render.String(class)), render.Key("id", render.Uint(attr.ID())),
				render.Key("attr", render.String(attr.Name())),
				render.Key("aliases", render.Strings(attr.Aliases())),
				render.Key("summary", render.String(attr.Summary())),
			},
			Print: func(p *render.Printer) {
				name := attr.Name()
				if len(attr.Aliases()) > 0 {
					name += " (" + attr.Aliases()[0] + ")"
				}
				p.Header("CLASS", "ID", "ATTRIBUTE", "")
				p.Row(render.Plain(class), render.Plain(id), render.Plain(name), render.Plain(attr.Summary()))
			},
		}
	})
}

// attributePages has a heading for each attribute, and a row for each of its fields.
func attributePages(attrs []*decode.Attribute) (pages []render.Item) {
	for _, attr := range attrs {
		pages = append(pages, render.Note(func(p *render.Printer) {
			p.Gap()
			p.Line(render.Plain(attr.Name()).As(render.Strong), render.Plainf(": %s", attr.Summary()))
			p.Linef("%s attribute 0x%04x, %d bytes", attr.Class(), uint16(attr.ID()), attr.Size())
			if len(attr.Aliases()) > 0 {
				p.Linef("Short names: %s", strings.Join(attr.Aliases(), ", "))
			}
			if options := request.OptionNames(attr); len(options) > 1 {
				p.Linef("Options: %s=", strings.Join(options, "=, "))
			}
			p.Gap()
		}))
		for _, f := range attr.Leaves() {
			pages = append(pages, fieldHelp{attr: attr, Field: f})
		}
	}
	return pages
}

type fieldHelp struct {
	attr *decode.Attribute
	*decode.Field
	alone bool // it is not listed under its attribute
}

func (h fieldHelp) maskBits() []string {
	var numbers []string
	for mask := h.Mask(); mask != 0; mask &= mask - 1 {
		numbers = append(numbers, strconv.Itoa(bits.TrailingZeros64(mask)))
	}
	return numbers
}

func (h fieldHelp) Data() render.Object {
	values := render.ListOf(h.Choices(), func(choice decode.Choice) render.Object {
		return render.Object{
			render.Key("code", render.Uint(choice.Code)), render.Key("words", render.String(choice.Words)),
		}
	})
	return render.Object{
		render.Key("class", render.String(h.attr.Class().String())), render.Key("attr", render.String(h.attr.Name())),
		render.Key("field", render.String(h.Path())), render.Key("offset", render.Int(h.Offset())),
		render.Key("bits", render.Int(h.Width())), render.Key("count", render.Int(max(h.Count(), 1))),
		render.Key("mask", render.Hex(h.Mask())), render.Key("needs", render.Optional(h.Requires())),
		render.Key("values", values),
	}
}

var kindWords = map[decode.Kind]string{
	decode.KindCounter: "a counter", decode.KindLID: "a LID", decode.KindGUID: "a GUID", decode.KindGID: "a GID",
	decode.KindIP: "an IP address", decode.KindText: "text", decode.KindBytes: "bytes, in hex",
}

// values lists what the field can hold, in pieces that lines may break between.
func (h fieldHelp) values() []string {
	var pieces []string
	switch choices := h.Choices(); {
	case h.IsSecret():
		pieces = append(pieces, "a key, shown only with --show-keys")
	case h.Kind() == decode.KindQuantity && len(choices) > 30:
		pieces = append(pieces, "4.096 us times 2^code")
	case len(choices) == 0 && kindWords[h.Kind()] != "":
		pieces = append(pieces, kindWords[h.Kind()])
	case h.Kind() == decode.KindQuantity || h.Kind() == decode.KindFlags:
		for _, choice := range choices {
			pieces = append(pieces, fmt.Sprintf("%#x %s", choice.Code, choice.Words))
		}
	default:
		for _, choice := range choices {
			pieces = append(pieces, fmt.Sprintf("%d %s", choice.Code, choice.Words))
		}
	}
	if h.Requires() != "" {
		pieces = append(pieces, "needs "+h.Requires())
	}
	return pieces
}

func (h fieldHelp) Text(p *render.Printer) {
	const valuesWidth = 56
	offset := strconv.Itoa(h.Offset() / 8)
	width := strconv.Itoa(h.Width())
	if h.Offset()%8 != 0 {
		offset += "." + strconv.Itoa(h.Offset()%8)
	}
	if h.Count() > 0 {
		width = strconv.Itoa(h.Count()) + " x " + width
	}
	maskTitle := ""
	if h.attr.Class() == decode.ClassSA {
		maskTitle = "MASK BIT"
	}
	if h.alone {
		h.printAlone(p, offset, width)
		return
	}
	p.Header("FIELD", "BYTE.BIT", "BITS", maskTitle, "VALUES")
	row := []render.Span{
		render.Plain(h.Path()), render.Plain(offset), render.Plain(width).Right(),
		render.Plain(strings.Join(h.maskBits(), ",")), {},
	}
	for _, piece := range h.values() {
		switch line := &row[4].Text; {
		case *line == "":
			*line = piece
		case len(*line)+len(piece) < valuesWidth:
			*line += ", " + piece
		default:
			*line += ","
			p.Row(row...)
			row = []render.Span{4: render.Plain(piece)}
		}
	}
	p.Row(row...)
}

func (h fieldHelp) printAlone(p *render.Printer, offset, width string) {
	place := fmt.Sprintf(": byte %s, %s bits", offset, width)
	if h.Mask() != 0 {
		place += ", mask bit " + strings.Join(h.maskBits(), ",")
	}
	p.Line(render.Plainf("%s %s.%s", h.attr.Class(), h.attr.Name(), h.Path()).As(render.Strong), render.Plain(place))
	for _, line := range fill(h.values(), ", ", pageWidth-4) {
		p.Linef("  %s", line)
	}
}
