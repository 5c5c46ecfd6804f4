package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/internal/test/ptytest"
)

func TestPipesAtThePrompt(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80, Env: []string{"NO_COLOR="}}, "--demo")
	for _, c := range []struct {
		line string
		want []string
	}{
		{"smp get ND 2 | tail -1 | tr a-z A-Z", []string{"  NODESTRING  SWITCH"}},
		{`links | grep -c "$(printf '\033')"`, []string{"0"}},
		{"links | grep nothing-like-it", nil},
		{"ping host-b -i 1ms | head -1 >/dev/null", nil},
		{"watch 1h links | true", nil},
		{"!test -t 0 && test -t 1 && echo terminal", []string{"terminal"}},
		{"links | { test -t 1 && echo terminal; }", []string{"terminal"}},
	} {
		got := sh.Enter(c.line)
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.line, got)
		}
	}
	sh.Enter("links --nonsense | touch ran")
	if _, err := os.Stat(filepath.Join(sh.Home, "ran")); err == nil {
		t.Error("the program ran after a wrong command")
	}
}

func TestAProgramReadsTheTerminalAndCtrlCEndsOnlyThePipeline(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo")
	sh.Send("!echo $((6*7)); read x; echo got-$x\r")
	sh.Await("42")
	sh.Send("keys\r")
	sh.Await("got-keys")
	sh.AwaitPrompt()
	// One program both prints and waits: a shell loses an interrupt that comes just before its exec.
	const printAndWait = `exec awk 'BEGIN { print 6*7; fflush() } { }'`
	for _, line := range []string{"!" + printAndWait, "ping host-b -i 1ms | " + printAndWait} {
		sh.Send(line + "\r")
		sh.Await("42\r\n")
		sh.Send("\x03")
		sh.AwaitPrompt()
	}
	// A program that outlives Ctrl-C, as less does, keeps the terminal.
	sh.Send(`links | cat | sh -c 'trap "" INT; echo $((6*7)); read x </dev/tty; echo got-$x'` + "\r")
	sh.Await("42\r\n")
	sh.Send("\x03")
	sh.Await("^C")
	sh.Send("more\r")
	sh.Await("got-more")
	sh.AwaitPrompt()
	sh.Send("\x04")
	sh.Exits(0)
}

func TestAQuestionReachesTheTerminalPastAPipe(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo")
	sh.Send("counters 2 --reset | { cat >/dev/null; echo $((6*7)); }\r")
	sh.Await("Go ahead? [y/N] ")
	sh.Send("y\r")
	sh.Await("42")
	sh.AwaitPrompt()
	if got := strings.Join(sh.Enter("watch 1s counters 2 --reset"), " "); !strings.Contains(got, "in every round") {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsNumberedAndHasNoKeys(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo")
	for _, line := range []string{"ports", "k = 0x1234abcd", "set m-key 0x1234abcd", "set timeout 200"} {
		sh.Enter(line)
	}
	if got := sh.Enter("history 2"); !slices.Equal(got, []string{"   3  set timeout 200", "   4  history 2"}) {
		t.Errorf("got %q", got)
	}
	if got := sh.Enter("history | grep -e 'p[o]rts' -e 'ab[c]d'"); !slices.Equal(got, []string{"   1  ports"}) {
		t.Errorf("got %q", got)
	}
}

func TestWatchRedrawsUntilCtrlC(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80, Rows: 10}, "--demo")
	sh.Send("watch 100ms smp get PortInfo 2\r")
	sh.Await("\x1b[H", "\x1b[J")
	frame := ptytest.Lines(sh.Await("\x1b[H", "\x1b[J"))
	if len(frame) != 9 || !strings.Contains(frame[1], "PortInfo of") || !strings.Contains(frame[8], "more lines") {
		t.Errorf("got %q", frame)
	}
	sh.Send("\x03")
	sh.AwaitPrompt()
}
