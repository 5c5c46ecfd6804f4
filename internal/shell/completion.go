package shell

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"madsh/internal/model/names"
	"madsh/internal/render"
)

// Completion is what could finish the text before the cursor.
type Completion struct {
	// Typed is the end of that text which each candidate starts with, but for case.
	Typed string
	// Candidates end in a space if they are whole words.
	Candidates []string
	// Inside are the node names that have Typed further in. They replace it.
	Inside []string
	// Quoted is true inside quotes, where a space needs no backslash.
	Quoted bool

	// closing is the quote that whole candidates have before their space.
	closing string
}

// Printable leaves out what could act on a terminal.
func (c Completion) Printable() Completion {
	isUnsafe := func(word string) bool { return render.Printable(word) != word }
	c.Candidates = slices.DeleteFunc(slices.Clone(c.Candidates), isUnsafe)
	c.Inside = slices.DeleteFunc(slices.Clone(c.Inside), isUnsafe)
	return c
}

// Words returns all that fits, sorted, for a list.
func (c Completion) Words() []string {
	words := slices.Clone(c.Inside)
	for _, candidate := range c.Candidates {
		words = append(words, strings.TrimSuffix(candidate, c.closing+" "))
	}
	slices.Sort(words)
	return words
}

// Endings returns what to add to the line for each candidate. It is false if
// adding is not enough: a name replaces what was typed, or needs quotes.
func (c Completion) Endings() (endings []string, ok bool) {
	for _, candidate := range c.Candidates {
		ending, isWhole := strings.CutSuffix(candidate[len(c.Typed):], c.closing+" ")
		if needsQuotes(ending) {
			return nil, false
		}
		ending = c.escape(ending)
		if isWhole {
			ending += c.closing + " "
		}
		endings = append(endings, ending)
	}
	return endings, len(c.Inside) == 0
}

// AsTyped returns Typed as it stands at the end of the line, where it may have backslashes.
func (c Completion) AsTyped(before string) string {
	if escaped := c.escape(c.Typed); strings.HasSuffix(before, escaped) {
		return escaped
	}
	return c.Typed
}

// Extend returns the text before the cursor with the one word that fits, or with as much as all of them share.
func (c Completion) Extend(before string) string {
	words := c.Words()
	if len(words) == 0 {
		return before
	}
	if len(words) == 1 {
		start, word := c.replaced(before, words[0])
		if len(c.Inside) == 0 && !strings.HasSuffix(c.Candidates[0], " ") {
			return start + quote(word)
		}
		return start + quote(word) + " "
	}
	shared := c.shared(words)
	if !needsQuotes(shared) {
		return before + c.escape(shared)
	}
	start, word := c.replaced(before, c.Typed+shared)
	if c.Quoted {
		return start + strings.TrimSuffix(quote(word), "'")
	}
	return start + quote(word)
}

// shared returns what follows the typed text in every word.
func (c Completion) shared(words []string) string {
	rest := func(word string) string { return word[max(names.StartOf(c.Typed, word), 0)+len(c.Typed):] }
	shared := rest(words[0])
	for _, word := range words[1:] {
		for next := rest(word); !strings.HasPrefix(next, shared); {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	return shared
}

// replaced returns the line up to its last word, and that word with a text in place of what was typed.
func (c Completion) replaced(before, text string) (start, word string) {
	tokens, _ := tokenize(before)
	if len(tokens) == 0 || tokens[len(tokens)-1].End < len(before) {
		return before, text
	}
	last := tokens[len(tokens)-1]
	return before[:last.Start], strings.TrimSuffix(last.Text, c.Typed) + text
}

// needsQuotes reports whether a text could start an expression or a comment, or start or end a quotation.
func needsQuotes(text string) bool { return strings.ContainsAny(text, `$#\"'“”‘’`) }

var escaper = strings.NewReplacer(` `, `\ `, `|`, `\|`, `>`, `\>`)

func (c Completion) escape(text string) string {
	if c.Quoted {
		return text
	}
	return escaper.Replace(text)
}

// quote writes a word so that madsh, or a system shell, reads it back as it is.
func quote(word string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=,+@", r)
	}
	if !strings.ContainsFunc(word, isSpecial) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
