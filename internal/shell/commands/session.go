package commands

import (
	"context"
	"strings"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

func shellCommands() []*shell.Command {
	status := []shell.Arg{{Name: "STATUS", Kind: shell.Number, Optional: true}}
	return []*shell.Command{{
		Name: "use", Group: shell.Shell, Summary: "change the local port, or the fabric",
		Help: `WHAT is a local port (mlx5_0, mlx5_0/2, or just 2), or one of: demo [NAME|FILE],
sim [SOCKNAME], replay FILE, and local for this host's adapters. If the new one
cannot be opened, the old one stays. Alone, use says which port is in use.`,
		Examples: []string{"use demo", "!use mlx5_0/2", "!use replay session.pcapng"},
		Args: []shell.Arg{
			{Name: "WHAT", Kind: shell.Word, Optional: true},
			{Name: "NAME", Kind: shell.File, Optional: true},
		},
		Returns: shell.One, Next: shell.NextForUse, Run: runUse,
	}, {
		Name: "set", Group: shell.Shell, Summary: "show or change the session's options",
		Help: `OPTION is a session flag without its dashes: see "help options". Writes can be
allowed this way only by a person at a terminal, never by a pipe or a script.`,
		Examples: []string{"set", "set timeout 200", "set json on"},
		Args: []shell.Arg{
			{Name: "OPTION", Kind: shell.Word, Optional: true},
			{Name: "VALUE", Kind: shell.Word, Optional: true},
		},
		Next: shell.NextForSet, Run: runSet,
	},
		{Name: "quit", Group: shell.Shell, Summary: "leave the shell, as Ctrl-D does",
			Args: status, Returns: shell.Nothing, Run: runQuit},
		{Name: "exit", Group: shell.Shell, Summary: "the same as quit",
			Args: status, Returns: shell.Nothing, Run: runQuit},
	}
}

func runQuit(_ context.Context, c *shell.Call) error {
	status, _ := text.ParseUint(c.Arg(0))
	if status > 255 {
		return shell.Usagef("an exit status is from 0 to 255")
	}
	return shell.Quit(int(status))
}

func runUse(ctx context.Context, c *shell.Call) error {
	if len(c.Args) > 0 {
		if err := c.Use(ctx, c.Args); err != nil {
			return err
		}
	}
	fabric, err := c.Open(ctx)
	if err != nil {
		return err
	}
	return c.Emit(portItem{Port: fabric.Client.Port(), inUse: true})
}

func runSet(_ context.Context, c *shell.Call) error {
	name, value, joined := strings.Cut(strings.TrimLeft(c.Arg(0), "-"), "=")
	name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	if !joined {
		value = c.Arg(1)
	}

	if joined || len(c.Args) > 1 {
		c.Reshape(shell.Nothing)
		return c.Set(name, value)
	}
	settings, err := c.Options.Show(name)
	if err != nil {
		return err
	}
	return emitEach(c, settings, func(s shell.Setting) render.Item {
		return render.Result{
			Object: render.Object{
				render.Key("option", render.String(s.Name)), render.Key("value", render.String(s.Value)),
			},
			Print: func(p *render.Printer) { p.Row(render.Plain(s.Name), render.Plain(s.Value)) },
		}
	})
}
