//go:build linux

package peers

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"madsh/internal/test/simtest"
)

// shell is madsh at a terminal, where a command that fails does not end it.
type shell struct {
	t        *testing.T
	process  *simtest.Process
	terminal *os.File
	mu       sync.Mutex
	screen   strings.Builder
}

func openShell(t *testing.T, cmd *exec.Cmd) *shell {
	t.Helper()
	terminal, tty, err := pty.Open()
	must(t, err)
	defer tty.Close()
	t.Cleanup(func() { terminal.Close() })
	must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 50, Cols: 200}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.Env = append(cmd.Env, "NO_COLOR=1", "TERM=xterm", "HOME="+cmd.Dir, "XDG_STATE_HOME="+cmd.Dir, "XDG_CONFIG_HOME="+cmd.Dir)
	s := &shell{t: t, process: simtest.Background(t, cmd), terminal: terminal}
	go func() { _, _ = io.Copy(s, terminal) }()
	s.await("> ")
	return s
}

func (s *shell) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.screen.Write(b)
}

// await waits for texts in order, and returns all that has been shown since the last call.
func (s *shell) await(texts ...string) (shown string) {
	s.t.Helper()
	if err := s.process.Await(strings.Join(texts, " then "), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		shown = s.screen.String()
		rest := shown
		for _, text := range texts {
			var found bool
			if _, rest, found = strings.Cut(rest, text); !found {
				return false
			}
		}
		s.screen.Reset()
		return true
	}); err != nil {
		s.t.Fatalf("%v\nscreen: %q", err, shown)
	}
	return shown
}

// enter types a line, and waits for its answer and the next prompt.
func (s *shell) enter(line, answer string) string {
	s.t.Helper()
	_, err := io.WriteString(s.terminal, line+"\r")
	must(s.t, err)
	return s.await("\n", answer, "> ")
}

func TestShellOutlivesTheSMAndTheSimulator(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host"})
	sh := openShell(t, sim.At("host-a").Madsh(t, "-t", "300"))
	const path, rate = "sa get PathRecord SLID=22 DLID=25", "2.5 Gb/s"
	sh.enter(path, rate)

	must(t, sim.StopSM())
	sh.enter(path, "no answer")
	sh.enter("smp get NodeDesc 24", "host-b")

	// The new SM is elsewhere, and the shell must find it.
	must(t, sim.StartSM(sim.At("host-b")))
	must(t, sh.process.Await("the new SM's answer", func() bool { return strings.Contains(sh.enter(path, ""), rate) }))

	sim.KillSimulator()
	sh.enter("smp get NodeDesc 24", "has gone away")
	must(t, sim.StartSimulator())
	sh.enter("smp get NodeDesc 0,1", "switch-1")
	wantClients(t, sim, 1, "its restart")
}

func TestCtrlCEndsASniffAndKeepsTheShell(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	sh, tap := openShell(t, sim.Madsh(t)), sim.Named(simtest.UniqueName())
	// The second round needs the socket name back.
	for range 2 {
		_, err := io.WriteString(sh.terminal, "sniff --tap "+tap.Name+"\r")
		must(t, err)
		sh.await("run a client as")
		diagOutput(t, tap, "smpquery nd 25")
		sh.await("host-c")
		sh.process.Signal(os.Interrupt)
		sh.await("4 MADs seen, 0 lost", "> ")
	}
	sh.enter("smp get NodeDesc 24", "host-b")
}
