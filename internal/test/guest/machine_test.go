package guest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"madsh/internal/test/testenv"
)

// A machine is a computer that QEMU emulates.
type machine struct {
	goarch string
	// flavour ends the names of its kernels' directories.
	flavour    string
	toolPrefix string // of the cross-compiler
	// qemu is a command line that joins the character devices "console" and
	// "results" to the serial ports that the guest knows by these names.
	qemu, console, results string
}

var machines = []machine{{
	goarch: "amd64", flavour: "amd64", console: "ttyS0", results: "ttyS1",
	qemu: "qemu-system-x86_64 -serial chardev:console -serial chardev:results",
}, {
	goarch: "arm64", flavour: "arm64", toolPrefix: "aarch64-linux-gnu-", console: "ttyAMA0", results: "ttyS0",
	qemu: "qemu-system-aarch64 -M virt -cpu cortex-a72 -serial chardev:console -device pci-serial,chardev=results",
}, {
	goarch: "ppc64le", flavour: "powerpc64le", toolPrefix: "powerpc64le-linux-gnu-", console: "hvc0", results: "hvc1",
	qemu: "qemu-system-ppc64 -M pseries,x-vof=on -cpu power9 -serial chardev:console -serial chardev:results",
}}

func (m machine) isForeign() bool { return m.toolPrefix != "" }

var twoCPUs = flag.Bool("smp", false, "give the guest two CPUs and the host's clock, which needs a host with time to spare")

// processors gives the guest one CPU, and a clock that counts its instructions,
// 4 ns each, and skips idle time. A busy host then makes it slower, but cannot
// make a timeout in it expire, be that a test's or the kernel's own for RMPP
// and the CM. With two CPUs on that clock, Linux 6.1 does not boot.
//
// Two must share a thread. With one each, QEMU 7.2 goes wrong when a CPU runs
// code that the other is patching, as Linux does whenever a probe comes or
// goes: 6.12 dies of "Oops: int3" at a breakpoint that is no longer there, and
// 6.1 hangs without a word.
func processors() string {
	if *twoCPUs {
		return "-accel tcg,thread=single -smp 2"
	}
	return "-accel tcg,thread=single -smp 1 -icount shift=2,sleep=off"
}

const kernelArguments = "madsh.guest loglevel=4 panic=-1 " +
	"unknown_nmi_panic panic_print=0x40 " + // a hung guest is sent an NMI, and prints each CPU's stack
	"nosoftlockup no_timer_check rcupdate.rcu_cpu_stall_suppress=1 " + // a starved emulator is not a hung kernel
	// The rest saves work. At fixed addresses, a program is translated only once.
	"norandmaps init_on_alloc=0 mitigations=off cryptomgr.notests audit=0 lsm=lockdown"

// boot runs the guest to its end and returns what its test binary printed. The
// guest has stalled if that prints nothing while QEMU uses stallTimeout of CPU time.
func (k kernel) boot(t testing.TB, stallTimeout time.Duration, testArgs ...string) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "initramfs"), []byte(k.initramfs(t, testArgs)), 0o644))
	words := strings.Fields(k.qemu + " " + processors() + " -m 768 -nic none -nodefaults -display none -no-reboot -initrd initramfs " +
		"-chardev file,id=console,path=console -chardev stdio,id=results,mux=on,signal=off -mon results")
	qemu := exec.CommandContext(t.Context(), testenv.Program(t, words[0]), append(words[1:],
		"-kernel", k.image(t),
		"-append", fmt.Sprintf("console=%s results=/dev/%s %s", k.console, k.results, kernelArguments))...)
	var stderr strings.Builder
	var stdout countedOutput
	qemu.Dir, qemu.Stdout, qemu.Stderr = dir, &stdout, &stderr
	keyboard := must(qemu.StdinPipe())(t)
	check(t, qemu.Start())
	ended := make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = qemu.Wait()
	}()
	dog := watchdog{qemu.Process, &stdout.bytes, ended}
	if dog.stalls(stallTimeout) {
		t.Error("the guest has stalled")
		dog.interrogate(keyboard)
	}
	if err != nil {
		t.Errorf("qemu: %v\n%s", err, stderr.String())
	}
	t.Logf("QEMU used %v of CPU time", (qemu.ProcessState.UserTime() + qemu.ProcessState.SystemTime()).Round(time.Second))

	console := must(os.ReadFile(filepath.Join(dir, "console")))(t)
	results, finished := strings.CutSuffix(strings.ReplaceAll(stdout.text.String(), "\r", ""), "guest finished\n")
	if !finished || regexp.MustCompile(`BUG:|WARNING: CPU|Oops|Kernel panic`).Match(console) {
		t.Error("the guest did not run cleanly")
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the guest's console:\n%s", console)
		}
	})
	return results
}
