package filter

import (
	"strings"

	"madsh/decode"
)

// standIn returns the stand-in that a key is compared with by == or !=, if it is. Such a test reveals no real key.
func (cmp *comparison) standIn() (decode.StandIn, bool) {
	if cmp.mask != nil || !cmp.operator.is("==") && !cmp.operator.is("!=") {
		return 0, false
	}
	return decode.ParseStandIn(cmp.values[0].low.text)
}

// compared returns a comparison's operands, which may be keys if they are compared with a stand-in.
func (c *compiler) compared(cmp *comparison) ([]*operand, error) {
	found := c.fields.find(cmp.name.text)
	if _, is := cmp.standIn(); is && found != nil {
		return found, nil
	}
	return c.operands(cmp.name)
}

// standIn returns the stand-in that a key's datum is, if it is one.
func (d *datum) standIn(o *operand) (decode.StandIn, bool) {
	if o.kind.isNumeric() {
		return decode.StandIn(d.number), decode.IsStandIn(d.number)
	}
	return decode.StandInOf(d.bytes)
}

func (d *datum) isStandIn(o *operand) bool {
	_, is := d.standIn(o)
	return is
}

// test compiles a comparison for one operand. It never takes a stand-in's bits for a key's.
func (c *compiler) test(o *operand, cmp *comparison) (predicate, error) {
	if !o.isSecret() {
		return c.valueTest(o, cmp)
	}
	if want, is := cmp.standIn(); is {
		return func(s *scope) bool {
			have, is := s.datum.standIn(o)
			return is && have == want
		}, nil
	}
	passes, err := c.valueTest(o, cmp)
	if err != nil || cmp.operator.text == "" && cmp.mask == nil {
		return passes, err
	}
	return func(s *scope) bool { return !s.datum.isStandIn(o) && passes(s) }, nil
}

// comparable returns the test that != is meaningful for a value. It is not, between a stand-in and a real key.
func (c *compiler) comparable(o *operand, cmp *comparison) predicate {
	if !o.isSecret() {
		return always
	}
	if want, is := cmp.standIn(); is {
		return func(s *scope) bool {
			have, is := s.datum.standIn(o)
			return is && decode.KeysDiffer(uint64(have), uint64(want))
		}
	}
	withZero := cmp.mask == nil && cmp.operator.is("!=") && strings.Trim(cmp.values[0].low.text, "0x") == ""
	return func(s *scope) bool { return withZero || !s.datum.isStandIn(o) }
}
