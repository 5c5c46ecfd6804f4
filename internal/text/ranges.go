package text

import (
	"strconv"
	"strings"
)

// Ranges writes numbers that are in rising order as "1-4,7".
func Ranges(numbers []uint8) string {
	var parts []string
	for start := 0; start < len(numbers); {
		end := start
		for end+1 < len(numbers) && numbers[end+1] == numbers[end]+1 {
			end++
		}
		part := strconv.Itoa(int(numbers[start]))
		if end > start {
			part += "-" + strconv.Itoa(int(numbers[end]))
		}
		parts = append(parts, part)
		start = end + 1
	}
	return strings.Join(parts, ",")
}
