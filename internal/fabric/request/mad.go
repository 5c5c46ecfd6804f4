package request

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
	"madsh/umad"
)

// MADTerms names the terms that give a request's header and data. The first three are required.
var MADTerms = []string{
	"class", "method", "attr", "mod", "data", "version", "oui", "mask", "sl", "qp",
	"status", "tid",
}

// madSpec is the terms of a mad command, with the first error in reading them.
type madSpec struct {
	terms map[string]Term
	// headers and fields are the terms that name fields of the headers and of the payload.
	headers, fields []Term
	err             error
}

func (s *madSpec) number(name string, bits int) uint64 {
	term, given := s.terms[name]
	if !given || s.err != nil {
		return 0
	}
	var n uint64
	n, s.err = term.number(bits)
	return n
}

// code reads a class or a method, by number or by the name that String gives it.
func code[T interface {
	~uint8
	String() string
}](s *madSpec, name string) T {
	if named, ok := text.CodeNamed[T](s.terms[name].Value); ok {
		return named
	}
	return T(s.number(name, 8))
}

// ParseClass reads a class's name or number.
func ParseClass(word string) (decode.Class, error) {
	spec := madSpec{terms: map[string]Term{"class": {Name: "class", Op: '=', Value: word}}}
	class := code[decode.Class](&spec, "class")
	return class, spec.err
}

// PathSL, as a request's SL, stands for the service level of the path to its target.
const PathSL = 0xff

// FindAttribute looks up an attribute by the name or the number that a user gave. It may return nil for a number.
type FindAttribute func(class decode.Class, word string) (*decode.Attribute, error)

// shortNames has the header field that each short term stands for.
var shortNames = map[string]string{
	"version": "ClassVersion", "oui": "OUI", "mask": "ComponentMask", "status": "Status", "tid": "TransactionID",
}

// cutSide removes "header." or "payload." from a name. A script's keyword has _ for the dot.
func cutSide(name, side string) (string, bool) {
	n := len(side)
	if len(name) > n+1 && strings.EqualFold(name[:n], side) && (name[n] == '.' || name[n] == '_') {
		return name[n+1:], true
	}
	return name, false
}

func readTerms(terms []Term) (*madSpec, error) {
	spec := &madSpec{terms: map[string]Term{}}
	for _, term := range terms {
		if term.Op != '=' {
			return nil, query.Refusef("mad takes only =, and sets no selector for %s%c: "+
				"name the selector too, or use `sa get`", term.Name, term.Op)
		}
		header, isHeader := cutSide(term.Name, "header")
		switch {
		case isHeader:
			term.Name = header
			spec.headers = append(spec.headers, term)
		case shortNames[term.Name] != "":
			term.Name = shortNames[term.Name]
			spec.headers = append(spec.headers, term)
		// The lower case matters where a field has the same name, as SL has.
		case slices.Contains(MADTerms, term.Name) || slices.Contains(MADTerms[:5], strings.ToLower(term.Name)):
			spec.terms[strings.ToLower(term.Name)] = term
		default:
			term.Name, _ = cutSide(term.Name, "payload")
			spec.fields = append(spec.fields, term)
		}
	}
	return spec, nil
}

func (s *madSpec) has(name string) bool {
	_, given := s.terms[name]
	return given
}

// MAD makes a request from the terms that the mad command takes.
func (b Builder) MAD(ctx context.Context, terms []Term, find FindAttribute) (Draft, error) {
	spec, err := readTerms(terms)
	if err != nil {
		return Draft{}, err
	}
	for _, name := range MADTerms[:3] {
		if !spec.has(name) {
			return Draft{}, query.Refusef("mad needs class=, method= and attr=, and %s= is missing", name)
		}
	}
	class := code[decode.Class](spec, "class")
	if spec.err != nil {
		return Draft{}, spec.err
	}
	attr, id, err := spec.attribute(class, find)
	if err != nil {
		return Draft{}, err
	}
	m := decode.NewMAD(class, 0, id, 0)
	if attr != nil {
		m = attr.NewMAD(0, 0)[:decode.Size]
	}
	if class == decode.ClassDirectedSMP {
		m.SetRoute(nil)
	}
	d := newDraft(m)
	err = b.apply(ctx, &d, attr, spec)
	return d, err
}

// Edit changes a draft by the terms that the mad command takes, none of which is required.
// The attribute is the one that the draft carries, or nil.
func (b Builder) Edit(ctx context.Context, d *Draft, attr *decode.Attribute, terms []Term, find FindAttribute) error {
	spec, err := readTerms(terms)
	if err != nil {
		return err
	}
	if spec.has("class") {
		return query.Refusef("another class has other headers: build that MAD with `mad`, " +
			"or change only the byte with header.MgmtClass=")
	}
	if spec.has("attr") {
		var id decode.AttrID
		if attr, id, err = spec.attribute(d.MAD.Class(), find); err != nil {
			return err
		}
		spec.headers = append(spec.headers, Term{"AttributeID", '=', strconv.Itoa(int(id))})
	}
	return b.apply(ctx, d, attr, spec)
}

func (s *madSpec) attribute(class decode.Class, find FindAttribute) (*decode.Attribute, decode.AttrID, error) {
	var id decode.AttrID
	word := s.terms["attr"].Value
	if _, err := text.ParseUint(word); err == nil {
		id = decode.AttrID(s.number("attr", 16))
	}
	if s.err != nil {
		return nil, 0, s.err
	}
	attr, err := find(class, word)
	if attr != nil {
		id = attr.ID()
	}
	return attr, id, err
}

func (b Builder) apply(ctx context.Context, d *Draft, attr *decode.Attribute, spec *madSpec) error {
	if spec.has("method") {
		d.MAD.SetMethod(code[decode.Method](spec, "method"))
	}
	if spec.has("mod") {
		d.MAD.SetModifier(uint32(spec.number("mod", 32)))
	}
	if spec.has("sl") {
		d.SL = uint8(spec.number("sl", 4))
	}
	if spec.has("qp") {
		d.To.QP = decode.QPN(spec.number("qp", 24))
	}
	if spec.err != nil {
		return spec.err
	}
	if spec.has("data") {
		if err := d.setData(spec.terms["data"].Value); err != nil {
			return err
		}
	}
	// The header decides whether this is a write, for which a field's value must be a whole name.
	if err := b.setHeaders(ctx, d, spec.headers); err != nil {
		return err
	}
	if umad.IsWrite(d.MAD) {
		ctx = query.ForWrite(ctx)
	}
	for _, term := range spec.fields {
		if err := b.setField(ctx, d, attr, term); err != nil {
			return err
		}
	}
	return nil
}

func (b Builder) setField(ctx context.Context, d *Draft, attr *decode.Attribute, term Term) error {
	if attr == nil || attr.Field(term.Name) == nil {
		if value, ok := d.headerField(term.Name); ok {
			return query.Refusef("%s is in the header, not the payload: write header.%[1]s=", value.Field().Name())
		}
	}
	if attr == nil {
		return query.Refusef("mad takes no %s=%s", term.Name, text.Hint(term.Name, MADTerms))
	}
	f, err := FindField(attr, term.Name, MADTerms...)
	if err != nil {
		return err
	}
	if attr.Name() == "MultiPathRecord" && f.Name() == "SDGID" {
		return b.setGIDs(ctx, d, attr, f, term.Value)
	}
	view := attr.RawView(d.MAD)
	if attr.Class() == decode.ClassSA {
		// A request's view would set mask bits and selectors that the user may have left out on purpose.
		view = attr.Over(d.MAD[attr.Start():])
	}
	value, err := f.In(view)
	if err != nil {
		return err
	}
	d.ask(value)
	d.pin(8*attr.Start()+value.Offset(), value.Field().Width())
	return b.Store(ctx, value, term.Value)
}

// maxGIDs is what a MultiPathRecord's two counts of a byte each allow.
const maxGIDs = 2 * 255

// setGIDs stores a MultiPathRecord's GIDs from an index on. The layout has only those that fit in one MAD.
func (b Builder) setGIDs(ctx context.Context, d *Draft, attr *decode.Attribute, f Field, list string) error {
	words := strings.Split(list, ",")
	if f.indexed {
		words = []string{list} // it may be a route
	}
	if f.Index+len(words) > maxGIDs {
		return query.Refusef("a MultiPathRecord has at most %d GIDs", maxGIDs)
	}
	size := f.Width() / 8
	d.grow(attr.Start() + f.Offset()/8 + size*(f.Index+len(words)))
	for i, word := range words {
		value := attr.Over(d.MAD[attr.Start()+size*(f.Index+i):]).Get(f.Field).Index(0)
		d.ask(value)
		if err := b.Store(ctx, value, strings.TrimSpace(word)); err != nil {
			return err
		}
	}
	return nil
}
