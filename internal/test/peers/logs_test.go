package peers

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/pipeline/textdump"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/ibsim"
)

// dropPortInfo makes switch-2 lose every request for its PortInfo.
const dropPortInfo = `Error "S-0002c90200400100" 100 21`

func madsOfLog(t *testing.T, text string) (dumps []*textdump.Dump) {
	t.Helper()
	r, err := textdump.NewReader(strings.NewReader(text), textdump.Options{})
	for err == nil {
		var d *textdump.Dump
		if d, err = r.Next(); err == nil {
			dumps = append(dumps, d)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return dumps
}

// openSMFile returns one of the files that OpenSM writes, or "" if it is not there yet.
func openSMFile(t *testing.T, sim *simtest.Sim, name string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(sim.Dir, "opensm*", name))
	if len(paths) != 1 {
		return ""
	}
	text, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOpenSMsLogAgreesWithATap(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	for _, level := range []string{"0xff", "0x07", "0x03"} {
		sim := simtest.Start(t, simtest.Options{NoSM: true, SMArgs: []string{"-D", level}})
		r := new(recorder)
		name := simtest.UniqueName()
		tap, err := ibsim.Tap(name, sim.Name, ibsim.Options{Observe: r.add})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = tap.Close() })
		sim.Plant(t, dropPortInfo)
		if err := sim.StartSM(sim.Named(name)); err != nil {
			t.Fatal(err)
		}
		dumps := madsOfLog(t, openSMFile(t, sim, "log"))
		r.mu.Lock()
		packets := slices.Clone(r.packets)
		r.mu.Unlock()
		compareWithTap(t, level, dumps, packets)
	}
}

func compareWithTap(t *testing.T, level string, dumps []*textdump.Dump, packets []decode.Packet) {
	t.Helper()
	type key struct {
		tid        uint32
		isResponse bool
	}
	tapped := map[key]decode.MAD{}
	for _, p := range packets {
		if p.MAD.Class() == decode.ClassDirectedSMP {
			tapped[key{uint32(p.MAD.TID()), p.MAD.IsResponse()}] = p.MAD
		}
	}
	logged := map[key]bool{}
	timeouts := 0
	for _, d := range dumps {
		m := d.Packet.MAD
		k := key{uint32(m.TID()), m.IsResponse()}
		if m.Class() != decode.ClassDirectedSMP {
			continue
		}
		want := tapped[k]
		if want == nil || logged[k] || !bytes.Equal(m[:8], want[:8]) || !bytes.Equal(m[16:24], want[16:24]) ||
			!bytes.Equal(m.Route(), want.Route()) || !d.NoData && !bytes.Equal(m[24:128], want[24:128]) {
			t.Fatalf("-D %s, line %d: logged\n%x\ntapped\n%x", level, d.Line, []byte(m), []byte(want))
		}
		logged[k] = true
		if d.TimedOut {
			timeouts++
		}
		if isLost := tapped[key{k.tid, true}] == nil; d.TimedOut != isLost {
			t.Errorf("-D %s, line %d: timed out is %v", level, d.Line, d.TimedOut)
		}
	}
	if timeouts == 0 || level == "0xff" && len(logged) != len(tapped) {
		t.Errorf("-D %s: %d of %d SMPs were logged, with %d timeouts", level, len(logged), len(tapped), timeouts)
	}
	t.Logf("-D %s: %d of %d SMPs, %d timeouts", level, len(logged), len(tapped), timeouts)
}

func TestTheDiagsTimeoutsAreUnanswered(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{})
	sim.Plant(t, dropPortInfo)
	for command, want := range map[string]string{
		"smpquery -d portinfo 2 1":     "LID 2 did not answer SMP Get PortInfo (Port 1)",
		"smpquery -dd -D portinfo 0,7": "dr:0,7 did not answer SMP-DR Get PortInfo",
		"perfquery -dd 99 1":           "LID 99 did not answer PMA Get ClassPortInfo",
		"ibnetdiscover":                "dr:0,7 did not answer",
		"smpquery -d nodeinfo 24":      "no fault",
		"smpquery -dd nodeinfo 24":     "no fault",
	} {
		words := strings.Fields(command)
		stdout, stderr, _ := simtest.Run(t, sim.Diag(words[0], words[1:]...))
		explain := exec.Command(testenv.Madsh(t), "explain", "-")
		explain.Stdin = strings.NewReader(stderr + stdout)
		said, _, status := simtest.Run(t, explain)
		if !strings.Contains(said, want) || (status == 3) == (want == "no fault") {
			t.Errorf("%s: status %d\n%s", command, status, said)
		}
	}
}

func TestListingsAreTheFabric(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{SMArgs: []string{"-D", "0x43"}})
	listings := map[string]string{}
	for _, command := range []string{"ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l"} {
		listings[command] = diagOutput(t, sim.Socket, command)
	}
	// OpenSM writes the file after it says that the subnet is up.
	if err := sim.SM().Await("a whole subnet.lst", func() bool {
		listings["subnet.lst"] = openSMFile(t, sim, "opensm-subnet.lst")
		return strings.Count(listings["subnet.lst"], "\n") == 14
	}); err != nil {
		t.Fatal(err)
	}
	for name, listing := range listings {
		diff := sim.Madsh(t, "diff", "-", "--exit-code")
		diff.Stdin = strings.NewReader(listing)
		if said := simtest.Output(t, diff); !strings.Contains(said, "2 switches, 4 adapters and 7 links") {
			t.Errorf("%s: %s", name, said)
		}
	}
}
