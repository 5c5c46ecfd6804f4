package decode

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/text"
)

// Set stores a value as a person types it: a number, or the words that
// [Value.AppendText] gives. For a [KindQuantity] a decimal is the amount and
// hex is the code. A list takes its elements between commas. On an error,
// nothing is stored.
func (v Value) Set(text string) error {
	f := v.field
	switch {
	case f == nil || v.isForeign() || v.view.fault == Mismatched:
		return v.Err()
	case f.format.kind == KindGroup:
		return fmt.Errorf("%s is a group: name one of its fields, such as %s", f.name, f.members[0].Path())
	case v.Offset()+f.width > len(v.view.data)*8:
		return fmt.Errorf("%s lies past the end of the data", f.name)
	case v.IsList():
		return v.setList(text)
	case f.format.kind.IsNumeric():
		n, err := f.ParseUint(text)
		if err == nil {
			v.SetUint(n)
		}
		return err
	}
	raw, err := f.parseBytes(text)
	if err != nil {
		return f.parseError(text, err)
	}
	if is := f.format.isIPv4; is != nil && is.holds(v.scope()) {
		if GID(raw) != ipv4GID(raw[12:]) {
			return f.parseError(text, errors.New("IPVersion is 4, so write an IPv4 address"))
		}
		clear(raw[:12])
	}
	v.SetBytes(raw)
	return nil
}

func (v Value) setList(text string) error {
	parts := strings.Split(text, ",")
	if len(parts) > v.field.count {
		return fmt.Errorf("%s has %d elements, not %d", v.field.name, v.field.count, len(parts))
	}
	trial := v
	trial.view = v.view.clone()
	for i, part := range parts {
		if err := trial.Index(i).Set(strings.TrimSpace(part)); err != nil {
			return err
		}
	}
	copy(v.view.data, trial.view.data)
	if v.view.mask != nil {
		*v.view.mask = *trial.view.mask
	}
	return nil
}

// parseError explains why text is no value of the field, without repeating a key.
func (f *Field) parseError(text string, why error) error {
	if _, is := ParseStandIn(text); is && f.isSecret {
		return fmt.Errorf("%s takes the real key, and %s only stands for one in a capture", f.name, text)
	}
	if f.isSecret {
		return fmt.Errorf("%s takes a key of %d bits, in hex", f.name, f.width)
	}
	return fmt.Errorf("%s cannot be %q: %w", f.name, text, why)
}

func (f *Field) parseBytes(str string) ([]byte, error) {
	raw := []byte(str)
	switch f.format.kind {
	case KindGID, KindIP:
		gid, err := ParseGID(str)
		if digits := text.TrimHexPrefix(str); len(digits) == 32 && !strings.Contains(str, ":") {
			_, err = hex.Decode(gid[:], []byte(digits))
		}
		switch {
		case err != nil:
			return nil, errors.New("write an address, such as fe80::2:c903:0:a621")
		case f.width == 32 && gid != ipv4GID(gid[12:]):
			return nil, errors.New("write an IPv4 address")
		}
		return gid[16-f.width/8:], nil
	case KindBytes:
		digits := strings.NewReplacer(":", "", " ", "").Replace(text.TrimHexPrefix(withoutSuffix(str)))
		var err error
		if raw, err = hex.DecodeString(digits); err != nil {
			return nil, errors.New("write bytes in hex, two digits each")
		}
	}
	if len(raw) > f.width/8 {
		return nil, fmt.Errorf("it has room for %d bytes", f.width/8)
	}
	return raw, nil
}

// ParseUint reads a value of a numeric field, as [Value.Set] does.
func (f *Field) ParseUint(str string) (uint64, error) {
	n, err := f.format.parse(strings.TrimSpace(str))
	if err != nil && f.format.kind == KindCounter && text.SameName(str, "saturated") {
		return allOnes(f.width), nil
	}
	if bare := withoutSuffix(str); err != nil && bare != str {
		n, err = f.format.parse(bare)
	}
	if err == nil && n > allOnes(f.width) {
		err = fmt.Errorf("it has %d bits, so the maximum is %d (%#[2]x)", f.width, allOnes(f.width))
	}
	if err != nil {
		return 0, f.parseError(str, err)
	}
	return n, nil
}

// withoutSuffix drops the meaning in brackets that [Value.AppendText] puts after a number.
func withoutSuffix(text string) string {
	if number, suffix, found := strings.Cut(strings.TrimSpace(text), " ("); found && strings.HasSuffix(suffix, ")") {
		return number
	}
	return text
}

// parseScaled reads an amount with its unit, such as "4,000 bytes", as a number of steps.
func parseScaled(text string, step uint64, unit string) (uint64, bool) {
	digits, hasUnit := strings.CutSuffix(text, strings.TrimSpace(unit))
	groups := strings.Split(strings.TrimSpace(digits), ",")
	// A comma anywhere but between thousands may be a decimal comma.
	if !hasUnit || slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 }) {
		return 0, false
	}
	amount, err := strconv.ParseUint(strings.Join(groups, ""), 10, 64)
	return amount / step, err == nil && amount%step == 0
}

func (f *format) parse(str string) (uint64, error) {
	if f.kind == KindGUID || f.kind == KindID {
		// Sixteen digits are hex as sysfs and the diags print it, even with no letter among them.
		if guid, err := ParseGUID(str); err == nil {
			return uint64(guid), nil
		}
	}
	if code, found := strings.CutPrefix(str, "code 0x"); found && f.kind == KindQuantity {
		str = "0x" + code
	}
	if f.reads != nil {
		if n, ok := f.reads(str); ok {
			return n, nil
		}
	}
	n, err := text.ParseUint(str)
	if err == nil && (f.kind != KindQuantity || text.TrimHexPrefix(str) != str) {
		return n, nil
	}
	for _, choice := range slices.Concat(f.choices, f.exceptions) {
		if text.SameName(choice.Words, str) && !strings.HasPrefix(str, "-") {
			return choice.Code, nil
		}
	}
	switch {
	case f.kind == KindFlags:
		return f.parseFlags(str)
	case f.kind == KindQuantity:
		return f.parseAmount(str)
	case f == asBool && (text.SameName(str, "true") || text.SameName(str, "on")):
		return 1, nil
	case f == asBool && (text.SameName(str, "false") || text.SameName(str, "off")):
		return 0, nil
	case f.kind == KindEnum && len(f.choices) > 0:
		return 0, fmt.Errorf("choose from %s", f.choiceList())
	}
	return 0, errors.New("write a number, in decimal or as 0x and hex")
}

const flagSeparators = ",|+"

func (f *format) parseFlags(str string) (uint64, error) {
	words := strings.FieldsFunc(str, func(r rune) bool { return strings.ContainsRune(flagSeparators, r) })
	if len(words) == 0 {
		words = []string{str}
	}
	var set uint64
	for _, word := range words {
		i := slices.IndexFunc(f.choices, func(c Choice) bool { return text.SameName(c.Words, word) })
		if number, unnamed := strings.CutPrefix(strings.TrimSpace(word), "bit "); i < 0 && unnamed {
			if bit, err := strconv.ParseUint(number, 10, 6); err == nil {
				set |= 1 << bit
				continue
			}
		}
		if i < 0 {
			return 0, fmt.Errorf("write a number, or join with commas any of %s", f.choiceList())
		}
		set |= f.choices[i].Code
	}
	return set, nil
}

func (f *format) parseAmount(text string) (uint64, error) {
	unit := strings.TrimLeft(text, "0123456789.")
	amount, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	if f.seconds {
		return f.parseTime(amount, strings.TrimSpace(unit))
	}
	for _, choice := range f.choices {
		if err == nil && unit == "" && amount != 0 && choice.Magnitude == amount {
			return choice.Code, nil
		}
	}
	return 0, fmt.Errorf("choose from %s, or give the wire code in hex", f.choiceList())
}

// parseTime finds the code for a time, allowing for the rounding of its words.
func (f *format) parseTime(amount float64, unit string) (uint64, error) {
	for _, u := range timeUnits {
		if u.name != strings.Replace(unit, "µ", "u", 1) || amount <= 0 {
			continue
		}
		off := func(c Choice) float64 { return math.Abs(math.Log(c.Magnitude / (amount * u.seconds))) }
		nearest := slices.MinFunc(f.choices, func(a, b Choice) int { return cmp.Compare(off(a), off(b)) })
		if off(nearest) < 0.01 {
			return nearest.Code, nil
		}
		return 0, fmt.Errorf("the nearest time that it can hold is %s (%#x)", nearest.Words, nearest.Code)
	}
	return 0, errors.New("it holds 4.096 us times a power of two: give a time with its unit, " +
		"such as 268ms or 1.07s, or the wire code in hex, such as 0x12")
}

func (f *format) choiceList() string {
	choices := slices.Clone(f.choices)
	slices.SortStableFunc(choices, func(a, b Choice) int { return int(math.Round(1000 * (a.Magnitude - b.Magnitude))) })
	return strings.Join(text.Each(choices, func(c Choice) string { return c.Words }), ", ")
}
