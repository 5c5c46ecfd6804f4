package main

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/fixtures"
	"madsh/umad"
)

func get(t *testing.T, f *fixtures.Fabric) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler(f.Client())(response, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	return response
}

// expect scrapes once. Each series is a line without its guid label, or after "no ", the start of a line that must
// not be there.
func expect(t *testing.T, f *fixtures.Fabric, series ...string) {
	t.Helper()
	response := get(t, f)
	if response.Code != http.StatusOK {
		t.Fatal(response.Body)
	}
	text := "\n" + regexp.MustCompile(`guid="\w+",`).ReplaceAllString(response.Body.String(), "")
	for _, line := range series {
		start, mustLack := strings.CutPrefix(line, "no ")
		if mustLack && strings.Contains(text, "\n"+start) || !mustLack && !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("want %s", line)
		}
	}
}

// refusal asks for a port's counters as a naive exporter would.
func refusal(t *testing.T, f *fixtures.Fabric, lid decode.LID, name string, port uint64) error {
	attr := decode.MustAttribute(decode.ClassPMA, name)
	m := attr.NewMAD(decode.MethodGet, 0)
	attr.View(m).SetUint(attr.MustField("PortSelect"), port)
	_, err := f.Client().Do(t.Context(), umad.Request{To: decode.Address{LID: lid}, MAD: m})
	return err
}

func TestDataIsInBytesAndNothingIsWritten(t *testing.T) {
	f := fixtures.New(t, "fat-tree")
	f.SetCounter("node-01", 1, "PortXmitData", 1<<40)
	expect(t, f, `ib_port_count_total{node="node-01",port="1",counter="PortXmitData"} 4398046511104`,
		"ib_sweep_problems 0")
	for _, request := range f.Sent() {
		if umad.IsWrite(request.MAD) {
			t.Errorf("it wrote %s to %s", request.Attribute, request.Node)
		}
	}
}

func TestSwitchThatRefusesPort255(t *testing.T) {
	f := fixtures.New(t, "no-all-ports")
	if refusal(t, f, 2, "PortCounters", 255) == nil {
		t.Fatal("the switch takes port 255")
	}
	f.SetCounter("old-switch", 2, "SymbolErrorCounter", 7)
	expect(t, f, `ib_port_count_total{node="old-switch",port="2",counter="SymbolErrorCounter"} 7`,
		`ib_port_read{node="old-switch",port="0"} 1`, `no ib_port_read{node="old-switch",port="255"}`)
}

func TestAdapterThatRefusesExtendedCounters(t *testing.T) {
	f := fixtures.New(t, "saturated")
	if refusal(t, f, 24, "PortCountersExtended", 1) == nil {
		t.Fatal("the adapter has 64-bit counters")
	}
	f.Advance(time.Minute)
	expect(t, f, `ib_port_read{node="host-b",port="1"} 1`,
		`ib_port_saturated{node="host-b",port="1",counter="PortRcvData"} 1`,
		`no ib_port_count_total{node="host-b",port="1",counter="PortRcvData"}`,
		`no ib_port_count_total{node="host-b",port="1",counter="PortUnicastRcvPkts"}`)
}

func TestReset(t *testing.T) {
	f := fixtures.New(t, "saturated")
	f.Advance(time.Minute)
	expect(t, f, `ib_port_saturated{node="host-b",port="1",counter="PortRcvData"} 1`)

	counters := decode.MustAttribute(decode.ClassPMA, "PortCounters")
	reset := counters.NewMAD(decode.MethodSet, 0)
	counters.View(reset).SetUint(counters.MustField("PortSelect"), 1)
	counters.View(reset).SetUint(counters.MustField("CounterSelect"), 0xffff)
	if _, err := f.Client().Do(t.Context(), umad.Request{To: decode.Address{LID: 24}, MAD: reset}); err != nil {
		t.Fatal(err)
	}
	f.Advance(time.Second)
	expect(t, f, `ib_port_count_total{node="host-b",port="1",counter="PortRcvData"} 3000000000`,
		`no ib_port_saturated{node="host-b",port="1"`)
}

func TestCutLink(t *testing.T) {
	f := fixtures.New(t, "saturated")
	expect(t, f, `ib_port_active{node="switch",port="4"} 1`, `ib_port_read{node="host-b",port="1"} 1`)
	f.Cut("switch", 4)
	expect(t, f, `ib_port_active{node="switch",port="4"} 0`,
		`ib_port_count_total{node="switch",port="4",counter="LinkDownedCounter"} 1`,
		`no ib_port_read{node="host-b",port="1"}`, `ib_port_read{node="host-b",port="2"} 1`)
}

func TestSilenceIsNotZero(t *testing.T) {
	f := fixtures.New(t, "saturated")
	f.Inject(fixtures.Fault{Node: "host-b", Class: decode.ClassPMA, Silent: true})
	expect(t, f, `ib_port_read{node="host-b",port="1"} 0`, `no ib_port_count_total{node="host-b"`)

	f.Inject(fixtures.Fault{Node: "host-b", Silent: true})
	expect(t, f, "no ib_sweep_problems 0", `no ib_port_read{node="host-b"`)

	f.Inject(fixtures.Fault{Silent: true})
	if response := get(t, f); response.Code != http.StatusServiceUnavailable {
		t.Errorf("a dead local port gives status %d", response.Code)
	}
}

func TestNamesAreEscaped(t *testing.T) {
	f := fixtures.New(t, "saturated")
	f.Inject(fixtures.Fault{Node: "host-b", Attribute: "NodeDescription", Answer: func(r fixtures.Request) decode.MAD {
		answer := r.MAD.Reply(0)
		copy(answer.Data(), "a\"} 1\nb\\\xff")
		return answer
	}})
	expect(t, f, `ib_port_read{node="a\"} 1\nb\\`+"\uFFFD"+`",port="1"} 1`)
}
