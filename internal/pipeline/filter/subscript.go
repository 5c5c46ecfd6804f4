package filter

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/text"
)

// span is the elements or bytes from first to last. With no end, last is math.MaxInt.
type span struct{ first, last int }

var everything = span{0, math.MaxInt}

func (s span) has(i int) bool { return s.first <= i && i <= s.last }

// parseSpan reads N, FIRST-LAST or START:LENGTH, as Wireshark does.
func parseSpan(str string) (span, bool) {
	number := func(digits string) (int, bool) {
		n, err := text.ParseUint(digits)
		return int(n), err == nil && n <= math.MaxInt32
	}
	if start, length, is := strings.Cut(str, ":"); is {
		first, ok := number(start)
		ok = ok || start == ""
		if length == "" {
			return span{first, math.MaxInt}, ok
		}
		count, hasCount := number(length)
		return span{first, first + count - 1}, ok && hasCount && count > 0
	}
	from, to, isRange := strings.Cut(str, "-")
	first, ok := number(from)
	if !isRange {
		return span{first, first}, ok
	}
	last, hasLast := number(to)
	return span{first, last}, ok && hasLast && first <= last
}

// subscripted returns what a name such as Port[73], Entry[2].VL or data[0:4] stands for.
func (x *fieldIndex) subscripted(name string) ([]*operand, error) {
	before, rest, _ := strings.Cut(name, "[")
	inside, after, closed := strings.Cut(rest, "]")
	which, ok := parseSpan(inside)
	if !ok || !closed || before == "" || strings.ContainsAny(after, "[]") || after != "" && after[0] != '.' {
		return nil, errors.New("write an element or a slice with no spaces, as Port[73], data[4-7] or data[4:2]")
	}
	whole := x.find(before + after)
	if whole == nil {
		return nil, errors.New(x.unknown(before + after))
	}
	list := before[strings.LastIndex(before, ".")+1:]
	var found []*operand
	for _, o := range whole {
		switch {
		case o.isSecret():
			return nil, fmt.Errorf("%s is a key, and has no parts", o.name)
		case slices.ContainsFunc(o.lists, func(name string) bool { return text.SameName(name, list) }):
			element := *o
			element.anyValue = o.elements(which)
			found = append(found, &element)
		case after == "" && !o.kind.isNumeric() && o.kind != kindAmount:
			found = append(found, o.slice(which))
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%s is neither a list nor bytes, so it takes no [%s]", before, inside)
	}
	return found, nil
}

// slice returns some of an operand's bytes. One byte is a number, unless it is of text.
func (o *operand) slice(which span) *operand {
	part := &operand{name: o.name, kind: kindBytes, attribute: o.attribute, perRecord: o.perRecord}
	switch {
	case o.kind == kindText || o.kind == kindUnknown:
		part.kind = o.kind
	case which.first == which.last:
		part.kind = kindNumber
		part.digits = 2
	case which.last != math.MaxInt:
		part.size = which.last - which.first + 1
	}
	part.anyValue = func(s *scope, passes predicate) bool {
		return o.anyValue(s, func(s *scope) bool {
			d := &s.datum
			if o.kind == kindGID {
				d.bytes = d.gid[:]
			}
			end := len(d.bytes)
			if which.last != math.MaxInt {
				end = which.last + 1
			}
			if which.first >= end || end > len(d.bytes) {
				return false
			}
			d.bytes = d.bytes[which.first:end]
			d.number = uint64(d.bytes[0])
			return passes(s)
		})
	}
	return part
}

// elementSpan returns the positions in a list of the elements that decode shows with some numbers.
func elementSpan(list decode.Value, numbers span) span {
	last := list.Field().Count() - 1
	if numbers == everything {
		return span{0, last}
	}
	_, first := list.Numbering()
	return span{max(numbers.first-first, 0), min(numbers.last-first, last)}
}
