package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"madsh/internal/test/simtest"
)

// Routing compares `routing` on a snapshot with ibdmchk on OpenSM's dump of the same routes. Both of madsh's times,
// from start to exit and on the CPU, are set against ibdmchk's CPU time.
func Routing(madsh, topologyFile string, runs int, report func(Row)) error {
	options := simtest.Options{File: topologyFile, Segments: true, SMArgs: []string{simtest.DumpRoutes}}
	sim, err := simtest.Launch(options)
	if err != nil {
		return err
	}
	defer sim.Close()
	snapshot := filepath.Join(sim.Dir, "snapshot.pcapng")
	if _, err := measure("snapshot", sim.Command(madsh, "--sim", "snapshot", snapshot), 0); err != nil {
		return err
	}
	sim.KillSimulator()

	ours := func() (Run, error) {
		var output strings.Builder
		cmd := exec.Command(madsh, "--replay", snapshot, "routing")
		cmd.Stdout = &output
		run, err := measure("madsh", cmd, 0, 3)
		if err == nil && !strings.Contains(strings.ToLower(output.String()), "credit loop") {
			err = fmt.Errorf("routing said nothing of credit loops:\n%s", &output)
		}
		return run, err
	}
	theirs := func() (Run, error) {
		const aborted, crashed = 134, 139
		var output strings.Builder
		cmd := sim.Ibdmchk()
		cmd.Stdout = &output
		run, err := measure("ibdmchk's CPU time", cmd, 0, 1, aborted, crashed)
		if err == nil {
			_, err = simtest.ReadIbdmchk(output.String())
		}
		run.Time = run.CPU
		return run, err
	}
	times, err := inTurn(runs, sweepBudget, ours, theirs)
	if err != nil {
		return err
	}
	onCPU := times[0]
	onCPU.Time = onCPU.CPU
	report(Row{Work: "routing, start to exit", Ours: times[0], Theirs: times[1], Target: 10, MaxMemory: 300 << 20})
	report(Row{Work: "routing, CPU time", Ours: onCPU, Theirs: times[1], Target: 10, MaxMemory: 300 << 20})
	return nil
}
