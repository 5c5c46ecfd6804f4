package acceptance

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"

	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/shell/script"
	"madsh/internal/transport/demo"
)

// testShell is a session on the default demo fabric, inside the test's process, so
// that the test can change the fabric under it.
type testShell struct {
	*shell.Session
	fabric         *demo.Network
	scripts        *script.Engine
	stdout, stderr transcript
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.text.Reset()
	return t.text.String()
}

func newShell(t *testing.T, environment map[string]string, flags ...string) *testShell {
	t.Helper()
	sh := &testShell{}
	getenv := func(name string) string { return environment[name] }
	line := must(shell.Parse(nil, append([]string{"--demo", "-t", "1m"}, flags...)))
	env := shell.Env{Stdin: strings.NewReader(""), Stdout: &sh.stdout, Stderr: &sh.stderr, Getenv: getenv, InShell: true}
	sh.Session = must(shell.NewSession(env, must(shell.NewOptions(getenv, line.SessionFlags)), commands.Builtin()))
	sh.scripts = script.New(sh.Session)
	check(sh.Begin(line.SessionFlags))
	sh.fabric = must(sh.Open(t.Context())).Demo
	t.Cleanup(func() { sh.Close() })
	return sh
}

// run takes a line as the prompt does.
func (sh *testShell) run(ctx context.Context, line string) outcome {
	var err error
	if sh.scripts.IsCode(line) {
		err = sh.scripts.Eval(ctx, line+"\n", 1)
	} else {
		err = sh.Execute(ctx, must(shell.Split(line)))
	}
	return outcome{sh.stdout.take(), sh.stderr.take() + shell.Explain(err), shell.StatusOf(err)}
}

func (sh *testShell) mustRun(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if got := sh.run(t.Context(), line); got.status != 0 {
			t.Fatalf("%s: status %d: %s", line, got.status, got.stderr)
		}
	}
}
