package script

import (
	"slices"
	"strings"

	"madsh/internal/shell"
)

// These keep the recursive parser's stack small. A chain is operators, dots,
// calls and indexes with no comma or end of statement between them.
const (
	maxNesting = 200
	maxChain   = 20_000 // bytes, outside strings and comments
)

// shape is what can be known about source text without parsing it.
type shape struct {
	open     bool // it ends inside brackets or a long string, or with a backslash
	deepLine int  // the line on which brackets first nest too deep, or 0
	longLine int  // the like for a chain that is too long
}

func shapeOf(source string) (s shape) {
	depth := 0
	line := 1
	quote := ""
	var chains [maxNesting + 2]int // the one under way at each depth
	for i := 0; i < len(source); i++ {
		chain := &chains[min(max(depth, 0), maxNesting+1)]
		if quote == "" && source[i] != ' ' {
			*chain++
			if *chain > maxChain && s.longLine == 0 {
				s.longLine = line
			}
		}
		switch c := source[i]; {
		case c == ',' && quote == "":
			*chain = 0
		case c == '\n':
			if depth <= 0 && len(quote) < 3 {
				*chain = 0
			}
			line++
			if len(quote) == 1 {
				quote = ""
			}
		case c == '\\':
			i++
			if i < len(source) && source[i] == '\n' {
				line++
			}
		case quote != "":
			if strings.HasPrefix(source[i:], quote) {
				i += len(quote) - 1
				quote = ""
			}
		case c == '"' || c == '\'':
			quote = string(c)
			if strings.HasPrefix(source[i:], strings.Repeat(quote, 3)) {
				i += 2
				quote = strings.Repeat(quote, 3)
			}
		case c == '#':
			for i+1 < len(source) && source[i+1] != '\n' {
				i++
			}
		case c == '(' || c == '[' || c == '{':
			depth++
			if depth > maxNesting && s.deepLine == 0 {
				s.deepLine = line
			}
		case c == ')' || c == ']' || c == '}':
			depth--
			*chain = 0
		}
	}
	s.open = depth > 0 || len(quote) == 3 || strings.HasSuffix(source, "\\\n")
	return s
}

func checkNesting(path, source string) error {
	switch s := shapeOf(source); {
	case s.deepLine != 0:
		return shell.Usagef("%s:%d: brackets nest deeper than the limit of %d", path, s.deepLine, maxNesting)
	case s.longLine != 0:
		return shell.Usagef("%s:%d: one expression is longer than the limit of %d characters: split it",
			path, s.longLine, maxChain)
	}
	return nil
}

// IsOpen reports whether source, which ends in a newline, must go on.
func IsOpen(source string) bool {
	s := shapeOf(source)
	return s.open && s.deepLine == 0
}

// StartsBlock reports whether a line starts a statement that indented lines may follow.
func StartsBlock(line string) bool {
	return slices.Contains([]string{"def", "if", "for", "while"}, leadingName(line))
}

// ContinuesBlock reports whether a line that is not blank belongs to the block before it.
func ContinuesBlock(line string) bool {
	name := leadingName(line)
	return line[0] == ' ' || line[0] == '\t' || line[0] == '#' || name == "else" || name == "elif"
}

func leadingName(line string) string {
	const nameCharacters = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return strings.TrimSuffix(line, strings.TrimLeft(line, nameCharacters))
}

// endsDottedName reports whether a character cannot be part of a name such as p.fields.DLID.
func endsDottedName(r rune) bool { return r != '.' && leadingName(string(r)) == "" }
