package commands

import (
	"strings"

	"madsh/internal/render"
	"madsh/internal/shell"
)

// Function is the help on a name that scripts start with. The script package's tests run each example.
type Function struct{ Signature, Summary, Example string }

// Name returns the signature without its parameters.
func (f Function) Name() string {
	name, _, _ := strings.Cut(f.Signature, "(")
	return name
}

// Functions lists what madsh gives scripts besides its commands.
func Functions() []Function {
	return []Function{
		{"pmap(function, values, check=True)", "call a function on each value, with many queries in flight",
			`pmap(lambda lid: smp.get("NodeInfo", lid).NumPorts, [2, 22])`},
		{"failed(value)", "whether a command with check=False failed",
			`failed(sa.get("NodeRecord", LID=99, check=False))`},
		{`print(..., sep=" ")`, "write to stdout; a result prints as in the shell", `print("LID", 22)`},
		{`notice(..., sep=" ")`, "write to stderr", `notice("half way")`},
		{"table(rows, header=None)", "print lists, dicts or records: aligned, or as JSON or CSV",
			`table(links(), ["name", "port", "peer_name"])`},
		{"fmt(format, ...)", "format with widths", `fmt("%-12s %04x", "default", 0x7fff)`},
		{"hex(value, digits=1)", "an integer or bytes, in hex", `hex(0x1c, 4)`},
		{"unhex(text)", "the bytes that hex digits stand for", `unhex("01 81 01 01")`},
		{"hexdump(data)", "bytes as lines of offset, hex and text", `print(hexdump(unhex("01810101")))`},
		{"guid(n)", "an integer, written as a GUID", `guid(smp.get("NodeInfo", "self").NodeGUID)`},
		{"sum(values, start=0)", "add values up", `sum([l.rate_gbps for l in links()])`},
		{"round(x, digits=0)", "round a number", `round(2.567, 1)`},
		{"sleep(seconds)", "wait for a number of seconds, or for a duration", `sleep(0.01)`},
		{"write_text(path, text)", "write a file, whole or not at all, and never over an input",
			`write_text("lids.txt", "".join(["%d\n" % l.peer_lid for l in links()]))`},
		{"read_text(path)", "read a text file", `read_text("lids.txt").splitlines()`},
		{"env(name, default=None)", "read an environment variable", `env("SLURM_JOB_NODELIST", "host-a")`},
		{`assert(condition, message="")`, "stop with status 1 unless the condition holds",
			`assert(len(sm()) > 0, "no subnet manager")`},
		{`assert_eq(got, want, message="")`, "stop with status 1 unless two values are equal",
			`assert_eq(smp.get("PortInfo", 22).LID, 22)`},
		{"fail(...)", "stop with a message and status 1", `links() or fail("no links")`},
		{"exit(status=0)", "end the script", `links() or exit(3)`},
		{"build_mad(class_, method, attr, ...)", "a MAD's bytes, from the mad command's terms and from fields",
			`build_mad("SMP", "Get", "PortInfo", mod=1)`},
		{"send_mad(target, mad, check=True, resend=False, ...)",
			"send bytes as a MAD, changed by any terms of mad, such as tid=5 or header_BaseVersion=2; " +
				"a long one goes in segments",
			`send_mad(2, build_mad("SMP", "Get", "NodeInfo")).NumPorts`},
		{"decode_mad(mad)", "a MAD's bytes as a record", `decode_mad(build_mad("SMP", "Get", "NodeInfo")).attr`},
		{"answer(class_, method, function, oui=0, adapter, port)", "answer other ports' requests with a function",
			`answer(0x34, "Get", lambda request: b"hello", oui=0x001405).stop()`},
		{"override(node, attr, result, delay, method, port, mod, times, class_)",
			"make a demo or replayed node misbehave; needs the first two",
			`override("switch", "PortInfo", {"PortState": "Down"}, port=4, times=1).stop()`},
		{"define_command(name, function)", "make a function a command of this session",
			`define_command("lid", lambda target: smp.get("PortInfo", target).LID)`},
		{`define_attribute(name, class_, id, fields, summary="", oui=0, start=0)`,
			"teach this session a vendor's attribute",
			`define_attribute("Fan", 0x0a, 0x99, [field("Speed", 8, 16)])`},
		{"field(name, offset, width, kind, count, names, unit, hex, secret, brief)",
			"a field for define_attribute, in bits; needs the first three",
			`field("Mode", 4, 4, names={0: "off", 1: "auto"})`},
		{"struct(...)", "a value with named attributes", `struct(lid=22, port=1).lid`},
		{"load(file, name, ...)", "take names from a script beside this one", `load("site.star", "spines")`},
		{"args", "the words after the script's name", `target = args[0] if args else "self"`},
		{"json", "a module: encode, decode, indent", `json.encode(sa.get("NodeRecord", LID=22))`},
		{"math", "a module: ceil, floor, log, pow, sqrt and more", `math.ceil(2.5)`},
		{"time", "a module: now, parse_time, second and more; times subtract",
			`time.now() - counters(2, 1)[0].time < 5 * time.second`},
	}
}

// Data returns the help for programs.
func (f Function) Data() render.Object {
	return render.Object{
		render.Key("function", render.String(f.Name())), render.Key("usage", render.String(f.Signature)),
		render.Key("summary", render.String(f.Summary)), render.Key("example", render.String(f.Example)),
	}
}

// Text prints the function's page.
func (f Function) Text(p *render.Printer) {
	p.Gap()
	p.Line(render.Plain(f.Signature).As(render.Strong))
	p.Linef("  %s", f.Summary)
	p.Gap()
	p.Linef("Example, in a script or at the prompt:")
	p.Linef("  %s", f.Example)
}

func helpFunctions(c *shell.Call) error {
	for _, f := range Functions() {
		line := func(p *render.Printer) { p.Linef("%-16s  %s", f.Name(), f.Summary) }
		if err := c.Emit(render.Result{Object: f.Data(), Print: line}); err != nil {
			return err
		}
	}
	return c.Note(func(p *render.Printer) {
		p.Gap()
		p.Linef("Every command is a function too. `help NAME` has a signature and an example.")
	})
}

const starlarkSpec = "https://github.com/google/starlark-go/blob/master/doc/spec.md"

const variablesHelp = `At the prompt, a command's result can be kept, and a value put into a command:
  p = sa get PathRecord SLID=22 DLID=24
  smp get PortInfo $p.DLID
  sa table PathRecord SLID=$p.SLID MTU=$p.MTU
  slow = [l for l in links() if l.could_be]
  counters $slow[0].name $(slow[0].port)

$name takes the .fields and [indexes] after it, and $(...) any expression.
$_ is the last result. Neither is read in single quotes, or after a |.

A value is only ever data: one word, and never a flag, a pattern or an operator.
An integer is a wire value, as in scripts. A list is several targets, or a
directed route if it starts with 0.`
