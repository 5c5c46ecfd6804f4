package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model/names"
	"madsh/internal/test/simtest"
	"madsh/internal/transport/ibsim"
	"madsh/umad"
)

// CounterSweeps compares a round of `counters --fabric --watch`, with its table
// printed and no pause, with a bare loop that sends ibsim the same requests.
func CounterSweeps(madsh, topologyFile string, runs int, report func(Row)) error {
	sim, err := simtest.Launch(simtest.Options{File: topologyFile, SMArgs: []string{"--sweep", "0"}})
	if err != nil {
		return err
	}
	defer sim.Close()
	work, requests, err := counterRequests(sim.Name)
	if err != nil {
		return err
	}
	watch := func(rounds int) (Run, error) {
		cmd := sim.Command(madsh, "--sim", "counters", "--fabric", "--watch", "1ms", "--count", strconv.Itoa(rounds))
		return measure("madsh", cmd, 0)
	}
	// Subtracting a short watch from a long one leaves out the time of the discovery.
	const moreRounds = 8
	var ours, bare []Run
	for range runs {
		short, err := watch(1)
		if err != nil {
			return err
		}
		long, err := watch(1 + moreRounds)
		if err != nil {
			return err
		}
		took, err := ibsim.Ceiling(sim.Name, requests, moreRounds*len(requests))
		if err != nil {
			return err
		}
		long.Time = (long.Time - short.Time) / moreRounds
		long.MADs = len(requests)
		ours = append(ours, long)
		bare = append(bare, Run{Name: "ibsim's ceiling", Time: took / moreRounds, MADs: len(requests)})
	}
	report(Row{Work: work, Ours: medianRun(ours), Theirs: medianRun(bare), Target: 0.8})
	return nil
}

// counterRequests returns the requests of a round of the watch, once the agents' capabilities are known.
func counterRequests(sockname string) (work string, requests []umad.Message, _ error) {
	transport, err := ibsim.Dial(sockname)
	if err != nil {
		return "", nil, err
	}
	ctx := context.Background()
	options := umad.Options{Retries: 2}
	client := umad.NewClient(transport, options)
	defer client.Close()
	found, err := fabric.Discover(ctx, client, nil)
	if err != nil {
		return "", nil, err
	}
	agents, err := counters.AllAgents(counters.NewPMA(client), found, false, fabric.Namer{Names: names.New(nil)})
	if err != nil {
		return "", nil, err
	}
	readings := agents.Readings
	if _, err := agents.Read(ctx, counters.AllCounters); err != nil {
		return "", nil, err
	}
	var mu sync.Mutex
	options.Observe = func(p decode.Packet) {
		mu.Lock()
		defer mu.Unlock()
		if p.Direction == decode.Sent {
			requests = append(requests, umad.Message{Peer: p.Dst, MAD: slices.Clone(p.MAD)})
		}
	}
	client.SetOptions(options)
	if agents.Recheck(ctx) {
		return "", nil, errors.New("the fabric changed between two rounds")
	}
	_, err = agents.Read(ctx, counters.AllCounters)
	if i := slices.IndexFunc(readings, func(r counters.Reading) bool { return r.Err != nil }); i >= 0 {
		err = readings[i].Err
	}
	return fmt.Sprintf("counters of %d ports on %d nodes", len(readings), len(found.Nodes)), requests, err
}
