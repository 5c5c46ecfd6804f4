package shell

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
	"madsh/umad"
)

func madCommands() []*Command {
	return []*Command{{
		Name: "mad", Group: Queries, Summary: "send any MAD at all",
		Help: `class, method and attr are numbers or names. data is hex, and follows the class's
headers; with a known attribute, Field=value works too. Also: version= (the
class's), oui= (classes 0x30 to 0x4f), mask= (the SA's component mask), sl= and qp=.
Every method but Get and the SA's table reads counts as a write.`,
		Examples: []string{"mad 24 class=1 method=1 attr=0x11", "mad 2 class=PMA method=Get attr=PortCounters data=0004"},
		Args:     []Arg{{Name: "TARGET", Kind: Target}}, Terms: "class=N method=N attr=N [mod=N] [data=HEX]",
		Flags: []Flag{resendFlag}, Returns: One, Run: runMAD,
	}}
}

var madTerms = []string{"class", "method", "attr", "mod", "data", "version", "oui", "mask", "sl", "qp"}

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
	n, s.err = termNumber(term, bits)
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
func ParseClass(text string) (decode.Class, error) {
	spec := madSpec{terms: map[string]Term{"class": {Name: "class", Op: '=', Value: text}}}
	class := code[decode.Class](&spec, "class")
	return class, spec.err
}

// PathSL, as a request's SL, leaves the choice to [Session.SendMAD].
const PathSL = 0xff

// BuildMAD makes a MAD from the terms that the mad command takes.
func (s *Session) BuildMAD(ctx context.Context, terms []Term) (umad.Request, error) {
	spec := madSpec{terms: map[string]Term{}}
	for _, term := range terms {
		if term.Op != '=' {
			return umad.Request{}, Usagef("mad takes only =, and sets no selector for %s%c: name the selector too, or use `sa get`", term.Name, term.Op)
		}
		// The lower case matters where a field has the same name, as SL has.
		if slices.Contains(madTerms, term.Name) || slices.Contains(madTerms[:5], strings.ToLower(term.Name)) {
			spec.terms[strings.ToLower(term.Name)] = term
		} else {
			spec.fields = append(spec.fields, term)
		}
	}
	for _, name := range madTerms[:3] {
		if _, given := spec.terms[name]; !given {
			return umad.Request{}, Usagef("mad needs class=, method= and attr=, and %s= is missing", name)
		}
	}
	m, attr, err := s.startMAD(&spec)
	if err != nil {
		return umad.Request{}, err
	}
	req := umad.Request{MAD: m, SL: uint8(spec.number("sl", 4)), To: decode.Address{QP: decode.QPN(spec.number("qp", 24))}}
	if _, given := spec.terms["sl"]; !given {
		req.SL = PathSL
	}
	if spec.err != nil {
		return req, spec.err
	}
	data, err := text.ParseBytes(spec.terms["data"].Value)
	if room := len(m.Data()); err != nil || len(data) > room {
		return req, Usagef("data takes hex, two digits a byte, and at most %d bytes in this class", room)
	}
	copy(m.Data(), data)
	if umad.IsWrite(m) {
		ctx = query.ForWrite(ctx)
	}
	return req, s.fillFields(ctx, m, attr, spec.fields)
}

func (s *Session) startMAD(spec *madSpec) (decode.MAD, *decode.Attribute, error) {
	class := code[decode.Class](spec, "class")
	method := code[decode.Method](spec, "method")
	var attr *decode.Attribute
	var id decode.AttrID
	if _, err := parseNumber(spec.terms["attr"].Value); err == nil || spec.err != nil {
		id = decode.AttrID(spec.number("attr", 16))
		attr = s.Catalog.ByID(class, id)
	} else if attr, err = s.Attribute(class, spec.terms["attr"].Value); err != nil {
		return nil, nil, err
	}
	modifier := uint32(spec.number("mod", 32))
	m := decode.NewMAD(class, method, id, modifier)
	if attr != nil {
		m = attr.NewMAD(method, modifier)[:decode.Size]
	}
	if class == decode.ClassDirectedSMP {
		m.SetRoute(nil)
	}
	if _, given := spec.terms["version"]; given {
		m[2] = byte(spec.number("version", 8))
	}
	if _, given := spec.terms["oui"]; given {
		if class < 0x30 || class > 0x4f {
			return nil, nil, Usagef("only classes 0x30 to 0x4f carry an OUI")
		}
		binary.BigEndian.PutUint32(m[36:], uint32(spec.number("oui", 24)))
	}
	if _, given := spec.terms["mask"]; given {
		if class != decode.ClassSA {
			return nil, nil, Usagef("only the SA's class has a component mask")
		}
		m.SetComponentMask(spec.number("mask", 64))
	}
	return m, attr, nil
}

func (s *Session) fillFields(ctx context.Context, m decode.MAD, attr *decode.Attribute, terms []Term) error {
	for _, term := range terms {
		if attr == nil {
			return Usagef("mad takes no %s=%s", term.Name, text.Hint(term.Name, madTerms))
		}
		f, err := findField(attr, term.Name, madTerms...)
		if err != nil {
			return err
		}
		value, err := f.in(attr.View(m))
		if err != nil {
			return err
		}
		if m.Class() == decode.ClassSA {
			m.SetComponentMask(m.ComponentMask() | value.Mask())
		}
		if err := s.store(ctx, value, term.Value); err != nil {
			return err
		}
	}
	return nil
}

func runMAD(ctx context.Context, c *Call) error {
	req, err := c.BuildMAD(ctx, c.Terms)
	if err != nil {
		return err
	}
	req.Resend = c.On("resend")
	resp, err := c.SendMAD(ctx, c.Args[0], req)
	if err == nil && resp.MAD == nil {
		c.Notice("sent; a %s takes no answer", req.MAD.Method())
	}
	if resp.MAD == nil {
		return err
	}
	return errors.Join(c.Emit(c.Decoded(resp.MAD)), err)
}

// SendMAD sends a request to a target. An SMP is routed as the target asks.
func (s *Session) SendMAD(ctx context.Context, target string, req umad.Request) (umad.Response, error) {
	if umad.IsWrite(req.MAD) {
		ctx = query.ForWrite(ctx)
	}
	fabric, dest, err := s.ReachAgent(ctx, target, req.MAD.Class())
	if err != nil {
		return umad.Response{}, err
	}
	if req.MAD.Class() == decode.ClassDirectedSMP && dest.LID != 0 {
		return umad.Response{}, Usagef("class 0x81 needs a directed route as its target, such as 0,1; class 1 goes to a LID")
	}
	addressed := dest.Request(req.MAD)
	addressed.To.QP = req.To.QP
	addressed.Resend = req.Resend
	if req.SL != PathSL {
		addressed.SL = req.SL
	}
	return fabric.Client.Do(ctx, addressed)
}
