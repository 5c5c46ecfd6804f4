package peers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

type infoCard struct {
	Name       string
	NodeGUID   string `json:"node_guid"`
	SystemGUID string `json:"system_guid"`
	VendorID   int    `json:"vendor_id"`
	DeviceID   int    `json:"device_id"`
	LID        int
	SMLID      int `json:"sm_lid"`
	Ports      []struct {
		Port, LID    int
		State, Width string
		PeerName     string `json:"peer_name"`
		PeerLID      int    `json:"peer_lid"`
		PeerPort     int    `json:"peer_port"`
		CouldBe      string `json:"could_be"`
		Partitions   []int
		Errors       map[string]int
	}
	NotRead []struct{ Part string } `json:"not_read"`
}

func cardOf(t *testing.T, on simtest.Socket, target string) infoCard {
	t.Helper()
	return jsonLines[infoCard](t, simtest.Output(t, on.Madsh(t, "info", target, "--json")))[0]
}

func (c infoCard) cables() (lines []string) {
	for _, p := range c.Ports {
		if p.PeerName != "" {
			lines = append(lines, fmt.Sprintln(p.Port, p.Width, p.State, p.PeerLID, p.PeerPort, p.PeerName))
		}
	}
	return lines
}

var linkInfoLine = regexp.MustCompile(`(\d+)\[ *\] ==\( *(\d+X) .*?(\w+)/ *LinkUp\)==> +(\d+) +(\d+)\[ *\] "(.*?)"`)

func linkInfoCables(t *testing.T, sim *simtest.Sim, route string) (lines []string) {
	t.Helper()
	for _, m := range linkInfoLine.FindAllStringSubmatch(simtest.Output(t, sim.Diag("iblinkinfo", "-D", route)), -1) {
		lines = append(lines, strings.Join(m[1:], " ")+"\n")
	}
	return lines
}

// dotted returns the number in one of the diags' "Name:.....value" lines.
func dotted(t *testing.T, text, name string) uint64 {
	t.Helper()
	m := regexp.MustCompile(`(?m)^` + name + `:\.+(\w+)`).FindStringSubmatch(text)
	if m == nil {
		t.Fatalf("no %s in %s", name, text)
	}
	n, err := strconv.ParseUint(m[1], 0, 64)
	must(t, err)
	return n
}

func TestInfoAgreesWithTheDiags(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	partitions := configFile(t, "Default=0x7fff : ALL=full ;\nStorage=0x10 : ALL=limited ;\n")
	sim := simtest.Start(t, simtest.Options{Segments: true, SMArgs: []string{"-P", partitions}})
	sim.Plant(t, `PerformanceSet "S-0002c90200400100"[2] PortCounters.SymbolErrorCounter=77`)
	diag := func(words ...string) string { return simtest.Output(t, sim.Diag(words[0], words[1:]...)) }

	for _, lid := range []string{"2", "23"} {
		card := cardOf(t, sim.Socket, lid)
		node := diag("smpquery", "nodeinfo", lid)
		port := diag("smpquery", "portinfo", lid)
		got := fmt.Sprintln(card.NodeGUID, card.SystemGUID, card.VendorID, card.DeviceID, card.LID, card.SMLID)
		want := fmt.Sprintf("0x%016x 0x%016x %d %d %d %d\n", dotted(t, node, "Guid"), dotted(t, node, "SystemGuid"),
			dotted(t, node, "VendorId"), dotted(t, node, "DevId"), dotted(t, port, "Lid"), dotted(t, port, "SMLid"))
		if got != want || len(card.NotRead) > 0 {
			t.Errorf("LID %s: got %s, want %s, and not read: %v", lid, got, want, card.NotRead)
		}
		var wantKeys []int
		for _, word := range regexp.MustCompile(`0x[0-9a-f]{4}`).FindAllString(diag("smpquery", "pkeys", lid), -1) {
			if key, _ := strconv.ParseInt(word, 0, 32); key != 0 {
				wantKeys = append(wantKeys, int(key))
			}
		}
		if keys := card.Ports[0].Partitions; len(keys) != 2 || !slices.Equal(keys, wantKeys) {
			t.Errorf("LID %s: partitions %x, want %x", lid, keys, wantKeys)
		}
	}

	card := cardOf(t, sim.Socket, "switch-2")
	if got, want := card.cables(), linkInfoCables(t, sim, "0,7"); len(got) != 4 || !slices.Equal(got, want) {
		t.Errorf("cables %q, want %q", got, want)
	}
	symbols := dotted(t, diag("perfquery", "2", "2"), "SymbolErrorCounter")
	if got := card.Ports[2].Errors["SymbolErrorCounter"]; got != 77 || symbols != 77 || len(card.Ports[1].Errors) > 0 {
		t.Errorf("ports %+v, and perfquery has %d symbol errors", card.Ports, symbols)
	}
	if card.Ports[2].CouldBe == "" || card.Ports[1].CouldBe != "" {
		t.Errorf("only port 2 is slow: %+v", card.Ports)
	}
	if host := cardOf(t, sim.Socket, "host-a"); host.Ports[0].PeerPort != 2 || host.Ports[1].PeerPort != 3 {
		t.Errorf("host-a is on ports 2 and 3: %+v", host.Ports)
	}
}

func TestInfoNeedsNoSubnetManager(t *testing.T) {
	t.Parallel()
	simtest.NeedDiags(t)
	sim := simtest.Start(t, simtest.Options{NoSM: true})
	card := cardOf(t, sim.Socket, "switch-2")
	got := strings.Join(card.cables(), "")
	want := strings.ReplaceAll(strings.Join(linkInfoCables(t, sim, "0,7"), ""), "Initialize", "Init")
	if got == "" || got != want {
		t.Errorf("cables %q, want %q", got, want)
	}
	if len(card.NotRead) != 1 || card.NotRead[0].Part != "errors" || card.SMLID != 0 {
		t.Errorf("got %+v", card)
	}
}
