package guest

import (
	"encoding/json"
	"flag"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"madsh/internal/test/testenv"
)

var foreign = flag.Bool("foreign", false, "boot the arm64 and ppc64le kernels, instead of the amd64 ones")

func TestGuest(t *testing.T) {
	for _, k := range usableKernels(t) {
		t.Run(k.name(), func(t *testing.T) {
			t.Parallel()
			relay(t, k.boot(t, 90*time.Second, "-test.v=test2json", "-test.run="+innerPattern("test.run", k.tests())))
		})
	}
}

// tests is the pattern of the tests that run unless others are asked for.
func (k kernel) tests() string {
	switch {
	case k.isForeign(): // it has no peers, which are the host's programs, and so no soft-RoCE
		return "^Test(Umad(SMPs|Timeout|Listen|EveryClass)|Sniff(OverflowAndRMPP|CountsLoss)|" +
			"Command(ReadsTheKernelsDestination|AddressesWithLittlePrivilege|SniffsInTheBackground))$"
	case k.name() == "6.1": // the rest are about the commands, for which one kernel will do
		return "^Test(Umad|Sniff|Command(ReadsTheKernelsDestination|LeavesNothingAttached|UnderLockdown))"
	}
	return "."
}

// BenchmarkGuest runs each benchmark of package inside once, and reports its figures.
func BenchmarkGuest(b *testing.B) {
	*twoCPUs = true // on one, a sniffer gets too few turns beside the sender and the kernel
	for _, k := range usableKernels(b) {
		b.Run(k.name(), func(b *testing.B) {
			output := k.boot(b, 15*time.Minute, "-test.run=^$", "-test.benchtime=1x", "-test.bench="+innerPattern("test.bench", "."))
			if !strings.HasSuffix(output, "PASS\n") {
				b.Fatal(output)
			}
			for line := range strings.Lines(output) {
				if words := strings.Fields(line); strings.HasPrefix(line, "Benchmark") && len(words) > 4 {
					b.Run(strings.TrimSuffix(strings.TrimPrefix(words[0], "Benchmark"), "-2"), func(b *testing.B) {
						for figures := words[2:]; len(figures) >= 2; figures = figures[2:] {
							b.ReportMetric(must(strconv.ParseFloat(figures[0], 64))(b), figures[1])
						}
					})
				}
			}
		})
	}
}

func usableKernels(t testing.TB) []kernel {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		testenv.Missing(t, "the guest borrows the host's programs, so it needs linux/amd64")
	}
	noteSources(t)
	var all []kernel
	for _, m := range machines {
		if m.isForeign() == *foreign {
			all = append(all, m.kernels(t)...)
		}
	}
	return all
}

// innerPattern is the part of a -run or -bench pattern that follows the kernel.
func innerPattern(flagName, otherwise string) string {
	if parts := strings.SplitN(flag.Lookup(flagName).Value.String(), "/", 3); len(parts) == 3 {
		return parts[2]
	}
	return otherwise
}

// relay repeats each of the guest's results as a subtest.
func relay(t *testing.T, results string) {
	convert := exec.Command("go", "tool", "test2json")
	convert.Stdin = strings.NewReader(results)
	output, outcome := map[string]string{}, map[string]string{}
	var names []string
	for line := range strings.Lines(run(t, convert)) {
		var event struct{ Action, Test, Output string }
		check(t, json.Unmarshal([]byte(line), &event))
		switch event.Action {
		case "run":
			names = append(names, event.Test)
		case "output":
			output[event.Test] += event.Output
		case "pass", "fail", "skip":
			outcome[event.Test] = event.Action
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Log(output[name])
			if outcome[name] != "pass" { // the guest has all that a test needs, so a skip is a fault
				t.Fail()
			}
		})
	}
	if len(names) == 0 || outcome[""] != "pass" {
		t.Errorf("the guest ran %d tests and did not pass:\n%s", len(names), output[""])
	}
}
