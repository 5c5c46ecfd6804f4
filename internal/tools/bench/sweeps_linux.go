package bench

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/transport/ibsim"
)

// sweepRig times programs on one simulated fabric, and keeps the first error.
type sweepRig struct {
	sim   *simtest.Sim
	madsh Binaries
	err   error
}

// Sweeps runs the madsh binary beside the diags on a simulated fat tree of 2,214
// nodes: with 1 ms added to each MAD, with none, and with a dead leaf switch.
func Sweeps(madsh Binaries, runs int) ([]Row, error) {
	tree := fabrictest.FatTree(6, 18)
	options := simtest.Options{Text: fabrictest.Text(tree), SMArgs: []string{"--sweep", "0"}}
	sim, err := simtest.Launch(options)
	if err != nil {
		return nil, err
	}
	defer sim.Close()
	r := &sweepRig{sim: sim, madsh: madsh}

	slow := &ibsim.Options{Delay: time.Millisecond, HoldFailures: time.Second}
	errs := r.time(runs, slow, "madsh errors", "ibqueryerrors", "ibqueryerrors -o 32")
	links := r.time(runs, slow, "madsh links", "iblinkinfo", "ibnetdiscover -o 32")
	rows := []Row{
		{Work: "errors, 1 ms a MAD", Ours: errs[0], Theirs: errs[1], Target: 10},
		{Work: "errors, 1 ms a MAD", Ours: errs[0], Theirs: errs[2], Target: 4},
		{Work: "links, 1 ms a MAD", Ours: links[0], Theirs: links[1], Target: 10},
		{Work: "links, 1 ms a MAD", Ours: links[0], Theirs: links[2], Target: 1},
	}
	for _, lines := range [][]string{
		{"madsh errors", "ibqueryerrors", "ibqueryerrors -o 32"},
		{"madsh links", "iblinkinfo", "iblinkinfo -o 32", "ibnetdiscover", "ibnetdiscover -o 32"},
	} {
		if madsh.Earlier != "" {
			lines = append(lines, "earlier "+strings.Fields(lines[0])[1])
		}
		// These are short and close, so they get more runs.
		times := r.time(3*runs, nil, lines...)
		for _, theirs := range times[1:] {
			row := Row{Work: strings.Fields(lines[0])[1] + ", no delay", Ours: times[0], Theirs: theirs}
			if theirs.Name != earlierName {
				row.Target = 1
			}
			rows = append(rows, row)
		}
	}

	// A leaf that came back would have errors to report, so the dead one has a fabric of its own.
	broken, err := simtest.Launch(options)
	if err != nil {
		return nil, err
	}
	defer broken.Close()
	leaf := fabrictest.Named(tree, "leaf-3-7")
	if _, err := broken.Console(fmt.Sprintf(`Error "S-%016x" 100`, uint64(leaf.GUID))); err != nil {
		return nil, err
	}
	dead := &sweepRig{sim: broken, madsh: madsh}
	for _, command := range []string{"links", "errors"} {
		times, err := inTurn(runs, sweepBudget,
			func() (Run, error) { return dead.once(slow, 1, "madsh", []string{command}) },
			func() (Run, error) { return r.once(slow, 0, "madsh", []string{command}) })
		r.err = cmp.Or(r.err, err)
		times[1].Name = "healthy"
		rows = append(rows, Row{
			Work: command + ", a dead leaf", Ours: times[0], Theirs: times[1], Allowance: 2 * time.Second,
		})
	}
	return rows, r.err
}

// sweepBudget is about the most time that one program's runs get.
const sweepBudget = 20 * time.Second

// time runs command lines in turn, through a tap if there are options for one. Each must succeed.
func (r *sweepRig) time(runs int, tap *ibsim.Options, lines ...string) []Run {
	var programs []func() (Run, error)
	for _, line := range lines {
		words := strings.Fields(line)
		programs = append(programs, func() (Run, error) { return r.once(tap, 0, words[0], words[1:]) })
	}
	medians, err := inTurn(runs, sweepBudget, programs...)
	r.err = cmp.Or(r.err, err)
	return medians
}

func (r *sweepRig) once(tap *ibsim.Options, status int, program string, args []string) (Run, error) {
	socket := r.sim.Socket
	var requests atomic.Int64
	if tap != nil {
		options := *tap
		options.Observe = func(p decode.Packet) {
			if !p.MAD.IsResponse() {
				requests.Add(1)
			}
		}
		socket = socket.Named(simtest.UniqueName())
		server, err := ibsim.Tap(socket.Name, r.sim.Name, options)
		if err != nil {
			return Run{}, err
		}
		defer server.Close()
	}
	name := strings.Join(append([]string{program}, args...), " ")
	cmd := socket.Diag(program, args...)
	switch program {
	case "madsh":
		name = program
		cmd = socket.Command(r.madsh.Current, append([]string{"--sim"}, args...)...)
	case "earlier":
		name = earlierName
		cmd = socket.Command(r.madsh.Earlier, append([]string{"--sim"}, args...)...)
	}
	run, err := measure(name, cmd, status)
	run.MADs = int(requests.Load())
	return run, err
}
