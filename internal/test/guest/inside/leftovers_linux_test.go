package inside

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
)

// attached lists what a sniffer could leave in the kernel.
func attached() (left []string) {
	if _, err := ebpf.ProgramGetNextID(0); err == nil {
		left = append(left, "an eBPF program")
	}
	if _, err := ebpf.MapGetNextID(0); err == nil {
		left = append(left, "an eBPF map")
	}
	instances, _ := filepath.Glob("/sys/kernel/tracing/instances/*")
	left = append(left, instances...)
	for file, headings := range map[string]int{
		"/sys/kernel/tracing/kprobe_events": 0, "/sys/kernel/tracing/set_event": 0, "/sys/kernel/debug/kprobes/list": 0, "/proc/net/packet": 1,
	} {
		if text, err := os.ReadFile(file); err != nil || strings.Count(string(text), "\n") > headings {
			left = append(left, file+": "+string(text))
		}
	}
	return left
}

func nothingAttached(t testing.TB) {
	t.Helper()
	if !eventually(func() bool { return len(attached()) == 0 }) {
		t.Errorf("left in the kernel: %q", attached())
	}
}
