package simtest

import (
	"os/exec"
	"testing"

	"madsh/internal/test/testenv"
)

// Start is [Launch] for a test: it skips without the peers, and cleans up.
func Start(tb testing.TB, options Options) *Sim {
	tb.Helper()
	testenv.Program(tb, "ibsim")
	testenv.Program(tb, "opensm")
	NeedDiags(tb)
	if options.Segments {
		testenv.Program(tb, "gcc")
		testenv.File(tb, "/usr/include/infiniband/umad_sa.h")
	}
	s, err := Launch(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// NeedDiags skips the test unless the diags can run under ibsim's preload library.
func NeedDiags(tb testing.TB) {
	tb.Helper()
	testenv.Program(tb, "smpquery")
	testenv.File(tb, preloadPatterns...)
}

// Plant runs console commands, as [Sim.Console] describes them, and fails the test on an error.
func (s *Sim) Plant(tb testing.TB, commands ...string) {
	tb.Helper()
	for _, command := range commands {
		if _, err := s.Console(command); err != nil {
			tb.Fatal(err)
		}
	}
}

// Madsh prepares the built binary, with --sim and then the arguments.
func (s Socket) Madsh(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	return s.Command(testenv.Madsh(tb), append([]string{"--sim"}, args...)...)
}

// Background is [Spawn] for a test, at whose end the process is killed.
func Background(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p, err := Spawn(cmd)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.Kill)
	return p
}

// Run runs a command to its end, whatever its exit status.
func Run(tb testing.TB, cmd *exec.Cmd) (stdout, stderr string, status int) {
	tb.Helper()
	p := Background(tb, cmd)
	status = p.Wait()
	return p.Stdout(), p.Stderr(), status
}

// Output runs a command that must succeed, and returns its stdout.
func Output(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	stdout, stderr, status := Run(tb, cmd)
	if status != 0 {
		tb.Fatalf("%v: exit status %d\n%s%s", cmd.Args, status, tail(stdout), tail(stderr))
	}
	return stdout
}
