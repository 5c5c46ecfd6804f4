package commands

import (
	"context"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

func historyCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "history", Group: shell.Shell, Summary: "list the lines typed at the prompt, or the last N",
		Lists: true, Keys: []string{"number", "line"}, HasOnlyKeys: true,
		Help: `Lines that may contain a key are left out. To search, type "history | grep WORD",
or Ctrl-R.`,
		Examples: []string{"history", "history 10"},
		Args:     []shell.Arg{{Name: "N", Kind: shell.Number, Optional: true}},
		Run:      runHistory,
	}}
}

func runHistory(_ context.Context, c *shell.Call) error {
	if c.History == nil {
		return nil
	}
	lines, err := c.History()
	if err != nil {
		return err
	}
	first := 0
	if n, err := text.ParseUint(c.Arg(0)); err == nil {
		first = max(0, len(lines)-int(n))
	}
	for i := first; i < len(lines); i++ {
		// A number that was typed earlier may have become a key since.
		if c.MayHoldKey(lines[i]) {
			continue
		}
		err := c.Emit(render.Result{
			Object: render.Object{render.Key("number", render.Int(i+1)), render.Key("line", render.String(lines[i]))},
			Print:  func(p *render.Printer) { p.Linef("%4d  %s", i+1, lines[i]) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}
