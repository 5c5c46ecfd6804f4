package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

func TestCraftedMADsOnOpenSM(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{Segments: true, SMHost: "sm-host"})
	host := sim.At("host-b")
	const path = "mad sm class=SA method=Get attr=PathRecord SLID=24 DLID=22 "
	const long = "mad sm class=SA method=GetMulti attr=MPR SGIDCount=1 DGIDCount=2 SDGID=self,22,25 SDGID[29]=22"
	runSACases(t, host, []saCase{
		{"--record tid.pcap " + path + "tid=0xabcd header.ClassSpecific=0x77", 0, []string{"DLID            22"}},
		{path + "mask=0x20", 0, []string{"SLID            24", "!DLID            22"}},
		{"--record dr.pcap mad dr:0 class=0x81 method=Get attr=NodeInfo header.InitialPath=0,1", 0, []string{"Switch"}},
		// ibsim does not deliver the TrapRepress.
		{"-t 200 --allow-write mad sm class=SMP method=Trap attr=Notice IsGeneric=1 Type=1 ProducerType=2 TrapNumber=128 " +
			"IssuerLID=2", 1, []string{"no answer"}},
	})
	logs, _ := filepath.Glob(filepath.Join(sim.Dir, "opensm*", "log"))
	if len(logs) != 1 {
		t.Fatalf("OpenSM's logs are %q", logs)
	}
	if log, _ := os.ReadFile(logs[0]); !strings.Contains(string(log), "num:128") {
		t.Errorf("OpenSM did not log the trap:\n%s", log)
	}
	session := host.Madsh(t)
	session.Stdin = strings.NewReader("load tid.pcap\nresend 1 DLID=25\n")
	stdout, stderr, _ := simtest.Run(t, session)
	if !strings.Contains(stdout, "DLID            25") {
		t.Errorf("resend printed\n%s%s", stdout, stderr)
	}
	// OpenSM answers each segment by itself here, so only what was sent is checked.
	simtest.Run(t, host.Madsh(t, strings.Fields("--record long.pcap --no-names "+long)...))

	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed")
	}
	for _, c := range []struct{ file, filter, fields, want string }{
		{"tid.pcap", "infiniband.mad.method == 1 && infiniband.mad.attributeid == 0x35",
			"mad.transactionid mad.classspecific", "0x000000000000abcd 0x0077"},
		{"dr.pcap", "frame.number == 1", "smpdirected.hopcount", "0x01"},
		{"long.pcap", "infiniband.mad.method == 0x14", "rmpp.segmentnumber rmpp.payloadlength",
			"0x00000001 0x00000234 0x00000002 0x00000000 0x00000003 0x0000007c"},
	} {
		args := []string{"-r", filepath.Join(sim.Dir, c.file), "-Y", c.filter, "-T", "fields"}
		for field := range strings.FieldsSeq(c.fields) {
			args = append(args, "-e", "infiniband."+field)
		}
		out, err := exec.CommandContext(t.Context(), "tshark", args...).Output()
		if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != c.want {
			t.Errorf("%s: tshark reads %q (%v), want %q", c.file, got, err, c.want)
		}
	}
}
