package commands

import (
	"slices"
	"strconv"
	"strings"

	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// exitShortName is for a port that a table gives by number, and that the node may not have.
func exitShortName(n *topology.Node, number uint8) string {
	if p := n.Port(int(number)); p != nil {
		return p.ShortName()
	}
	return strconv.Itoa(int(number))
}

// labelledPorts is [portWords] with the labels of a few ports, as in "ports 3-4 (labels 2/1, 2/2)".
func labelledPorts(n *topology.Node, numbers []uint8) string {
	const maxLabels = 8
	var labels []string
	for _, number := range numbers {
		if p := n.Port(int(number)); p != nil && p.Label != "" {
			labels = append(labels, p.Label)
		}
	}
	switch {
	case labels == nil || len(labels) < len(numbers) || len(labels) > maxLabels:
		return portWords(numbers)
	case len(labels) == 1:
		return n.ExitName(numbers[0])
	}
	return portWords(numbers) + " (labels " + strings.Join(labels, ", ") + ")"
}

// noticeWrongGuesses explains why other commands show another label for some of these nodes' ports.
func noticeWrongGuesses(c *shell.Call, nodes []*topology.Node) {
	for _, n := range nodes {
		if i := slices.IndexFunc(n.Ports, func(p topology.Port) bool { return p.WrongGuess != "" }); i >= 0 {
			c.Notice("%s is labelled %s by commands that only guess, such as links; "+
				"on such switches, trust only labels without a question mark",
				render.Printable(c.Namer().NodePort(&n.Ports[i])), n.Ports[i].WrongGuess)
			return
		}
	}
}
