//go:build linux

package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"madsh/internal/test/simtest"
)

func findingKinds(t *testing.T, on simtest.Socket) (kinds []string) {
	t.Helper()
	stdout, stderr, status := simtest.Run(t, on.Madsh(t, "doctor", "--json"))
	if status != 0 && status != 3 {
		t.Fatalf("doctor's exit status is %d\n%s", status, stderr)
	}
	for _, f := range jsonLines[struct{ Kind string }](t, stdout) {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

func TestPartitionsAreSmpquerys(t *testing.T) {
	simtest.NeedDiags(t)
	file := filepath.Join(t.TempDir(), "partitions")
	must(t, os.WriteFile(file, []byte("Default=0x7fff,ipoib : ALL=full;\n"+
		"storage=0x11,ipoib : ALL_CAS=limited, SELF=full;\nadmin=0x22,ipoib : SELF=full;\n"), 0o600))
	sim := simtest.Start(t, simtest.Options{SMHost: "sm-host", SMArgs: []string{"-P", file}})
	type member struct{ LID int }
	ours := map[int][]string{}
	for _, p := range jsonLines[struct {
		PKey          int
		Full, Limited []member
	}](t, simtest.Output(t, sim.Madsh(t, "partitions", "--json"))) {
		for _, m := range p.Full {
			ours[m.LID] = append(ours[m.LID], fmt.Sprintf("0x%04x", p.PKey|0x8000))
		}
		for _, m := range p.Limited {
			ours[m.LID] = append(ours[m.LID], fmt.Sprintf("0x%04x", p.PKey&0x7fff))
		}
	}
	for lid, count := range map[int]int{3: 3, 22: 2, 23: 2, 24: 2, 25: 2} {
		theirs := regexp.MustCompile(`0x\w{4}`).FindAllString(diagOutput(t, sim.Socket, fmt.Sprint("smpquery pkeys ", lid)), -1)
		theirs = slices.DeleteFunc(theirs, func(key string) bool { return key == "0x0000" })
		slices.Sort(theirs)
		slices.Sort(ours[lid])
		if len(theirs) != count || !slices.Equal(ours[lid], theirs) {
			t.Errorf("LID %d is in %q, and smpquery has %q", lid, ours[lid], theirs)
		}
	}

	if kinds := findingKinds(t, sim.Socket); slices.Contains(kinds, "filtered-pkey") || slices.Contains(kinds, "no-default-pkey") {
		t.Errorf("doctor finds %q in what OpenSM set up", kinds)
	}
	// ibsim's switches cannot enforce partitions, so a key that a switch port lacks stops nothing.
	simtest.Output(t, sim.Madsh(t, "--allow-write", "smp", "set", "P_KeyTable", "2", "port=1", "Block=0", "P_Key[1]=0"))
	if kinds := findingKinds(t, sim.Socket); slices.Contains(kinds, "filtered-pkey") {
		t.Errorf("doctor finds %q", kinds)
	}
}
