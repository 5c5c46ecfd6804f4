package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"madsh/decode"
	"madsh/internal/model/codes"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/internal/transport/demo"
)

func helpCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "help", Group: shell.Shell, Summary: "explain a command, attribute, field, function, code or topic",
		Examples: []string{"help sa get", "help PathRecord", "help PortState", "help 0x1c", "help trap 128",
			"help pmap", "help targets"},
		Args: []shell.Arg{{Name: "TOPIC", Kind: shell.Word, Optional: true, Repeated: true, Suggest: helpTopics}},
		Run:  runHelp,
	}}
}

// topic is a help page that is neither a command's nor an attribute's.
type topic struct {
	name string
	show func(*shell.Call) error
}

func topics() []topic {
	return []topic{
		{"commands", helpAllCommands},
		{"options", helpOptions},
		{"attributes", helpAttributes},
		{"targets", page(targetsHelp)},
		{"values", page(valuesHelp)},
		{"filters", page(filtersHelp)},
		{"scripts", page(scriptsHelp)},
		{"variables", page(variablesHelp)},
		{"functions", helpFunctions},
		{"status", page(statusHelp + "\n\nFor a MAD's status, see `help statuses` or `help 0x1c`.")},
		{"statuses", listCodes(codes.Statuses)},
		{"traps", listCodes(codes.Traps)},
		{"rejects", listCodes(codes.Rejects)},
		{"demo", page(demoHelp())},
	}
}

// ManualTopics returns the headings and texts that end the man page.
func ManualTopics() [][2]string {
	return [][2]string{
		{"TARGETS", targetsHelp}, {"VALUES", valuesHelp}, {"VARIABLES", variablesHelp}, {"SCRIPTS", scriptsHelp},
		{"EXIT STATUS", statusHelp},
	}
}

func topicNames() []string { return text.Each(topics(), func(t topic) string { return t.name }) }

const targetsHelp = `A target is any of:
  22, 0x16              a LID
  0x0002c9030000a621    a node's or a port's GUID; also 0002:c903:0000:a621
  fe80::2:c903:0:a621   a GID
  0,1,3                 a directed route, which needs no subnet manager; dr:0 is the local node
  host-b                a node's name, or the host's name in it: node01 for "node01 mlx5_0"
  host-b/2              the same, by its port 2; without it, the first port
  self, sm              the local port, and the master subnet manager's

A read also takes part of a name, if it fits one node and splits no word or number:
leaf1 is never leaf10. It then says which node it took. A write takes no part.

TARGETS is one target, or many:
  node01                all of a host's adapters
  node[01-04,07],leaf1  a list, as Slurm writes it; [2-5,22] is a list of LIDs
  leaf*, node0?         a pattern for a whole name or a host's name
  @FILE                 any of these on each line
A read goes on past a target that fails, and exits 1. A write needs all its targets,
lists them and asks once. Quote brackets and patterns at a system shell.`

const valuesHelp = `Names of attributes and fields are the InfiniBand specification's. Case and
underscores do not matter, and short names such as PR and NI work too.

A value is a number, or the words that madsh prints for it:
  PortState=Active      a name
  MTU=2048, Rate=100    for a coded quantity, a decimal is the amount
  MTU=0x4               and hex is the wire code
  PacketLifeTime=1.07s  a time has its unit
  LinkWidthEnabled=1X,4X  flags are joined with commas
In scripts and JSON, integers are always wire values and strings are words.`

const statusHelp = `Exit statuses:
  0  done
  1  the fabric or the file failed, or the result is incomplete; what could be read is printed
  2  the command was wrong or refused, and changed nothing
  3  doctor, errors or explain found a fault
Results go to stdout; errors, notices and progress to stderr.`

func page(text string) func(*shell.Call) error {
	return func(c *shell.Call) error {
		return c.Emit(render.Result{
			Object: render.Object{render.Key("help", render.String(text))},
			Print:  func(p *render.Printer) { printLines(p, text) },
		})
	}
}

func printLines(p *render.Printer, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.Line(render.Plain(line))
	}
}

func runHelp(_ context.Context, c *shell.Call) error {
	if len(c.Args) == 0 {
		return helpOverview(c)
	}
	name := strings.Join(c.Args, " ")
	if pages := namedPages(c.Session, name); len(pages) > 0 {
		return emitAll(c, pages)
	}
	if i := slices.Index(topicNames(), cmp.Or(topicAliases[strings.ToLower(name)], strings.ToLower(name))); i >= 0 {
		return topics()[i].show(c)
	}
	if n, err := text.ParseUint(c.Args[len(c.Args)-1]); err == nil {
		return helpCode(c, strings.Join(c.Args[:len(c.Args)-1], " "), n)
	}
	if pages := attributePages(namedAttributes(c.Session, c.Args)); len(pages) > 0 {
		return emitAll(c, pages)
	}
	if pages := registerPages(name); len(pages) > 0 {
		return emitAll(c, pages)
	}
	if pages := namedFields(c.Session, name); len(pages) > 0 {
		return emitAll(c, pages)
	}
	if starlark.Universe.Has(name) {
		return page(name + " is Starlark's own, and much as in Python:\n" + starlarkSpec)(c)
	}
	if hint := text.Hint(name, helpTopics(c.Session)); hint != "" {
		return shell.Usagef("there is no help on %q%s", name, hint)
	}
	return shell.Usagef("there is no help on %q: `help` lists the commands and topics", name)
}

var topicAliases = map[string]string{"all": "commands", "trap": "traps", "reject": "rejects", "$": "variables"}

// namedPages finds commands, also as a script spells them, and functions. A name such as load is both.
func namedPages(s *shell.Session, name string) []render.Item {
	var pages []render.Item
	name = strings.TrimSuffix(name, "()")
	typed := strings.ReplaceAll(strings.TrimSuffix(name, "_"), ".", " ")
	for _, command := range s.Commands {
		if strings.EqualFold(command.Name, typed) || strings.EqualFold(firstWord(command), typed) {
			pages = append(pages, commandHelp{command})
		}
	}
	module, _, _ := strings.Cut(name, ".")
	for _, f := range Functions() {
		if f.Name() == module {
			pages = append(pages, f)
		}
	}
	return pages
}

func helpTopics(s *shell.Session) []string {
	names := slices.Concat(text.Each(s.Commands, firstWord), text.Each(Functions(), Function.Name),
		text.Each(decode.Registers(), (*decode.Register).Name))
	return slices.Concat(slices.Compact(names), topicNames(), s.AttributeNames(0))
}

// firstWord is "sa" for "sa get".
func firstWord(command *shell.Command) string {
	first, _, _ := strings.Cut(command.Name, " ")
	return first
}

func helpOptions(c *shell.Call) error {
	return emitEach(c, shell.SessionFlags(), func(f shell.Flag) render.Item {
		data := render.Object{
			render.Key("flag", render.String(f.Spelling())), render.Key("help", render.String(f.Description())),
		}
		return render.Result{Object: data, Print: func(p *render.Printer) { printFlag(p, f) }}
	})
}

func printFlag(p *render.Printer, f shell.Flag) {
	p.Row(render.Plain("  "+f.Spelling()), render.Plain(f.Description()))
}

type commandHelp struct{ *shell.Command }

func (h commandHelp) Data() render.Object {
	return render.Object{
		render.Key("command", render.String(h.Name)), render.Key("usage", render.String(h.Usage())),
		render.Key("summary", render.String(h.Summary)),
	}
}

func (h commandHelp) Text(p *render.Printer) {
	p.Gap()
	p.Line(render.Plain(h.Usage()).As(render.Strong))
	p.Linef("  %s", h.Summary)
	if h.Help != "" {
		p.Gap()
		printLines(p, h.Help)
	}
	if len(h.Flags) > 0 {
		p.Gap()
	}
	for _, flag := range h.Flags {
		printFlag(p, flag)
	}
	if len(h.Examples) > 0 {
		p.Gap()
		p.Linef("Examples:")
	}
	for _, example := range h.Examples {
		p.Linef("  %s", strings.TrimPrefix(example, "!"))
	}
}

func demoHelp() string {
	text := "--demo=NAME, or `use demo NAME`, opens a fabric that lives in memory:\n"
	for _, scenario := range demo.Scenarios() {
		text += fmt.Sprintf("  %-14s%s\n", scenario.Name, scenario.Summary)
	}
	return text + `
--demo=FILE builds one from ibnetdiscover's output or an ibsim net file.
-C and -P choose the node and port to send from, as in -C host-b -P 2.`
}
