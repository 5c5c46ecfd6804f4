package commands

import (
	"context"

	"madsh/internal/shell"
)

func runCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "run", Group: shell.Shell, Summary: "run a Starlark script, in which commands are functions",
		Help: `The script finds the words after its name in the list args. Commands and
attributes that it defines stay for the rest of the session. "help functions" has
the functions. A file that starts with #!/usr/bin/env madsh runs by itself.`,
		Examples: []string{"run examples/path-audit.star"},
		Args: []shell.Arg{
			{Name: "SCRIPT", Kind: shell.File},
			{Name: "ARGS", Kind: shell.File, Optional: true, Repeated: true},
		},
		Verbatim: true,
		Run: func(ctx context.Context, c *shell.Call) error {
			return c.RunScript(ctx, c.Args[0], c.Args[1:], c.Sink)
		},
	}}
}

const scriptsHelp = `Starlark is a small Python. It works in files (run FILE) and at the prompt, where
_ is the last result and a blank line ends a block.

Every command is a function: sa.get("PathRecord", SLID=22, DLID=24).DLID. Flags
and terms are keywords. Integers are wire values and strings are words; .meaning
has the words of a result. check=False returns a failure instead of stopping.
A name that Starlark keeps for itself takes a _: class_, list_, load_, set_.

Times subtract: frame.time - first.time is a duration, and so is
time.now() - frame.time.

"help functions" lists the other functions, and "help pmap" explains one.
"help variables" shows how to keep a command's result at the prompt.`
