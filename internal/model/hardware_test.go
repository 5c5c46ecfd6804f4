package model

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
)

func bareSwitch() *Node { return &Node{Node: new(topology.Fabric).Add(topology.Switch, 1, "", 4)} }

// modulePage has words at their offsets in mstflint's pddr_module_info_ext, so it does not rest on our rows.
func modulePage(words map[int]uint32) Fact {
	data := make([]byte, decode.RegisterBlockSize)
	data[7] = 3
	for offset, word := range words {
		binary.BigEndian.PutUint32(data[8+offset:], word)
	}
	return Fact{Data: data, Frame: 1}
}

func TestAModulesUnits(t *testing.T) {
	for name, test := range map[string]struct {
		words  map[int]uint32
		length float64
		rx     []float64
	}{
		"QSFP28 in dBm": {map[int]uint32{4: 100 << 16, 0x50: 0xfffe0001, 0x88: 0x0004fff3}, 100, []float64{-2, 1, 0, 0}},
		"OSFP in µW": {map[int]uint32{4: 0x83<<16 | 8<<8, 0x50: 1000<<16 | 100, 0x88: 3000<<16 | 50},
			30, []float64{0, -10, noLight, noLight}},
		"copper": {map[int]uint32{4: 15<<16 | 8<<8}, 1.5, nil},
	} {
		n := bareSwitch()
		n.Learn(ModuleKey(1), modulePage(test.words))
		if m := n.Module(1); *m.Length != test.length || !slices.Equal(m.RxPower, test.rx) || m.Temperature.Now != nil {
			t.Errorf("%s is %g m long, and %#v", name, *m.Length, m)
		}
	}
}

func TestALocalPortNeedsPLIB(t *testing.T) {
	n := bareSwitch()
	n.Learn(hardwareKey(pddr, 0, 3<<localShift|3), modulePage(nil))
	if n.Module(2) != nil || n.Module(3) != nil {
		t.Error("a switch's local port was taken for an InfiniBand port")
	}
	n.Learn(IBPortKey(3), Fact{Data: []byte{0, 3, 0, 2}})
	n.MapLocalPort(IBPortKey(3))
	if n.Module(2) == nil || n.Module(3) != nil {
		t.Error("local port 3 is not port 2")
	}
}

func TestTheLowestLocalPortHasAPort(t *testing.T) {
	n := bareSwitch()
	for _, step := range []struct{ local, claims, want uint32 }{
		{5, 2, 5},
		{9, 2, 5},
		{3, 2, 3},
		{3, 1, 3},
		{9, 2, 9}, // the ports have been mapped anew
	} {
		n.Learn(IBPortKey(step.local), factOfWords(step.local<<16|step.claims))
		n.MapLocalPort(IBPortKey(step.local))
		if got := n.LocalPort(uint8(step.claims)); got != step.want {
			t.Errorf("%+v gives local port %d", step, got)
		}
	}
}

func factOfWords(words ...uint32) Fact {
	var data []byte
	for _, word := range words {
		data = binary.BigEndian.AppendUint32(data, word)
	}
	return Fact{Data: data}
}

// The words are those of mstflint's pllp_reg_ext, for local port 0x103.
func TestALabelsParts(t *testing.T) {
	for _, test := range []struct {
		cage, parts, wiring uint32
		label               string
	}{
		{17, 0, 0, "17"},
		{17, 0x01000200, 2, "17/2"},
		{17, 0x01010200, 0, "17/2/1"},
		{300, 0x00020003, 0, "300/4"},
		{17, 0x01000200, 4, ""}, // wired to a GPU
		{17, 0x01000000, 0, "9?"},
		{0, 0, 0, "9?"},
	} {
		n := bareSwitch()
		n.Learn(IBPortKey(0x103), factOfWords(0x00031002))
		n.Learn(LabelKey(0x103), factOfWords(0x00031000|test.cage, test.parts, 0, test.wiring, 0, 0))
		n.MapLocalPort(IBPortKey(0x103))
		p := &n.Ports[2]
		p.GuessLabel("9")
		n.LabelPort(p)
		p.GuessLabel("9")
		if p.Label != test.label || p.IsLabelSure != (p.WrongGuess == "9?") {
			t.Errorf("%+v gives the label %q, in place of %q", test, p.Label, p.WrongGuess)
		}
	}
}

// The words are those of mstflint's mvcr_ext.
func TestARailsReadings(t *testing.T) {
	const volts, amperes, watts = 1 << 30, 1 << 29, 1 << 28
	for want, words := range map[string][]uint32{
		"12 700 8400": {volts | amperes, 1200, 70000, 0},
		"0 0 0":       {volts | amperes, 0, 0, 0},
		"12 - -":      {volts, 1200, 0xffff, 0},
		"- - 12.5":    {watts, 1200, 50, 125},
		"12 0.5 6":    {0, 1200, 50, 125},
		"3.3 - -":     {0, 330, 0, 0},
		"- - -":       {0, 0, 0, 0},
	} {
		n := bareSwitch()
		n.Learn(RailListKey, factOfWords(2, 0, 0, 0))
		n.Learn(railKey(0), factOfWords(volts, 1, 1, 1, 0, 0)) // not listed
		n.Learn(railKey(33), factOfWords(append(words, 0x56494e00, 0)...))
		rails := n.Rails()
		var got []string
		for _, value := range []*float64{rails[0].Volts, rails[0].Amperes, rails[0].Watts} {
			if value == nil {
				got = append(got, "-")
			} else {
				got = append(got, fmt.Sprint(*value))
			}
		}
		if len(rails) != 1 || rails[0].Name != "VIN" || strings.Join(got, " ") != want {
			t.Errorf("%x gives %v in %+v, and not %s", words, got, rails, want)
		}
	}
}

func FuzzHardware(f *testing.F) {
	for _, key := range []Key{
		GeneralInfoKey, PowerKey, FanListKey, RailListKey, railKey(1), ModuleKey(1), LinkDownKey(1), ErrorRatesKey(1),
		IBPortKey(1), LabelKey(1),
	} {
		f.Add([]byte(bareSwitch().HardwareRequest(key).Reply(0)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n := bareSwitch()
		key, bytes, ok := n.HardwareKey(data)
		if !ok {
			return
		}
		n.Learn(key, Fact{Data: bytes})
		n.Firmware()
		n.System()
		n.Temperature()
		n.Fans()
		n.PowerSupplies()
		n.Rails()
		port, _ := n.MapLocalPort(key)
		n.LabelPort(&n.Ports[port])
		n.ShowsCable(key.Port)
		n.HardwareAnswer(data)
		if rate := n.ErrorRates(key.Port).Raw; rate != nil && (*rate < 0 || *rate > 1.5) {
			t.Errorf("a rate of %s", rate)
		}
	})
}
