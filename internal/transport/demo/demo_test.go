package demo

import (
	"errors"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/umad"
)

// asker puts requests that are written as at the prompt.
type asker struct {
	testing.TB
	*umad.Client
}

func open(tb testing.TB, name string) *Network {
	tb.Helper()
	f, err := Open(name)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func attach(tb testing.TB, f *Network, node string, port int) asker {
	tb.Helper()
	transport, err := f.Attach(node, port)
	if err != nil {
		tb.Fatal(err)
	}
	return newAsker(tb, transport)
}

func newAsker(tb testing.TB, transport umad.Transport) asker {
	client := umad.NewClient(transport, umad.Options{AllowWrite: true})
	tb.Cleanup(func() { _ = client.Close() })
	return asker{tb, client}
}

// compose makes a MAD from settings such as "DLID=24", each of which sets its mask bit.
func compose(tb testing.TB, class decode.Class, method decode.Method, name string, modifier uint32, settings ...string) decode.MAD {
	tb.Helper()
	attribute := decode.MustAttribute(class, name)
	m := attribute.NewMAD(method, modifier)
	assign(tb, attribute, m, settings)
	return m
}

func assign(tb testing.TB, attribute *decode.Attribute, m decode.MAD, settings []string) {
	tb.Helper()
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		field := attribute.MustField(name)
		if err := attribute.Over(m[attribute.Start():]).Get(field).Set(text); err != nil {
			tb.Fatal(err)
		}
		if attribute.Class() == decode.ClassSA {
			m.SetComponentMask(m.ComponentMask() | field.Mask())
		}
	}
}

// outcome is an answer's records, or its status, or a timeout.
type outcome struct {
	records []record
	status  decode.Status
	lost    bool
}

// do sends to a LID, or for a directed route or the SA, to 0.
func (a asker) do(to decode.LID, m decode.MAD) outcome {
	a.Helper()
	response, err := a.Do(a.Context(), umad.Request{To: decode.Address{LID: to}, MAD: m})
	var failure *umad.RequestError
	switch {
	case errors.Is(err, umad.ErrTimeout):
		return outcome{lost: true}
	case errors.As(err, &failure) && failure.Status != 0:
		return outcome{status: failure.Status}
	case err != nil:
		a.Fatal(err)
	}
	var result outcome
	if attribute := decode.Builtin().Of(response.MAD); attribute != nil {
		records := attribute.Records(response.MAD)
		for i := range records.Len() {
			result.records = append(result.records, record{records.At(i)})
		}
	}
	return result
}

func (a asker) smp(name string, to decode.LID, modifier uint32) outcome {
	a.Helper()
	return a.do(to, compose(a, decode.ClassSMP, decode.MethodGet, name, modifier))
}

func (a asker) directed(name string, modifier uint32, route ...uint8) outcome {
	a.Helper()
	m := compose(a, decode.ClassSMP, decode.MethodGet, name, modifier)
	m.SetRoute(route)
	return a.do(0, m)
}

func (a asker) sa(method decode.Method, name string, settings ...string) outcome {
	a.Helper()
	return a.do(0, compose(a, decode.ClassSA, method, name, 0, settings...))
}

func (a asker) pma(method decode.Method, name string, to decode.LID, settings ...string) outcome {
	a.Helper()
	return a.do(to, compose(a, decode.ClassPMA, method, name, 0, settings...))
}

// expect checks that there is one record, with these values.
func (a asker) expect(got outcome, settings ...string) {
	a.Helper()
	if len(got.records) != 1 {
		a.Fatalf("want one record with %q, got %d, status %#x, lost %v", settings, len(got.records), got.status, got.lost)
	}
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		value, want := got.records[0].value(name), got.records[0].clone().value(name)
		if err := want.Set(text); err != nil {
			a.Fatal(err)
		}
		if string(value.AppendWire(nil)) != string(want.AppendWire(nil)) {
			a.Errorf("%s is %s, want %s", name, value, text)
		}
	}
}

func TestDefaultFabric(t *testing.T) {
	a := attach(t, open(t, ""), "", 0)
	if port := a.Port(); port.Name() != "host-a/1" || port.LID != 22 || port.SMLID != 3 || port.Rate != "2.5 Gb/sec (1X SDR)" {
		t.Errorf("local port: %+v", port)
	}
	a.expect(a.sa(decode.MethodGet, "PathRecord", "SLID=22", "DLID=24"),
		"DGID=fe80::2:c903:0:a5b5", "SGID=fe80::2:c903:0:a621", "MTU=2048", "Rate=2.5", "P_Key=0xffff", "Reversible=1")
	a.expect(a.sa(decode.MethodGet, "PathRecord", "SLID=23", "DLID=25"), "Rate=10")
	for port, lid := range map[uint8]string{1: "25", 2: "22", 3: "23", 4: "24", 5: "3"} {
		a.expect(a.directed("PortInfo", 0, 1, port), "LID="+lid, "PortState=Active")
	}
	a.expect(a.smp("PortInfo", 2, 2), "LinkWidthActive=1X", "LinkWidthSupported=0x3", "LinkSpeedActive=SDR", "CapabilityMask=0")
	a.expect(a.smp("SMInfo", 3, 0), "SMState=Master")
	a.expect(a.pma(decode.MethodGet, "PortCounters", 2, "PortSelect=2"), "PortRcvData=0xffffffff", "PortRcvErrors=12")
	a.expect(a.pma(decode.MethodGet, "PortCountersExtended", 2, "PortSelect=2"), "PortRcvData=10000000000")
}

// Whatever the attribute and method, an agent answers or stays silent, and never panics.
func TestEveryAttributeInEveryScenario(t *testing.T) {
	for _, scenario := range Scenarios() {
		f := open(t, scenario.Name)
		a := attach(t, f, "", 0)
		if a.Port().SMLID == 0 {
			a.expect(a.directed("PortInfo", 0, 1), "LID=0", "PortState=Initialize")
			continue
		}
		answered := map[decode.Class]int{}
		for _, attribute := range decode.Builtin().Attributes() {
			for _, to := range []decode.LID{a.Port().SMLID, 2} {
				for _, method := range []decode.Method{decode.MethodGet, decode.MethodGetTable, decode.MethodDelete} {
					m := attribute.NewMAD(method, 0)
					if len(a.do(to, m).records) > 0 {
						answered[m.Class()]++
					}
				}
			}
		}
		if answered[decode.ClassSMP] < 6 || answered[decode.ClassSA] < 8 || answered[decode.ClassPMA] < 1 {
			t.Errorf("%s: answers by class: %v", scenario.Name, answered)
		}
	}
}
