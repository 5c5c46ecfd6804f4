package peers

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/ibsim"
	"madsh/pcap"
)

// sameFilters are ours, each with tshark's for the same frames. tshark sees
// neither a request's mask nor a table's later records, so those are left out.
var sameFilters = [][2]string{
	{"class == SA", "infiniband.mad.mgmtclass == 3"},
	{"class == SMP", "infiniband.mad.mgmtclass & 0x7f == 1"},
	{"class == CM || method == Set", "infiniband.mad.mgmtclass == 7 || infiniband.mad.method == 2"},
	{"!(method in {Get, GetResp})", "infiniband.mad.method != 1 && infiniband.mad.method != 0x81"},
	{"attr == 0x15 && mod > 2", "infiniband.mad.attributeid == 0x15 && infiniband.mad.attributemodifier > 2"},
	{"status != 0", "infiniband.mad.status & 0x7fff"},
	{"tid & 0x3", "infiniband.mad.transactionid & 0x3"},
	{"slid == 4 && dlid != 1", "infiniband.lrh.slid == 4 && infiniband.lrh.dlid != 1"},
	{"lid == 2", "infiniband.lrh.slid == 2 || infiniband.lrh.dlid == 2"},
	{"HopCount >= 2", "infiniband.smpdirected.hopcount >= 2"},
	{"SMP && NodeType == Switch", "infiniband.mad.mgmtclass & 0x7f == 1 && infiniband.nodeinfo.nodetype == 2"},
	{"SMP && NodeGUID == 0x0000000000100003", "infiniband.mad.mgmtclass & 0x7f == 1 && infiniband.nodeinfo.nodeguid == 0x100003"},
	{`SMP && NodeDescription contains "cst"`, `infiniband.mad.mgmtclass & 0x7f == 1 && infiniband.nodedescription.nodestring contains "cst"`},
	{"SMP && PortState == Active && LinkWidthActive == 4X", "infiniband.mad.mgmtclass & 0x7f == 1 && infiniband.portinfo.portstate == 4 && infiniband.portinfo.linkwidthactive == 2"},
	{"SMP && PortInfo.CapabilityMask & IsSM", "infiniband.mad.mgmtclass & 0x7f == 1 && infiniband.portinfo.capabilitymask & 2"},
	{"method == GetResp && PathRecord.DLID == 2 && MTU == 2048", "infiniband.mad.method == 0x81 && infiniband.pathrecord.dlid == 2 && infiniband.pathrecord.mtu == 4"},
	{"PortCounters.PortXmitData > 0", "infiniband.portcounters.portxmitdata > 0"},
	{"REQ.LocalQPN > 0x3c", "infiniband.cm.req.localqpn > 0x3c"},
	{"REJ.Reason == invalid service ID", "infiniband.cm.rej.reason == 8"},
	{"sgid == 10.1.16.62", "ip.src == 10.1.16.62"},
	{"RMPPType == DATA && SegmentNumber in {2..5}", "infiniband.mad.mgmtclass == 3 && infiniband.rmpp.rmpptype == 1 && infiniband.rmpp.segmentnumber in {2..5}"},
}

func TestFiltersSelectWhatTsharksDo(t *testing.T) {
	t.Parallel()
	all := filepath.Join(t.TempDir(), "all.pcapng")
	merge := []string{"-a", "-w", all}
	for _, name := range []string{"opensm-bringup", "opensm-diags", "public-ib-2008", "public-roce-two-connections", "kernel-cm-reject"} {
		merge = append(merge, testenv.Data(t, "captures/"+name+".pcap"))
	}
	simtest.Output(t, exec.Command(testenv.Program(t, "mergecap"), merge...))
	// With the frames two seconds apart, one table of counts by the second lists them for all the filters.
	spaced, query := all+".spaced", "io,stat,1,frame"
	simtest.Output(t, exec.Command(testenv.Program(t, "editcap"), "-S", "-2", all, spaced))
	for _, pair := range sameFilters {
		query += ",infiniband.mad && (" + pair[1] + ")"
	}
	theirs, frame := make([][]string, len(sameFilters)), 0
	for line := range strings.Lines(simtest.Output(t, exec.Command(testenv.Program(t, "tshark"), "-r", spaced, "-q", "-z", query))) {
		if cells := strings.Split(line, "|"); strings.Contains(line, "<>") && strings.TrimSpace(cells[2]) == "1" {
			frame++
			for i := range theirs {
				if strings.TrimSpace(cells[4+2*i]) != "0" {
					theirs[i] = append(theirs[i], strconv.Itoa(frame))
				}
			}
		}
	}
	for i, pair := range sameFilters {
		ours := simtest.Output(t, exec.Command(testenv.Madsh(t), "decode", all, "-Y", pair[0], "--fields", "frame", "--csv"))
		if got := strings.Fields(strings.TrimPrefix(ours, "frame")); len(got) == 0 || !slices.Equal(got, theirs[i]) {
			t.Errorf("%s selects %v\n%s selects %v", pair[0], got, pair[1], theirs[i])
		}
	}
}

// recorder keeps what passes a tap.
type recorder struct {
	mu      sync.Mutex
	packets []decode.Packet
}

func (r *recorder) add(p decode.Packet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.MAD = slices.Clone(p.MAD)
	r.packets = append(r.packets, p)
}

// explained returns the kinds and summaries of the findings in what has passed so far.
func (r *recorder) explained(t *testing.T) string {
	t.Helper()
	var file bytes.Buffer
	w := pcap.NewWriter(&file, pcap.FormatPcap)
	r.mu.Lock()
	for i := range r.packets {
		if err := w.WritePacket(&r.packets[i]); err != nil {
			t.Error(err)
		}
	}
	r.mu.Unlock()
	path := filepath.Join(t.TempDir(), "tap.pcap")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, status := simtest.Run(t, exec.Command(testenv.Madsh(t), "explain", path, "--json"))
	if want := min(len(stdout), 3); status != want {
		t.Fatalf("status %d, not %d: %s", status, want, stderr)
	}
	var text strings.Builder
	for line := range strings.Lines(stdout) {
		var f struct{ Kind, Summary string }
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatal(err)
		}
		if f.Kind != "slow" { // a loaded machine makes any answer slow
			text.WriteString(f.Kind + ": " + f.Summary + "\n")
		}
	}
	return text.String()
}

// hasRepressedAll matters because ibsim's traps all have one TID: one that is sent too soon looks like a retry.
func (r *recorder) hasRepressedAll() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range slices.Backward(r.packets) {
		if method := p.MAD.Method(); method == decode.MethodTrap || method == decode.MethodTrapRepress {
			return method == decode.MethodTrapRepress
		}
	}
	return true
}

// await waits for a finding with some words, or if they are empty for no finding: an answer may be on its way.
func (r *recorder) await(t *testing.T, words string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if text := r.explained(t); strings.Contains(text, words) && (words != "" || text == "") && r.hasRepressedAll() {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("want %q, and the findings are:\n%s", words, text)
		}
	}
}

// startTapped starts OpenSM behind a tap.
func startTapped(t *testing.T) (*simtest.Sim, simtest.Socket, *recorder) {
	t.Helper()
	simtest.NeedDiags(t)
	sim, r := simtest.Start(t, simtest.Options{NoSM: true}), new(recorder)
	name := simtest.UniqueName()
	tap, err := ibsim.Tap(name, sim.Name, ibsim.Options{Observe: r.add})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tap.Close() })
	tapped := sim.Named(name)
	if err := sim.StartSM(tapped); err != nil {
		t.Fatal(err)
	}
	return sim, tapped, r
}

// awaitOnly waits until the findings are one for each of some words, in order.
func (r *recorder) awaitOnly(t *testing.T, words ...string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		text := r.explained(t)
		if slices.EqualFunc(slices.Collect(strings.Lines(text)), words, strings.Contains) && r.hasRepressedAll() {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("want %q, and the findings are:\n%s", words, text)
		}
	}
}

func TestExplainTellsADeadSwitchAndARestartOnceEach(t *testing.T) {
	t.Parallel()
	sim, tapped, r := startTapped(t)
	const dead = "switch-lost: the switch LID 2 (switch-2) went out of reach: " +
		"the links from switch-1 port 7 and switch-1 port 8 went down, which cut off 2 nodes (host-b and host-c)"
	sim.Plant(t, `Unlink "S-0002c90200400100"`)
	r.awaitOnly(t, dead+"; not seen up again")
	sim.Plant(t, `ReLink "S-0002c90200400100"`)
	r.awaitOnly(t, "switch-lost: the switch LID 2 (switch-2)")
	r.await(t, "; up again")
	if err := errors.Join(sim.StopSM(), sim.StartSM(tapped)); err != nil {
		t.Fatal(err)
	}
	r.awaitOnly(t, dead, "sm-restart: the subnet manager at LID 1 (switch-1) restarted\n")
}

func TestExplainTellsAHungSwitchOnce(t *testing.T) {
	t.Parallel()
	sim, _, r := startTapped(t)
	sim.Plant(t, `Error "S-0002c90200400100" 100`)
	sim.SM().Signal(syscall.SIGHUP)
	r.awaitOnly(t, "switch-lost: the switch LID 2 (switch-2) stopped answering")
}

func TestExplainFindsFaultsPlantedUnderOpenSM(t *testing.T) {
	t.Parallel()
	sim, tapped, r := startTapped(t)
	hostA := tapped.At("host-a")
	simtest.Output(t, hostA.Diag("saquery", "--src-to-dst", "22:24"))
	simtest.Output(t, hostA.Diag("perfquery", "24", "1"))
	r.await(t, "")

	simtest.Output(t, hostA.Diag("saquery", "--src-to-dst", "22:25"))
	r.await(t, "low-rate: the path from LID 22 (host-a) to LID 25 (host-c) has rate 2.5 Gb/s")
	simtest.Run(t, hostA.Diag("saquery", "--src-to-dst", "22:99"))
	r.await(t, "has no path for LID 22 (host-a)")
	simtest.Output(t, hostA.Diag("perfquery", "-R", "24", "1"))
	r.await(t, "counter-reset: LID 22 (host-a) reset PortCounters of LID 24 (host-b), port 1")
	simtest.Run(t, hostA.Diag("smpquery", "nodeinfo", "99"))
	r.await(t, "unanswered: LID 99 did not answer SMP Get NodeInfo from LID 22 (host-a), despite 2 retries")
	simtest.Run(t, hostA.Madsh(t, "--allow-write", "sa", "set", "MCMemberRecord", "MGID=ff12:401b:ffff::ffff:ffff", "PortGID=self", "JoinState=1", "MTU=256"))
	r.await(t, "join-refused: the SA refused to let LID 22 (host-a) join the multicast group ff12:401b:ffff::ffff:ffff")

	sim.Plant(t, `Unlink "S-0002c90200400100"[2]`)
	r.await(t, "link-down: port 2 of LID 2 (switch-2), to host-c, went down; not seen up again")
	sim.Plant(t, `ReLink "S-0002c90200400100"[2]`)
	r.await(t, "to host-c, went down; up again")
	sim.Plant(t, `Unlink "S-0002c90200400100"[2]`)
	r.await(t, "link-flapping: port 2 of LID 2 (switch-2), to host-c, went down 2 times")

	simtest.Output(t, hostA.Diag("smpquery", "portinfo", "24", "1"))
	if err := sim.StopSM(); err != nil {
		t.Fatal(err)
	}
	next, err := sim.At("host-b").StartOpenSM(false)
	if err != nil {
		t.Fatal(err)
	}
	defer next.Kill()
	simtest.Output(t, hostA.Diag("smpquery", "portinfo", "24", "1"))
	r.await(t, "moved from LID 1 (switch-1) to LID 24 (host-b)")
}
