package fabric_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/hardware"
	"madsh/internal/test/fabrictest"
	"madsh/internal/transport/demo"
	"madsh/internal/transport/override"
	"madsh/umad"
)

// vendorTraffic is what a reading of all registers sent.
type vendorTraffic struct {
	mu             sync.Mutex
	sent, inFlight map[decode.LID]int
}

// readAllHardware fails the test if a MAD could change a device, or overlaps another to its node.
func readAllHardware(t *testing.T, rules ...override.Rule) (found *fabric.Result, sent map[decode.LID]int) {
	t.Helper()
	traffic := vendorTraffic{sent: map[decode.LID]int{}, inFlight: map[decode.LID]int{}}
	watch := func(p decode.Packet) {
		traffic.mu.Lock()
		defer traffic.mu.Unlock()
		switch m := p.MAD; {
		case m.IsResponse() && m.Class() == decode.ClassVendor:
			traffic.inFlight[p.Src.LID]--
		case m.IsResponse():
		case m.Method() != decode.MethodGet || m.MayChangeDevice():
			t.Errorf("sent %s", m)
		case m.Class() == decode.ClassVendor:
			traffic.sent[p.Dst.LID]++
			traffic.inFlight[p.Dst.LID]++
			if m.AttrID() != 0x17 && m.AttrID() != 0x51 || traffic.inFlight[p.Dst.LID] > 1 && rules == nil {
				t.Errorf("sent %s, with %d in flight", m, traffic.inFlight[p.Dst.LID])
			}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		network, err := demo.Open("nvidia")
		if err != nil {
			t.Fatal(err)
		}
		transport, err := network.Attach("", 0)
		if err != nil {
			t.Fatal(err)
		}
		table := override.NewTable(network.Target)
		slow := override.Rule{Effect: override.Effect{Delay: time.Millisecond}}
		for _, rule := range append([]override.Rule{slow}, rules...) {
			if _, err := table.Add(rule); err != nil {
				t.Fatal(err)
			}
		}
		client := umad.NewClient(table.Wrap(transport), umad.Options{AllowWrite: true, Observe: watch})
		defer client.Close()
		if found, err = fabric.Survey(t.Context(), client, fabric.Plan{}, nil); err != nil {
			t.Fatal(err)
		}
		// Nothing is asked for twice.
		for range 2 {
			found.ReadHardware(t.Context(), client, hardware.OfNode|hardware.OfPorts|hardware.Labels, nil, nil)
		}
		time.Sleep(time.Minute)
	})
	return found, traffic.sent
}

// leafGets is what a leaf costs without its labels.
const leafGets = 8 + 3 + 6 + 3*5 + 2*3

func TestRegistersAreReadByGetsOneAtATime(t *testing.T) {
	found, sent := readAllHardware(t)
	if gaps := found.HardwareGaps(found.Nodes); gaps != nil {
		t.Errorf("not read: %v", gaps)
	}
	// An adapter has 2 rails. A leaf has 3, 6 fans, 5 ports that are up and 3 that are down, and 17 local ports.
	if sent[103] != 8+2 || sent[12] != leafGets+17+8 {
		t.Errorf("an adapter got %d Gets and a switch %d", sent[103], sent[12])
	}
}

func TestOneCableIsReadAfresh(t *testing.T) {
	network, err := demo.Open("nvidia")
	if err != nil {
		t.Fatal(err)
	}
	transport, err := network.Attach("", 0)
	if err != nil {
		t.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{})
	defer client.Close()
	found, err := fabric.Survey(t.Context(), client, fabric.Plan{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	leaf := fabrictest.Named(found.Fabric, "leaf-2")
	fresh, err := found.ReadCable(t.Context(), client, leaf.Port(1))
	if err != nil || fresh.Module(1) == nil || found.Node(leaf).Module(1) != nil {
		t.Errorf("read %v, and the sweep has %v: %v", fresh.Module(1), found.Node(leaf).Module(1), err)
	}
}

func TestANodeIsLeftAlone(t *testing.T) {
	const vendor = decode.ClassVendor
	silent := override.Effect{Silent: true}
	fields := func(name, value string) override.Effect {
		return override.Effect{Fields: map[string]string{name: value}}
	}
	for name, test := range map[string]struct {
		rule override.Rule
		sent int
		err  error
	}{
		"of another vendor": {override.Rule{Attribute: "NodeInfo", Effect: fields("VendorID", "0x1175")},
			0, hardware.ErrOtherVendor},
		"without the class": {override.Rule{Attribute: "PortInfo", Effect: fields("CapabilityMask", "0")},
			0, hardware.ErrNoAgent},
		"without registers": {override.Rule{Class: vendor, Attribute: "GeneralInfo", Effect: fields("CapabilityMask", "0")},
			1, hardware.ErrNoRegisters},
		"silent":     {override.Rule{Class: vendor, Attribute: "GeneralInfo", Effect: silent}, 1, hardware.ErrSilent},
		"gone quiet": {override.Rule{Attribute: "AccessRegisterGMP", Effect: silent}, 3, umad.ErrTimeout},
	} {
		test.rule.Node = "node-03"
		found, sent := readAllHardware(t, test.rule)
		n := fabrictest.Named(found.Fabric, "node-03")
		if err := found.HardwareError(n); !errors.Is(err, test.err) || sent[103] != test.sent {
			t.Errorf("a node %s got %d Gets, and gave %v", name, sent[103], err)
		}
		if facts := found.Node(n); facts.Temperature().Now != nil || facts.ErrorRates(1).Raw != nil || facts.Module(1) != nil {
			t.Errorf("a node %s has readings", name)
		}
	}
}

func TestASilentModelCostsAFewGets(t *testing.T) {
	found, sent := readAllHardware(t, override.Rule{
		Class: decode.ClassVendor, Attribute: "GeneralInfo", Effect: override.Effect{Silent: true},
	})
	unread := 0
	for _, gap := range found.HardwareGaps(found.Nodes) {
		unread += len(gap.Nodes)
	}
	if len(sent) != 6+8 || unread != len(found.Nodes) {
		t.Errorf("%d nodes were asked, and %d of %d are listed as not read", len(sent), unread, len(found.Nodes))
	}
}

func TestAnIgnoredRegisterCostsAFewGets(t *testing.T) {
	const mtmp = 0x900a
	found, sent := readAllHardware(t, override.Rule{
		Attribute: "AccessRegisterGMP", Modifiers: []uint32{mtmp}, Effect: override.Effect{Silent: true},
	})
	asked := 0
	for lid := decode.LID(101); lid <= 112; lid++ {
		asked += sent[lid] - 9
	}
	if asked != 8 {
		t.Errorf("%d adapters were asked for it", asked)
	}
	for _, n := range found.Nodes {
		if err := found.HardwareError(n); err == nil || found.Node(n).Module(1) == nil {
			t.Errorf("%s has the module %v, and the error %v", n.Description, found.Node(n).Module(1), err)
		}
	}
}

func TestIgnoredSensorsDoNotCostTheCables(t *testing.T) {
	for name, register := range map[string]uint32{"MFSM": 0x9003, "MVCR": 0x900c} {
		found, _ := readAllHardware(t, override.Rule{
			Node: "leaf-2", Attribute: "AccessRegisterGMP", Modifiers: []uint32{register},
			Effect: override.Effect{Silent: true},
		})
		n := fabrictest.Named(found.Fabric, "leaf-2")
		if err := found.HardwareError(n); err == nil || found.Node(n).Module(8) == nil {
			t.Errorf("a switch that ignores %s has the module %v, and the error %v", name, found.Node(n).Module(8), err)
		}
	}
}

func TestTheSearchForLabelsEnds(t *testing.T) {
	const plib, pllp = 0x500a, 0x504a
	fields := func(name, value string) override.Effect {
		return override.Effect{Fields: map[string]string{name: value}}
	}
	for name, test := range map[string]struct {
		register uint32
		effect   override.Effect
		sent     int
	}{
		"lacks PLIB":                 {plib, override.Effect{Status: decode.StatusUnsupportedRegister}, 1},
		"ignores PLIB":               {plib, override.Effect{Silent: true}, 1},
		"refuses every local port":   {plib, override.Effect{Status: decode.StatusInvalidField}, 64},
		"maps them to no port":       {plib, fields("PLIB.IBPort", "200"), 64},
		"answers for another":        {plib, fields("PLIB.LocalPort", "5"), 3},
		"lacks PLLP":                 {pllp, override.Effect{Status: decode.StatusUnsupportedRegister}, 3 + 1},
		"gives another port's label": {pllp, fields("PLLP.LocalPort", "1"), 3 + 1},
	} {
		found, sent := readAllHardware(t, override.Rule{
			Node: "leaf-2", Attribute: "AccessRegisterGMP", Modifiers: []uint32{test.register}, Effect: test.effect,
		})
		n := fabrictest.Named(found.Fabric, "leaf-2")
		if sent[12]-leafGets != test.sent || n.Port(2).Label != "1/2?" || found.HardwareError(n) != nil {
			t.Errorf("a switch that %s got %d Gets, and gave the label %q and the error %v",
				name, sent[12]-leafGets, n.Port(2).Label, found.HardwareError(n))
		}
		if label := fabrictest.Named(found.Fabric, "leaf-3").Port(3).Label; label != "2/1" {
			t.Errorf("beside a switch that %s, port 3 has the label %q", name, label)
		}
	}
}

func TestAnAnswerAboutAnotherPortIsNotKept(t *testing.T) {
	found, _ := readAllHardware(t, override.Rule{
		Node: "leaf-2", Attribute: "AccessRegisterGMP", Modifiers: []uint32{0x5031},
		Effect: override.Effect{Fields: map[string]string{"PDDR.LocalPort": "1"}},
	})
	n := fabrictest.Named(found.Fabric, "leaf-2")
	if found.Node(n).Module(2) != nil || found.HardwareError(n) == nil {
		t.Errorf("port 2 has %v, and the error is %v", found.Node(n).Module(2), found.HardwareError(n))
	}
}
