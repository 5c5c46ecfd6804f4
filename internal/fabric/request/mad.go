package request

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
	"madsh/umad"
)

// MADTerms names the terms that give a request's header and data. The first three are required.
var MADTerms = []string{"class", "method", "attr", "mod", "data", "version", "oui", "mask", "sl", "qp"}

// madSpec is the terms of a mad command, with the first error in reading them.
type madSpec struct {
	terms  map[string]Term
	fields []Term
	err    error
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
	for n := range 256 {
		if text.SameName(T(n).String(), s.terms[name].Value) {
			return T(n)
		}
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

// MAD makes a request from the terms that the mad command takes.
func (b Builder) MAD(ctx context.Context, terms []Term, find FindAttribute) (umad.Request, error) {
	spec := madSpec{terms: map[string]Term{}}
	for _, term := range terms {
		if term.Op != '=' {
			return umad.Request{}, query.Refusef("mad takes only =, and sets no selector for %s%c: "+
				"name the selector too, or use `sa get`", term.Name, term.Op)
		}
		// The lower case matters where a field has the same name, as SL has.
		if slices.Contains(MADTerms, term.Name) || slices.Contains(MADTerms[:5], strings.ToLower(term.Name)) {
			spec.terms[strings.ToLower(term.Name)] = term
		} else {
			spec.fields = append(spec.fields, term)
		}
	}
	for _, name := range MADTerms[:3] {
		if _, given := spec.terms[name]; !given {
			return umad.Request{}, query.Refusef("mad needs class=, method= and attr=, and %s= is missing", name)
		}
	}
	m, attr, err := spec.header(find)
	if err != nil {
		return umad.Request{}, err
	}
	req := umad.Request{MAD: m, SL: uint8(spec.number("sl", 4))}
	req.To.QP = decode.QPN(spec.number("qp", 24))
	if _, given := spec.terms["sl"]; !given {
		req.SL = PathSL
	}
	if spec.err != nil {
		return req, spec.err
	}
	data, err := text.ParseBytes(spec.terms["data"].Value)
	if room := len(m.Data()); err != nil || len(data) > room {
		return req, query.Refusef("data takes hex, two digits a byte, and at most %d bytes in this class", room)
	}
	copy(m.Data(), data)
	if umad.IsWrite(m) {
		ctx = query.ForWrite(ctx)
	}
	return req, b.fillFields(ctx, m, attr, spec.fields)
}

func (s *madSpec) header(find FindAttribute) (decode.MAD, *decode.Attribute, error) {
	class := code[decode.Class](s, "class")
	method := code[decode.Method](s, "method")
	var id decode.AttrID
	word := s.terms["attr"].Value
	if _, err := text.ParseUint(word); err == nil {
		id = decode.AttrID(s.number("attr", 16))
	}
	if s.err != nil {
		return nil, nil, s.err
	}
	attr, err := find(class, word)
	if err != nil {
		return nil, nil, err
	}
	modifier := uint32(s.number("mod", 32))
	m := decode.NewMAD(class, method, id, modifier)
	if attr != nil {
		m = attr.NewMAD(method, modifier)[:decode.Size]
	}
	if class == decode.ClassDirectedSMP {
		m.SetRoute(nil)
	}
	if _, given := s.terms["version"]; given {
		m[2] = byte(s.number("version", 8))
	}
	if _, given := s.terms["oui"]; given {
		if class < 0x30 || class > 0x4f {
			return nil, nil, query.Refusef("only classes 0x30 to 0x4f carry an OUI")
		}
		binary.BigEndian.PutUint32(m[36:], uint32(s.number("oui", 24)))
	}
	if _, given := s.terms["mask"]; given {
		if class != decode.ClassSA {
			return nil, nil, query.Refusef("only the SA's class has a component mask")
		}
		m.SetComponentMask(s.number("mask", 64))
	}
	return m, attr, nil
}

func (b Builder) fillFields(ctx context.Context, m decode.MAD, attr *decode.Attribute, terms []Term) error {
	for _, term := range terms {
		if attr == nil {
			return query.Refusef("mad takes no %s=%s", term.Name, text.Hint(term.Name, MADTerms))
		}
		f, err := FindField(attr, term.Name, MADTerms...)
		if err != nil {
			return err
		}
		value, err := f.In(attr.View(m))
		if err != nil {
			return err
		}
		if m.Class() == decode.ClassSA {
			m.SetComponentMask(m.ComponentMask() | value.Mask())
		}
		if err := b.Store(ctx, value, term.Value); err != nil {
			return err
		}
	}
	return nil
}

// Address gives a request from [Builder.MAD] its destination. An SMP is routed as the destination is.
func Address(req umad.Request, dest query.Dest) (umad.Request, error) {
	if req.MAD.Class() == decode.ClassDirectedSMP && dest.LID != 0 {
		return req, query.Refusef("class 0x81 needs a directed route as its target, such as 0,1; class 1 goes to a LID")
	}
	addressed := dest.Request(req.MAD)
	addressed.To.QP = req.To.QP
	addressed.Resend = req.Resend
	if req.SL != PathSL {
		addressed.SL = req.SL
	}
	return addressed, nil
}
