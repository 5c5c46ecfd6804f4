package bench

import (
	"fmt"
	"os/exec"
	"time"

	"madsh/internal/test/simtest"
)

// OneQuery runs madsh and smpquery in turn, from start to exit, on a small simulated fabric.
func OneQuery(madsh string, runs int) (Row, error) {
	sim, err := simtest.Launch(simtest.Options{SMHost: "sm-host"})
	if err != nil {
		return Row{}, err
	}
	defer sim.Close()
	on := sim.At("host-a")
	// Unlike measure, this starts nothing else, which would take as long as the query.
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
	times, err := inTurn(runs, 20*time.Second,
		program("madsh", func() *exec.Cmd { return on.Command(madsh, "--sim", "smp", "get", "PortInfo", "24") }),
		program("smpquery", func() *exec.Cmd { return on.Diag("smpquery", "portinfo", "24") }))
	return Row{Work: "one query, start to exit", Ours: times[0], Theirs: times[1], Target: 1}, err
}
