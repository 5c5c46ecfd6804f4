package bench

import "testing"

func TestIdleTimeDoesNotHideStolenTime(t *testing.T) {
	before, _ := cpuTimeOf("cpu  100 0 50 1000 10 0 5 20 0 0\ncpu0 1 0 1 1 1 0 1 1 0 0\n")
	after, err := cpuTimeOf("cpu  140 5 70 9000 90 4 11 45 0 0\ncpu0 1 0 1 1 1 0 1 1 0 0\n")
	if got := after.stolenSince(before); err != nil || got != 0.25 {
		t.Errorf("75 ticks used and 25 stolen gave %v, %v", got, err)
	}
	if _, err := cpuTimeOf("cpu  1 2 3 4\n"); err == nil {
		t.Error("a line without stolen time was read")
	}
	if now, err := readCPUTime(); err != nil || now.used == 0 {
		t.Errorf("this machine's time is %+v, %v", now, err)
	}
}
