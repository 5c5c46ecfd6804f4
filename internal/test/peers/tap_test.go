//go:build linux

package peers

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/ibsim"
	"madsh/umad"
)

func startTap(t *testing.T, sim *simtest.Sim, args ...string) (simtest.Socket, *simtest.Process) {
	t.Helper()
	tap := sim.Named(simtest.UniqueName())
	sniff := simtest.Background(t, sim.Madsh(t, append([]string{"sniff", "--tap", tap.Name}, args...)...))
	must(t, sniff.AwaitStderr("run a client as"))
	return tap, sniff
}

func TestTapShowsTheSAsAnswerToSaquery(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	tap, sniff := startTap(t, sim, "--json", "--attr", "PathRecord")
	must(t, sim.StartSM(tap.At("sm-host")))
	theirs := diagRecord(diagOutput(t, tap.At("host-a"), "saquery --src-to-dst 22:25"))
	must(t, sniff.AwaitStdout("GetTableResp"))
	sniff.Signal(os.Interrupt)
	if status := sniff.Wait(); status != 0 || !strings.Contains(sniff.Stderr(), "2 MADs seen, 2 selected, 0 lost") {
		t.Fatalf("exit status %d\n%s", status, sniff.Stderr())
	}
	_, answer, _ := strings.Cut(sniff.Stdout(), "\n")
	header, records, _ := strings.Cut(answer, `"records":[`)
	if !strings.Contains(header, `"slid":3,"dlid":22`) || !strings.Contains(header, `"request":1`) {
		t.Errorf("the answer: %s", answer)
	}
	agree(t, "the sniffed path", flatRecords(t, strings.TrimSuffix(records, "]}\n"))[0], theirs, 21)
	wantClients(t, sim, 0, "the tap's end")
}

func TestTapsCaptureSurvivesAKill(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	sim := simtest.Start(t, simtest.Options{})
	file := filepath.Join(sim.Dir, "tap.pcap")
	tap, sniff := startTap(t, sim, "-w", file)
	for range 3 {
		diagOutput(t, tap, "smpquery nd 24")
	}
	must(t, sniff.Await("six MADs in its file", func() bool {
		stdout, _, _ := simtest.Run(t, sim.Madsh(t, "decode", file))
		return strings.Count(stdout, "NodeDescription") == 6
	}))
	sniff.Kill()
	if names := simtest.Output(t, exec.Command(tshark, "-r", file, "-T", "fields", "-e", "infiniband.nodedescription.nodestring")); strings.Count(names, "host-b") != 3 {
		t.Errorf("tshark read\n%s", names)
	}
}

func TestTapEndsWithTheSimulator(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	_, sniff := startTap(t, sim)
	sim.KillSimulator()
	if status := sniff.Wait(); status != 1 || !strings.Contains(sniff.Stderr(), "has gone away") {
		t.Errorf("exit status %d\n%s", status, sniff.Stderr())
	}
}

// Nobody reads the sniffer's output until the traffic is over.
func TestTapCountsWhatItLoses(t *testing.T) {
	s := simtest.Socket{Name: simtest.UniqueName(), Dir: t.TempDir()}
	cmd := s.Command(testenv.Madsh(t), "--demo", "sniff", "--tap", s.Name)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	cmd.Stdout = writer
	sniff := simtest.Background(t, cmd)
	writer.Close()
	must(t, sniff.AwaitStderr("run a client as"))
	transport, err := ibsim.DialHost(s.Name, "")
	must(t, err)
	request := umad.Message{Peer: decode.Address{LID: 24}, MAD: decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)}
	const window = 100
	for sent := range 52_000 {
		if must(t, transport.Send(request)); sent >= window {
			_, err := transport.Recv()
			must(t, err)
		}
	}
	transport.Close()
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	sniff.Signal(os.Interrupt)
	if status := sniff.Wait(); status != 1 || len(numbersAfter(`seen, ([1-9][\d,]*) lost`, sniff.Stderr())) != 1 {
		t.Errorf("exit status %d\n%s", status, sniff.Stderr())
	}
}

func TestBackgroundSniffDoublesNothing(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{NoSM: true, Segments: true})
	tap := sim.Named(simtest.UniqueName())
	session, enter := piped(t, sim.At("host-a").Madsh(t, "--no-names"))
	enter("sniff start --tap " + tap.Name + " --class SA")
	must(t, session.AwaitStderr("sniffing into the buffer"))
	must(t, sim.StartSM(tap.At("sm-host")))

	// The tap sees both queries, because OpenSM is behind it.
	enter("sa get PathRecord SLID=22 DLID=24")
	queryRecords(t, sim.At("host-b"), "sa table NodeRecord")
	must(t, session.AwaitStdout("Gb/s"))
	enter("sniff stop")
	enter("list --json")
	enter("quit")
	status := session.Wait()
	paths, nodes := strings.Count(session.Stdout(), `"attr":"PathRecord"`), strings.Count(session.Stdout(), `"attr":"NodeRecord"`)
	if segments := 4; status != 0 || paths != 2 || nodes != 1+segments || !strings.Contains(session.Stdout(), strconv.Itoa(nodes)+" MADs seen") {
		t.Errorf("exit status %d, %d PathRecord and %d NodeRecord MADs\n%s", status, paths, nodes, session.Stderr())
	}
}
