package shell

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
)

// completionTimeout bounds the query for node names that a Tab may cause.
const completionTimeout = 2 * time.Second

// Completion is what could finish the text before the cursor.
type Completion struct {
	// Typed is the end of that text which each candidate starts with, but for case.
	Typed string
	// Candidates end in a space if they are whole words.
	Candidates []string
	// Quoted is true inside quotes, where a space needs no backslash.
	Quoted bool
}

// Complete offers commands, flags, attributes, fields, values, node names and files.
func (s *Session) Complete(ctx context.Context, before string) Completion {
	tokens, open := Tokenize(before)
	var words []string
	for _, token := range tokens {
		words = append(words, token.Text)
	}
	if len(tokens) == 0 || tokens[len(tokens)-1].End < len(before) {
		words = append(words, "")
	}
	c := completer{Session: s, ctx: ctx, word: words[len(words)-1]}
	c.complete(words[:len(words)-1])
	slices.Sort(c.found)
	if open != 0 && !c.partial {
		for i, candidate := range c.found {
			if whole, ok := strings.CutSuffix(candidate, " "); ok {
				c.found[i] = whole + string(open) + " "
			}
		}
	}
	return Completion{Typed: c.word, Candidates: slices.Compact(c.found), Quoted: open != 0}
}

type completer struct {
	*Session
	ctx     context.Context
	word    string
	found   []string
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
			c.value(&Command{}, f.Kind, f.Choices)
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
	for _, word := range rest {
		_, isTerm := CutTerm(word)
		switch {
		case pending != nil:
			pending = nil
		case len(word) > 1 && word[0] == '-':
			if f := flagNamed(command, word); takesNextWord(f) {
				pending = f
			}
		case !isTerm || command.Terms == "":
			args = append(args, word)
		}
	}
	arg := command.ArgAt(len(args))
	switch {
	case pending != nil:
		c.value(command, pending.Kind, pending.Choices)
	case strings.HasPrefix(c.word, "-"):
		c.flags(command)
	case command.Name == "set" || command.Name == "use":
		c.shellWords(command, args)
	case arg != nil && arg.Suggest != nil:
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
	wantsVerb := len(done) == 1 || len(done) == 2 && done[0] == "help"
	for _, command := range c.Commands {
		first, verb, _ := strings.Cut(command.Name, " ")
		if len(done) == 0 {
			c.offer(" ", first)
		} else if verb != "" && wantsVerb && strings.EqualFold(first, done[len(done)-1]) {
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
			c.value(command, f.Kind, f.Choices)
		}
		return
	}
	for _, f := range command.Flags {
		c.offer(" ", "--"+f.Name)
	}
	c.offer(" ", "--json", "--csv")
}

func (c *completer) value(command *Command, kind Kind, choices []string) {
	c.offer(" ", choices...)
	switch kind {
	case File:
		c.files()
	case Target:
		c.targets()
	case Attribute:
		c.offer(" ", c.AttributeNames(command.Class)...)
	case Filter, FieldList:
		c.expression(kind)
	}
}

func (c *completer) expression(kind Kind) {
	complete := filter.Complete
	if kind == FieldList {
		complete = filter.CompleteFields
	}
	c.partial = true
	options := filter.Options{Catalog: c.Catalog, Names: func() *names.Directory { return c.Names }}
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

func (c *completer) targets() {
	if fabric := c.Opened(); fabric != nil && !c.Options.NoNames {
		ctx, cancel := context.WithTimeout(c.ctx, completionTimeout)
		defer cancel()
		_, _ = fabric.EndPorts(ctx) // whatever names it learnt are offered
	}
	c.offer(" ", "self", "sm")
	c.offer(" ", c.Names.All()...)
}

func (c *completer) terms(command *Command, args []string) {
	term, hasValue := CutTerm(c.word)
	if command.Name == "mad" && !hasValue {
		c.offer("=", request.MADTerms...)
	}
	attr, _ := c.Attribute(command.Class, strings.Join(args[:min(len(args), 1)], ""))
	switch {
	case attr == nil:
	case hasValue:
		c.word = term.Value
		c.fieldValues(attr.Field(term.Name))
	case command.Class == decode.ClassSA:
		for _, name := range request.FieldNames(attr.Layout) {
			if f := attr.Field(name); f != nil && !f.IsSelector() && (f.Mask() != 0 || command.Name == "sa set") {
				c.offer(operatorAfter(f), name)
			}
		}
	case strings.HasSuffix(command.Name, " set"):
		c.offer("=", request.FieldNames(attr.Layout)...)
		fallthrough
	default:
		c.offer("=", request.OptionNames(attr)...)
	}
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

func (c *completer) shellWords(command *Command, args []string) {
	switch {
	case command.Name == "set" && len(args) == 0:
		c.offer(" ", settableOptions()...)
	case command.Name == "set" && len(args) == 1:
		if option := findOption(args[0]); option != nil && option.Kind == Switch {
			c.offer(" ", "on", "off")
		} else if option != nil {
			c.value(command, option.Kind, option.Choices)
		}
	case len(args) == 0:
		c.offer(" ", fabricWords...)
		if fabric := c.Opened(); fabric != nil {
			ports, _ := fabric.Ports() // no ports, nothing to offer
			for _, port := range ports {
				c.offer(" ", port.Name())
			}
		}
	case len(args) == 1 && (args[0] == "demo" || args[0] == "replay"):
		if args[0] == "demo" {
			c.offer(" ", scenarioNames()...)
		}
		c.files()
	}
}
