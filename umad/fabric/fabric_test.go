package fabric

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/fixtures"
	"madsh/internal/fabric/counters"
	"madsh/umad"
)

func TestEveryFormOfTargetReachesItsNode(t *testing.T) {
	client := fixtures.Client(t, fixtures.Saturated, fixtures.Faults{})
	info := decode.MustAttribute(decode.ClassSMP, "NodeDescription")
	for text, want := range map[string]string{
		"24": "host-b", "host-b/2": "host-b", "0x0002c9030000a5b5": "host-b", "fe80::2:c903:0:a5b5": "host-b",
		"0,1": "switch", "self": "host-a", "sm": "sm-host",
	} {
		target, err := Resolve(t.Context(), client, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		response, err := client.Do(t.Context(), target.Request(info.NewMAD(decode.MethodGet, 0)))
		if err != nil || !strings.HasPrefix(string(response.MAD.Data()), want) {
			t.Errorf("%s is %s, and not %s: %v", text, target, want, err)
		}
		readings, err := ReadCounters(t.Context(), client, target)
		if err != nil || readings[0].Port.Node.String() != want {
			t.Errorf("the counters of %s: %v, %v", text, readings, err)
		}
	}
	for _, text := range []string{"", "0", "host", "nobody"} {
		if target, err := Resolve(t.Context(), client, text); err == nil {
			t.Errorf("%q is %s", text, target)
		}
	}
}

func TestAllPorts(t *testing.T) {
	client := fixtures.Client(t, fixtures.NoAllPorts, fixtures.Faults{})
	if _, err := ReadCounters(t.Context(), client, Target{LID: 2}, AllPorts); !errors.Is(err, ErrNoAllPortSelect) {
		t.Errorf("the old switch: %v", err)
	}
	readings, err := ReadCounters(t.Context(), client, Target{LID: 4}, AllPorts)
	if err != nil {
		t.Fatal(err)
	}
	sum, err := readings[0].Counter("port_xmit_data")
	if err != nil || sum.Value != 12e9 || !sum.Wide || readings[0].Port.String() != "new-switch port 255" {
		t.Errorf("%s: %+v, %v", readings[0].Port, sum, err)
	}
	if _, err := readings[0].Counter("PortXmitDta"); err == nil || errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a misspelt name: %v", err)
	}
}

func TestBytesDoNotOverflow(t *testing.T) {
	var words counters.Reading
	words.Has = counters.Data
	words.Values[counters.PortXmitData] = 1<<62 - 1
	words.Values[counters.PortRcvData] = 1 << 62
	want := []Counter{
		{Name: "PortXmitData", Value: math.MaxUint64 - 3},
		{Name: "PortRcvData", Value: math.MaxUint64, Saturated: true},
	}
	if got := copyReading(words, nil).Counters; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestLossesAreReported(t *testing.T) {
	client := fixtures.Client(t, fixtures.SlowPath, fixtures.Faults{Loss: 1})
	if _, _, err := Sweep(t.Context(), client); !errors.Is(err, umad.ErrTimeout) {
		t.Errorf("Sweep: %v", err)
	}
}

func TestNamesStayText(t *testing.T) {
	if got := (&Node{Description: "a\x1b[2J\nb"}).String(); strings.ContainsAny(got, "\x1b\n") {
		t.Errorf("got %q", got)
	}
}

func TestSickFabric(t *testing.T) {
	found, readings, err := Sweep(t.Context(), fixtures.New(t, "sick").Client())
	if err != nil {
		t.Fatal(err)
	}
	problems := errors.Join(found.Problems...)
	for _, want := range []string{"leaf-6 (LID 16) does not answer", "2 nodes have the GUID", "share a LID"} {
		if problems == nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q is not among: %v", want, problems)
		}
	}
	for _, r := range readings {
		if r.Port.LID == 105 || (r.Err == nil) == (len(r.Counters) == 0) {
			t.Errorf("%s: %d counters, %v", r.Port, len(r.Counters), r.Err)
		}
	}
}

func TestOnePortFails(t *testing.T) {
	f := fixtures.New(t, "saturated")
	f.Inject(fixtures.Fault{Class: decode.ClassPMA, Attribute: "PortCounters", Ports: []int{2}, Status: 0x1c})
	readings, err := ReadCounters(t.Context(), f.Client(), Target{LID: 24}, 1, 2)
	if err == nil || !strings.HasPrefix(err.Error(), "host-b port 2: ") {
		t.Errorf("the error is %v", err)
	}
	if len(readings) != 2 || readings[0].Err != nil {
		t.Fatalf("got %v", readings)
	}
	if _, err := readings[1].Counter("PortRcvData"); err == nil || errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a counter that was not read: %v", err)
	}
}

func TestGetChecksAllPortSelect(t *testing.T) {
	client := fixtures.Client(t, fixtures.NoAllPorts, fixtures.Faults{})
	type sum struct{ PortSelect uint8 }
	attr := decode.MustAttribute(decode.ClassPMA, "PortCounters")
	for lid, want := range map[decode.LID]error{2: ErrNoAllPortSelect, 4: nil} {
		if _, err := umad.Get[sum](t.Context(), client, lid, attr, sum{255}); !errors.Is(err, want) {
			t.Errorf("LID %d: %v, want %v", lid, err, want)
		}
	}
}

func TestFabricMarshals(t *testing.T) {
	f, err := Discover(t.Context(), fixtures.Client(t, fixtures.Saturated, fixtures.Faults{}))
	if err != nil {
		t.Fatal(err)
	}
	f.Problems = append(f.Problems, problem{words: "no answer"})
	data, err := json.Marshal(f)
	for _, want := range []string{`"Peer":{"Node":"` + f.Local.Peer.Node.GUID.String(), `["no answer"]`, `"host-b"`} {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %s in %s: %v", want, data, err)
		}
	}
}
