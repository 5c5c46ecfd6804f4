package text

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// Format prints a value's text for any of fmt's verbs, so that none of them shows what the text leaves out.
func Format(f fmt.State, verb rune, text string) {
	if verb != 'q' {
		verb = 's'
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), text)
}

// FormatNumber prints the text for %v, %s and %q, and the number for the other verbs.
func FormatNumber(f fmt.State, verb rune, value fmt.Stringer, n uint64) {
	if verb == 'v' || verb == 's' || verb == 'q' {
		Format(f, verb, value.String())
		return
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), n)
}

// FormatBytes prints the bytes in hex for %x and %X, and the text for the other verbs.
func FormatBytes(f fmt.State, verb rune, value fmt.Stringer, data []byte) {
	if IsHexVerb(verb) {
		FormatHex(f, verb, hex.AppendEncode(nil, data))
		return
	}
	Format(f, verb, value.String())
}

// IsHexVerb reports whether the verb is %x or %X.
func IsHexVerb(verb rune) bool { return verb == 'x' || verb == 'X' }

// FormatHex prints hex digits in the verb's case, after 0x if it has the # flag.
func FormatHex(f fmt.State, verb rune, digits []byte) {
	text := string(digits)
	if f.Flag('#') {
		text = "0x" + text
	}
	if verb == 'X' {
		text = strings.ToUpper(text)
	}
	Format(f, 's', text)
}
