package names

import (
	"fmt"
	"strconv"
	"strings"
)

// The limits of a list.
const (
	// MaxMembers is more than a subnet has LIDs, and is Slurm's limit on a range.
	MaxMembers = 65536
	// maxMemberLength is well above the 64 bytes of a node's description.
	maxMemberLength = 255
)

// ErrTooMany means that a list has more than [MaxMembers] members.
var ErrTooMany = fmt.Errorf("a list of targets has at most %d members", MaxMembers)

// IsList reports whether text has the punctuation of a host list or a pattern. A name may have it too.
func IsList(text string) bool { return strings.ContainsAny(text, ",[]*?\n") }

// IsPattern reports whether a list's member has a wildcard.
func IsPattern(member string) bool { return strings.ContainsAny(member, "*?") }

// Split cuts a list at the separators that are outside brackets. It trims the parts, and drops empty ones.
func Split(list, separators string) []string {
	var parts []string
	start := 0
	inBrackets := false
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || !inBrackets && strings.IndexByte(separators, list[i]) >= 0:
			if part := strings.TrimSpace(list[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		case list[i] == '[' || list[i] == ']':
			inBrackets = list[i] == '['
		}
	}
	return parts
}

// Expand lists the members of a host list as Slurm writes it, such as "rack[1-2]n[01-04,07],login".
// The first number of a range sets the width of all, and the last bracket varies fastest.
func Expand(list string) ([]string, error) {
	var members []string
	for _, part := range Split(list, ",") {
		more, err := expandPart(part, MaxMembers-len(members))
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return members, nil
}

func expandPart(part string, room int) ([]string, error) {
	members := []string{""}
	for rest := part; rest != ""; {
		literal, after, hasBracket := strings.Cut(rest, "[")
		ranges, after, isClosed := strings.Cut(after, "]")
		if strings.Contains(literal, "]") || hasBracket && !isClosed {
			return nil, fmt.Errorf("the brackets of %.80q do not pair up", part)
		}
		numbers := []string{""}
		if hasBracket {
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, fmt.Errorf("%.80q: %w", part, err)
			}
		}
		if len(members) > room/len(numbers) {
			return nil, fmt.Errorf("%.80q: %w", part, ErrTooMany)
		}
		longer := make([]string, 0, len(members)*len(numbers))
		for _, member := range members {
			for _, number := range numbers {
				if len(member)+len(literal)+len(number) > maxMemberLength {
					return nil, fmt.Errorf("%.80q is too long: a target has at most %d bytes", part, maxMemberLength)
				}
				longer = append(longer, member+literal+number)
			}
		}
		members = longer
		rest = after
	}
	return members, nil
}

func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for span := range strings.SplitSeq(ranges, ",") {
		first, last, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, 10, 63)
		high, highErr := strconv.ParseUint(last, 10, 63)
		switch {
		case lowErr != nil || highErr != nil || len(first) > maxMemberLength:
			return nil, fmt.Errorf("%.20q is not a number, or a range such as 01-04", span)
		case low > high:
			return nil, fmt.Errorf("the range %s runs backwards", span)
		case high-low >= uint64(MaxMembers-len(numbers)):
			return nil, ErrTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}

// Keys returns what a list's member is compared with, best first and in lower case: the whole name,
// the host's name, and the host's name without its domain.
func Keys(name string) [3]string {
	host := strings.ToLower(HostName(name))
	short, _, _ := strings.Cut(host, ".")
	return [3]string{strings.ToLower(strings.TrimSpace(name)), host, short}
}

// Glob reports whether a pattern covers the whole of a text. A * is any text, and a ? is any one
// character. Unlike in a path, a slash or a backslash is nothing special.
func Glob(pattern, text string) bool {
	want := []rune(pattern)
	have := []rune(text)
	star := -1 // in want
	covered := 0
	i := 0
	for j := 0; j < len(have); {
		switch {
		case i < len(want) && want[i] == '*':
			star = i
			covered = j
			i++
		case i < len(want) && (want[i] == '?' || want[i] == have[j]):
			i++
			j++
		case star >= 0:
			covered++
			i = star + 1
			j = covered
		default:
			return false
		}
	}
	return strings.Trim(string(want[i:]), "*") == ""
}
