package shell

import "slices"

// Builtin returns the built-in commands. Each file of commands gives a
// function, one a line here, since a command may itself read the table.
func Builtin() []*Command {
	return slices.Concat(
		agentCommands(),
		saCommands(),
		madCommands(),
		portsCommands(),
		sweepCommands(),
		snapshotCommands(),
		routeCommands(),
		countersCommands(),
		pingCommands(),
		sniffCommands(),
		serveCommands(),
		decodeCommands(),
		exportCommands(),
		analysisCommands(),

		runCommands(),
		shellCommands(),
		helpCommands(),
		completionCommands(),
	)
}
