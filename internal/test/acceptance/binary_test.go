package acceptance

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

// waitTimeout only ends a hang. It measures nothing.
const waitTimeout = 5 * time.Minute

// outcome is what a command left.
type outcome struct {
	stdout, stderr string
	status         int
}

// skipIfShort saves the race detector's run from repeating what it cannot see into.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs the static binary")
	}
}

// madsh prepares a run of the binary in dir, which is also its home.
func madsh(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	skipIfShort(t)
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testenv.Madsh(t), args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TZ=UTC"}
	return cmd
}

// finish runs a command to its end. It keeps stdout unless that goes elsewhere.
func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		t.Fatalf("%q: %v\n%s", cmd.Args[1:], err, &stderr)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// check is for a test's own preparations, which cannot fail but by the machine's fault.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func writeFile(dir, name, content string) string {
	path := filepath.Join(dir, name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

// tape writes a capture, a MAD every 10 microseconds.
type tape struct {
	writer *pcap.Writer
	now    time.Time
}

func newTape(w io.Writer, format pcap.Format) *tape {
	return &tape{pcap.NewWriter(w, format), time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)}
}

func (t *tape) add(from, to decode.LID, m decode.MAD) {
	t.now = t.now.Add(10 * time.Microsecond)
	p := decode.Packet{Time: t.now, Src: decode.Address{LID: from}, Dst: decode.Address{LID: to}, PKey: decode.DefaultPKey, MAD: m}
	if !m.Class().IsSMP() {
		p.Src.QP, p.Dst.QP, p.QKey = 1, 1, decode.ManagementQKey
	}
	check(t.writer.WritePacket(&p))
}
