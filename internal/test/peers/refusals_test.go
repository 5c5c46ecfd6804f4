package peers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/smp"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/internal/transport/ibsim"
	"madsh/pcap"
	"madsh/umad"
)

// Partition 5 has a broadcast group and no host. Partition 6 has every host and no broadcast group.
const refusalPartitions = `Default=0x7fff, ipoib : ALL=full ;
closed=0x0005, ipoib : SELF=full ;
plain=0x0006 : ALL=full ;
`

// refusals are requests of host-a, or of the slow host-c, each with words from the cause that explain must give.
// Only the cases that say "Possible" may leave the cause open.
var refusals = []struct{ host, requests, cause string }{
	{"host-a", "set MCMR $BROADCAST JoinState=1", "the request lacks PortGID"},
	{"host-a", "set MCMR MGID=ff12::77 $ME JoinState=1 P_Key=0xffff", "no such group, and the request lacks Q_Key, SL"},
	{"host-a", "set MCMR MGID=ff12:401b:8006::ffff:ffff $ME JoinState=1", "partition 0x8006 has no IPoIB broadcast group"},
	{"host-a", "set MCMR $BROADCAST PortGID=fec0::1 JoinState=1", "prefix, 0xfec0000000000000, is not the subnet's"},
	{"host-a", "set MCMR $BROADCAST $ME JoinState=1 MTU=0x9", "MTU code, 9, stands for no MTU"},
	{"host-a", "set MCMR $BROADCAST $ME JoinState=1 P_Key=0x8000", "P_Key 0x8000 names no partition"},
	{"host-a", "set MCMR $BROADCAST $ME JoinState=0", "JoinState is 0"},
	{"host-a", "set MCMR MGID=fe12::1 $ME $CREATE", "does not start with ff"},
	{"host-a", "set MCMR MGID=ff92::1 $ME $CREATE", "reserved flags"},
	{"host-a", "set MCMR MGID=ff12:a01b::1 $ME $CREATE; table MCMR MGID=ff12:a01b::1", "only the SA may create"},
	{"host-a", "set MCMR MGID=ff12::78 $ME JoinState=4; table MCMR MGID=ff12::78", "no such group in the requester's partitions (frame 4)"},
	{"host-a", "set MCMR MGID=ff12::78 $ME JoinState=4", "Possible: there is no such group"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 Q_Key=7", "Q_Key 0x00000007, and the group has 0x00000b1b (frame 2)"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 P_Key=0x8006", "P_Key 0x8006, and the group has 0xffff"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 TClass=3", "TClass 3, and the group has 0"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 SL=3", "SL 3, and the group has 0"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 FlowLabel=3", "for FlowLabel"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 HopLimit=3", "for HopLimit"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 MTU>2048", "MTU more than 2048 bytes, and the group has exactly 2048"},
	{"host-a", "$GROUP; set MCMR $BROADCAST $ME JoinState=1 Rate<10", "Rate less than 10 Gb/s, and the group has exactly 10"},
	{"host-c", "port; $GROUP; set MCMR $BROADCAST $ME JoinState=1", "rate is 10 Gb/s (frame 4), and LID 25 runs at only 2.5 (frame 2)"},
	{"host-c", "$GROUP; set MCMR $BROADCAST $ME JoinState=1", "Possible: the port's MTU is below the group's 2048 bytes, or its rate below 10"},
	{"host-c", "port; set MCMR MGID=ff12::79 $ME $CREATE Rate=40", "Rate exactly 40 Gb/s, and LID 25 runs at 2.5"},
	{"host-a", "table MCMR MGID=ff12:401b:8006::ffff:ffff; set MCMR MGID=ff12:401b:8006::1 $ME $CREATE", "partition 0x8006 has no IPoIB broadcast group"},
	{"host-a", "$GROUP; set MCMR MGID=ff12:401b:ffff::1 $ME $CREATE", "the partition's broadcast group has 0x00000b1b"},
	{"host-a", "table NR LID=22; set MCMR $CLOSED $ME JoinState=1; table MCMR $CLOSED", "the port is not in the group's partition: the status"},
	{"host-a", "port; $GROUP; set MCMR $BROADCAST PortGID=fe80::99 JoinState=1", "Possible: the port is not in the group's partition; the PortGID is unknown"},
	{"host-a", "delete MCMR $BROADCAST $ME", "the request lacks JoinState"},
	{"host-a", "delete MCMR $BROADCAST PortGID=fec0::1 JoinState=1", "is not the subnet's"},
	{"host-a", "table MCMR MGID=ff12::78; delete MCMR MGID=ff12::78 $ME JoinState=1", "no such group"},
	{"host-a", "$GROUP; delete MCMR $BROADCAST $ME JoinState=1", "Possible: the port is no member"},
	{"host-a", "get PR SLID=22 DLID=24 Rate=0x3f", "rate code, 63"},
	{"host-a", "get PR SLID=24 SGID=$GID DLID=25", "are not the same port"},
	{"host-a", "get PR SLID=22 DLID=24 P_Key=0", "names no partition"},
	{"host-a", "get PR SLID=22 DLID=99; table NR LID=99", "no port with LID 99 in the requester's partitions (frame 4)"},
	{"host-a", "table NR PortGUID=0x99; table PR SLID=22 DGID=fe80::99", "no port with GUID 0x0000000000000099"},
	{"host-a", "get PR SLID=22 DLID=99", "Possible: an end is down or unknown"},
	{"host-a", "get PR SLID=22 DGID=fec0::99", "Possible: an end is down or unknown to the SM; the DGID's prefix"},
	{"host-a", "get PR SLID=22 DLID=24 P_Key=0x8005", "Possible: an end is down or unknown to the SM; the ends do not share P_Key 0x8005"},
	{"host-c", "port; get PR SLID=25 DLID=24 Rate=10", "Rate exactly 10 Gb/s, and LID 25 runs at 2.5"},
	{"host-a", "table MCMR MGID=ff12::78; get PR SLID=22 DGID=ff12::78", "no such group"},
	{"host-a", "half ServiceID", "only one of the ServiceID's two bits"},
	{"host-a", "multi", "RMPP Active flag is not set"},
	{"host-a", "dropped attribute", "does not serve this attribute"},
	{"host-a", "dropped key", "Possible: the request has an SM_Key"},
}

// causes returns the causes of the findings in what has passed since the last call.
func (r *recorder) causes(t *testing.T) (causes []string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	path := filepath.Join(t.TempDir(), "tap.pcap")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	w := pcap.NewWriter(file, pcap.FormatPcap)
	for i := range r.packets {
		if err := w.WritePacket(&r.packets[i]); err != nil {
			t.Fatal(err)
		}
	}
	r.packets = nil
	stdout, _, _ := simtest.Run(t, exec.Command(testenv.Madsh(t), "explain", path, "--json"))
	for line := range strings.Lines(stdout) {
		var f struct{ Kind, Cause string }
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatal(err)
		}
		if f.Kind != "slow" && f.Kind != "query-storm" {
			causes = append(causes, f.Cause)
		}
	}
	return causes
}

// provoke sends one of the requests in refusals.
func provoke(t *testing.T, client *umad.Client, line string) {
	t.Helper()
	paths := query.NewSA(decode.MustAttribute(decode.ClassSA, "PathRecord"), decode.MethodGet)
	request := umad.Request{MAD: paths.MAD}
	switch line {
	case "port":
		if _, err := query.Get(t.Context(), client, query.Dest{}, smp.PortInfo().Attribute, 1); err != nil {
			t.Fatal(err)
		}
		return
	case "half ServiceID":
		request.MAD.SetComponentMask(1)
	case "multi":
		request.MAD = decode.MustAttribute(decode.ClassSA, "MultiPathRecord").NewMAD(decode.MethodGet, 0)
	case "dropped attribute":
		request.MAD = decode.MustAttribute(decode.ClassSA, "TraceRecord").NewMAD(decode.MethodGet, 0)
	case "dropped key":
		request.MAD.SetKey(5)
	default:
		askSA(t, client, line)
		return
	}
	isDropped := strings.HasPrefix(line, "dropped")
	ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: 1200 * time.Millisecond, false: time.Minute}[isDropped])
	defer cancel()
	if _, err := client.Do(ctx, request); err == nil || isDropped != (query.StatusOf(err) == 0) {
		t.Fatalf("%s: %v", line, err)
	}
	if isDropped {
		provoke(t, client, "port") // the capture must go on for silence to mean something
	}
}

func TestExplainReadsOpenSMsRefusals(t *testing.T) {
	t.Parallel()
	partitions := filepath.Join(t.TempDir(), "partitions.conf")
	if err := os.WriteFile(partitions, []byte(refusalPartitions), 0o600); err != nil {
		t.Fatal(err)
	}
	sim := simtest.Start(t, simtest.Options{SMArgs: []string{"-P", partitions}, Segments: true})
	r := new(recorder)
	name := simtest.UniqueName()
	tap, err := ibsim.Tap(name, sim.Name, ibsim.Options{Observe: r.add})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tap.Close() })
	clients := map[string]*umad.Client{}
	for _, host := range []string{"host-a", "host-c"} {
		transport, err := ibsim.DialHost(name, host)
		if err != nil {
			t.Fatal(err)
		}
		clients[host] = umad.NewClient(transport, umad.Options{AllowWrite: true, Timeout: 10 * time.Second})
		defer clients[host].Close()
	}
	check := func(host, requests, cause string) {
		t.Helper()
		const broadcast = "MGID=ff12:401b:ffff::ffff:ffff"
		gid := clients[host].Port().GID.String()
		requests = strings.NewReplacer("$BROADCAST", broadcast, "$GROUP", "table MCMR "+broadcast,
			"$CLOSED", "MGID=ff12:401b:8005::ffff:ffff", "$ME", "PortGID="+gid, "$GID", gid,
			"$CREATE", "JoinState=1 Q_Key=7 P_Key=0xffff SL=0 FlowLabel=0 TClass=0").Replace(requests)
		for line := range strings.SplitSeq(requests, "; ") {
			provoke(t, clients[host], line)
		}
		got := r.causes(t)
		if len(got) != 1 || !strings.Contains(got[0], cause) || strings.Contains(got[0], "Possible") != strings.Contains(cause, "Possible") {
			t.Errorf("%s\nwant %q\ngot  %q", requests, cause, got)
		}
	}
	r.causes(t)
	for _, c := range refusals {
		check(c.host, c.requests, c.cause)
	}

	_, stderr, _ := simtest.Run(t, sim.At("host-a").Madsh(t, "--allow-write", "sa", "set", "MCMemberRecord",
		"MGID=ff12:401b:8005::ffff:ffff", "PortGID=self", "JoinState=1"))
	if !strings.Contains(stderr, "cause: the port is not in the group's partition") {
		t.Errorf("a live join says: %s", stderr)
	}

	// ibsim's switches have room for 1,024 groups.
	var creations []string
	for i := range 1030 {
		creations = append(creations, fmt.Sprintf("set MCMR MGID=ff12::1:%x $ME $CREATE", i))
	}
	check("host-a", strings.Join(creations, "; "), "the multicast LIDs are used up")
}
