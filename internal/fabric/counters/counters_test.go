package counters

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// measure gives the change of host-b's port over two seconds, in which PortXmitData goes from one value to another.
func measure(r *rig, from, to uint64) *Sample {
	a, meter := r.hostB(), Meter{}
	must(r, a.ReadLinks(r.Context()))
	var samples []Sample
	for i, value := range []uint64{from, to} {
		r.port.SetCounter("PortXmitData", value)
		samples = r.read(a)
		samples[0].Time = time.Unix(int64(2*i), 0)
		meter.Measure(samples)
	}
	return &samples[0]
}

func TestRates(t *testing.T) {
	r := newRig(t)
	s := measure(r, 1000, 1000+125_000_000)
	rate, _ := s.Change.Rate(PortXmitData)
	// 4X SDR carries 1 GB/s.
	if share, _ := s.Utilisation(PortXmitData); rate*WordSize != 250e6 || share != 0.25 {
		t.Errorf("%g words a second, %g of the link", rate, share)
	}
	if rate, known := s.Change.Rate(PortXmitPkts); rate != 0 || !known {
		t.Errorf("an idle counter's rate is %g, known: %t", rate, known)
	}
	for name, s := range map[string]*Sample{
		"stuck": measure(r, math.MaxUint32, math.MaxUint32), "stopping": measure(r, 5, math.MaxUint32), "reset": measure(r, 900, 100),
	} {
		if rate, known := s.Change.Rate(PortXmitData); known {
			t.Errorf("%s: the rate is %g", name, rate)
		}
	}
}

func TestUnsupportedCountersAreNotZero(t *testing.T) {
	const unicast = CounterSet(1 << PortUnicastXmitPkts)
	for _, test := range []struct {
		have        decode.Capabilities
		wide, lacks CounterSet
	}{
		{decode.Capabilities{Mask: 0x5300}, TrafficCounters, QP1Dropped.Set()},
		{decode.Capabilities{Mask: 0x0400}, Data | PortXmitPkts.Set() | PortRcvPkts.Set(), unicast | PortXmitWait.Set()},
		{decode.Capabilities{}, 0, unicast | PortXmitWait.Set()},
	} {
		r := newRig(t)
		r.fabric.Node("host-b").SetCounterCapabilities(test.have)
		r.port.SetCounter("SymbolErrorCounter", 7)
		a := r.hostB()
		samples := r.read(a)
		if s := samples[0]; s.Wide != test.wide || s.Has&test.lacks != 0 || s.Values[SymbolErrorCounter] != 7 {
			t.Errorf("mask %#x: has %v, wide %v", test.have.Mask, s.Has.Names(), s.Wide.Names())
		}
		a.Reset(t.Context(), samples, AllCounters)
		if after := r.read(a)[0]; samples[0].Err != nil || after.Values != [NumCounters]uint64{} {
			t.Errorf("mask %#x: the reset gave %v, and left %v", test.have.Mask, samples[0].Err, after.Values)
		}
	}
}

func TestSumsThatMayBeShortAreLowerBounds(t *testing.T) {
	r := newRig(t)
	a := r.agents(query.Dest{LID: 22}, Choice{All: true})
	r.wantSent(&SumByNode(r.read(a))[0], 11_500_000_000, false)

	samples := r.read(a)
	samples[0].Err = umad.ErrTimeout
	r.wantSent(&SumByNode(samples)[0], 1_500_000_000, true)

	r.fabric.Node("host-a").Port(2).SetCounter("PortXmitData", math.MaxUint64-1)
	r.wantSent(&SumByNode(r.read(a))[0], math.MaxUint64, true)
}

func TestAPortThatCannotBeReadIsNotReset(t *testing.T) {
	r := newRig(t)
	a := r.agents(query.Dest{LID: 24}, Choice{All: true})
	r.fabric.SetFaults(demo.Faults{Loss: 1, Only: func(m umad.Message) bool { return m.Peer.LID == 24 && m.MAD.Method() == decode.MethodGet }})
	samples := r.read(a)
	a.Reset(t.Context(), samples, AllCounters)
	r.fabric.SetFaults(demo.Faults{})
	after := r.read(a)
	if !errors.Is(samples[0].Err, umad.ErrTimeout) || samples[1].Err != nil {
		t.Errorf("got %v and %v", samples[0].Err, samples[1].Err)
	}
	r.wantSent(&after[0], sentAtFirst, false)
	r.wantSent(&after[1], 0, false)
}

func TestAResetThatGetsNoAnswerIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	a := r.hostB()
	a.Client.SetOptions(umad.Options{AllowWrite: true, Retries: 2})
	samples := r.read(a)
	r.fabric.SetFaults(demo.Faults{Loss: 1, Only: func(m umad.Message) bool { return m.MAD.Method() == decode.MethodSet }})
	if a.Reset(t.Context(), samples, AllCounters); !errors.Is(samples[0].Err, umad.ErrTimeout) || r.fabric.Stats().Writes != 1 {
		t.Errorf("%d Sets, and then %v", r.fabric.Stats().Writes, samples[0].Err)
	}
}

func TestPortsAreFoundThoughAnMKeyKeepsSMPsOut(t *testing.T) {
	r := newRig(t)
	r.fabric.Node("switch").Port(0).SetMKey(0x1234, 3)
	if a := r.agents(query.Dest{LID: 2}, Choice{}); len(a.Readings) != 9 || a.Readings[0].Port.Node.Description != "switch" {
		t.Errorf("got %v", a.Readings)
	}
}

func TestSysfs(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"mlx4_0/ports/1/counters/port_xmit_data": "4294967295", "mlx4_0/ports/1/counters/link_downed": "255",
		"mlx4_0/ports/1/counters/symbol_error": "N/A (no PMA)", "mlx4_0/ports/1/counters/port_rcv_errors/unreadable": "",
		"mlx4_0/ports/1/rate": "10 Gb/sec (4X)", "mlx4_0/ports/2/counters/port_xmit_data": "N/A (no PMA)",
		"mlx5_0/ports/1/counters/port_xmit_data": "4294967295", "mlx5_0/ports/1/counters/unicast_xmit_packets": "1",
		"mlx5_0/ports/1/rate": "100 Gb/sec (2X HDR)", "mlx5_0/ports/1/lid": "0x16", "mlx5_0/ports/1/gids/0": "fe80:0000:0000:0000:0002:c903:0000:a621",
	} {
		path = filepath.Join(root, "class/infiniband", path)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)))
	}
	samples, err := Sysfs{Root: root}.Read(AllCounters)
	must(t, err)
	old, silent, modern := samples[0], samples[1], samples[2]
	if both := []string{"LinkDownedCounter", "PortXmitData"}; !slices.Equal(old.Has.Names(), both) || old.Saturated != old.Has || old.Capacity != 1e9 {
		t.Errorf("the old port: %+v", old)
	}
	if silent.Err == nil {
		t.Error("a port with no numbers was read")
	}
	if modern.Saturated != 0 || modern.DataBits() != 64 || modern.Port.LID != 22 || modern.Port.GUID != 0x0002c9030000a621 || modern.Port.Link != (topology.Link{Width: 2, Speed: topology.HDR}) {
		t.Errorf("the modern port: %+v, %+v", modern, modern.Port)
	}
}

func TestPrometheusLabelsStayText(t *testing.T) {
	r := newRig(t)
	r.fabric.Node("host-b").SetDescription("a\"} 1\nevil{x=\"\\\x1b[2J\xff")
	var text strings.Builder
	must(t, WritePrometheus(&text, r.read(r.agents(query.Dest{LID: 24}, Choice{All: true})), fabric.Namer{}))
	series := regexp.MustCompile(`^(madsh_port_\w+)\{(?:\w+="(?:[^"\\\x00-\x1f]|\\["\\])*",?)+\} \d+\n$`)
	family, seen := "", map[string]bool{}
	for line := range strings.Lines(text.String()) {
		switch words, match := strings.Fields(line), series.FindStringSubmatch(line); {
		case seen[line] || !utf8.ValidString(line):
			t.Errorf("repeated or invalid: %q", line)
		case words[0] == "#":
			family = words[2]
		case match == nil || match[1] != family:
			t.Errorf("not a series of %s: %q", family, line)
		}
		seen[line] = true
	}
	if got := text.String(); !strings.Contains(got, `port="1"} 80000000`) || !strings.Contains(got, `node="a\"} 1`) || strings.Contains(got, "unicast") {
		t.Errorf("got\n%s", got)
	}
}
