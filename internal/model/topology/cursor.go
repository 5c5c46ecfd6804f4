package topology

import (
	"strconv"
	"strings"
	"unicode"

	"madsh/decode"
)

// cursor reads a line from the left. Space between its parts does not matter.
type cursor struct{ rest string }

func (c *cursor) take(prefix string) (found bool) {
	c.rest, found = strings.CutPrefix(strings.TrimSpace(c.rest), prefix)
	return found
}

func (c *cursor) run(belongs func(rune) bool) string {
	text := strings.TrimSpace(c.rest)
	c.rest = strings.TrimLeftFunc(text, belongs)
	return text[:len(text)-len(c.rest)]
}

func (c *cursor) letters() string { return c.run(unicode.IsLetter) }

func (c *cursor) hexadecimal() (uint64, bool) {
	n, err := strconv.ParseUint(c.run(func(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) }), 16, 64)
	return n, err == nil
}

func (c *cursor) number() (uint64, bool) {
	if c.take("0x") || c.take("0X") {
		return c.hexadecimal()
	}
	digits := c.run(unicode.IsDigit)
	if digits == "" {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	return n, err == nil
}

func (c *cursor) guid() decode.GUID {
	c.take("0x")
	n, _ := c.hexadecimal()
	return decode.GUID(n)
}

func (c *cursor) bracketedGUID() decode.GUID {
	if !c.take("(") {
		return 0
	}
	defer c.take(")")
	return c.guid()
}

// portNumber reads [3], and moves only if it can.
func (c *cursor) portNumber() (uint64, bool) {
	ahead := *c
	if !ahead.take("[") {
		return 0, false
	}
	n, ok := ahead.number()
	if !ok || !ahead.take("]") {
		return 0, false
	}
	*c = ahead
	return n, true
}

// skipExternalNumber passes over [ext 7], a port's label on a chassis.
func (c *cursor) skipExternalNumber() {
	if c.take("[ext") {
		_, c.rest, _ = strings.Cut(c.rest, "]")
	}
}

func (c *cursor) quoted() (text string, ok bool) {
	if !c.take(`"`) {
		return "", false
	}
	text, c.rest, ok = strings.Cut(c.rest, `"`)
	return text, ok && len(text) <= maxNameBytes
}
