package names

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fit is how well what a user typed fits a node's name. A greater one is better.
type Fit uint8

// The fits. Only Exact depends on case.
const (
	NoFit Fit = iota
	Part      // a part that splits no word or number: leaf1 of rack2-leaf1, but not of leaf10
	Start     // the start, up to a space or a dot: node01 of node01.example.org
	Host      // the whole of [HostName]
	Whole     // the whole name
	Exact     // the whole name, byte for byte
)

// Match is the one rule by which text is compared with a node's name.
func Match(text, name string) Fit {
	switch {
	case text == "":
		return NoFit
	case text == name:
		return Exact
	case strings.EqualFold(text, strings.TrimSpace(name)):
		return Whole
	case strings.EqualFold(text, HostName(name)):
		return Host
	}
	best := NoFit
	for start := range name {
		end := start + len(text)
		if end > len(name) {
			break
		}
		if !isBoundary(name, start) || !strings.EqualFold(name[start:end], text) || !isBoundary(name, end) {
			continue
		}
		if start == 0 && end < len(name) && (name[end] == ' ' || name[end] == '.') {
			return Start
		}
		best = Part
	}
	return best
}

// isBoundary reports whether a name can be cut at an offset without splitting a word or a number.
func isBoundary(name string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(name[:at])
	after, _ := utf8.DecodeRuneInString(name[at:])
	inWord := unicode.IsLetter(before) && unicode.IsLetter(after)
	inNumber := unicode.IsDigit(before) && unicode.IsDigit(after)
	return !inWord && !inNumber
}

// HostName returns the host's name in a description: node01 in "node01 mlx5_0",
// and leaf1 in a managed switch's "MF0;leaf1:MQM9701/U1". A factory description,
// such as "Quantum Mellanox Technologies", has none.
func HostName(description string) string {
	if rest, isManaged := strings.CutPrefix(description, "MF0;"); isManaged {
		host, _, _ := strings.Cut(rest, ":")
		return host
	}
	if strings.Contains(description, "Mellanox Technologies") {
		return ""
	}
	host, _, _ := strings.Cut(strings.TrimSpace(description), " ")
	return host
}

// Best returns the items that fit best, and how well that is.
func Best[T any](items []T, fitOf func(T) Fit) ([]T, Fit) {
	var chosen []T
	best := NoFit
	for _, item := range items {
		switch fit := fitOf(item); {
		case fit > best:
			best = fit
			chosen = []T{item}
		case fit == best && fit != NoFit:
			chosen = append(chosen, item)
		}
	}
	return chosen, best
}
