package text

import (
	"fmt"
	"slices"
	"strings"
)

// Each returns the words for each item.
func Each[T any](items []T, words func(T) string) (all []string) {
	for _, item := range items {
		all = append(all, words(item))
	}
	return all
}

// And joins the words that are not empty, as a sentence does: "a, b and c".
func And(words ...string) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "" })
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// Truncate keeps the first lines, and adds one that counts the others.
func Truncate(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}
