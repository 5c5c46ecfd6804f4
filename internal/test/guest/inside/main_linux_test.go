package inside

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// waitTimeout bounds every wait, by the guest's own clock, which the host's load does not hasten.
const waitTimeout = 60 * time.Second

func TestMain(m *testing.M) {
	// These tests load kernel modules and BPF programs.
	if cmdline, _ := os.ReadFile("/proc/cmdline"); bytes.Contains(cmdline, []byte(" madsh.guest")) {
		m.Run()
	}
}

// A process is a program that a test started. It is killed when the test ends.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// A transcript can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// start starts a command line, whose words are separated by spaces.
func start(t testing.TB, line string) *process {
	t.Helper()
	return startWith(t, nil, line)
}

// nobody runs a program as an ordinary user with the given capabilities.
func nobody(capabilities ...uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}, AmbientCaps: capabilities}
}

func startWith(t testing.TB, attr *syscall.SysProcAttr, line string) *process {
	t.Helper()
	words := strings.Fields(line)
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), words[0], words[1:]...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = &p.stdout, &p.stderr, attr
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait reports the status
		close(p.done)
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// tail is as much of the output as is worth sending through a serial port.
func (p *process) tail() string {
	output := p.output()
	return output[max(0, len(output)-4000):]
}

// await returns once the process has printed text, on either stream.
func (p *process) await(text string) *process {
	p.t.Helper()
	if !eventually(func() bool { return p.ended() || strings.Contains(p.output(), text) }) || !strings.Contains(p.output(), text) {
		p.t.Fatalf("%v did not print %q:\n%s", p.cmd, text, p.tail())
	}
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// exits waits for the process, checks its exit status (-1 if a signal killed it), and returns its standard output.
func (p *process) exits(status int) string {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(waitTimeout):
		p.t.Fatalf("%v is still running:\n%s", p.cmd, p.tail())
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v: exit status %d, want %d:\n%s", p.cmd, got, status, p.tail())
	}
	return p.stdout.String()
}

func (p *process) signal(sig os.Signal) *process {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(sig))
	return p
}

// run runs a command line that must succeed, and returns its standard output.
func run(t testing.TB, line string) string {
	t.Helper()
	return start(t, line).exits(0)
}

// later runs a command line when the test ends, to undo something.
func later(t testing.TB, line string) {
	t.Cleanup(func() {
		words := strings.Fields(line)
		if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	})
}

// startOpenSM runs OpenSM on ibp1 until the test ends. It sweeps once.
func startOpenSM(t testing.TB) {
	t.Helper()
	dir := t.TempDir()
	start(t, "env OSM_CACHE_DIR="+dir+" OSM_TMP_DIR="+dir+" opensm -g 0x0002c90300002001 -s 0 -t 10000 -d2 -f stdout").await("SUBNET UP")
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// setParameter sets a parameter of the ibpair module.
func setParameter(t testing.TB, name, value string) {
	t.Helper()
	check(t, os.WriteFile("/sys/module/ibpair/parameters/"+name, []byte(value), 0))
}
