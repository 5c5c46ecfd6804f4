package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"
)

func gcPercent() int64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// Each case needs a process that has not collected yet.
func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	const variable = "MADSH_TEST_ENDED_BY"
	if endedBy := os.Getenv(variable); endedBy != "" {
		end := putOffFirstCollection()
		during := gcPercent()
		if endedBy == "call" {
			end()
		} else {
			runtime.GC()
			for start := time.Now(); gcPercent() == during && time.Since(start) < 10*time.Second; {
				time.Sleep(time.Millisecond)
			}
		}
		putOffFirstCollection()
		fmt.Println(during, gcPercent())
		return
	}
	for _, c := range []struct{ gogc, endedBy, want string }{
		{"", "call", "300 100"}, {"", "collection", "300 100"}, {"150", "call", "150 150"}, {"off", "call", "-1 -1"},
	} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GOGC="+c.gogc, variable+"="+c.endedBy)
		if out, err := child.Output(); err != nil || !strings.HasPrefix(string(out), c.want+"\n") {
			t.Errorf("%+v: %q, %v", c, out, err)
		}
	}
}
