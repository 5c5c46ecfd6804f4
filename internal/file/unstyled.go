package file

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var escapeSequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*.?`) })

// Unstyled returns a pasted line without colour codes and invisible characters, and with every space a plain one.
func Unstyled(line string) string {
	if strings.Contains(line, "\x1b[") {
		line = escapeSequence().ReplaceAllString(line, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, line)
}
