package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/test/ptytest"
	"madsh/internal/test/testenv"
)

// atEachWidth runs a test in a shell of 80 columns and one of 132, in colour.
func atEachWidth(t *testing.T, args []string, test func(enter func(string) []string)) {
	t.Helper()
	for _, columns := range []int{80, 132} {
		sh := ptytest.Shell(t, ptytest.Options{Columns: columns, Env: []string{"NO_COLOR="}}, args...)
		test(func(command string) []string {
			lines := sh.Enter(command)
			for _, line := range lines {
				if render.Cells(line) > columns || strings.Contains(line, "\t") {
					t.Errorf("%v: %s: wider than %d columns: %q", args, command, columns, line)
					break
				}
			}
			return lines
		})
	}
}

var forPrograms = regexp.MustCompile(`--(json|csv|prometheus)`)

func TestEveryCommandFitsTheTerminal(t *testing.T) {
	t.Parallel()
	atEachWidth(t, []string{"--demo", "--allow-write", "-t", "20"}, func(enter func(string) []string) {
		for _, command := range commands.Builtin() {
			enter("help " + command.Name)
			for _, example := range command.Examples {
				// Text for programs is never wrapped, and the shell's own commands would change it for the rest.
				isForPrograms := forPrograms.MatchString(example)
				if !strings.HasPrefix(example, "!") && !isForPrograms && command.Group != shell.Shell {
					enter(example)
				}
			}
		}
	})
}

var fabricCommands = []string{
	"ports", "sm", "doctor", "links", "errors", "discover", "routes 0,1", "counters 0,1", "smp get PortInfo 0,1",
	"sa table NodeRecord", "sa table PortInfoRecord", "sa table LinkRecord", "sa table MCMemberRecord", "stats",
	"flow", "timeline", "explain", "list 1-300", "transactions -c 300", "smp get NodeInfo nobody",
}

func TestEveryScenarioFitsTheTerminal(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields("slow-path loopback saturated two-ports no-all-ports fat-tree sick no-sm") {
		atEachWidth(t, []string{"--demo=" + name, "-t", "20"}, func(enter func(string) []string) {
			for _, command := range fabricCommands {
				enter(command)
			}
		})
	}
}

func TestALargeFabricFitsTheTerminal(t *testing.T) {
	t.Parallel()
	topology := testenv.Data(t, "topologies/public-ndr-622-nodes.topo.gz")
	atEachWidth(t, []string{"--demo=" + topology}, func(enter func(string) []string) {
		for _, command := range append([]string{"trace 1 47", "path 1 47"}, fabricCommands...) {
			enter(command)
		}
		if lines := enter("links"); len(lines) < 1114 || len(lines) > 1114+5 {
			t.Errorf("1,114 links take %d lines", len(lines))
		}
	})
}

func TestAMADIsOneLine(t *testing.T) {
	t.Parallel()
	captures, err := filepath.Glob(filepath.Join(testenv.Data(t, "captures"), "*.pcap"))
	if err != nil || len(captures) == 0 {
		t.Fatal("no captures: ", err)
	}
	numbered := regexp.MustCompile(`^ *\d+ +\d+\.\d`)
	path := regexp.MustCompile(`Resp PathRecord: 1->4, MTU 2048, 2\.5 Gb/s`)
	atEachWidth(t, []string{"--demo"}, func(enter func(string) []string) {
		for _, capture := range captures {
			whole, _ := exec.Command(testenv.Madsh(t), "decode", capture).Output() // some have no MADs
			lines := enter("decode " + capture)
			mads := strings.Count(string(whole), "\n")
			if len(lines) < mads || slices.ContainsFunc(lines[:mads], func(l string) bool { return !numbered.MatchString(l) }) {
				t.Errorf("%s: not one line for each of %d MADs: %q", capture, mads, lines)
			}
			if filepath.Base(capture) == "opensm-diags.pcap" && !path.MatchString(lines[1]) {
				t.Errorf("no ends, MTU and rate in %q", lines[1])
			}
			enter("decode -c 40 -V " + capture)
			enter("decode -c 40 -x " + capture)
		}
	})
}

func TestResizingAndWideAreFollowed(t *testing.T) {
	t.Parallel()
	sh := ptytest.Shell(t, ptytest.Options{Columns: 132}, "--demo")
	whole := sh.Enter("sm")
	sh.Resize(50, 24)
	if got := strings.Join(sh.Enter("sm"), "\n"); !strings.Contains(got, "not shown: ") {
		t.Errorf("at 50 columns:\n%s", got)
	}
	if got := sh.Enter("sm --wide"); !slices.Equal(got, whole) {
		t.Errorf("--wide gives %q, want %q", got, whole)
	}
}

func TestAWatchKeepsItsHeader(t *testing.T) {
	t.Parallel()
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80, Rows: 10}, "--demo")
	lines := sh.Enter("counters 2 --watch 100ms --count 1")
	if len(lines) >= 10 || !strings.HasPrefix(lines[1], "NODE") || !strings.Contains(lines[len(lines)-1], "below") {
		t.Errorf("got %q", lines)
	}
}

func pagedShell(t *testing.T, pager string) *ptytest.Terminal {
	t.Helper()
	return ptytest.Shell(t, ptytest.Options{Columns: 80, Rows: 10, Env: []string{"PAGER=" + pager}}, "--demo")
}

func TestOnlyLongOutputThatEndsIsPaged(t *testing.T) {
	t.Parallel()
	sh := pagedShell(t, "sed 's/^/paged:/'")
	for command, want := range map[string]bool{
		"smp get PortInfo 2": true, "smp get PortInfo 2 --no-pager": false, "ports": false, "sniff -c 12": false,
		"counters 2 --watch 100ms --count 3": false,
	} {
		lines := sh.Enter(command)
		if got := strings.Contains(strings.Join(lines, "\n"), "paged:"); got != want {
			t.Errorf("%s: paged is %v: %q", command, got, lines)
		}
	}
}

func TestAMissingPagerLosesNothing(t *testing.T) {
	t.Parallel()
	got := strings.Join(pagedShell(t, "no-such-pager").Enter("smp get PortInfo 2"), "\n")
	if !strings.Contains(got, "LinkWidthActive") || !strings.Contains(got, `the pager "no-such-pager" failed`) {
		t.Errorf("got\n%s", got)
	}
}

func TestLeavingThePagerKeepsTheShell(t *testing.T) {
	t.Parallel()
	sh := pagedShell(t, testenv.Program(t, "less")+" -PsMORE")
	sh.Enter("x = [smp.get('PortInfo', 2) for i in range(300)]")
	for _, key := range []string{"q", "\x03"} {
		sh.Send("list -V\r") // more than a pipe holds
		sh.Await("MORE")
		// less puts off an interrupt that comes between its prompt and its read until the next key.
		time.Sleep(300 * time.Millisecond)
		sh.Send(key)
		if shown := sh.AwaitPrompt(); strings.Contains(shown, "pager") || strings.Contains(shown, "pipe") {
			t.Errorf("after %q: %q", key, shown)
		}
		if got := fmt.Sprint(sh.Enter("smp get NodeDescription 24")); !strings.Contains(got, "host-b") {
			t.Errorf("after %q: %s", key, got)
		}
	}
}

func TestThePagerEndsWithMadsh(t *testing.T) {
	t.Parallel()
	options := ptytest.Options{Columns: 80, Rows: 10, Env: []string{"PAGER=" + testenv.Program(t, "less") + " -PsMORE"}}
	sh := ptytest.Start(t, options, "--demo", "smp", "get", "PortInfo", "2")
	sh.Await("MORE")
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		if err := sh.Cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
	sh.Exits(shell.StatusFailed) // which waits until nothing holds the terminal
}
