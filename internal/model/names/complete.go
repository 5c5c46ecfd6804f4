package names

import "strings"

// Completions returns the names that text could be the start of, by the rule of [Match]:
// those whose start or host name it begins, or failing that, those with a part that it begins.
func Completions(text string, all []string) []string {
	fitting, _ := Best(all, func(name string) Fit {
		switch start := StartOf(text, name); {
		case start < 0:
			return NoFit
		case start == 0 || StartOf(text, HostName(name)) == 0:
			return Start
		}
		return Part
	})
	return fitting
}

// StartOf returns the offset of the first part of a name that begins with text, but for case, or -1.
func StartOf(text, name string) int {
	for start := range name {
		end := start + len(text)
		if end <= len(name) && isBoundary(name, start) && strings.EqualFold(name[start:end], text) {
			return start
		}
	}
	return -1
}
