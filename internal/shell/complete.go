package shell

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
)

// Complete offers commands, flags, attributes, fields, values, node names and files.
func (s *Session) Complete(ctx context.Context, before string) Completion {
	tokens, open := tokenize(before)
	words := textsOf(tokens)
	if len(tokens) == 0 || tokens[len(tokens)-1].End < len(before) {
		words = append(words, "")
	}
	c := completer{Session: s, ctx: ctx, word: words[len(words)-1]}
	// A node's name must never reach the system's shell.
	if r, _ := cutRedirection(s.Commands, before); r.Operator == "" {
		c.complete(words[:len(words)-1])
	} else if strings.HasSuffix(r.Rest, c.word) {
		c.files()
	}
	slices.Sort(c.found)
	closing := ""
	if open != 0 && !c.partial {
		closing = string(open)
		for i, candidate := range c.found {
			if whole, ok := strings.CutSuffix(candidate, " "); ok {
				c.found[i] = whole + closing + " "
			}
		}
	}
	return Completion{
		Typed: c.word, Candidates: slices.Compact(c.found), Inside: c.inside, Quoted: open != 0, closing: closing,
	}
}

type completer struct {
	*Session
	ctx     context.Context
	word    string
	found   []string
	inside  []string
	partial bool // the word is an expression that goes on after the candidate
}

func (c *completer) offer(suffix string, candidates ...string) {
	for _, candidate := range candidates {
		if len(candidate) >= len(c.word) && strings.EqualFold(candidate[:len(c.word)], c.word) {
			c.found = append(c.found, candidate+suffix)
		}
	}
}

func (c *completer) complete(done []string) {
	for len(done) > 0 && strings.HasPrefix(done[0], "-") {
		f := flagNamed(&Command{}, done[0])
		done = done[1:]
		if !takesNextWord(f) {
			continue
		}
		if len(done) == 0 {
			c.flagValue(&Command{}, f)
			return
		}
		done = done[1:]
	}
	if len(done) == 0 && strings.HasPrefix(c.word, "-") {
		c.flags(&Command{Flags: SessionFlags()})
		return
	}
	c.commands(done)
	if len(done) == 0 {
		return
	}
	command, rest, err := Find(c.Commands, done)
	if err != nil {
		return
	}
	var args []string
	var pending *Flag
	for i, word := range rest {
		_, isTerm := CutTerm(word)
		switch arg := command.ArgAt(len(args)); {
		case pending != nil:
			pending = nil
		case len(word) > 1 && word[0] == '-':
			if f := flagNamed(command, word); takesNextWord(f) {
				pending = f
			}
		case arg != nil && arg.Kind == CommandLine:
			c.complete(rest[i:])
			return
		case !isTerm || command.Terms == "":
			args = append(args, word)
		}
	}
	arg := command.ArgAt(len(args))
	switch {
	case pending != nil:
		c.flagValue(command, pending)
	case strings.HasPrefix(c.word, "-"):
		c.flags(command)
	case command.Next != nil:
		next := command.Next(c.Session, args)
		c.value(command, next.Kind, next.Choices)
	case arg != nil && arg.Suggest != nil:
		if len(args) == 1 {
			c.commands(args) // a suggested word may be the first of a command's two
		}
		c.offer(" ", arg.Suggest(c.Session)...)
	case arg != nil:
		c.value(command, arg.Kind, arg.Choices)
	case command.Terms != "":
		c.terms(command, args)
	}
}

func takesNextWord(f *Flag) bool { return f != nil && f.Kind != Switch && f.Bare == "" }

func flagNamed(command *Command, word string) *Flag {
	name := strings.TrimLeft(word, "-")
	if f := command.Flag(name); f != nil {
		return f
	}
	if option := findOption(name); option != nil {
		return &option.Flag
	}
	return nil
}

func (c *completer) commands(done []string) {
	for _, command := range c.Commands {
		first, verb, _ := strings.Cut(command.Name, " ")
		if len(done) == 0 {
			c.offer(" ", first)
		} else if verb != "" && len(done) == 1 && strings.EqualFold(first, done[0]) {
			c.offer(" ", verb)
		}
	}
}

func (c *completer) flags(command *Command) {
	if name, value, ok := strings.Cut(c.word, "="); ok {
		if f := flagNamed(command, name); f != nil {
			c.word = value
			if f.Name == "demo" {
				c.offer(" ", scenarioNames()...)
			}
			c.flagValue(command, f)
		}
		return
	}
	for _, f := range command.Flags {
		c.offer(" ", "--"+f.Name)
	}
	c.offer(" ", "--json", "--csv")
	// The session's flags would bury the command's own, so they wait for a first letter.
	if len(c.word) > len("--") {
		for _, f := range SessionFlags() {
			c.offer(" ", "--"+f.Name)
		}
	}
}

func (c *completer) flagValue(command *Command, f *Flag) {
	if f.Items != nil {
		c.word = c.word[strings.LastIndexByte(c.word, ',')+1:]
		c.offer(" ", f.Items...)
	}
	c.value(command, f.Kind, f.Choices)
}

func (c *completer) value(command *Command, kind Kind, choices []string) {
	c.offer(" ", choices...)
	switch kind {
	case File:
		c.files()
	case CommandLine:
		c.commands(nil)
	case Target:
		c.targets()
	case Attribute:
		c.offer(" ", c.AttributeNames(command.Class)...)
	case Filter, FieldList:
		c.expression(command, kind)
	}
}

func (c *completer) expression(command *Command, kind Kind) {
	complete := filter.Complete
	if kind == FieldList {
		complete = filter.CompleteFields
	}
	c.partial = true
	options := filter.Options{Catalog: c.Catalog, Names: func() *names.Directory { return c.Names }}
	if command.Lists && command.Class == 0 {
		options.Keys = append([]string{}, command.Keys...)
	}
	c.word, c.found = complete(c.word, options)
}

func (c *completer) files() {
	dir, start := filepath.Split(c.word)
	entries, _ := os.ReadDir(filepath.Join(dir, ".")) // an unreadable directory has nothing to offer
	c.word = start
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			c.found = append(c.found, name+"/")
		} else {
			c.found = append(c.found, name+" ")
		}
	}
}

func (c *completer) terms(command *Command, args []string) {
	term, hasValue := CutTerm(c.word)
	attr, _ := c.Attribute(command.Class, strings.Join(args[:min(len(args), 1)], ""))
	if command.MoreTerms != nil && !hasValue {
		c.offer("=", command.MoreTerms(attr)...)
	}
	switch {
	case attr == nil:
	case hasValue:
		c.word = term.Value
		c.fieldValues(attr.Field(term.Name))
		if modifier := attr.ModifierLayout(); modifier != nil {
			c.fieldValues(modifier.Field(term.Name))
		}
	case command.Class == decode.ClassSA:
		for _, name := range request.FieldNames(attr.Layout) {
			if f := attr.Field(name); f != nil && !f.IsSelector() && f.Mask() != 0 {
				c.offer(operatorAfter(f), name)
			}
		}
	default:
		c.offer("=", request.OptionNames(attr)...)
	}
}

// FieldTerms is [Command.MoreTerms] for a command that writes, and so takes fields that no query can ask by.
func FieldTerms(attr *decode.Attribute) []string {
	if attr == nil {
		return nil
	}
	return slices.DeleteFunc(request.FieldNames(attr.Layout), func(name string) bool {
		f := attr.Field(name)
		return attr.Class() == decode.ClassSA && (f == nil || f.IsSelector() || f.Mask() != 0)
	})
}

// operatorAfter leaves the choice open where < and > would do as well.
func operatorAfter(f *decode.Field) string {
	if f.Selector() != nil {
		return ""
	}
	return "="
}

func (c *completer) fieldValues(f *decode.Field) {
	if f == nil {
		return
	}
	if kind := f.Kind(); kind == decode.KindLID || kind == decode.KindGID || kind == decode.KindGUID {
		c.targets()
	}
	if f.Kind() == decode.KindFlags {
		c.word = c.word[strings.LastIndexByte(c.word, ',')+1:]
	}
	for _, choice := range f.Choices() {
		// Spaces do not matter in a value, and an amount can do without its unit.
		word := strings.ReplaceAll(choice.Words, " ", "")
		if amount, _, _ := strings.Cut(choice.Words, " "); f.Kind() == decode.KindQuantity {
			if code, err := f.ParseUint(amount); err == nil && code == choice.Code {
				word = amount
			}
		}
		c.offer(" ", word)
	}
}

// NextForSet is [Command.Next] for a command that takes an option's name and then its value.
func NextForSet(_ *Session, args []string) Arg {
	if len(args) == 0 {
		return Arg{Kind: Word, Choices: settableOptions()}
	}
	switch option := findOption(args[0]); {
	case option == nil || len(args) > 1:
		return Arg{Kind: Word}
	case option.Kind == Switch:
		return Arg{Kind: Word, Choices: []string{"on", "off"}}
	default:
		return Arg{Kind: option.Kind, Choices: option.Choices}
	}
}

// NextForUse is [Command.Next] for the words of [Session.Use].
func NextForUse(s *Session, args []string) Arg {
	switch {
	case len(args) == 0:
		words := slices.Clone(fabricWords)
		if fabric := s.Opened(); fabric != nil {
			ports, _ := fabric.Ports() // no ports, nothing to offer
			for _, port := range ports {
				words = append(words, port.Name())
			}
		}
		return Arg{Kind: Word, Choices: words}
	case len(args) == 1 && args[0] == "demo":
		return Arg{Kind: File, Choices: scenarioNames()}
	case len(args) == 1 && args[0] == "replay":
		return Arg{Kind: File}
	}
	return Arg{Kind: Word}
}
