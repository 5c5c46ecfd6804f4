package filter

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

var severities = []string{"minor", "warning", "critical"}

// rank returns the position, from 1, of a word of a key whose words have an order of their own.
// It is 0 for any other word.
func rank(key, label string) (position int, isRanked bool) {
	switch key {
	case "speed":
		return int(topology.ParseSpeed(label)), true
	case "severity":
		return slices.Index(severities, strings.ToLower(label)) + 1, true
	}
	return 0, false
}

// compareLabels orders texts by what they mean, or else naturally.
func compareLabels(key, a, b string) int {
	x, _ := rank(key, a)
	y, _ := rank(key, b)
	return cmp.Or(cmp.Compare(x, y), names.Compare(strings.ToLower(a), strings.ToLower(b)))
}

// equalLabel ignores case. A name also matches by its start, up to a space or a dot.
func equalLabel(o *operand, want string) predicate {
	isName := strings.HasSuffix(o.name, "name")
	return func(s *scope) bool {
		have := s.datum.bytes
		if isName && len(have) > len(want) && (have[len(want)] == ' ' || have[len(want)] == '.') {
			have = have[:len(want)]
		}
		return strings.EqualFold(string(have), want)
	}
}

// specialOrder is [compiler.order] for a time of day, and for a listing's measurements and texts. It returns nil
// and no error for any other value.
func specialOrder(o *operand, value string) (func(*datum) (int, bool), error) {
	switch {
	case o.hasClock && strings.Contains(value, ":"):
		at, err := model.ParseAt(value)
		if err != nil || !at.IsClock() {
			return nil, fmt.Errorf("%s cannot be %q: write a time of day as 10:39:48 or 2026-03-01T10:39:48Z",
				o.name, value)
		}
		return func(d *datum) (int, bool) { return at.CompareClock(d.when, d.start), true }, nil
	case o.kind == kindAmount:
		limit, err := strconv.ParseFloat(value, 64)
		if whole, wholeErr := text.ParseUint(value); wholeErr == nil {
			limit = float64(whole)
		} else if err != nil || math.IsNaN(limit) {
			return nil, fmt.Errorf("%s cannot be %q: write a number with no unit", o.name, value)
		}
		return func(d *datum) (int, bool) { return cmp.Compare(d.amount, limit), true }, nil
	case o.isLabel:
		if position, isRanked := rank(o.name, value); isRanked && position == 0 {
			return nil, fmt.Errorf("%q is no %s, so nothing is more or less than it", value, o.name)
		}
		return func(d *datum) (int, bool) { return compareLabels(o.name, string(d.bytes), value), true }, nil
	}
	return nil, nil
}
