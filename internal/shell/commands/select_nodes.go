package commands

import (
	"errors"
	"strings"

	"madsh/internal/fabric/query"
	"madsh/internal/model/names"
	"madsh/internal/shell"
)

// nodeWords returns what --node names. A list stays whole, since only the capture can show whether it is
// one node's name, but its addresses are words of their own.
func nodeWords(c *shell.Call) ([]string, error) {
	var words []string
	for _, value := range nodeFlag.Values(c) {
		text, err := c.TargetText(value)
		if err != nil {
			return nil, err
		}
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			words = append(words, line)
			if !names.IsList(line) || query.IsAddress(line) {
				continue
			}
			members, err := names.Expand(line)
			if errors.Is(err, names.ErrTooMany) {
				return nil, shell.Usagef("--node: %w", err)
			}
			for _, member := range members {
				if query.IsAddress(member) {
					words = append(words, member)
				}
			}
		}
		if len(words) > maxRuns {
			return nil, shell.Usagef("--node takes at most %d lines and addresses", maxRuns)
		}
	}
	return words, nil
}
