package fabric

import (
	"madsh/internal/model/credit"
	"madsh/internal/model/topology"
)

// Severity ranks findings.
type Severity uint8

// The severities, worst first.
const (
	// Critical means that some traffic cannot pass, or that the subnet is not managed.
	Critical Severity = iota
	// Warning means that traffic passes, but slowly or with errors.
	Warning
	// Minor is worth a look, and may be intended or old.
	Minor
)

func (s Severity) String() string { return [...]string{"critical", "warning", "minor"}[s] }

// Finding is one thing that is wrong with a fabric.
type Finding struct {
	Severity Severity
	// Kind is one of those that package check lists.
	Kind              string
	Summary, Evidence string
	// Command is a madsh command that shows the fault.
	Command string
	// Port is where the fault is, or nil if it concerns no single port.
	Port *topology.Port
	// Weight orders findings of one kind, the greatest first.
	Weight float64
	// Turns are those of a credit loop, and Steps has a line of text for each.
	Turns []credit.Turn
	Steps []string
}
