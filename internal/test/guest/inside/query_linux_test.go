package inside

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/umad"
)

// madsh waits long for an answer, so that a slow emulator causes no retries.
const madsh = "madsh -t 20000 "

// An object is one line of madsh's JSON.
type object struct {
	Frame, Request, SLID, DLID int
	Class, Method, Attr        string
	Fields                     map[string]any
	Meaning                    map[string]any
}

func objects(t testing.TB, output string) (all []object) {
	t.Helper()
	for line := range strings.Lines(output) {
		var o object
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		all = append(all, o)
	}
	return all
}

func TestPortsCommand(t *testing.T) {
	lines := strings.Split(run(t, "madsh ports"), "\n")
	contains(t, strings.Join(strings.Fields(lines[1]), " "), "ibp0/1 Active 1 2 40 Gb/sec (4X QDR) 0x0002c90300001001")
	contains(t, lines[3], "rxe0/1", "Ethernet")
}

func TestQueriesEqualTheDiags(t *testing.T) {
	startOpenSM(t)
	for _, c := range []struct {
		ours, theirs string
		fields       map[string]string // our name for each of theirs
	}{
		{"smp get NodeInfo 0,1", "smpquery -C ibp0 -D nodeinfo 0,1", map[string]string{"PortGuid": "PortGUID", "PartCap": "PartitionCap"}},
		{"-C ibp1 smp get PortInfo dr:0", "smpquery -C ibp1 -D portinfo 0", map[string]string{"Lid": "LID", "GuidCap": "GUIDCap"}},
		{"smp get NodeInfo 0x0002c90300002001", "smpquery -C ibp0 -G nodeinfo 0x0002c90300002001", map[string]string{"Guid": "NodeGUID"}},
		{"pma get PortCounters ibp1", "perfquery -C ibp0 2 1", map[string]string{"SymbolErrorCounter": "SymbolErrorCounter"}},
		{"sa get PathRecord SLID=1 DLID=2", "saquery -C ibp0 --src-to-dst 1:2", map[string]string{"dgid": "DGID", "dlid": "DLID", "slid": "SLID"}},
	} {
		ours, theirs := objects(t, run(t, madsh+"--json "+c.ours))[0], run(t, c.theirs+" -t 20000")
		for theirName, ourName := range c.fields {
			value := regexp.QuoteMeta(fmt.Sprint(ours.Fields[ourName]))
			if !regexp.MustCompile(`(?m)^\s*` + theirName + `:?\.+` + value + `$`).MatchString(theirs) {
				t.Errorf("%s: %s is %s, but %s says:\n%s", c.ours, ourName, value, c.theirs, theirs)
			}
		}
	}
}

// 300 ServiceRecords make a table of 52,800 bytes, which OpenSM and the kernel send in 264 segments.
func TestLongTableFromOpenSM(t *testing.T) {
	startOpenSM(t)
	const services = 300
	client := umad.NewClient(open(t, "ibp0"), umad.Options{AllowWrite: true, Timeout: waitTimeout})
	for id := range services {
		m := decode.NewMAD(decode.ClassSA, decode.MethodSet, attrServiceRecord, 0)
		gid, record := portGID(1), m.Data()
		record[6], record[7] = byte(id>>8), byte(id)
		copy(record[8:], gid[:])
		copy(record[24:], "\xff\xff\x00\x00\xff\xff\xff\xff") // the P_Key, and an endless lease
		copy(record[48:], fmt.Sprint("service-", id))
		m.SetComponentMask(0b1010111) // ID, GID, P_Key, lease and name
		_, err := client.Do(t.Context(), umad.Request{MAD: m})
		check(t, err)
	}
	names := map[any]bool{}
	for _, record := range objects(t, run(t, madsh+"--json sa table ServiceRecord")) {
		names[record.Fields["ServiceName"]] = true
	}
	theirs := strings.Count(run(t, "saquery -C ibp0 -t 20000 -S"), "service-")
	if len(names) != services || !names["service-299"] || theirs != services {
		t.Errorf("madsh read %d services and saquery %d, of %d", len(names), theirs, services)
	}
}

func TestQueryFailures(t *testing.T) {
	refused := func(p *process, wanted ...string) {
		t.Helper()
		p.exits(1)
		contains(t, p.stderr.String(), wanted...)
	}
	refused(start(t, "madsh -t 20 smp get NodeInfo 9"), "LID 9", "ibp0/1", "no answer")
	refused(startWith(t, nobody(), "madsh smp get NodeInfo 2"), "/dev/infiniband/umad0", "sudo")
	hide(t, "/dev/infiniband")
	refused(start(t, "madsh smp get NodeInfo 2"), "/dev/infiniband/umad0 is missing", "container")
}
