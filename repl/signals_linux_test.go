package repl

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// fullPipe returns the end of a pipe that takes no more.
func fullPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	conn, err := writer.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Control(func(fd uintptr) {
		for err := error(nil); !errors.Is(err, syscall.EAGAIN); {
			_, err = syscall.Write(int(fd), []byte(strings.Repeat("\n", 512)))
		}
	}); err != nil {
		t.Fatal(err)
	}
	return writer
}

// stuckSniff returns a sniff whose output nobody reads. The demo's first five MADs are queued at once.
func stuckSniff(t *testing.T) *simtest.Process {
	t.Parallel()
	cmd := exec.Command(testenv.Madsh(t), "--demo", "sniff")
	cmd.Stdout = fullPipe(t)
	sniff := simtest.Background(t, cmd)
	if err := sniff.AwaitStderr("listening to"); err != nil {
		t.Fatal(err)
	}
	return sniff
}

func wantCount(t *testing.T, sniff *simtest.Process) {
	t.Helper()
	status := sniff.Wait()
	counts := regexp.MustCompile(`(\d+) MADs? seen, (\d+) lost`).FindAllStringSubmatch(sniff.Stderr(), -1)
	if status != 1 || len(counts) != 1 {
		t.Fatalf("status %d, and: %s", status, sniff.Stderr())
	}
	seen, _ := strconv.Atoi(counts[0][1])
	lost, _ := strconv.Atoi(counts[0][2])
	if seen > 1 || lost < 4 {
		t.Errorf("it can have read only one MAD, of five or more, but: %s", sniff.Stderr())
	}
}

func TestAStuckSniffCountsWhatItLost(t *testing.T) {
	sniff := stuckSniff(t)
	sniff.Signal(syscall.SIGTERM)
	wantCount(t, sniff)
	if !strings.Contains(sniff.Stderr(), "its output is incomplete") {
		t.Error(sniff.Stderr())
	}
}

func TestASecondSignalStillGivesTheCount(t *testing.T) {
	sniff := stuckSniff(t)
	sniff.Signal(os.Interrupt)
	sniff.Signal(syscall.SIGTERM)
	wantCount(t, sniff)
}

func TestASignalEndsItThoughStderrIsStuck(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(testenv.Madsh(t), "--demo")
	cmd.Stdin, cmd.Stderr = strings.NewReader("print('ready'); sleep(1000)\n"), fullPipe(t)
	shell := simtest.Background(t, cmd)
	if err := shell.AwaitStdout("ready"); err != nil {
		t.Fatal(err)
	}
	shell.Signal(syscall.SIGTERM)
	if status := shell.Wait(); status != 1 {
		t.Errorf("status %d", status)
	}
}
