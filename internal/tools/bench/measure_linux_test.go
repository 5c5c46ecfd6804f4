package bench

import (
	"testing"
	"time"
)

func TestEachAimCanBeMetAndMissed(t *testing.T) {
	for _, c := range [][2]Row{
		{{Target: 0.5}, {Target: 0.6}},
		{{MaxSlowdown: 2}, {MaxSlowdown: 1.6}},
		{{Allowance: time.Second}, {Allowance: time.Millisecond}},
		{{MaxTime: 2 * time.Second}, {MaxTime: time.Second}},
		{{MaxMemory: 32}, {Target: 0.5, MaxMemory: 31}},
	} {
		for i, row := range c {
			row.Ours = Run{Time: 2 * time.Second, PeakMemory: 32}
			row.Theirs = Run{Time: time.Second}
			if row.Met() != (i == 0) {
				t.Errorf("%+v: met is %v", row, row.Met())
			}
		}
	}
}
