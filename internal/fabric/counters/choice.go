package counters

import (
	"errors"
	"fmt"
	"strings"

	"madsh/internal/text"
)

// Choice is the ports that a user asked for. The zero Choice is all of a
// switch's, and of an adapter the one that was addressed, with all its planes.
type Choice struct {
	All     bool
	Numbers []uint8
}

// ChoiceError means that the node cannot have a port that was asked for.
type ChoiceError struct{ error }

func (e ChoiceError) Unwrap() error { return e.error }

// ParseChoice reads 3, 1,3-5, all or 255.
func ParseChoice(word string) (choice Choice, _ error) {
	if strings.EqualFold(word, "all") {
		return Choice{All: true}, nil
	}
	var chosen [AllPorts + 1]bool
	for part := range strings.SplitSeq(word, ",") {
		first, last, ok := text.ParseRange(part, AllPorts)
		if !ok {
			return choice, fmt.Errorf("PORTS is 3, 1,3-5, all or 255, not %q", word)
		}
		for ; first <= last; first++ {
			chosen[first] = true
		}
	}
	for number, is := range chosen {
		if is {
			choice.Numbers = append(choice.Numbers, uint8(number))
		}
	}
	if chosen[AllPorts] && len(choice.Numbers) > 1 {
		return choice, errors.New("port 255 stands for all ports, so it cannot be in a list")
	}
	return choice, nil
}

// Of returns the chosen ports of a node that has some number of them.
func (c Choice) Of(ports uint8) []uint8 {
	if !c.All {
		return c.Numbers
	}
	var numbers []uint8
	for number := range ports {
		numbers = append(numbers, number+1)
	}
	return numbers
}

// SortMissing divides the reasons of [Selection.Missing]: an adapter's spare port is no failure of "all".
func (c Choice) SortMissing(reasons []error) (spare []error, failure error) {
	for _, reason := range reasons {
		if c.All && errors.Is(reason, ErrNoLID) {
			spare = append(spare, reason)
		} else {
			failure = errors.Join(failure, reason)
		}
	}
	return spare, failure
}
