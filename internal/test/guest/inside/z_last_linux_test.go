package inside

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// This test runs last, by its file's name, because lockdown cannot be undone.
func TestCommandUnderLockdownAndWithoutModules(t *testing.T) {
	refuses := func(command string, wanted ...string) {
		t.Helper()
		p := start(t, "madsh "+command)
		p.exits(1)
		contains(t, p.stderr.String(), wanted...)
	}
	lockDown := func(mode string) { check(t, os.WriteFile("/sys/kernel/security/lockdown", []byte(mode), 0)) }

	// A sniffer holds a module only until it ends.
	unloadsAfter := func(sniffer *process, module string) {
		t.Helper()
		start(t, "rmmod "+module).exits(1)
		sniffer.signal(os.Interrupt).exits(0)
		if !eventually(func() bool { return exec.Command("rmmod", module).Run() == nil }) {
			t.Fatalf("%s is still in use", module)
		}
	}

	lockDown("integrity") // as under Secure Boot
	sniffer := startSniffer(t, nil, "-C ibp0")
	run(t, madsh+"pma get PortCounters 2 port=1")
	unloadsAfter(sniffer.await("GetResp PortCounters"), "ib_umad")
	if notices := sniffer.stderr.String(); strings.Contains(notices, "only headers") || strings.Contains(notices, "inferred") {
		t.Errorf("Secure Boot should cost nothing, but: %s", notices)
	}
	refuses("smp get NodeInfo 2", "modprobe ib_umad")

	// This one outlives every adapter and every other module.
	sniffer = startSniffer(t, nil, "").await("modprobe ib_umad")
	run(t, "rdma link delete rxe0")
	run(t, "rdma link delete rxe1")
	order, err := os.ReadFile("/modules/order")
	check(t, err)
	for _, module := range slices.Backward(strings.Fields(string(order))) {
		if slices.Contains([]string{"ibpair", "ib_uverbs", "ib_cm", "iw_cm"}, module) || strings.HasPrefix(module, "rdma") {
			run(t, "rmmod "+module)
		}
	}
	unloadsAfter(sniffer, "ib_core")
	refuses("sniff", "ib_core is not loaded")
	refuses("smp get NodeInfo 2", "no InfiniBand adapter", "--demo")

	run(t, "insmod /modules/ib_core.ko")
	lockDown("confidentiality")
	refuses("sniff", "locked down", "lockdown=integrity")
	run(t, "umount /sys/kernel/security")
	refuses("sniff", "does not let eBPF read its memory")
}
