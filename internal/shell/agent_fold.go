package shell

import (
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
)

// A switch has an SL-to-VL table for each pair of ports, and most are the same.

// portSpan is a set of port numbers in rising order.
type portSpan []uint64

// String returns "port 3", or "ports 0-2, 4".
func (s portSpan) String() string {
	var runs []string
	for start := 0; start < len(s); {
		end := start
		for end+1 < len(s) && s[end+1] == s[end]+1 {
			end++
		}
		if end == start {
			runs = append(runs, fmt.Sprint(s[start]))
		} else {
			runs = append(runs, fmt.Sprintf("%d-%d", s[start], s[end]))
		}
		start = end + 1
	}
	if len(s) == 1 {
		return "port " + runs[0]
	}
	return "ports " + strings.Join(runs, ", ")
}

// tableGroup is some input ports' tables for one output port, which have the same content.
type tableGroup struct {
	// first is the index of the answer that stands for them.
	first  int
	inputs portSpan
}

// groups puts equal SL-to-VL tables together if fold is set. Any other answer
// is a group by itself. The answers are those to the same requests at different
// times, and one that is nil is left out.
func (q *agentQuery) groups(fold bool, answers ...[]decode.MAD) []tableGroup {
	var groups []tableGroup
	var keys []string
	for i, answer := range answers[0] {
		if answer == nil {
			continue
		}
		if !q.hasInputPorts {
			groups = append(groups, tableGroup{first: i})
			continue
		}
		input, _ := q.modifierField(answer, "InputPort")
		output, _ := q.modifierField(answer, "Port")
		key := output.String()
		for _, list := range answers {
			key += " " + string(q.attr.View(list[i]).Bytes())
		}
		if at := slices.Index(keys, key); fold && at >= 0 {
			groups[at].inputs = append(groups[at].inputs, input.Wire())
			continue
		}
		keys = append(keys, key)
		groups = append(groups, tableGroup{i, portSpan{input.Wire()}})
	}
	return groups
}
