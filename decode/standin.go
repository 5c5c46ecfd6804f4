package decode

import (
	"encoding/binary"
	"fmt"
	"strings"

	"madsh/internal/text"
)

// StandIn is a placeholder that replaces a key in a capture that madsh writes. It reveals nothing about the key:
// its 64 bits are a fixed marker (28), a random number for the run that wrote it (20), and the key's number within
// that run (16). In a longer key, zeros follow it.
type StandIn uint64

const (
	// UnknownKey replaces a key that was not zero but could not be compared with others, as when only part of it was
	// captured. Only this stand-in has run 0.
	UnknownKey StandIn = 0x57a9d1e << standInMarkShift

	// StandInSize is a stand-in's bytes, and StandInMarkDigits the hex digits of its mark.
	StandInSize       = 8
	StandInMarkDigits = 7

	standInMarkShift = 64 - 4*StandInMarkDigits
	standInRunShift  = 16
	standInPrefix    = "stand-in-"
)

// IsStandIn reports whether a 64-bit key is a [StandIn].
func IsStandIn(key uint64) bool {
	return key>>standInMarkShift == uint64(UnknownKey)>>standInMarkShift
}

// StandInOf returns the stand-in that a key's bytes hold, if they hold one.
func StandInOf(key []byte) (StandIn, bool) {
	if len(key) < StandInSize {
		return 0, false
	}
	n := binary.BigEndian.Uint64(key)
	return StandIn(n), IsStandIn(n) && text.IsZero(key[StandInSize:])
}

// NewStandIn returns a run's stand-in for its nth key. A count past 16 bits goes on in the next run.
func NewStandIn(run, n uint32) StandIn {
	return UnknownKey + StandIn(run)<<standInRunShift + StandIn(n)
}

func (s StandIn) run() uint64 { return uint64(s-UnknownKey) >> standInRunShift }

// String gives the run and the count, as in "stand-in-7c3a1-2".
func (s StandIn) String() string {
	if s == UnknownKey {
		return standInPrefix + "unknown"
	}
	return fmt.Sprintf("%s%05x-%x", standInPrefix, s.run(), uint16(s))
}

// ParseStandIn reads what [StandIn.String] gives.
func ParseStandIn(text string) (StandIn, bool) {
	rest, found := strings.CutPrefix(text, standInPrefix)
	if !found {
		return 0, false
	}
	if rest == "unknown" {
		return UnknownKey, true
	}
	var run, n uint32
	_, err := fmt.Sscanf(rest, "%x-%x", &run, &n)
	s := NewStandIn(run, n)
	return s, err == nil && IsStandIn(uint64(s)) && s.String() == text
}

// KeysDiffer reports whether two keys, either of which may be a stand-in, are known to differ. A stand-in differs
// from zero and from the other stand-ins of its run. Compared with a real key or another run's stand-in, the
// result is false.
func KeysDiffer(a, b uint64) bool {
	switch {
	case a == 0 || b == 0 || !IsStandIn(a) && !IsStandIn(b):
		return a != b
	case IsStandIn(a) && IsStandIn(b):
		return a != b && StandIn(a).run() == StandIn(b).run()
	}
	return false
}

// StandIn returns the stand-in that a key's field holds, if it holds one.
func (v Value) StandIn() (StandIn, bool) {
	if !v.field.isSecret {
		return 0, false
	}
	return StandInOf(v.Bytes())
}

// HasStandIn reports whether any of the MAD's keys is a stand-in.
func (c *Catalog) HasStandIn(m MAD) bool {
	found := false
	c.eachKey(m, func(k KeyPlace) bool {
		_, found = StandInOf(m[k.Start:k.End])
		return !found
	})
	return found
}

// ScrubStandIns zeroes the MAD's stand-ins, so that they are not mistaken for real keys in raw bytes.
func (c *Catalog) ScrubStandIns(m MAD) {
	for start, end := range c.Secrets(m) {
		if _, is := StandInOf(m[start:end]); is {
			clear(m[start:end])
		}
	}
}
