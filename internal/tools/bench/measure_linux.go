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

// Binaries are the paths of the madsh to measure, and optionally of an earlier one to run beside it.
type Binaries struct{ Current, Earlier string }

const earlierName = "earlier madsh"

// Run is what one program took: the median of several runs.
type Run struct {
	Name string
	// Time is from start to exit, and CPU is the user and system time.
	Time, CPU time.Duration
	// MADs counts its requests, and PeakMemory its resident bytes. Zero is not measured.
	MADs, PeakMemory int
}

// Row is one comparison, with its aims. A zero aim does not apply.
type Row struct {
	Work         string
	Ours, Theirs Run
	// Target is how many times as fast as Theirs ours should be, and MaxSlowdown how many times as long it may take.
	Target, MaxSlowdown float64
	// Allowance is how much longer than Theirs ours may take, and MaxTime how long it may take in all.
	Allowance, MaxTime time.Duration
	MaxMemory          int
}

// Ratio is how many times as fast ours is.
func (r Row) Ratio() float64 { return r.Theirs.Time.Seconds() / r.Ours.Time.Seconds() }

// Met reports whether the row meets all its aims.
func (r Row) Met() bool {
	return r.Ratio() >= r.Target &&
		(r.MaxSlowdown == 0 || 1/r.Ratio() <= r.MaxSlowdown) &&
		(r.Allowance == 0 || r.Ours.Time <= r.Theirs.Time+r.Allowance) &&
		(r.MaxTime == 0 || r.Ours.Time <= r.MaxTime) &&
		(r.MaxMemory == 0 || r.Ours.PeakMemory <= r.MaxMemory)
}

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
	if peakErr == nil && slices.Contains(statuses, cmd.ProcessState.ExitCode()) {
		run.PeakMemory = kib << 10
		run.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		return run, nil
	}
	return run, errors.Join(fmt.Errorf("%s should have ended with status %v: %s", name, statuses, said), err)
}

// inTurn returns the median of several runs of each program. They take turns, so that a machine whose speed drifts
// favours none. A slow program gets only as many runs as fit the budget, and the others then get at most five.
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
				return nil, err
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
