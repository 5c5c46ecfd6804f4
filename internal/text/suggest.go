package text

import (
	"slices"
	"strings"
)

const (
	maxSuggestions = 3
	maxWordLength  = 64
)

// Hint returns `; did you mean X?` for an error message, or "" if no candidate is near.
func Hint(word string, candidates []string) string {
	near := Nearest(word, candidates)
	if len(near) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(near, " or ") + "?"
}

// Nearest returns the few candidates closest to the word, ignoring case and
// underscores: those a typo or two away, or failing that, those that contain it.
func Nearest(word string, candidates []string) []string {
	word = normalize(word)
	if word == "" || len(word) > maxWordLength {
		return nil
	}
	best := min(1+len(word)/5, 3)
	var near, containing []string
	for _, candidate := range candidates {
		normal := normalize(candidate)
		switch d := editDistance(word, normal); {
		case d < best:
			best = d
			near = []string{candidate}
		case d == best && d < len(word) && !slices.Contains(near, candidate):
			near = append(near, candidate)
		case len(word) >= 3 && strings.Contains(normal, word) && !slices.Contains(containing, candidate):
			containing = append(containing, candidate)
		}
	}
	if len(near) == 0 {
		near = containing
	}
	return near[:min(len(near), maxSuggestions)]
}

func normalize(word string) string { return strings.ToLower(strings.ReplaceAll(word, "_", "")) }

// editDistance counts the insertions, deletions, changes and swaps of neighbours
// that turn a into b.
func editDistance(a, b string) int {
	before := make([]int, len(b)+1)
	last := make([]int, len(b)+1)
	this := make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := 1; i <= len(a); i++ {
		this[0] = i
		for j := 1; j <= len(b); j++ {
			change := last[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			this[j] = min(change, last[j]+1, this[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				this[j] = min(this[j], before[j-2]+1)
			}
		}
		before, last, this = last, this, before
	}
	return last[len(b)]
}
