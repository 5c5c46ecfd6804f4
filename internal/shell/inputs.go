package shell

import (
	"context"
	"os"
	"strings"
)

// protectStart guards what a session has read before it exists.
func (s *Session) protectStart() error {
	if stdin, ok := s.Stdin.(*os.File); ok {
		s.Files.ProtectOpen("standard input", stdin)
	}
	settings := []Setting{{"node-name-map", s.Options.NodeNameMap}}
	for _, option := range sessionOptions {
		if option.key != nil && s.Getenv != nil {
			settings = append(settings, Setting{option.Name, s.Getenv(keyVariable(option.Name))})
		}
	}
	if err := s.ProtectSettings(settings); err != nil {
		return err
	}
	return s.protectLocation(s.Options.Location)
}

// ProtectSettings keeps the files that session flags name from being written over.
func (s *Session) ProtectSettings(settings []Setting) error {
	for _, setting := range settings {
		option := findOption(setting.Name)
		path, isKeyFile := strings.CutPrefix(setting.Value, "@")
		switch {
		case option.Kind == File && option.Name != "record":
			path = setting.Value
		case option.key == nil || !isKeyFile:
			continue
		}
		if err := s.Files.Protect(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) protectLocation(location Location) error {
	if location.Fabric != "replay" && location.Fabric != "demo" {
		return nil
	}
	return s.Files.Protect(location.Source)
}

// inputs lists the files that a command's words name for it to read. A script's
// words are left out: the commands and functions that it calls protect their own inputs.
func (in *Invocation) inputs() []string {
	if in.Command.RunsOthers() {
		return nil
	}
	var paths []string
	for i, value := range in.Args {
		if arg := in.Command.ArgAt(i); arg.Kind == File && !arg.Output && value != "-" {
			paths = append(paths, value)
		}
	}
	for _, flag := range in.Command.Flags {
		if flag.Kind == File && !flag.Output {
			paths = append(paths, in.Flags[flag.Name]...)
		}
	}
	return paths
}

// runGuarded checks a command, and runs it while nothing can write over its inputs.
func (c *Call) runGuarded(ctx context.Context) error {
	if err := c.Check(); err != nil {
		return err
	}
	if err := c.checkMoment(); err != nil {
		return err
	}
	for _, path := range c.inputs() {
		done, err := c.Files.Use(path)
		defer done()
		if err != nil {
			return err
		}
	}
	if c.WantsEveryRow() {
		return c.runListing(ctx)
	}
	return c.Command.Run(ctx, c)
}
