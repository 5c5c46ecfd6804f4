package bench

import (
	"fmt"
	"os"
)

// StolenDuring does some work, and returns the share of CPU time that a hypervisor took meanwhile.
func StolenDuring(work func() error) (float64, error) {
	before, err := readCPUTime()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := readCPUTime()
	return after.stolenSince(before), err
}

// cpuTime is the machine's time so far, in clock ticks: what its programs used, and what
// they were ready to use while a hypervisor gave the cores to others.
type cpuTime struct{ used, stolen uint64 }

func readCPUTime() (cpuTime, error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return cpuTime{}, err
	}
	return cpuTimeOf(string(stat))
}

func cpuTimeOf(stat string) (cpuTime, error) {
	var user, nice, system, idle, ioWait, irq, softIRQ, stolen uint64
	_, err := fmt.Sscanf(stat, "cpu %d %d %d %d %d %d %d %d",
		&user, &nice, &system, &idle, &ioWait, &irq, &softIRQ, &stolen)
	if err != nil {
		return cpuTime{}, fmt.Errorf("reading the CPU times in /proc/stat: %w", err)
	}
	return cpuTime{used: user + nice + system + irq + softIRQ, stolen: stolen}, nil
}

// stolenSince is the share of the time wanted that was not given, from 0 to 1.
func (t cpuTime) stolenSince(before cpuTime) float64 {
	stolen := t.stolen - before.stolen
	return float64(stolen) / float64(max(t.used-before.used+stolen, 1))
}
