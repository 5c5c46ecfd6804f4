package textdump

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/file"
	"madsh/internal/text"
)

// row is one line of a dump.
type row struct {
	line int
	// offset is the digits that the line starts with, in a base not yet known.
	offset string
	data   []byte
	// wordSize is the bytes in each group of digits.
	wordSize int
	order    wordOrder
	// afterRepeat marks a row that follows a "*" line.
	afterRepeat bool
}

// wordOrder is what a row shows of the order of the bytes in its words.
type wordOrder uint8

const (
	probablyInOrder wordOrder = iota
	probablyReversed
	certainlyInOrder
	certainlyReversed
)

// systemLogPrefix is the time, host and program that syslog and the journal put before a line.
var systemLogPrefix = pattern(`^(?:[A-Z][a-z]{2} +\d\d? |\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d\S* \S+ [^\s:]+:(?: |$)`)

// withoutDecoration drops what terminals, mail and system logs put around a line.
func withoutDecoration(line string) string {
	line = strings.ReplaceAll(file.Unstyled(line), "#011", " ") // a tab, as rsyslog writes it
	line = strings.TrimLeft(line, "> ")
	if _, rest, ok := strings.Cut(line, " kernel: "); ok {
		line = rest
	}
	line = withoutSystemLogPrefix(line)
	if strings.HasPrefix(line, "[") {
		if stamp, rest, ok := strings.Cut(line, "]"); ok && strings.ContainsAny(stamp, ".:") &&
			!strings.ContainsAny(stamp, ",x") {
			line = rest
		}
	}
	return strings.TrimSpace(line)
}

func withoutSystemLogPrefix(line string) string {
	// OpenSM's own headings are found wherever they stand.
	if strings.Contains(line, " -> ") {
		return line
	}
	prefix := systemLogPrefix().FindString(line)
	if strings.HasSuffix(prefix, "ibwarn: ") {
		return line
	}
	return line[len(prefix):]
}

func isHexDigit(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'f'
}

func isHex(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !isHexDigit(r) })
}

// nextWord returns the first word, and how many spaces came before it.
func nextWord(text string) (word string, gap int, rest string) {
	trimmed := strings.TrimLeft(text, " ")
	end := strings.IndexByte(trimmed, ' ')
	if end < 0 {
		end = len(trimmed)
	}
	return trimmed[:end], len(text) - len(trimmed), trimmed[end:]
}

// parseOffsetRow reads a line that starts with an offset, which has a colon or
// is not as wide as the words after it.
func parseOffsetRow(line string) (r row, ok bool) {
	first, _, rest := nextWord(line)
	offset, hasColon := strings.CutSuffix(text.TrimHexPrefix(first), ":")
	second, _, _ := nextWord(rest)
	width := len(second)
	if !isHex(offset) || len(offset) > 16 || !isHex(second) || width%2 != 0 {
		return row{}, false
	}
	isOD := len(offset) == 6 || len(offset) == 7
	if !hasColon && (len(offset) < 4 || len(offset) == width || len(offset) < width && !isOD) {
		return row{}, false
	}
	r = row{offset: offset, wordSize: width / 2}
	isOctal := width == 6 && len(offset) == 7 && !hasColon // od with no options
	if isOctal {
		r.wordSize = 2
	}
	for {
		word, gap, after := nextWord(rest)
		// A wider gap starts the text column, which may itself look like hex.
		isData := gap == 1 || len(r.data) == 0 || gap == 2 && len(r.data) == 8 && width == 2 || !hasColon && width > 2
		if !isData || !isHex(word) || len(word) > width || len(word)%2 != 0 {
			break
		}
		if isOctal {
			value, err := strconv.ParseUint(word, 8, 16)
			if err != nil {
				return row{}, false
			}
			r.data = append(r.data, byte(value>>8), byte(value))
		} else {
			r.data, _ = hex.AppendDecode(r.data, []byte(word))
		}
		rest = after
		if len(word) < width {
			break
		}
	}
	if r.wordSize > 1 {
		r.order = orderOf(r, strings.TrimSpace(rest), hasColon)
	}
	return r, true
}

// orderOf trusts the text column if it shows the order. Otherwise, xxd and tcpdump
// print bytes in order, and od and hexdump print little-endian words.
func orderOf(r row, column string, hasColon bool) wordOrder {
	if len(column) == len(r.data)+2 {
		column = column[1 : len(column)-1]
	}
	inOrder := asText(r.data)
	reversed := asText(reverseWords(r.data, r.wordSize))
	switch {
	case column == inOrder && column != reversed:
		return certainlyInOrder
	case column == reversed && column != inOrder:
		return certainlyReversed
	case hasColon:
		return probablyInOrder
	}
	return probablyReversed
}

func asText(data []byte) string {
	text := slices.Clone(data)
	for i, b := range text {
		if b < ' ' || b > '~' {
			text[i] = '.'
		}
	}
	return string(text)
}

func reverseWords(data []byte, size int) []byte {
	reversed := slices.Clone(data)
	for word := range slices.Chunk(reversed, size) {
		slices.Reverse(word)
	}
	return reversed
}

// parseBareRow reads a line with no offset: digits in any grouping, or the
// literals of a program. It gives no bytes for a line of other text, and an
// error for one that is hex apart from a typing error.
func parseBareRow(line string) ([]byte, error) {
	for _, comment := range [...]string{"/*", "//", "#", "|"} {
		line, _, _ = strings.Cut(line, comment)
	}
	data, err := parseWords(line)
	if data == nil && err == nil {
		// A label, as in "mad: 0101 0101" or "mad = {0x01, 0x01".
		const minLabelledBytes = 8
		if end := strings.IndexAny(line, "=:"); end > 0 {
			if labelled, _ := parseWords(line[end+1:]); len(labelled) >= minLabelledBytes &&
				!strings.Contains(line, "..") {
				return labelled, nil
			}
		}
	}
	return data, err
}

func parseWords(line string) ([]byte, error) {
	words := strings.FieldsFunc(strings.ReplaceAll(line, `\x`, " "), func(r rune) bool {
		return r == ' ' || !isHexDigit(r) && strings.ContainsRune(",:;-{}[]()\"'`\\", r)
	})
	digits := 0
	widest := 0
	var strays []rune // the first few that are not hex
	for i, word := range words {
		words[i] = text.TrimHexPrefix(word)
		widest = max(widest, len(words[i]))
		for _, r := range words[i] {
			if isHexDigit(r) {
				digits++
			} else if len(strays) <= 2 {
				strays = append(strays, r)
			}
		}
	}
	const minHexDigits = 24
	if len(strays) > 0 {
		if len(strays) <= 2 && digits >= minHexDigits && len(words[0]) == widest && !strings.Contains(line, "=") {
			return nil, fmt.Errorf("%q is not a hex digit", strays[0])
		}
		return nil, nil
	}
	if widest > 2 && digits < minHexDigits && strings.ContainsAny(line, "-:") {
		return nil, nil // a date
	}
	var data []byte
	for _, word := range words {
		if len(word) == 1 && widest <= 2 {
			data, _ = hex.AppendDecode(data, []byte{'0', word[0]})
			continue
		}
		if len(word)%2 != 0 {
			if digits < minHexDigits {
				return nil, nil
			}
			return nil, fmt.Errorf("a group has an odd number of hex digits (%d), so one is lost or doubled", len(word))
		}
		data, _ = hex.AppendDecode(data, []byte(word))
	}
	return data, nil
}
