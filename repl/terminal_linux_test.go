package repl

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"madsh/internal/test/testenv"
)

const waitTimeout = 30 * time.Second

// console is madsh on a pseudo-terminal.
type console struct {
	t    *testing.T
	cmd  *exec.Cmd
	pty  *os.File
	home string

	mu   sync.Mutex
	all  string
	read int // how much of all has been matched
}

func start(t *testing.T, home string, env []string, args ...string) *console {
	t.Helper()
	c := &console{t: t, cmd: exec.Command(testenv.Madsh(t), args...), home: home}
	c.cmd.Dir, c.cmd.Env = home, append([]string{"HOME=" + home, "TERM=xterm"}, env...)
	var err error
	// The size is left at 0, as on a serial console.
	if c.pty, err = pty.Start(c.cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = c.cmd.Process.Kill() // it has usually exited
		c.pty.Close()
	})
	go func() {
		buf := make([]byte, 4096)
		for n, err := 0, error(nil); err == nil; {
			n, err = c.pty.Read(buf)
			c.mu.Lock()
			c.all += string(buf[:n])
			c.mu.Unlock()
		}
	}()
	return c
}

const demoPrompt = "madsh demo:host-a/1> "

func demoShell(t *testing.T) *console {
	t.Helper()
	t.Parallel()
	c := start(t, t.TempDir(), []string{"NO_COLOR=1"}, "--demo")
	c.await(demoPrompt)
	return c
}

func (c *console) send(keys string) {
	c.t.Helper()
	if _, err := c.pty.WriteString(keys); err != nil {
		c.t.Fatal(err)
	}
}

// await waits for texts to appear in order, and returns all that came since the last wait.
func (c *console) await(texts ...string) string {
	c.t.Helper()
	from := c.read
	for deadline := time.Now().Add(waitTimeout); len(texts) > 0; time.Sleep(time.Millisecond) {
		c.mu.Lock()
		unread := c.all[c.read:]
		c.mu.Unlock()
		if i := strings.Index(unread, texts[0]); i >= 0 {
			c.read, texts = c.read+i+len(texts[0]), texts[1:]
		} else if time.Now().After(deadline) {
			c.t.Fatalf("no %q in %q", texts[0], unread)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.all[from:c.read]
}

func (c *console) exits(want int) {
	c.t.Helper()
	timer := time.AfterFunc(waitTimeout, func() { _ = c.cmd.Process.Kill() })
	defer timer.Stop()
	if err := c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != want {
		c.t.Fatalf("exit: %v, want status %d", err, want)
	}
}

func TestTabCompletes(t *testing.T) {
	c := demoShell(t)
	if err := os.WriteFile(filepath.Join(c.home, "my script.star"), []byte(`print("ran" + "it")`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ keys, want string }{
		{"sa g\tpathr\tSLI\t22 DLI\thost-b MTU=20\t\r", "exactly 2.5 Gb/s"},
		{"sm\x70 g\tNodeD\tsm-h\t\r", "NodeString  sm-host"},
		{"run my\t\r", "ranit"},
		{"list -Y 'Reversi\t == yes' --js\t\r", `"attr":"PathRecord"`},
		{"set retr\t\r", "retries  2"},
		{"r = smp.get('NI', 2)\r", ""},
		{"r.NumP\t + 1000\r", "1008"},
	} {
		c.send(step.keys)
		c.await("\n", step.want, demoPrompt)
	}
}

func TestCtrlCStopsTheCommandAndKeepsTheShell(t *testing.T) {
	c := demoShell(t)
	for _, step := range []struct{ keys, running string }{
		{"sniff\r", "CM REQ"},
		{"while True:\r\tif not _: _ = 1; print('spin' + 'ning')\r\r", "spinning"},
		{"print('a' + 'sleep'); sleep(1000)\r", "asleep"},
	} {
		c.send(step.keys)
		c.await(step.running)
		c.send("\x03")
		c.await(demoPrompt)
	}
	c.send("half a line\x03")
	c.await("^C", demoPrompt)
	// Ctrl-Space must not run what is typed so far.
	c.send("smp get ND 2\x004\r")
	c.await("host-b", demoPrompt)
	c.send("prots\r")
	c.await("did you mean ports", demoPrompt)
	c.send("\x04")
	c.exits(0)
}

func TestWriteAsksAtTheTerminal(t *testing.T) {
	c := demoShell(t)
	const write = "smp set PortInfo 2 port=3 HOQLife=268ms\r"
	for answer, want := range map[string]string{"\r": "nothing was sent", "\x03": "nothing was sent"} {
		c.send(write)
		c.await("HOQLife: 1.07 s -> 268 ms", "[y/N]")
		c.send(answer)
		c.await(want, demoPrompt)
	}
	c.send(write)
	c.await("1.07 s -> 268 ms", "[y/N]")
	c.send("y\r")
	c.await("AFTER", "268 ms", demoPrompt)
	// One yes covers one write.
	c.send(write)
	c.await("[y/N]")
	c.send("n\r")
	c.await("nothing was sent", demoPrompt)
	c.send("set allow-write on\r")
	c.await("madsh demo:host-a/1# ")
	c.send("use host-b/2\r")
	c.await("madsh demo:host-b/2# ")
}

func TestOneCommandAsksToo(t *testing.T) {
	t.Parallel()
	for answer, status := range map[string]int{"yes\r": 0, "no\r": 2, "\x04": 2} {
		c := start(t, t.TempDir(), nil, "--demo", "smp", "set", "PortInfo", "2", "port=3", "HOQLife=268ms")
		c.await("[y/N]")
		c.send(answer)
		c.exits(status)
	}
}

func TestHistoryIsPrivateAndHasNoKeys(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	path := filepath.Join(home, ".local", "state", "madsh", "history")
	old := strings.Repeat("ports\n", 3*historyLines)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(old), 0o644)); err != nil {
		t.Fatal(err)
	}
	c := start(t, home, []string{"NO_COLOR=1"}, "--demo")
	c.await(demoPrompt)
	for _, line := range []string{
		"set m-key 0x5ec2e7", "smp get NI 2 --m-key=0x5ec2e7", "list -Y 'SM_Key == 0x5ec2e7'", "m = build_mad(1, 1, 0x15, M_Key = 0x5ec2e7)",
		"mad 2 class=1 method=1 attr=0x15 data=5ec2e7", "sa get PR SLID=22 DLID=24 P_Key=0xffff",
	} {
		c.send(line + "\r")
		c.await("\n", demoPrompt)
	}
	c.send("quit\r")
	c.exits(0)

	kept, err := os.ReadFile(path)
	info, statErr := os.Stat(path)
	if err = errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	if want := old[:len(old)/3] + "sa get PR SLID=22 DLID=24 P_Key=0xffff\nquit\n"; string(kept) != want || info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v, %d bytes, ending %q", info.Mode(), len(kept), kept[max(0, len(kept)-200):])
	}
	c = start(t, home, []string{"NO_COLOR=1"}, "--demo")
	c.await(demoPrompt)
	c.send("\x1b[A\x1b[A\r")
	c.await("exactly 2048 bytes")
}

func TestColourOnlyOnATerminalThatWantsIt(t *testing.T) {
	t.Parallel()
	for _, env := range []string{"A=1", "NO_COLOR=1"} {
		c := start(t, t.TempDir(), []string{env}, "--demo", "ports")
		if text := c.await("host-a/2"); strings.Contains(text, "\x1b[") != (env == "A=1") {
			t.Errorf("with %s: %q", env, text)
		}
	}
}

func TestTerminationLeavesAWholeRecording(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		c := start(t, t.TempDir(), nil, "--demo", "--no-names", "--record", "session.pcap")
		c.await("> ")
		c.send("smp get NI 2\r")
		c.await("VendorID", "> ")
		if err := c.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		c.exits(1)
		out, err := exec.Command(testenv.Madsh(t), "decode", filepath.Join(c.home, "session.pcap")).Output()
		if err != nil || strings.Count(string(out), "NodeInfo") != 2 {
			t.Errorf("after %v: %s, %v", signal, out, err)
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"help attributes", "--demo sniff", "--demo"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		reader.Close()
		var stderr strings.Builder
		cmd := exec.Command(testenv.Madsh(t), strings.Fields(args)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("while True:\n  print(1)\n"), writer, &stderr
		if err := errors.Join(cmd.Run(), writer.Close()); err != nil || strings.Contains(stderr.String(), "madsh:") {
			t.Errorf("%s: %v, %q", args, err, stderr.String())
		}
	}
}

func TestANameCannotActOnThePromptOrOnTab(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	net := "Ca 1 \"H-0002c90300000010\" # \"evil\x1b]0;title\a\"\n[1] \"H-0002c90300000020\"[1]\n\n" +
		"Ca 1 \"H-0002c90300000020\" # \"even\x1b]0;title\a\"\n[1] \"H-0002c90300000010\"[1]\n"
	if err := os.WriteFile(filepath.Join(home, "net"), []byte(net), 0o600); err != nil {
		t.Fatal(err)
	}
	c := start(t, home, []string{"NO_COLOR=1"}, "--demo=net")
	shown := c.await(`evil\x1b]0;.../1> `)
	c.send("smp get ND e\t\t\r")
	shown += c.await("no node is named", "/1> ")
	c.send("smp get ND title\r")
	if shown += c.await("fits 2 nodes", "/1> "); strings.Contains(shown, "\x1b]") {
		t.Errorf("a name reached the terminal: %q", shown)
	}
}
