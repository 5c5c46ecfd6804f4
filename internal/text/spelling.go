// Package text has the rules for text that all of madsh shares: how names are compared and suggested,
// how numbers are parsed and printed, and how untrusted text is escaped. It knows nothing of MADs.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// Printable returns text with whatever could act on a terminal escaped.
func Printable(str string) string {
	for i := range len(str) {
		if str[i] < ' ' || str[i] >= 0x7f {
			return string(AppendPrintable(nil, str))
		}
	}
	return str
}

// AppendPrintable appends text from a fabric or a file so that it can do
// nothing to a terminal: control and invisible characters and invalid UTF-8
// become escapes such as \x1b.
func AppendPrintable[Text string | []byte](b []byte, text Text) []byte {
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c < 0x7f {
			b = append(b, c)
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		if size > 1 && unicode.IsGraphic(r) {
			b = append(b, text[i:i+size]...)
		} else {
			for j := i; j < i+size; j++ {
				b = append(b, '\\', 'x', hexDigits[text[j]>>4], hexDigits[text[j]&15])
			}
		}
		i += size
	}
	return b
}

// SameName reports whether two names are the same to madsh, which ignores
// case, underscores, hyphens and spaces.
func SameName(a, b string) bool {
	i := 0
	j := 0
	for {
		for i < len(a) && isIgnored(a[i]) {
			i++
		}
		for j < len(b) && isIgnored(b[j]) {
			j++
		}
		if i == len(a) || j == len(b) {
			return i == len(a) && j == len(b)
		}
		if lower(a[i]) != lower(b[j]) {
			return false
		}
		i++
		j++
	}
}

func isIgnored(c byte) bool { return c == '_' || c == '-' || c == ' ' }

func lower(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// code is a byte whose values have names, as classes and methods do. One with no name prints in hex.
type code interface {
	~uint8
	String() string
}

// CodeNames lists the names of a type's values.
func CodeNames[C code]() (all []string) {
	for n := range 256 {
		if name := C(n).String(); !strings.HasPrefix(name, "0x") {
			all = append(all, name)
		}
	}
	return all
}

// CodeNamed returns the value that has a name. It takes no number.
func CodeNamed[C code](name string) (C, bool) {
	for n := range 256 {
		if own := C(n).String(); SameName(own, name) && !strings.HasPrefix(own, "0x") {
			return C(n), true
		}
	}
	return 0, false
}
