package peers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/test/simtest"
	"madsh/internal/transport/ibsim"
	"madsh/umad"
)

// wantDotted checks the diags' "Name:.....value" lines, or saquery's, which have no colon.
func wantDotted(t *testing.T, text string, values map[string]string) {
	t.Helper()
	for name, value := range values {
		if !regexp.MustCompile(`(?mi)^\s*` + name + `:?\.+` + regexp.QuoteMeta(value) + `$`).MatchString(text) {
			t.Errorf("%s is not %s in\n%s", name, value, text)
		}
	}
}

func TestStructsAgreeWithTheDiags(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{Segments: true})
	transport, err := ibsim.DialHost(sim.Name, "")
	must(t, err)
	client := umad.NewClient(transport, umad.Options{Timeout: 10 * time.Second})
	defer client.Close()
	ctx := t.Context()
	diag := func(program string, args ...string) string { return simtest.Output(t, sim.Diag(program, args...)) }

	type node struct {
		NodeGUID decode.GUID
		NumPorts int
	}
	byRoute, err := umad.Get[node](ctx, client, decode.Route{7}, decode.MustAttribute(decode.ClassSMP, "NI"), nil)
	must(t, err)
	wantDotted(t, diag("smpquery", "-D", "nodeinfo", "0,7"),
		map[string]string{"Guid": byRoute.NodeGUID.String(), "NumPorts": fmt.Sprint(byRoute.NumPorts)})

	port, err := umad.Get[struct {
		PortState, LinkWidthActive string
		NeighborMTU                float64
		LinkSpeedExtActive         *string
	}](ctx, client, decode.LID(2), decode.MustAttribute(decode.ClassSMP, "PortInfo"), struct{ Port int }{2})
	must(t, err)
	wantDotted(t, diag("smpquery", "portinfo", "2", "2"), map[string]string{
		"LinkState": port.PortState, "LinkWidthActive": port.LinkWidthActive, "NeighborMTU": fmt.Sprint(port.NeighborMTU),
	})

	sim.Plant(t, `PerformanceSet "S-0002c90200400100"[2] PortCounters.SymbolErrorCounter=321`)
	portCounters := decode.MustAttribute(decode.ClassPMA, "PortCounters")
	second := struct{ PortSelect int }{2}
	counters, err := umad.Get[struct {
		SymbolErrorCounter int
		PortXmitWait       *uint32
		QP1Dropped         *uint16
	}](ctx, client, decode.LID(2), portCounters, second)
	must(t, err)
	text := diag("perfquery", "2", "2")
	wantDotted(t, text, map[string]string{"SymbolErrorCounter": fmt.Sprint(counters.SymbolErrorCounter)})
	var mask uint16
	_, err = fmt.Sscanf(text[strings.Index(text, "CapMask:"):], "CapMask: %v", &mask)
	must(t, err)
	if counters.SymbolErrorCounter != 321 || (counters.PortXmitWait != nil) != (mask&(1<<12) != 0) ||
		(counters.QP1Dropped != nil) != (mask&(1<<15) != 0) {
		t.Errorf("%+v from an agent with capabilities %#x", counters, mask)
	}
	_, err = umad.Get[struct{ QP1Dropped int }](ctx, client, decode.LID(2), portCounters, second)
	if !errors.Is(err, decode.ErrNoValue) {
		t.Errorf("a counter that ibsim lacks gave %v", err)
	}

	type record struct {
		LID             decode.LID
		NodeInfo        node
		NodeDescription string
	}
	nodeRecord := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	switches, err := umad.Table[record](ctx, client, nodeRecord, struct{ NodeType string }{"Switch"})
	must(t, err)
	if len(switches) != 2 || !slices.Contains(switches, record{2, byRoute, "switch-2"}) {
		t.Errorf("switches: %+v", switches)
	}
	one, err := umad.Get[record](ctx, client, decode.LID(0), nodeRecord, struct{ LID int }{24})
	must(t, err)
	wantDotted(t, diag("saquery", "NR", "24"),
		map[string]string{"node_guid": one.NodeInfo.NodeGUID.String(), "NodeDescription": one.NodeDescription})

	type path struct {
		DGID      decode.GID
		MTU, Rate uint8 `mad:",code"`
	}
	type pathQuery struct {
		SLID, DLID   decode.LID
		RateSelector string  `mad:",omitempty"`
		Rate         float64 `mad:",omitempty"`
	}
	pathRecord := decode.MustAttribute(decode.ClassSA, "PathRecord")
	paths, err := umad.Table[path](ctx, client, pathRecord, pathQuery{SLID: 22, DLID: 25})
	if err != nil || len(paths) != 1 {
		t.Fatal(paths, err)
	}
	wantDotted(t, diag("saquery", "-p", "--slid", "22", "--dlid", "25"), map[string]string{
		"dgid": paths[0].DGID.String(),
		"mtu":  fmt.Sprintf("%#x", 0x80|paths[0].MTU), "rate": fmt.Sprintf("%#x", 0x80|paths[0].Rate),
	})
	// The link to LID 25 runs at 2.5 Gb/s.
	for query, want := range map[pathQuery]int{
		{22, 25, "", 2.5}: 1, {22, 25, "", 10}: 0, {22, 25, "less than", 10}: 1, {22, 25, "more than", 2.5}: 0,
	} {
		if paths, err := umad.Table[path](ctx, client, pathRecord, query); err != nil || len(paths) != want {
			t.Errorf("%+v gave %v, %v", query, paths, err)
		}
	}
}
