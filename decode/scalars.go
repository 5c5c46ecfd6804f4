package decode

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/text"
)

// This file prints and parses the small types. Their text and JSON are the shell's. With fmt, %v and %s give
// the text, and verbs such as %d and %x the number.

// parseNumber stores a number, in decimal or hex, that must fit its type.
func parseNumber[N ~uint8 | ~uint16 | ~uint32 | ~uint64](n *N, what string, str []byte) error {
	wide, err := text.ParseUint(withoutSuffix(string(str)))
	if err != nil || uint64(N(wide)) != wide {
		return fmt.Errorf("%q is not %s: write a number from 0 to %#x", str, what, uint64(^N(0)))
	}
	*n = N(wide)
	return nil
}

// parseNumberJSON is parseNumber for a JSON number or string.
func parseNumberJSON[N ~uint16 | ~uint32](n *N, what string, data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return parseNumber(n, what, bytes.Trim(data, `"`))
}

// parseName stores the code of one of the names, or a number.
func parseName[N ~uint8](n *N, what string, names []string, str []byte) error {
	code := slices.IndexFunc(names, func(name string) bool { return name != "" && text.SameName(name, string(str)) })
	if code >= 0 {
		*n = N(code)
		return nil
	}
	if parseNumber(n, what, str) != nil {
		known := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
		return fmt.Errorf("%q is not %s: choose from %s, or write a number", str, what, strings.Join(known, ", "))
	}
	return nil
}

// parseWith stores what a parser gives, unless it fails.
func parseWith[T any](value *T, parse func(string) (T, error), str []byte) error {
	parsed, err := parse(string(str))
	if err == nil {
		*value = parsed
	}
	return err
}

func nameOrNumber(names []string, code uint8) string {
	if int(code) < len(names) && names[code] != "" {
		return names[code]
	}
	return strconv.Itoa(int(code))
}

var (
	directionNames = []string{0: "unknown", Sent: "sent", Received: "received"}
	rmppTypeNames  = []string{0: "none", RMPPData: "DATA", RMPPAck: "ACK", RMPPStop: "STOP", RMPPAbort: "ABORT"}
)

// String returns a unicast LID in decimal, and any other in hex.
func (l LID) String() string {
	if l >= 0xc000 {
		return string(appendHex(nil, uint64(l), 4))
	}
	return strconv.Itoa(int(l))
}

// Format implements [fmt.Formatter].
func (l LID) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, l, uint64(l)) }

// MarshalText returns [LID.String].
func (l LID) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (l *LID) UnmarshalText(str []byte) error { return parseNumber(l, "a LID", str) }

// MarshalJSON gives a number.
func (l LID) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, uint64(l), 10), nil }

// UnmarshalJSON reads a number, or its text.
func (l *LID) UnmarshalJSON(data []byte) error { return parseNumberJSON(l, "a LID", data) }

// Format implements [fmt.Formatter].
func (g GUID) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, g, uint64(g)) }

// MarshalText returns [GUID.String].
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what [ParseGUID] does.
func (g *GUID) UnmarshalText(str []byte) error { return parseWith(g, ParseGUID, str) }

// Format implements [fmt.Formatter].
func (g GID) Format(f fmt.State, verb rune) { text.FormatBytes(f, verb, g, g[:]) }

// MarshalText returns [GID.String].
func (g GID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what [ParseGID] does.
func (g *GID) UnmarshalText(str []byte) error { return parseWith(g, ParseGID, str) }

// Format implements [fmt.Formatter].
func (r Route) Format(f fmt.State, verb rune) { text.FormatBytes(f, verb, r, r) }

// MarshalText returns [Route.String].
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what [ParseRoute] does.
func (r *Route) UnmarshalText(str []byte) error { return parseWith(r, ParseRoute, str) }

// String returns the key in hex.
func (k PKey) String() string { return string(appendHex(nil, uint64(k), 4)) }

// Format implements [fmt.Formatter].
func (k PKey) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, k, uint64(k)) }

// MarshalText returns [PKey.String].
func (k PKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (k *PKey) UnmarshalText(str []byte) error { return parseNumber(k, "a P_Key", str) }

// MarshalJSON gives a number.
func (k PKey) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, uint64(k), 10), nil }

// UnmarshalJSON reads a number, or its text.
func (k *PKey) UnmarshalJSON(data []byte) error { return parseNumberJSON(k, "a P_Key", data) }

// String returns the key in hex.
func (k QKey) String() string { return string(appendHex(nil, uint64(k), 8)) }

// Format implements [fmt.Formatter].
func (k QKey) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, k, uint64(k)) }

// MarshalText returns [QKey.String].
func (k QKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (k *QKey) UnmarshalText(str []byte) error { return parseNumber(k, "a Q_Key", str) }

// MarshalJSON gives a number.
func (k QKey) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, uint64(k), 10), nil }

// UnmarshalJSON reads a number, or its text.
func (k *QKey) UnmarshalJSON(data []byte) error { return parseNumberJSON(k, "a Q_Key", data) }

// Format implements [fmt.Formatter].
func (t TID) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, t, uint64(t)) }

// MarshalText returns [TID.String].
func (t TID) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (t *TID) UnmarshalText(str []byte) error { return parseNumber(t, "a TID", str) }

// String returns the ID in hex.
func (id AttrID) String() string { return string(appendHex(nil, uint64(id), 4)) }

// Format implements [fmt.Formatter].
func (id AttrID) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, id, uint64(id)) }

// MarshalText returns [AttrID.String].
func (id AttrID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (id *AttrID) UnmarshalText(str []byte) error { return parseNumber(id, "an attribute ID", str) }

// String returns the number and its words, such as "0x0001 (busy)". A class's own codes need [Status.Words].
func (s Status) String() string {
	return string(appendHex(nil, uint64(s), 4)) + " (" + s.Words(0) + ")"
}

// Format implements [fmt.Formatter].
func (s Status) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, s, uint64(s)) }

// MarshalText returns [Status.String].
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a number in decimal or hex.
func (s *Status) UnmarshalText(str []byte) error { return parseNumber(s, "a status", str) }

// MarshalJSON gives a number.
func (s Status) MarshalJSON() ([]byte, error) { return strconv.AppendUint(nil, uint64(s), 10), nil }

// UnmarshalJSON reads a number, or its text.
func (s *Status) UnmarshalJSON(data []byte) error { return parseNumberJSON(s, "a status", data) }

// Format implements [fmt.Formatter].
func (c Class) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, c, uint64(c)) }

// MarshalText returns [Class.String].
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a name or a number.
func (c *Class) UnmarshalText(str []byte) error { return parseName(c, "a class", classNames[:], str) }

// Format implements [fmt.Formatter].
func (m Method) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, m, uint64(m)) }

// MarshalText returns [Method.String].
func (m Method) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a name or a number.
func (m *Method) UnmarshalText(str []byte) error {
	return parseName(m, "a method", methodNames[:], str)
}

// String returns the state in words, such as "not asked".
func (s State) String() string { return nameOrNumber(stateWords[:], uint8(s)) }

// Format implements [fmt.Formatter].
func (s State) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, s, uint64(s)) }

// MarshalText returns [State.String].
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a name or a number.
func (s *State) UnmarshalText(str []byte) error { return parseName(s, "a state", stateWords[:], str) }

// String returns "sent", "received" or "unknown".
func (d Direction) String() string { return nameOrNumber(directionNames, uint8(d)) }

// Format implements [fmt.Formatter].
func (d Direction) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, d, uint64(d)) }

// MarshalText returns [Direction.String].
func (d Direction) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a name or a number.
func (d *Direction) UnmarshalText(str []byte) error {
	return parseName(d, "a direction", directionNames, str)
}

// String returns the type's name, such as "ACK".
func (t RMPPType) String() string { return nameOrNumber(rmppTypeNames, uint8(t)) }

// Format implements [fmt.Formatter].
func (t RMPPType) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, t, uint64(t)) }

// MarshalText returns [RMPPType.String].
func (t RMPPType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a name or a number.
func (t *RMPPType) UnmarshalText(str []byte) error {
	return parseName(t, "an RMPP type", rmppTypeNames, str)
}

// Format implements [fmt.Formatter].
func (k Kind) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, k, uint64(k)) }

// MarshalText returns [Kind.String].
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a name or a number.
func (k *Kind) UnmarshalText(str []byte) error {
	return parseName(k, "a kind of field", kindNames[:], str)
}
