//go:build linux

package peers

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"madsh/internal/test/simtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// piped starts madsh with its commands on a pipe that stays open.
func piped(t *testing.T, cmd *exec.Cmd) (*simtest.Process, func(line string)) {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	return simtest.Background(t, cmd), func(line string) {
		_, err := io.WriteString(stdin, line+"\n")
		must(t, err)
	}
}

func wantClients(t *testing.T, sim *simtest.Sim, want int, after string) {
	t.Helper()
	if n, err := sim.Clients(); n != want || err != nil {
		t.Fatalf("after %s ibsim has %d clients (%v), want %d", after, n, err, want)
	}
}

func TestSlotComesBackOnEveryExit(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	// With OpenSM stopped, an SA query waits.
	sim.SM().Pause()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		idle, enter := piped(t, sim.Madsh(t))
		enter("smp get NodeDesc 0,1")
		must(t, idle.AwaitStdout("sm-host"))
		idle.Signal(signal)
		idle.Wait()
		wantClients(t, sim, 1, signal.String()+" between commands")

		waiting := simtest.Background(t, sim.Madsh(t, "-t", "60000", "sa", "get", "PathRecord", "SLID=22", "DLID=24"))
		must(t, waiting.Await("a slot", func() bool { n, _ := sim.Clients(); return n == 2 }))
		waiting.Signal(signal)
		waiting.Wait()
		wantClients(t, sim, 1, signal.String()+" in a query")
	}

	reader, writer, err := os.Pipe()
	must(t, err)
	reader.Close()
	defer writer.Close()
	cmd := sim.Madsh(t, "smp", "get", "PortInfo", "0,1")
	cmd.Stdout = writer
	if _, stderr, _ := simtest.Run(t, cmd); strings.Contains(stderr, "pipe") {
		t.Errorf("a closed pipe did not end quietly: %s", stderr)
	}
	wantClients(t, sim, 1, "a closed pipe")

	for _, failing := range []string{"smp get NodeInfo 0,5", "smp get NodeInfo 0,1 shade=red", "smp set PortInfo 0,1 LID=9"} {
		if _, _, status := simtest.Run(t, sim.Madsh(t, strings.Fields(failing)...)); status == 0 {
			t.Errorf("%s succeeded", failing)
		}
		wantClients(t, sim, 1, failing)
	}
}
