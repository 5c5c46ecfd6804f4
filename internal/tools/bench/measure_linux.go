package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// measure runs a command to its end, which must be one of the statuses. GNU
// time gives the peak memory: a child of this process would report this one's.
func measure(name string, cmd *exec.Cmd, statuses ...int) (Run, error) {
	const marker = "\npeak KiB "
	var stderr bytes.Buffer
	cmd.Args = append([]string{"time", "--quiet", "--format", marker + "%M", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/usr/bin/time"
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	run := Run{Name: name, Time: time.Since(start)}
	said, peak, _ := strings.Cut(stderr.String(), marker)
	kib, peakErr := strconv.Atoi(strings.TrimSpace(peak))
	for _, status := range statuses {
		if peakErr == nil && cmd.ProcessState.ExitCode() == status {
			run.PeakMemory = kib << 10
			return run, nil
		}
	}
	return run, errors.Join(fmt.Errorf("%s should have ended with status %v: %s", name, statuses, said), err)
}

// inTurn returns the median of several runs of each program. They take turns, so that a machine
// whose speed drifts favours none. A slow one gets only the runs that fit a budget, and the
// others then go on no further than five.
func inTurn(runs int, budget time.Duration, programs ...func() (Run, error)) ([]Run, error) {
	all := make([][]Run, len(programs))
	for round := 0; round < runs; round++ {
		for i, once := range programs {
			if round > 0 && time.Duration(len(all[i])+1)*all[i][0].Time > budget {
				runs = min(runs, 5)
				continue
			}
			run, err := once()
			if err != nil {
				return make([]Run, len(programs)), err
			}
			all[i] = append(all[i], run)
		}
	}
	medians := make([]Run, len(programs))
	for i, runs := range all {
		medians[i] = medianRun(runs)
	}
	return medians, nil
}

func medianRun(runs []Run) Run {
	slices.SortFunc(runs, func(a, b Run) int { return int(a.Time - b.Time) })
	return runs[len(runs)/2]
}
