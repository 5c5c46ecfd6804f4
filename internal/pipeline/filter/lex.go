package filter

import (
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

func spelledOut(text string) string {
	switch text = strings.ToLower(text); text {
	case "and":
		return "&&"
	case "or":
		return "||"
	case "not":
		return "!"
	case "eq":
		return "=="
	case "ne":
		return "!="
	case "lt":
		return "<"
	case "le":
		return "<="
	case "gt":
		return ">"
	case "ge":
		return ">="
	case "bitand", "bitwise_and":
		return "&"
	case "in", "contains", "matches":
		return text
	}
	return ""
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
	if open, size := utf8.DecodeRuneInString(text); closingQuote(open) != 0 {
		return lexQuoted(text, size, closingQuote(open))
	}
	for _, s := range symbols {
		if !strings.HasPrefix(text, s) {
			continue
		}
		t := token{kind: symbol, text: s, end: len(s)}
		switch s {
		case "=":
			t.text = "=="
		case "~":
			t.text = "matches"
		}
		return t
	}
	end := len(text)
	for i, r := range text {
		rest := text[i:]
		// A comma between digits may be part of a route or of a grouped number; a set splits at it later.
		joins := r == ',' && i > 0 && isDigit(text[i-1]) && len(rest) > 1 && isDigit(rest[1])
		if i > 0 && !joins && (isSpace(r) || strings.ContainsRune(`=!<>&~(){},"`, r) || strings.HasPrefix(rest, "||") || strings.HasPrefix(rest, "..")) {
			end = i
			break
		}
	}
	if operator := spelledOut(text[:end]); operator != "" {
		return token{kind: symbol, text: operator, end: end}
	}
	return token{kind: word, text: text[:end], end: end}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// closingQuote knows the curly quotes too, which a filter pasted from a document has.
func closingQuote(open rune) rune {
	switch open {
	case '"', '\'':
		return open
	case '“':
		return '”'
	case '‘':
		return '’'
	}
	return 0
}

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
				at = at + 2
				continue
			}
			if n, err := strconv.ParseUint(rest[1:min(3, len(rest))], 16, 8); rest[0] == 'x' && len(rest) >= 3 && err == nil {
				content = append(content, byte(n))
				at = at + 4
				continue
			}
		}
		content = append(content, text[at:at+size]...)
		at = at + size
	}
	return token{kind: unclosed, text: string(content), end: at}
}
