//go:build linux

package peers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
)

// transcript is all that a run of madsh gives.
func transcript(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, stderr, status := simtest.Run(t, cmd)
	return fmt.Sprintf("%s-- stderr\n%s-- status %d", stdout, stderr, status)
}

func replayOf(t *testing.T, path string, args ...string) *exec.Cmd {
	return exec.Command(testenv.Madsh(t), append([]string{"--replay", path}, args...)...)
}

func TestASessionOnIbsimReplaysIdentically(t *testing.T) {
	const session = `ports
smp get NodeInfo sm
smp get PortInfo self
sa get PathRecord SLID=22 DLID=24
sa table LinkRecord FromLID=2
print(sa.table("NodeRecord", check=False))
print(smp.get("NodeInfo", 999, check=False))
smp get NodeDescription host-c
discover
links
print(errors(check=False))
print(doctor(check=False))
trace host-a host-c
path 22 25
counters host-b
counters host-b
sa table PathRecord SLID=22
`
	sim := simtest.Start(t, simtest.Options{})
	for _, name := range []string{"s.pcap", "s.pcapng"} {
		path := filepath.Join(t.TempDir(), name)
		live, again := sim.Madsh(t, "--record", path), replayOf(t, path)
		live.Stdin, again.Stdin = strings.NewReader(session), strings.NewReader(session)
		// What became of the keys is the recording's own notice.
		want, _, _ := strings.Cut(transcript(t, live), "replaced the keys in")
		got := transcript(t, again)
		if !strings.Contains(want, "line 17: ") || !strings.Contains(want, "ibsim has no RMPP") || !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "status 1") {
			t.Errorf("%s: live:\n%s\nreplayed:\n%s", name, want, got)
		}

		// Wireshark sees the same frames as decode, and nothing of the notes.
		theirs := simtest.Output(t, exec.Command(testenv.Program(t, "tshark"), "-r", path, "-Tfields", "-e", "frame.number", "-e", "frame.len", "-e", "infiniband.mad.mgmtclass"))
		ours := numbersAfter(`"frame":(\d+)`, transcript(t, replayOf(t, path, "decode", path, "--json")))
		if mads := numbersAfter(`(?m)^(\d+)\t290\t0x`, theirs); len(mads) != strings.Count(theirs, "\n") || fmt.Sprint(mads) != fmt.Sprint(ours) {
			t.Errorf("%s: tshark has %d frames and %d MADs, and decode %d", name, strings.Count(theirs, "\n"), len(mads), len(ours))
		}
	}
}

func TestASnapshotOfIbsimAnswersAsItDoes(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	path := filepath.Join(t.TempDir(), "fabric.pcapng.gz")
	simtest.Output(t, sim.Madsh(t, "snapshot", path))
	for _, line := range []string{"ports", "links", "discover", "trace host-c host-a/2", "path host-b host-c", "path 25 23", "routes switch-2", "smp get PortInfo 2 port=7"} {
		if want, got := transcript(t, sim.Madsh(t, strings.Fields(line)...)), transcript(t, replayOf(t, path, strings.Fields(line)...)); got != want || !strings.HasSuffix(got, "status 0") {
			t.Errorf("%s: live:\n%s\nreplayed:\n%s", line, want, got)
		}
	}
	// The diags take routes of their own, and ask by LID for what the snapshot asked by route.
	s := serve(t, "--replay", path)
	for _, line := range []string{"iblinkinfo", "ibtracert 25 23", "ibroute 2", "smpquery pi 2 7", "smpquery -D ni 0,8,2", "saquery --src-to-dst 24:25", "saquery NR 25"} {
		if want, got := diagOutput(t, sim.Socket, line), diagOutput(t, s.Socket, line); got != want || got == "" {
			t.Errorf("%s: on ibsim:\n%s\non the snapshot:\n%s", line, want, got)
		}
	}
}

// The capture comes with what the diags printed while it was made.
func TestTheDiagsPrintOnAReplayWhatTheyPrintedOnTheFabric(t *testing.T) {
	printed, err := os.ReadFile(testenv.Data(t, "captures/opensm-diags.txt"))
	must(t, err)
	file := testenv.Data(t, "captures/opensm-diags.pcap")
	atEnd := serve(t, "--replay", file, "--allow-write")
	// A link is lost from frame 210 on. These commands ran before that, and show it.
	beforeLoss := serve(t, "--replay", file, "--at", "209")
	showsLink := map[string]bool{"ibtracert 1 5": true, "ibroute 2": true}
	// These tables are longer than the preload library can carry.
	cut := map[string]bool{"saquery -p": true, "saquery NR": true}
	compared := 0
	for _, run := range strings.Split(string(printed), " $ ")[1:] {
		line, rest, _ := strings.Cut(run, "\n")
		want, status, _ := strings.Cut(rest, "### rc=")
		if cut[line] || !strings.HasPrefix(status, "0\n") {
			continue
		}
		s := atEnd
		if showsLink[line] {
			s = beforeLoss
		}
		words := strings.Fields(line)
		if got, _, _ := simtest.Run(t, s.Diag(words[0], words[1:]...)); got != want {
			t.Errorf("%s printed:\n%s\nand on the replay:\n%s", line, want, got)
		}
		compared++
	}
	if compared < 30 {
		t.Errorf("only %d commands were compared", compared)
	}
}
