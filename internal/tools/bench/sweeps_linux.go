package bench

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
	"madsh/internal/transport/ibsim"
)

// sweepBudget is about the most time that one program's runs get.
const sweepBudget = 20 * time.Second

// peerSweep is a command line of the diags, and how many times as fast madsh should be.
type peerSweep struct {
	line   string
	target float64
}

// Sweeps runs the madsh binary beside the diags on a simulated fat tree of 2,214
// nodes: with 1 ms added to each MAD, with none, and with a dead leaf switch.
func Sweeps(madsh Binaries, runs int, report func(Row)) error {
	tree := fabrictest.FatTree(6, 18)
	options := simtest.Options{Text: fabrictest.Text(tree), SMArgs: []string{"--sweep", "0"}}
	sim, err := simtest.Launch(options)
	if err != nil {
		return err
	}
	defer sim.Close()
	healthy := sweepRig{sim, madsh}

	slow := &ibsim.Options{Delay: time.Millisecond, HoldFailures: time.Second}
	for _, work := range []struct {
		command, delay string
		tap            *ibsim.Options
		runs           int
		peers          []peerSweep
	}{
		{"errors", "1 ms a MAD", slow, runs, []peerSweep{{"ibqueryerrors", 10}, {"ibqueryerrors -o 32", 4}}},
		{"links", "1 ms a MAD", slow, runs, []peerSweep{{"iblinkinfo", 10}, {"ibnetdiscover -o 32", 1}}},
		// These are short and close, so they get more runs.
		{"errors", "no delay", nil, 3 * runs, []peerSweep{{"ibqueryerrors", 1}, {"ibqueryerrors -o 32", 1}}},
		{"links", "no delay", nil, 3 * runs, []peerSweep{
			{"iblinkinfo", 1}, {"iblinkinfo -o 32", 1}, {"ibnetdiscover", 1}, {"ibnetdiscover -o 32", 1},
		}},
	} {
		if madsh.Earlier != "" && work.tap == nil {
			work.peers = append(work.peers, peerSweep{line: "earlier " + work.command})
		}
		programs := []func() (Run, error){healthy.program(work.tap, 0, "madsh "+work.command)}
		for _, peer := range work.peers {
			programs = append(programs, healthy.program(work.tap, 0, peer.line))
		}
		times, err := inTurn(work.runs, sweepBudget, programs...)
		if err != nil {
			return err
		}
		for i, peer := range work.peers {
			report(Row{Work: work.command + ", " + work.delay, Ours: times[0], Theirs: times[i+1], Target: peer.target})
		}
	}

	// A leaf that came back would have errors to report, so the dead one has a fabric of its own.
	broken, err := simtest.Launch(options)
	if err != nil {
		return err
	}
	defer broken.Close()
	leaf := fabrictest.Named(tree, "leaf-3-7")
	if _, err := broken.Console(fmt.Sprintf(`Error "S-%016x" 100`, uint64(leaf.GUID))); err != nil {
		return err
	}
	dead := sweepRig{broken, madsh}
	for _, command := range []string{"links", "errors"} {
		line := "madsh " + command
		times, err := inTurn(runs, sweepBudget, dead.program(slow, 1, line), healthy.program(slow, 0, line))
		if err != nil {
			return err
		}
		times[1].Name = "healthy"
		report(Row{Work: command + ", a dead leaf", Ours: times[0], Theirs: times[1], Allowance: 2 * time.Second})
	}
	return nil
}

// sweepRig times programs on one simulated fabric.
type sweepRig struct {
	sim   *simtest.Sim
	madsh Binaries
}

// program returns a function that times a command line, through a tap if there are options for one.
func (r sweepRig) program(tap *ibsim.Options, status int, line string) func() (Run, error) {
	return func() (Run, error) {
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
		words := strings.Fields(line)
		name := line
		cmd := socket.Diag(words[0], words[1:]...)
		switch words[0] {
		case "madsh":
			name = "madsh"
			cmd = socket.Command(r.madsh.Current, "--sim", words[1])
		case "earlier":
			name = earlierName
			cmd = socket.Command(r.madsh.Earlier, "--sim", words[1])
		}
		run, err := measure(name, cmd, status)
		run.MADs = int(requests.Load())
		return run, err
	}
}
