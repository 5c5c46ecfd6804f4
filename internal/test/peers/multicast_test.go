package peers

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

type groupFinding struct{ Severity, Kind, Summary, Evidence string }

// wantGroupFindings takes a pattern for each of doctor's findings about multicast.
func wantGroupFindings(t *testing.T, on simtest.Socket, flags []string, patterns ...string) {
	t.Helper()
	stdout, stderr, _ := simtest.Run(t, on.Madsh(t, append(slices.Clone(flags), "doctor", "--json", "-t", "300")...))
	var got []string
	for _, f := range jsonLines[groupFinding](t, stdout) {
		if slices.Contains([]string{"multicast-tree", "no-ipoib-group", "mlids-exhausted"}, f.Kind) {
			got = append(got, fmt.Sprintf("%s %s: %s; %s", f.Severity, f.Kind, f.Summary, f.Evidence))
		}
	}
	matches := func(line, pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	if !slices.EqualFunc(got, patterns, matches) {
		t.Errorf("with %q: got %q\nwant %q\n%s", flags, got, patterns, stderr)
	}
}

var withSAKey = []string{"--sm-key", "1"}

type listedGroup struct {
	MLID    int
	From    string `json:"members_from"`
	Members []struct{ Name string }
}

func firstGroup(t *testing.T, on simtest.Socket, flags ...string) string {
	t.Helper()
	g := jsonLines[listedGroup](t, simtest.Output(t, on.Madsh(t, append(flags, "multicast", "0xc000", "--json")...)))[0]
	return fmt.Sprint(g.From, g.Members)
}

func TestMulticastTreesUnderOpenSM(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{Segments: true})
	join := func(host, state string) {
		simtest.Output(t, sim.At(host).Madsh(t, "--allow-write", "sa", "set", "MCMemberRecord",
			"MGID=ff12:401b:ffff::ffff:ffff", "PortGID=self", "JoinState="+state))
	}
	wantHealthy := func() {
		t.Helper()
		wantGroupFindings(t, sim.Socket, nil)
		wantGroupFindings(t, sim.Socket, withSAKey)
	}
	wantHealthy() // with its key, the SA omits a group that has no members
	join("host-a", "1")
	wantHealthy() // one member has no tree
	join("host-b", "1")
	join("sm-host", "4")
	entry := regexp.MustCompile(`(?m)^0xc000 {6}(.*)`)
	portsOf := func(lid string) (mask int) {
		if m := entry.FindStringSubmatch(diagOutput(t, sim.Socket, "ibroute -M "+lid)); m != nil {
			for i, mark := range m[1] {
				if mark == 'x' {
					mask |= 1 << (i / 2)
				}
			}
		}
		return mask
	}
	must(t, sim.SM().Await("the multicast tree", func() bool { return portsOf("1")&2 != 0 && portsOf("2")&2 != 0 }))
	wantHealthy()
	const members = "[{host-a} {host-b} {sm-host}]"
	if sa, tables := firstGroup(t, sim.Socket, withSAKey...), firstGroup(t, sim.Socket); sa != "sa"+members ||
		tables != "tables"+members {
		t.Errorf("the members are %s and %s", sa, tables)
	}

	const hostB, hostC, trunks = 1 << 1, 1 << 2, 1<<7 | 1<<8
	one := portsOf("1")
	two := portsOf("2")
	plant := func(first, second int) {
		for i, mask := range []int{first, second} {
			simtest.Output(t, sim.Madsh(t, "--allow-write", "smp", "set", "MulticastForwardingTable", fmt.Sprint(i+1),
				"mod=0", fmt.Sprint("PortMask[49152]=", mask)))
		}
	}
	plant(one|trunks, two|trunks)
	wantGroupFindings(t, sim.Socket, nil, "critical .* has a loop.*switch-1 port [78] to switch-2")
	plant(one, two&^hostB)
	wantGroupFindings(t, sim.Socket, withSAKey, `critical .* cuts off host-b;.*switch-2 \(LID 2\) lacks port 1$`)
	wantGroupFindings(t, sim.Socket, nil, "minor .* leads to no member.* to switch-2$")
	plant(one, two&^trunks)
	wantGroupFindings(t, sim.Socket, nil, `critical .* cuts off host-b;.*packets from host-b.*lacks port [78]$`)
	plant(one, two|hostC)
	wantGroupFindings(t, sim.Socket, withSAKey, "minor .* leads to no member.*port 2 to host-c$")
	plant(one, two)
	wantHealthy()

	// With no subnet manager to route round it, the tree's cable is pulled.
	must(t, sim.StopSM())
	sim.Plant(t, fmt.Sprintf(`Unlink "S-0002c90200400100"[%d]`, bits.TrailingZeros(uint(two&trunks))))
	wantGroupFindings(t, sim.Socket, nil, "critical .* cuts off host-b;.*not Active at switch-1 .* and switch-2")
}

func TestAPartitionWithoutIPoIBUnderOpenSM(t *testing.T) {
	t.Parallel()
	for conf, want := range map[string]string{
		"Default=0x7fff : ALL=full ;":                               "warning no-ipoib-group: partition 0xffff",
		"Default=0x7fff,ipoib : ALL=full ;\nrdma=0x10 : ALL=full ;": "minor no-ipoib-group: partition 0x8010",
	} {
		file := filepath.Join(t.TempDir(), "partitions.conf")
		must(t, os.WriteFile(file, []byte(conf+"\n"), 0o600))
		sim := simtest.Start(t, simtest.Options{Segments: true, SMArgs: []string{"-P", file}})
		wantGroupFindings(t, sim.Socket, nil, want)
		wantGroupFindings(t, sim.Socket, withSAKey, want)
	}
}

func TestMulticastLIDsRunOutUnderOpenSM(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{Segments: true})
	create := func(first, last int) (stderr string) {
		var lines strings.Builder
		for i := first; i <= last; i++ {
			fmt.Fprintf(&lines, "sa set MCMemberRecord MGID=ff12:601b:ffff::1:ff00:%x PortGID=self JoinState=1 "+
				"Q_Key=0xb1b P_Key=0xffff SL=0 FlowLabel=0 TClass=0\n", i)
		}
		cmd := sim.Madsh(t, "--allow-write")
		cmd.Stdin = strings.NewReader(lines.String())
		_, stderr, _ = simtest.Run(t, cmd)
		return stderr
	}
	if stderr := create(1, 1022); stderr != "" {
		t.Fatal(stderr)
	}
	wantGroupFindings(t, sim.Socket, nil, "warning mlids-exhausted: only 1 of 1024 .*consolidate_ipv6_snm_req")
	if stderr := create(1023, 1023); stderr != "" {
		t.Fatal(stderr)
	}
	wantGroupFindings(t, sim.Socket, nil, "critical mlids-exhausted")
	wantGroupFindings(t, sim.Socket, withSAKey, "critical mlids-exhausted")
	if stderr := create(1024, 1024); !strings.Contains(strings.ToLower(stderr), "resources") {
		t.Errorf("OpenSM had room for another group: %s", stderr)
	}
}
