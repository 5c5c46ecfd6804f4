package shell

import (
	"cmp"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"madsh/internal/text"
)

// token is one word of a command line.
type token struct {
	Text string
	// Start and End are the word's bytes in the line, quotes included.
	Start, End int
}

// closingQuote knows the curly quotes that a word processor leaves, too.
var closingQuote = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’'}

// piece is the smallest part of a line that has a meaning.
type piece struct {
	kind  pieceKind
	text  string
	start int
	// open is the quote that is waiting to be closed after the piece, or 0.
	open rune
}

type pieceKind uint8

const (
	plainPiece      pieceKind = iota // any other character
	spacePiece                       // a space outside quotes
	quotePiece                       // a quote that opens or closes
	escapePiece                      // a backslash, and the character that it makes plain
	expressionPiece                  // a $ expression, or the rest of the line if it is not closed
)

// pieces reads a line up to a # that starts a word. Splitting, substitution and redirection all use it, so that they
// agree on what is quoted.
func pieces(line string, hasExpressions bool) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		var open rune
		inWord := false
		for i := 0; i < len(line); {
			rest := line[i:]
			r, size := utf8.DecodeRuneInString(rest)
			kind := plainPiece
			switch {
			case r == '#' && !inWord:
				return
			case isEscape(rest, open):
				kind = escapePiece
				size = 2
			case hasExpressions && !isSingleQuote(open) && startsExpression(rest):
				kind = expressionPiece
				size = cmp.Or(expressionLength(rest), len(rest))
			case quoteAfter(open, r) != open:
				kind = quotePiece
				open = quoteAfter(open, r)
			case open == 0 && unicode.IsSpace(r):
				kind = spacePiece
			}
			if !yield(piece{kind, rest[:size], i, open}) {
				return
			}
			inWord = kind != spacePiece
			i += size
		}
	}
}

// tokenize splits a line as a shell would, at the spaces that are not quoted. It returns any quote left open.
func tokenize(line string) (tokens []token, open rune) {
	var word strings.Builder
	for p := range pieces(line, false) {
		if p.kind == spacePiece {
			continue
		}
		if len(tokens) == 0 || tokens[len(tokens)-1].End < p.start {
			tokens = append(tokens, token{Start: p.start})
			word.Reset()
		}
		switch p.kind {
		case plainPiece:
			word.WriteString(p.text)
		case escapePiece:
			word.WriteString(p.text[1:])
		}
		last := &tokens[len(tokens)-1]
		last.Text = word.String()
		last.End = p.start + len(p.text)
		open = p.open
	}
	return tokens, open
}

func isSingleQuote(closing rune) bool { return closing == '\'' || closing == '’' }

// quoteAfter returns the quote that is waiting to be closed after a character.
func quoteAfter(open, r rune) rune {
	switch open {
	case 0:
		return closingQuote[r]
	case r:
		return 0
	}
	return open
}

// isEscape reports whether a text starts with a backslash that makes the next character plain. Few characters are
// escaped, so that a Windows path and a quoted regular expression keep their backslashes.
func isEscape(rest string, open rune) bool {
	if len(rest) < 2 || rest[0] != '\\' || open == '\'' {
		return false
	}
	return strings.IndexByte(`\"' #$`, rest[1]) >= 0 || open == 0 && strings.IndexByte("|>", rest[1]) >= 0
}

// withoutProgramName lets the manual's lines be pasted whole.
func withoutProgramName(words []string) []string {
	if len(words) > 1 && words[0] == "madsh" {
		return words[1:]
	}
	return words
}

// Split returns the words of a line.
func Split(line string) ([]string, error) {
	tokens, open := tokenize(line)
	if open != 0 {
		return nil, Usagef("a quote is not closed: add %c", open)
	}
	return textsOf(tokens), nil
}

func textsOf(tokens []token) []string {
	return text.Each(tokens, func(t token) string { return t.Text })
}

// CutTerm reads name=value, name<value or name>value.
func CutTerm(word string) (Term, bool) {
	i := strings.IndexAny(word, "=<>")
	if i <= 0 || !isName(word[:i]) {
		return Term{}, false
	}
	term := Term{Name: word[:i], Op: word[i], Value: word[i+1:]}
	if term.Op == '=' {
		term.Value = strings.TrimPrefix(term.Value, "=")
	}
	return term, true
}

func isName(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLetter(first) && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.[]", r)
	})
}

// joinTerms joins terms that were typed with spaces, as in "MTU > 1024".
func joinTerms(words []string) []string {
	var joined []string
	for _, word := range words {
		if last := len(joined) - 1; last >= 0 && word != "" {
			term, isTerm := CutTerm(joined[last])
			_, nextIsTerm := CutTerm(word)
			isOperator := strings.ContainsRune("=<>", rune(word[0]))
			if isOperator && isName(joined[last]) || isTerm && term.Value == "" && !nextIsTerm {
				joined[last] += word
				continue
			}
		}
		joined = append(joined, word)
	}
	return joined
}
