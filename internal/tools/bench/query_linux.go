package bench

import (
	"fmt"
	"os/exec"
	"time"

	"madsh/internal/test/simtest"
)

// OneQuery times one query from start to exit on a small simulated fabric: madsh's, smpquery's and an earlier madsh's.
func OneQuery(madsh Binaries, runs int, report func(Row)) error {
	sim, err := simtest.Launch(simtest.Options{SMHost: "sm-host"})
	if err != nil {
		return err
	}
	defer sim.Close()
	on := sim.At("host-a")
	// This does not use measure, because starting GNU time would take as long as the query.
	program := func(name string, command func() *exec.Cmd) func() (Run, error) {
		return func() (Run, error) {
			cmd := command()
			start := time.Now()
			if err := cmd.Run(); err != nil {
				return Run{}, fmt.Errorf("%s: %w", name, err)
			}
			return Run{Name: name, Time: time.Since(start)}, nil
		}
	}
	args := []string{"--sim", "smp", "get", "PortInfo", "24"}
	programs := []func() (Run, error){
		program("madsh", func() *exec.Cmd { return on.Command(madsh.Current, args...) }),
		program("smpquery", func() *exec.Cmd { return on.Diag("smpquery", "portinfo", "24") }),
	}
	if madsh.Earlier != "" {
		earlier := func() *exec.Cmd { return on.Command(madsh.Earlier, args...) }
		programs = append(programs, program(earlierName, earlier))
	}
	times, err := inTurn(runs, 20*time.Second, programs...)
	if err != nil {
		return err
	}
	for _, theirs := range times[1:] {
		report(Row{Work: "one query, start to exit", Ours: times[0], Theirs: theirs, MaxTime: 20 * time.Millisecond})
	}
	return nil
}
