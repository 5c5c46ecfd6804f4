package shell

import (
	"context"
	"errors"
	"slices"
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
		{Name: "quit", Group: Shell, Summary: "leave the shell, as Ctrl-D does", Args: status, Returns: Nothing, Run: runQuit},
		{Name: "exit", Group: Shell, Summary: "the same as quit", Args: status, Returns: Nothing, Run: runQuit},
	}
}

func runQuit(_ context.Context, c *Call) error {
	status, _ := parseNumber(c.Arg(0))
	if status > 255 {
		return Usagef("an exit status is from 0 to 255")
	}
	return Quit(int(status))
}

var fabricWords = []string{"demo", "sim", "replay", "local"}

func runUse(_ context.Context, c *Call) error {
	if len(c.Args) > 0 {
		place, err := parsePlace(c.Options.Place, c.Args)
		if err != nil {
			return err
		}
		if err := c.move(place); err != nil {
			return err
		}
	}
	fabric, err := c.Open()
	if err != nil {
		return err
	}
	return c.Emit(portItem{Port: fabric.Client.Port(), inUse: true})
}

func parsePlace(place Place, args []string) (Place, error) {
	what, name, _ := strings.Cut(args[0], "=")
	if len(args) > 1 {
		name = args[1]
	}
	switch {
	case what == "local":
		return Place{}, nil
	case what == "replay" && name == "":
		return place, Usagef("use replay needs a capture file")
	case slices.Contains(fabricWords, what):
		return Place{Fabric: what, Source: name}, nil
	}
	adapter := args[0]
	port := name
	if _, err := parseNumber(adapter); err == nil {
		adapter, port = place.Adapter, adapter
	} else if slash := strings.LastIndexByte(adapter, '/'); slash > 0 && port == "" {
		adapter, port = adapter[:slash], adapter[slash+1:]
	}
	n, err := parseNumber(port)
	if port != "" && (err != nil || n > 254) {
		return place, Usagef("%q is not a port's number: `ports` lists the local ports", port)
	}
	place.Adapter = adapter
	place.Port = int(n)
	return place, nil
}

// move opens another port or fabric, and only then lets go of the old one.
func (s *Session) move(place Place) error {
	if err := s.protectPlace(place); err != nil {
		return err
	}
	fabric, err := s.open(place)
	if err != nil {
		return err
	}
	if place.Fabric == "" && s.Options.Fabric != "" && s.Options.AllowWrite {
		s.Notice("writes were allowed on %s, and are now off: this is a real fabric", s.Options.Fabric)
		s.Options.AllowWrite = false
	}
	// Another port may be in another subnet, where the same LIDs have other names.
	err = errors.Join(s.closeFabric(), s.resetNames())
	s.opening.Lock()
	defer s.opening.Unlock()
	fabric.Names = s.Names
	s.fabric = fabric
	s.Options.Place = place
	fabric.Client.SetOptions(s.clientOptions()) // what may be sent depends on the fabric
	return err
}

func runSet(_ context.Context, c *Call) error {
	name, value, joined := strings.Cut(strings.TrimLeft(c.Arg(0), "-"), "=")
	name = strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	if !joined {
		value = c.Arg(1)
	}
	chosen := findOption(name)
	switch {
	case name != "" && chosen == nil:
		return Usagef("no option is named %q%s", withoutKey(name), text.Hint(name, settableOptions()))
	case joined || len(c.Args) > 1:
		c.reshape(Nothing)
		return c.change(c.ByPerson(), []Setting{{chosen.Name, value}})
	case chosen != nil && chosen.show == nil:
		return errFixed(chosen)
	}
	for _, option := range sessionOptions {
		if option.show == nil || chosen != nil && option.Name != chosen.Name {
			continue
		}
		value := option.show(&c.Options)
		err := c.Emit(render.Result{
			Object: render.Object{render.Key("option", render.String(option.Name)), render.Key("value", render.String(value))},
			Print:  func(p *render.Printer) { p.Row(render.Plain(option.Name), render.Plain(value)) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ByPerson reports whether the command was typed, not called by a script.
func (c *Call) ByPerson() bool { return c.IsPrinted() && c.Ask != nil }

func settableOptions() []string {
	var names []string
	for _, option := range sessionOptions {
		if option.show != nil {
			names = append(names, option.Name)
		}
	}
	return names
}

func errFixed(o *option) error {
	return Usagef("--%s is given when madsh starts; in the shell, `use` changes the port or the fabric, and `export` saves the MADs so far", o.Name)
}

// change applies settings to a running session, all or none. Only a person can allow writes.
func (s *Session) change(person bool, settings []Setting) error {
	for _, setting := range settings {
		if option := findOption(setting.Name); option.show == nil {
			return errFixed(option)
		}
	}
	if err := s.ProtectSettings(settings); err != nil {
		return err
	}
	options := s.Options
	if err := options.apply(settings); err != nil {
		return err
	}
	if options.AllowWrite && !s.Options.AllowWrite && !person {
		return Usagef("a pipe or a script cannot allow its own writes: start madsh with --allow-write")
	}
	return s.adopt(options)
}

func (s *Session) adopt(options Options) error {
	before := s.Options
	s.Options = options
	if options.NodeNameMap != before.NodeNameMap {
		if err := s.resetNames(); err != nil {
			s.Options = before
			return err
		}
	}
	s.UpdateRecording()
	if fabric := s.Opened(); fabric != nil {
		fabric.Names = s.Names
		fabric.Client.SetOptions(s.clientOptions())
	}
	return nil
}
