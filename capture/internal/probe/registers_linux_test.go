package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"madsh/internal/test/testenv"
)

// libbpf knows which register is which, and the kernel's headers where each lies.
// All three machines have 64-bit words, so the host's compiler lays them out alike.
func TestRegistersAreLibbpfs(t *testing.T) {
	testenv.File(t, "/usr/include/bpf/bpf_tracing.h")
	stubs := t.TempDir() // for the one header that only the kernel's own build can read
	if err := os.CopyFS(stubs, fstest.MapFS{"linux/compiler.h": {}}); err != nil {
		t.Fatal(err)
	}
	for goarch, kernelArch := range map[string]string{"amd64": "x86", "arm64": "arm64", "ppc64le": "powerpc"} {
		ours, _ := registersOf(goarch)
		header := testenv.File(t, "/usr/src/linux-headers-*-common/arch/"+kernelArch+"/include/uapi/asm/ptrace.h")
		gcc := exec.Command(testenv.Program(t, "gcc"), "-fsyntax-only", "-w", "-D__TARGET_ARCH_"+kernelArch,
			"-I", stubs, "-I", filepath.Dir(filepath.Dir(header)), "-x", "c", "-")
		gcc.Stdin = strings.NewReader(fmt.Sprintf(`
			#include <linux/types.h>
			#include <asm/ptrace.h>
			#include <bpf/bpf_tracing.h>
			#define AT(register, offset) _Static_assert((long)&register((struct pt_regs *)0) == offset, #register);
			AT(PT_REGS_PARM1, %d) AT(PT_REGS_PARM2, %d) AT(PT_REGS_RC, %d)
			`, ours.firstArgument, ours.secondArgument, ours.returnValue))
		if out, err := gcc.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", goarch, err, out)
		}
	}
}
