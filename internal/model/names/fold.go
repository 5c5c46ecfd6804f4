package names

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/ordered"
)

// numbered splits a name at the last number of its first word, which is the host's.
var numbered = regexp.MustCompile(`^(\S*?)(\d{1,9})([^\d\s]*(?:\s.*)?)$`)

// Fold writes names that differ only in their host's number as host lists, such as "node[01-03,07] mlx5_0".
func Fold(all []string) (lists []string) {
	type pattern struct {
		before, after string
		digits        int
	}
	var numbers ordered.Groups[pattern, string]
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(all), Compare)) {
		key := pattern{before: name}
		number := ""
		if parts := numbered.FindStringSubmatch(name); parts != nil {
			number = parts[2]
			key = pattern{parts[1], parts[3], len(number)}
		}
		numbers.Add(key, number)
	}
	for _, key := range numbers.Keys {
		lists = append(lists, key.before+foldNumbers(numbers.Values[key])+key.after)
	}
	return lists
}

// foldNumbers takes ascending numbers of one width.
func foldNumbers(numbers []string) string {
	if len(numbers) == 1 {
		return numbers[0]
	}
	var ranges []string
	var first string
	var last int
	for i, number := range numbers {
		value, _ := strconv.Atoi(number) // it has nine digits at most
		if i > 0 && value == last+1 {
			ranges[len(ranges)-1] = first + "-" + number
		} else {
			first = number
			ranges = append(ranges, number)
		}
		last = value
	}
	return "[" + strings.Join(ranges, ",") + "]"
}
