package filter

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	quoted
	symbol // an operator or a bracket; spelt-out operators are turned into these
	unclosed
)

type token struct {
	kind       tokenKind
	text       string
	start, end int
}

func (t token) is(text string) bool { return t.kind == symbol && t.text == text }

// symbols lists longer spellings before those that they start with.
var symbols = []string{"==", "!=", "<=", ">=", "&&", "||", "..", "=", "<", ">", "!", "&", "~", "(", ")", "{", "}", ","}

var synonyms = map[string]string{"=": "==", "~": "matches"}

// spelledOut gives the operator that a word in lower case stands for.
var spelledOut = map[string]string{
	"and": "&&", "or": "||", "not": "!", "bitand": "&", "bitwise_and": "&",
	"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
	"in": "in", "contains": "contains", "matches": "matches",
}

// lex never fails: the parser refuses what makes no sense, and completion takes it as it is.
func lex(text string) []token {
	var tokens []token
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if isSpace(r) {
			at += size
			continue
		}
		t := lexOne(text[at:])
		t.start = at
		t.end = at + t.end
		tokens = append(tokens, t)
		at = t.end
	}
	return append(tokens, token{start: len(text), end: len(text)})
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func lexOne(text string) token {
	if open, size := utf8.DecodeRuneInString(text); closingQuote[open] != 0 {
		return lexQuoted(text, size, closingQuote[open])
	}
	for _, s := range symbols {
		if strings.HasPrefix(text, s) {
			return token{kind: symbol, text: cmp.Or(synonyms[s], s), end: len(s)}
		}
	}
	end := len(text)
	for i, r := range text {
		rest := text[i:]
		// A comma between digits may be part of a route or of a grouped number; a set splits at it later.
		joins := r == ',' && i > 0 && isDigit(text[i-1]) && len(rest) > 1 && isDigit(rest[1])
		isSymbol := strings.ContainsRune(`=!<>&~(){},"`, r) || strings.HasPrefix(rest, "||") ||
			strings.HasPrefix(rest, "..")
		if i > 0 && !joins && (isSpace(r) || isSymbol) {
			end = i
			break
		}
	}
	if operator := spelledOut[strings.ToLower(text[:end])]; operator != "" {
		return token{kind: symbol, text: operator, end: end}
	}
	return token{kind: word, text: text[:end], end: end}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// closingQuote has the curly quotes too, for a filter that was pasted from a document.
var closingQuote = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’'}

func lexQuoted(text string, at int, closing rune) token {
	var content []byte
	for at < len(text) {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == closing {
			return token{kind: quoted, text: string(content), end: at + size}
		}
		if rest := text[at+size:]; r == '\\' && rest != "" {
			if rest[0] == '\\' || rune(rest[0]) == closing {
				content = append(content, rest[0])
				at += 2
				continue
			}
			n, err := strconv.ParseUint(rest[1:min(3, len(rest))], 16, 8)
			if rest[0] == 'x' && len(rest) >= 3 && err == nil {
				content = append(content, byte(n))
				at += 4
				continue
			}
		}
		content = append(content, text[at:at+size]...)
		at += size
	}
	return token{kind: unclosed, text: string(content), end: at}
}
