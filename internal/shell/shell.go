package shell

import (
	"context"
	"strings"

	"madsh/internal/render"
	"madsh/internal/text"
)

func shellCommands() []*Command {
	status := []Arg{{Name: "STATUS", Kind: Number, Optional: true}}
	return []*Command{{
		Name: "use", Group: Shell, Summary: "change the local port, or the fabric",
		Help: `WHAT is a local port (mlx5_0, mlx5_0/2, or just 2), or one of: demo [NAME|FILE],
sim [SOCKNAME], replay FILE, and local for this host's adapters. If the new one
cannot be opened, the old one stays. Alone, use says which port is in use.`,
		Examples: []string{"use demo", "!use mlx5_0/2", "!use replay session.pcapng"},
		Args:     []Arg{{Name: "WHAT", Kind: Word, Optional: true}, {Name: "NAME", Kind: File, Optional: true}},
		Returns:  One, Run: runUse,
	}, {
		Name: "set", Group: Shell, Summary: "show or change the session's options",
		Help: `OPTION is a session flag without its dashes: see "help options". Writes can be
allowed this way only by a person at a terminal, never by a pipe or a script.`,
		Examples: []string{"set", "set timeout 200", "set json on"},
		Args:     []Arg{{Name: "OPTION", Kind: Word, Optional: true}, {Name: "VALUE", Kind: Word, Optional: true}},
		Run:      runSet,
	},
		{Name: "quit", Group: Shell, Summary: "leave the shell, as Ctrl-D does",
			Args: status, Returns: Nothing, Run: runQuit},
		{Name: "exit", Group: Shell, Summary: "the same as quit", Args: status, Returns: Nothing, Run: runQuit},
	}
}

func runQuit(_ context.Context, c *Call) error {
	status, _ := text.ParseUint(c.Arg(0))
	if status > 255 {
		return Usagef("an exit status is from 0 to 255")
	}
	return Quit(int(status))
}

func runUse(_ context.Context, c *Call) error {
	if len(c.Args) > 0 {
		if err := c.Use(c.Args); err != nil {
			return err
		}
	}
	fabric, err := c.Open()
	if err != nil {
		return err
	}
	return c.Emit(portItem{Port: fabric.Client.Port(), inUse: true})
}

func runSet(_ context.Context, c *Call) error {
	name, value, joined := strings.Cut(strings.TrimLeft(c.Arg(0), "-"), "=")
	name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	if !joined {
		value = c.Arg(1)
	}

	if joined || len(c.Args) > 1 {
		c.Reshape(Nothing)
		return c.Set(name, value)
	}
	settings, err := c.Options.Show(name)
	if err != nil {
		return err
	}
	for _, s := range settings {
		err := c.Emit(render.Result{
			Object: render.Object{
				render.Key("option", render.String(s.Name)), render.Key("value", render.String(s.Value)),
			},
			Print: func(p *render.Printer) { p.Row(render.Plain(s.Name), render.Plain(s.Value)) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}
