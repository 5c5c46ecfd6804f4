package guest

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A watchdog tells a guest that is stuck from one whose host is busy.
type watchdog struct {
	qemu    *os.Process
	printed *atomic.Int64
	ended   <-chan struct{}
}

// stalls waits for QEMU to end, and reports true if it first uses so much CPU
// time without printing. Lest it be asleep, each second counts as 1/30 s at least.
func (w watchdog) stalls(stallTimeout time.Duration) bool {
	printed, used := w.printed.Load(), w.cpuTime()
	for silent := time.Duration(0); silent < stallTimeout; {
		select {
		case <-w.ended:
			return false
		case <-time.After(time.Second):
		}
		printedNow, usedNow := w.printed.Load(), w.cpuTime()
		if silent += max(usedNow-used, time.Second/30); printedNow != printed {
			silent = 0
		}
		printed, used = printedNow, usedNow
	}
	return true
}

func (w watchdog) cpuTime() (used time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.qemu.Pid)) // it may just have ended
	const userTime, tick = 13, 10 * time.Millisecond
	if fields := strings.Fields(string(stat)); len(fields) > userTime+1 {
		for _, field := range fields[userTime:][:2] { // and the system's
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return used
}

// interrogate ends a stalled guest in a way that shows where it was: by the
// test's goroutines if processes still run, or else by the CPUs' registers and stacks.
func (w watchdog) interrogate(keyboard io.Writer) {
	const toMonitor = "\x01c"
	for _, keys := range []string{"\n", toMonitor + "info registers -a\nnmi\n"} {
		_, _ = io.WriteString(keyboard, keys) // fails only if QEMU has ended
		if !w.stalls(2 * time.Second) {
			return
		}
	}
	_ = w.qemu.Kill()
	<-w.ended
}

// countedOutput gathers text, whose length can be read meanwhile.
type countedOutput struct {
	text  strings.Builder
	bytes atomic.Int64
}

func (c *countedOutput) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.text.Write(p)
}
