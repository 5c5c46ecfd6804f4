package bench

import (
	"fmt"
	"os"
)

// CPUTime is the machine's time so far, in clock ticks: what its programs used, and what
// they were ready to use while a hypervisor gave the cores to others.
type CPUTime struct{ used, stolen uint64 }

// ReadCPUTime asks the kernel.
func ReadCPUTime() (CPUTime, error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return CPUTime{}, err
	}
	return cpuTimeOf(string(stat))
}

func cpuTimeOf(stat string) (CPUTime, error) {
	var user, nice, system, idle, ioWait, irq, softIRQ, stolen uint64
	if _, err := fmt.Sscanf(stat, "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &ioWait, &irq, &softIRQ, &stolen); err != nil {
		return CPUTime{}, fmt.Errorf("reading the CPU times in /proc/stat: %w", err)
	}
	return CPUTime{used: user + nice + system + irq + softIRQ, stolen: stolen}, nil
}

// StolenSince is the share of the time wanted that was not given, from 0 to 1.
func (t CPUTime) StolenSince(before CPUTime) float64 {
	stolen := t.stolen - before.stolen
	return float64(stolen) / float64(max(t.used-before.used+stolen, 1))
}
