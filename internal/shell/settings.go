package shell

import (
	"context"
	"errors"
	"slices"
	"strings"

	"madsh/internal/text"
)

var fabricWords = []string{"demo", "sim", "replay", "local"}

func parseLocation(location Location, args []string) (Location, error) {
	what, name, _ := strings.Cut(args[0], "=")
	if len(args) > 1 {
		name = args[1]
	}
	switch {
	case what == "local":
		return Location{}, nil
	case what == "replay" && name == "":
		return location, Usagef("use replay needs a capture file")
	case slices.Contains(fabricWords, what):
		return Location{Fabric: what, Source: name}, nil
	}
	adapter := args[0]
	port := name
	if _, err := text.ParseUint(adapter); err == nil {
		port = adapter
		adapter = location.Adapter
	} else if slash := strings.LastIndexByte(adapter, '/'); slash > 0 && port == "" {
		port = adapter[slash+1:]
		adapter = adapter[:slash]
	}
	n, err := text.ParseUint(port)
	if port != "" && (err != nil || n > 254) {
		return location, Usagef("%q is not a port's number: `ports` lists the local ports", port)
	}
	location.Adapter = adapter
	location.Port = int(n)
	return location, nil
}

// Use opens the port or the fabric that the words name, and only then closes the old one.
func (s *Session) Use(ctx context.Context, words []string) error {
	location, err := parseLocation(s.Options.Location, words)
	if err != nil {
		return err
	}
	if err := s.protectLocation(location); err != nil {
		return err
	}
	fabric, err := s.open(ctx, location)
	if err != nil {
		return err
	}
	if location.Fabric == "" && s.Options.Fabric != "" && s.Options.AllowWrite {
		s.Notice("writes were allowed on %s, and are now off: this is a real fabric", s.Options.Fabric)
		s.Options.AllowWrite = false
	}
	// Another port may be in another subnet, where the same LIDs have other names.
	err = errors.Join(s.closeFabric(), s.resetNames())
	s.opening.Lock()
	defer s.opening.Unlock()
	fabric.Names = s.Names
	s.fabric = fabric
	s.Options.Location = location
	fabric.Client.SetOptions(s.ClientOptions()) // what may be sent depends on the fabric
	return err
}

// Set changes one of the session's options.
func (c *Call) Set(name, value string) error {
	option, err := settableOption(name)
	if err != nil {
		return err
	}
	isTyped := c.IsPrinted() && c.Ask != nil
	return c.change(isTyped, []Setting{{option.Name, value}})
}

// Show returns the value of one option, or if name is "", of all that [Call.Set] can change.
func (o *Options) Show(name string) ([]Setting, error) {
	names := []string{name}
	if name == "" {
		names = settableOptions()
	}
	var settings []Setting
	for _, name := range names {
		option, err := settableOption(name)
		if err != nil {
			return nil, err
		}
		settings = append(settings, Setting{option.Name, option.show(o)})
	}
	return settings, nil
}

func settableOption(name string) (*option, error) {
	option := findOption(name)
	switch {
	case option == nil:
		return nil, Usagef("no option is named %q%s", withoutKey(name), text.Hint(name, settableOptions()))
	case option.show == nil:
		return nil, Usagef("--%s is given when madsh starts; in the shell, `use` changes the port or the fabric, "+
			"and `export` saves the MADs so far", option.Name)
	}
	return option, nil
}

func settableOptions() []string {
	var names []string
	for _, option := range sessionOptions {
		if option.show != nil {
			names = append(names, option.Name)
		}
	}
	return names
}

// change applies settings to a running session, all or none. Only a person can allow writes.
func (s *Session) change(person bool, settings []Setting) error {
	for _, setting := range settings {
		if _, err := settableOption(setting.Name); err != nil {
			return err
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
	keyDir := s.keyDir
	s.Options = options
	if options.KeyDir != before.KeyDir {
		if err := s.openKeyDir(); err != nil {
			s.Options = before
			return err
		}
	}
	if options.NodeNameMap != before.NodeNameMap {
		if err := s.resetNames(); err != nil {
			s.Options = before
			s.keyDir = keyDir
			return err
		}
	}
	if options.Fabric == "replay" && options.At != before.At {
		// At another moment it is another fabric, whose LIDs may have other names.
		if err := errors.Join(s.closeFabric(), s.resetNames()); err != nil {
			return err
		}
	}
	s.UpdateRecording()
	if fabric := s.Opened(); fabric != nil {
		fabric.Names = s.Names
		fabric.Client.SetOptions(s.ClientOptions())
	}
	return nil
}
