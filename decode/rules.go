package decode

import "madsh/internal/text"

// What a field depends on is data rather than code, so that a decoder in another language can be generated from
// the table.

// Bits is a number in a field's scope, which is the layout in which its row is written, or in the attribute modifier.
// It reads as zero if it is truncated, or has no width.
type Bits struct {
	Offset, Width int
	InModifier    bool
}

func bitsAt(offset, width int) Bits       { return Bits{Offset: offset, Width: width} }
func modifierBits(offset, width int) Bits { return Bits{offset, width, true} }

func (b Bits) read(scope *View) uint64 {
	switch {
	case b.InModifier:
		return uint64(scope.modifier) >> (32 - b.Offset - b.Width) & allOnes(b.Width)
	case b.Width == 0 || b.Offset+b.Width > len(scope.data)*8:
		return 0
	}
	return readBits(scope.data, b.Offset, b.Width)
}

// Test says what a [Condition] tests.
type Test string

// The tests.
const (
	TestRange    Test = "range"    // Bits is from First to Last
	TestZeros    Test = "zeros"    // Bits, which is any number of whole bytes, is not truncated and is zero
	TestNotAsked Test = "notasked" // the view is of an SA request whose component mask lacks bit number First
	TestAll      Test = "all"      // each of Parts holds
	TestAny      Test = "any"      // one or more of Parts hold
	TestNone     Test = "none"     // none of Parts holds
)

// Condition is a test of a scope's bits, such as that which picks a variant of a union.
type Condition struct {
	Test        Test
	Bits        Bits
	First, Last uint64
	Parts       []*Condition
}

func (b Bits) is(n uint64) *Condition { return b.between(n, n) }

func (b Bits) between(first, last uint64) *Condition {
	return &Condition{Test: TestRange, Bits: b, First: first, Last: last}
}

func (b Bits) isOneOf(numbers ...uint64) *Condition {
	c := anyOf()
	for _, n := range numbers {
		c.Parts = append(c.Parts, b.is(n))
	}
	return c
}

func (b Bits) areZeros() *Condition { return &Condition{Test: TestZeros, Bits: b} }

func notAsked(component uint64) *Condition { return &Condition{Test: TestNotAsked, First: component} }

func allOf(parts ...*Condition) *Condition  { return &Condition{Test: TestAll, Parts: parts} }
func anyOf(parts ...*Condition) *Condition  { return &Condition{Test: TestAny, Parts: parts} }
func noneOf(parts ...*Condition) *Condition { return &Condition{Test: TestNone, Parts: parts} }

// otherThan holds where none of the rows is the variant in use.
func otherThan(rows []*Field) *Condition {
	c := noneOf()
	for _, f := range rows {
		c.Parts = append(c.Parts, f.condition)
	}
	return c
}

func (c *Condition) holds(scope View) bool { return c.holdsIn(&scope) }

func (c *Condition) holdsIn(scope *View) bool {
	switch c.Test {
	case TestRange:
		n := c.Bits.read(scope)
		return c.First <= n && n <= c.Last
	case TestNotAsked:
		return scope.masked && scope.componentMask()>>c.First&1 == 0
	case TestZeros:
		end := (c.Bits.Offset + c.Bits.Width) / 8
		return end <= len(scope.data) && text.IsZero(scope.data[c.Bits.Offset/8:end])
	}
	wanted := c.Test != TestAll
	for _, part := range c.Parts {
		if part.holdsIn(scope) == wanted {
			return c.Test == TestAny
		}
	}
	return c.Test != TestAny
}

// Numbering says what the positions of a list stand for. The list is one block of a table whose numbers start at
// First. Its block is Block, or the one after that if IsNext holds.
type Numbering struct {
	Label  string
	First  int
	Block  Bits
	IsNext *Condition
}

func (n *Numbering) first(scope View, count int) int {
	block := int(n.Block.read(&scope))
	if n.IsNext != nil && n.IsNext.holds(scope) {
		block++
	}
	return n.First + count*block
}

// CapabilityMasks says where a layout holds its own [Capabilities]. They say nothing if the first mask is zero.
type CapabilityMasks struct {
	Mask, Mask2 Bits
	// HasMask2 is the bit of the first mask without which the second is not valid.
	HasMask2 uint32
}

func (m *CapabilityMasks) read(scope View) (Capabilities, bool) {
	have := Capabilities{Mask: uint32(m.Mask.read(&scope))}
	if have.Mask&m.HasMask2 != 0 {
		have.Mask2 = uint32(m.Mask2.read(&scope))
	}
	return have, have.Mask != 0
}

// Formula names the way in which a field's words are computed, where they are not one of its [Field.Choices].
// A new formula needs a twin in the Wireshark plug-in, whose tests compare the two.
type Formula struct {
	Name string
	// Scale, Unit, IsSigned and Bits are the arguments that some formulas take.
	Scale    float64
	Unit     string
	IsSigned bool
	Bits     Bits
}

// Rules is what a generated decoder must know of a field, beyond what the field's other methods say.
// The caller must not change what it points to.
type Rules struct {
	// When picks the field as a variant, and IsIPv4 says that a [KindIP] of 128 bits holds IPv4 in its last 32.
	When, IsIPv4 *Condition
	Numbering    *Numbering
	// Needs is met if, in each mask of which it has bits, any of them is set. Masks are those of the field's scope.
	Needs Capabilities
	Masks *CapabilityMasks

	Formula Formula
	// Exceptions are the values of a [KindFlags] that have words of their own.
	Exceptions []Choice
	// IsHex says that the number reads best in hex, and IsNumberFirst that text has it before the words.
	IsHex, IsNumberFirst bool
	// IsPadded says that text has spaces or NULs around it, and IsOpen that the field runs to the end of its view.
	IsPadded, IsOpen bool
}

// Rules returns the field's rules.
func (f *Field) Rules() Rules {
	how := f.format
	r := Rules{
		When: f.condition, IsIPv4: how.isIPv4, Numbering: f.numbering, Formula: how.formula,
		Exceptions: how.exceptions, IsHex: how.hex, IsNumberFirst: how.both, IsPadded: how.isPadded,
		IsOpen: f.isOpen,
	}
	if f.capability != nil {
		r.Needs = f.capability.bits
		r.Masks = f.owner.capabilities
		if f.parent != nil {
			r.Masks = f.parent.nested.capabilities
		}
	}
	return r
}

// IsOpen reports whether the layout's last field runs to the end of a message of any length.
func (l *Layout) IsOpen() bool { return l.isOpen }

// Other returns the second layout of the attribute's ID, if it has one, and the test of a whole MAD by which
// [Attribute.Variant] picks that.
func (a *Attribute) Other() (*Attribute, *Condition) { return a.other, a.isOther }
