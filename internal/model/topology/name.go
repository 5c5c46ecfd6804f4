package topology

import (
	"fmt"
	"regexp"
	"strconv"

	"madsh/decode"
)

// Recording is a transport that may replay a capture.
type Recording interface {
	// RecordedPort returns a port as the capture shows it, or nil.
	RecordedPort(node decode.GUID, number uint8) *Port
}

// GuessLabel gives a port a label that ends in a question mark, unless it has a sure one.
func (p *Port) GuessLabel(guess string) {
	if guess != "" && !p.IsLabelSure {
		p.Label = guess + "?"
	}
}

// SetLabel gives a port the label that its switch states, which is "" for a port that is not on the front panel.
func (p *Port) SetLabel(label string) {
	if !p.IsLabelSure && p.Label != label+"?" {
		p.WrongGuess = p.Label
	}
	p.Label = label
	p.IsLabelSure = true
}

var labelPattern = regexp.MustCompile(` \((label )?[0-9/]+\??\)`)

// WithoutLabels takes the labels out of a text that names ports, since one run may know more of them than another.
func WithoutLabels(text string) string { return labelPattern.ReplaceAllString(text, "") }

// Name names a port within its node, as "port 1", "port 3 (label 2/1)" or "plane 2".
func (p *Port) Name() string {
	if p.Planes() != nil {
		return fmt.Sprintf("plane %d", p.Number)
	}
	if p.Label != "" {
		return fmt.Sprintf("port %d (label %s)", p.Number, p.Label)
	}
	return fmt.Sprintf("port %d", p.Number)
}

// ShortName is for a table's column of ports, as "1" or "3 (2/1)".
func (p *Port) ShortName() string {
	if p.Label != "" {
		return fmt.Sprintf("%d (%s)", p.Number, p.Label)
	}
	return strconv.Itoa(int(p.Number))
}

// ExitName names a port that a table gives by number, and that the node may not have.
func (n *Node) ExitName(number uint8) string {
	if p := n.Port(int(number)); p != nil {
		return p.Name()
	}
	return fmt.Sprintf("port %d", number)
}
