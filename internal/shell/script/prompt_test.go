package script

import (
	"context"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"madsh/internal/fabric/query"
	"madsh/internal/shell"
	"madsh/internal/shell/commands"
)

// prompt is a shell on the demo fabric, with a command "probe" that only keeps what it is given.
type prompt struct {
	*Engine
	probed shell.Invocation
}

func newPrompt(tb testing.TB) *prompt {
	getenv := func(string) string { return "" }
	options, err := shell.NewOptions(getenv, []shell.Setting{{Name: "demo"}})
	if err != nil {
		tb.Fatal(err)
	}
	p := &prompt{}
	probe := &shell.Command{
		Name: "probe", Terms: "...",
		Args:  []shell.Arg{{Name: "TARGET", Kind: shell.Target}, {Name: "WORD", Kind: shell.Word, Optional: true}},
		Flags: []shell.Flag{{Name: "where", Kind: shell.Filter}, {Name: "file", Kind: shell.File, Output: true}},
		Run: func(_ context.Context, c *shell.Call) error {
			p.probed = c.Invocation
			return nil
		},
	}
	env := shell.Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard, Getenv: getenv, InShell: true}
	session, err := shell.NewSession(env, options, append(commands.Builtin(), probe))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { session.Close() })
	p.Engine = New(session)
	return p
}

func (p *prompt) enter(tb testing.TB, line string) error {
	if p.IsCode(line) {
		return p.Eval(tb.Context(), line+"\n", 1)
	}
	return p.session.RunLine(tb.Context(), line)
}

func TestAssignmentOrStarlark(t *testing.T) {
	p := newPrompt(t)
	if err := p.enter(t, "errors = 3"); err != nil {
		t.Fatal(err)
	}
	for line, isCommand := range map[string]bool{
		"p = sa get PR SLID=22 DLID=24": true, "p=links": true, "p = links # all": true, "p = links -a": true,
		"p = decode /tmp/a.pcap": true, "p = decode a.pcap": true, "p = counters $x": true, "p = sa gte PR": true,
		"errors = errors": true, "p = errors --json": true, "p = sa get PR \\\n SLID=2": true,

		"x = 1 + 2": false, "x = links()": false, `x = sa.get("NR")`: false, "x = sa": false, "x = exit": false,
		"x = list (range(3))": false, "x = links if a else sm": false, "x = links == sm": false, "x == links": false,
		"x = errors": false, "x = errors -1": false, "errors = errors -1": false, "x = errors / 2": false,
		"x += links": false, "x = links , sm": false, "x = list ([\n1])": false, "x = nothing at all": false,
	} {
		if _, _, got := p.cutAssignment(line + "\n"); got != isCommand {
			t.Errorf("%q is a command: %v, want %v", line, got, isCommand)
		}
	}
}

func TestValuesTakeTheFormOfTheirPlace(t *testing.T) {
	p := newPrompt(t)
	if err := p.enter(t, "path = sa get PR SLID=22 DLID=24"); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		`a Rate=$(10) R=$([10][0])`:                           "a|Rate=10|R=10",
		`a A=$path.DLID B=$(path["DLID"]) C=$(path.DLID + 0)`: "a|A=0x18|B=0x18|C=24",
		`$(22) $(22) LID=$(22)`:                               "22|22|LID=22",
		`$(0x200000) $(1 << 50) G=$(1 << 50)`:                 "0x0000000000200000|0x0004000000000000|G=0x0004000000000000",
		`$([0, 1, 3]) $([1, 2]) MTU>$(4)`:                     "dr:0,1,3|1,2|MTU>4",
		`node$(7)/$(1) MTU=$(2048) Rate=$(2.5)`:               "node7/1|MTU=2048|Rate=2.5",
		`'$x' "a $(")" * 2) \$b"`:                             "$x|a )) $b",
		`a$ $(2 > 1) # $nothing`:                              "a$|true",
		`a ⟦0⟧$(1)`:                                           "a|⟦0⟧1",
		`a --file $("-")`:                                     "a|./-",
		`a --where "MTU == $(4) && n == $("x || 1")"`:         `a|MTU == 4 && n == "x || 1"`,
		`a --where "n == '$("'")' || n ~ $("a.")"`:            `a|n == '\x27' || n ~ "a\x5c."`,
		`a --where "lid in {$([3, 22])}"`:                     "a|lid in {3, 22}",
	} {
		if err := p.enter(t, "probe "+line); err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		words := p.probed.Args
		for _, term := range p.probed.Terms {
			words = append(words, term.Name+string(term.Op)+term.Value)
		}
		words = append(append(words, p.probed.Flags["where"]...), p.probed.Flags["file"]...)
		if got := strings.Join(words, "|"); got != want {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
}

// FuzzValueIsData gives a variable any text, which must arrive whole and change nothing else.
func FuzzValueIsData(f *testing.F) {
	for _, seed := range []string{
		"host-a", "--allow-write", "-h", "a b", "| rm x", "> f", "x;", "LID=3", "=3", ">3", "*", "n[1-9]", "@f", "$v",
		"$(exit())", `"'`, "⟦0⟧", "#", "a\nb", "\xff",
	} {
		f.Add(seed)
	}
	p := newPrompt(f)
	f.Fuzz(func(t *testing.T, value string) {
		p.promptGlobals()["v"] = starlark.String(value)
		err := p.enter(t, `probe $v $v Name=$v Other="<$v>"`)
		if (err != nil) != (value == "") {
			t.Fatalf("%q: %v", value, err)
		}
		want := shell.Invocation{
			Command: p.probed.Command, Args: []string{query.Literal(value), value}, Flags: map[string][]string{},
			Terms: []shell.Term{
				{Name: "Name", Op: '=', Value: value}, {Name: "Other", Op: '=', Value: "<" + value + ">"},
			},
		}
		if err == nil && !reflect.DeepEqual(p.probed, want) {
			t.Errorf("got %q %q %q", p.probed.Args, p.probed.Terms, p.probed.Flags)
		}
	})
}

// FuzzSubstitution reads any line. Its expressions are not run, since they could do anything.
func FuzzSubstitution(f *testing.F) {
	for _, seed := range []string{`$a.b[0].c $(f(")")) X=$y`, `--where "a ~ '$b'" $(`, `'$a' \$b $c[`, `--json=$a ⟦0⟧`} {
		f.Add(seed)
	}
	p := newPrompt(f)
	p.session.Evaluate = func(context.Context, string) (shell.Substitution, error) {
		return shell.Substitution{Parts: []shell.Scalar{{Text: "value"}}}, nil
	}
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(strings.ReplaceAll(line, "--where", ""), "-") {
			return // a session flag could name a file or a fabric
		}
		p.probed = shell.Invocation{}
		_, err := p.session.Keep(t.Context(), "probe "+line)
		shown := strings.Join(p.probed.Args, " ")
		if err != nil {
			shown = err.Error()
		}
		if strings.Contains(shown, "⟦") && !strings.Contains(line, "⟦") {
			t.Errorf("a marker is left in %q", shown)
		}
	})
}

func TestEveryFunctionHasHelpWhoseExampleRuns(t *testing.T) {
	p := newPrompt(t)
	t.Chdir(t.TempDir())
	if err := os.WriteFile("site.star", []byte("spines = []\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	missing := p.predeclared(nil)
	delete(missing, operandName)
	for _, f := range commands.Functions() {
		delete(missing, f.Name())
		if !strings.Contains(f.Example, f.Name()) {
			t.Errorf("the example of %s does not use it", f.Name())
		}
		if err := p.Eval(t.Context(), f.Example+"\n", 1); err != nil {
			t.Errorf("%s: %v", f.Example, err)
		}
		if err := p.enter(t, "help "+f.Name()); err != nil {
			t.Error(err)
		}
	}
	for name, value := range missing {
		if _, isCommand := value.(*commandFunc); !isCommand {
			t.Errorf("%s has no help", name)
		}
	}
}

// A value is quoted only in a flag that says it is a filter.
func TestEveryFilterFlagHasItsKind(t *testing.T) {
	for _, c := range commands.Builtin() {
		if flag := c.Flag("filter"); flag != nil && flag.Kind != shell.Filter {
			t.Errorf("--filter of %s is not of the kind Filter", c.Name)
		}
	}
}
