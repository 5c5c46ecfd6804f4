package pipeline

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

var hasPutOff atomic.Bool

// putOffFirstCollection lets a new process's heap reach 12 MiB in place of 4, until the function that it returns
// is called. A fabric's names fit in that. Busy workers leave a collection no core, and it slows their stores.
func putOffFirstCollection() (end func()) {
	const usual, patient = 100, 300
	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	if stats.NumGC > 0 || hasPutOff.Swap(true) {
		return func() {}
	}
	before := debug.SetGCPercent(patient)
	end = sync.OnceFunc(func() { debug.SetGCPercent(before) })
	if before != usual {
		end() // the user has chosen
	}
	runtime.AddCleanup(new([64]byte), func(end func()) { end() }, end)
	return end
}
