package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"madsh/internal/test/testenv"
	"madsh/pcap"
)

// A limit on the size of files stops a write at a chosen byte, which a timed kill could not.
func TestAWriteThatStopsLosesNoEarlierState(t *testing.T) {
	t.Parallel()
	testShell := testenv.Program(t, "sh")
	for _, line := range []string{"discover -o old", "counters --fabric --save old", "counters --fabric --state old", "counters --fabric --prometheus=old", "snapshot old", "decode in.pcap -w old"} {
		dir := t.TempDir()
		finish(t, madsh(t, dir, "--demo=fat-tree", "--record", "in.pcap", "links"))
		args := append([]string{"--demo=fat-tree"}, strings.Fields(line)...)
		if got := finish(t, madsh(t, dir, args...)); got.status != 0 {
			t.Fatalf("%s: %s", line, got.stderr)
		}
		before, files := readFile(dir, "old"), len(must(os.ReadDir(dir)))
		limited := madsh(t, dir, args...)
		limited.Path, limited.Args = testShell, append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, limited.Args...)
		if got := finish(t, limited); got.status != 1 || !strings.Contains(got.stderr, "old") {
			t.Errorf("%s: status %d: %s", line, got.status, got.stderr)
		}
		if readFile(dir, "old") != before || len(must(os.ReadDir(dir))) != files {
			t.Errorf("%s changed the old file, or left another", line)
		}
	}
}

// killMidway feeds a process that cannot finish, and kills it once it has taken all of that.
func killMidway(t *testing.T, cmd *exec.Cmd, input string, ready func() bool) {
	t.Helper()
	stdin := must(cmd.StdinPipe())
	check(cmd.Start())
	must(stdin.Write([]byte(input)))
	for deadline := time.Now().Add(time.Minute); !ready() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	check(cmd.Process.Kill())
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatalf("it ended before the kill: %v", err)
	}
}

func TestAKillKeepsWhatWasRecorded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	recorded := func() bool {
		got := finish(t, madsh(t, dir, "decode", "session.pcapng"))
		return got.status == 0 && strings.Contains(got.stdout, "sm-host")
	}
	killMidway(t, madsh(t, dir, "--demo", "--record", "session.pcapng"), "smp get ND 2\nsmp get ND 3\n", recorded)
	if !recorded() {
		t.Error("the recording lacks the last answer")
	}
}

func TestAKilledExportLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(dir, "in.pcap", string(twoExchanges(pcap.FormatPcap)))
	first := finish(t, madsh(t, dir, "decode", "in.pcap", "-w", "old.pcap"))
	before := readFile(dir, "old.pcap")
	rewrites := "load in.pcap\nwhile True: export('old.pcap')\n\nquit\n"
	replaced := func(old os.FileInfo) func() bool {
		return func() bool { return !must(os.Stat(filepath.Join(dir, "old.pcap"))).ModTime().Equal(old.ModTime()) }
	}
	for range 5 {
		killMidway(t, madsh(t, dir), rewrites, replaced(must(os.Stat(filepath.Join(dir, "old.pcap")))))
		if first.status != 0 || readFile(dir, "old.pcap") != before {
			t.Fatalf("the file is no longer whole; %s", first.stderr)
		}
	}
}
