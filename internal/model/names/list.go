package names

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// list is the members of a host list, for a node that may be any of them.
type list struct {
	members  []string
	names    map[string]bool
	patterns []string
}

// parseList is nil for text that is no list.
func parseList(text string) *list {
	if !IsList(text) {
		return nil
	}
	members, err := Expand(text)
	if err != nil {
		return nil
	}
	l := &list{members: members, names: map[string]bool{}}
	for _, member := range members {
		if IsPattern(member) {
			l.patterns = append(l.patterns, strings.ToLower(member))
		} else {
			l.names[strings.ToLower(Unescape(member))] = true
		}
	}
	return l
}

func (l *list) has(name string) bool {
	if l == nil || name == "" {
		return false
	}
	for _, key := range Keys(name) {
		if l.names[key] || slices.ContainsFunc(l.patterns, func(pattern string) bool { return Glob(pattern, key) }) {
			return true
		}
	}
	return false
}

// Unmatched returns the names and patterns in a list that fit none of some names.
func (n Node) Unmatched(all []string) []string {
	if slices.ContainsFunc(all, func(name string) bool { return Match(n.name, name) >= Start }) {
		return nil
	}
	if n.list == nil {
		return []string{n.name}
	}
	known := map[string]bool{}
	for _, name := range all {
		for _, key := range Keys(name) {
			known[key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(n.list.members), func(member string) bool {
		if IsPattern(member) {
			return slices.ContainsFunc(all, parseList(member).has)
		}
		if node, isName := ParseNode(member); !isName || !node.IsName() || node.IsRole() {
			return true // an address needs no name
		}
		return known[strings.ToLower(Unescape(member))]
	})
}

var escapedByte = regexp.MustCompile(`\\x[0-9a-fA-F]{2}`)

// Unescape reads each \xNN as its byte. That is how a list's punctuation is written where it is part of a name.
func Unescape(text string) string {
	if !strings.Contains(text, `\x`) {
		return text
	}
	return escapedByte.ReplaceAllStringFunc(text, func(code string) string {
		c, _ := strconv.ParseUint(code[2:], 16, 8) // the pattern has checked it
		return string([]byte{byte(c)})
	})
}
