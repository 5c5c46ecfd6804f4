package change_test

import (
	"errors"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func agentOn(t *testing.T, f *demo.Network, dest query.Dest, options umad.Options) change.Agent {
	t.Helper()
	transport, err := f.Attach("", 0)
	must(t, err)
	options.AllowWrite = true
	client := umad.NewClient(transport, options)
	t.Cleanup(func() { client.Close() })
	return change.Agent{Client: client, Dest: dest}
}

func open(t *testing.T, scenario string) *demo.Network {
	t.Helper()
	f, err := demo.Open(scenario)
	must(t, err)
	return f
}

func read(t *testing.T, a change.Agent, class decode.Class, name string, modifier uint32) *change.Draft {
	t.Helper()
	attr := decode.MustAttribute(class, name)
	drafts, err := a.Read(t.Context(), attr, attr.NewMAD(decode.MethodGet, modifier))
	must(t, err)
	return drafts[0]
}

func field(view decode.View, name string) decode.Value {
	return view.Get(view.Layout().MustField(name))
}

func store(d *change.Draft, name string, n uint64) decode.Value {
	value := field(d.View(), name)
	value.SetUint(n)
	return value
}

func send(t *testing.T, a change.Agent, d *change.Draft) (decode.View, error) {
	return query.Send(t.Context(), a.Client, decode.Builtin().Of(d.Set), a.Dest.Request(d.Set))
}

var leaf = query.Dest{Route: decode.Route{1}}

// Each Set works, and does not once the part that Read or Complete added is taken out.
func TestTheDemoNeedsWhatASetAdds(t *testing.T) {
	zero := func(name string) func(*change.Draft) {
		return func(d *change.Draft) { store(d, name, 0) }
	}
	scalar := func(name string) func(decode.View) decode.Value {
		return func(v decode.View) decode.Value { return field(v, name) }
	}
	member := func(list string, index int, name string) func(decode.View) decode.Value {
		return func(v decode.View) decode.Value {
			return field(v, list).Index(index).Member(v.Layout().MustField(name))
		}
	}
	for _, c := range []struct {
		scenario string
		dest     query.Dest
		class    decode.Class
		attr     string
		modifier uint32
		value    func(decode.View) decode.Value
		wanted   uint64
		spoil    func(*change.Draft)
	}{
		{"fat-tree", leaf, decode.ClassSMP, "PortInfo", 3, scalar("LinkSpeedExtEnabled"), 1,
			func(d *change.Draft) { d.Set.SetModifier(3) }},
		{"default", leaf, decode.ClassSMP, "PortInfo", 3, scalar("HOQLife"), 16,
			func(d *change.Draft) { d.Set.SetModifier(3 | query.ExtendedSpeedsBit) }},
		{"no-sm", leaf, decode.ClassSMP, "PortInfo", 0, scalar("SubnetTimeOut"), 9, zero("LID")},
		{"no-sm", query.Dest{}, decode.ClassSMP, "PortInfo", 1, scalar("SubnetTimeOut"), 9, zero("MasterSMLID")},
		{"fat-tree", leaf, decode.ClassSMP, "MlnxExtPortInfo", 3, scalar("LinkSpeedEnabled"), 0, zero("StateChangeEnable")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SS", 0, scalar("Threshold"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SS", 0, scalar("Packet_Size"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SS", 0, scalar("CS_Threshold"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SS", 0, scalar("CS_ReturnDelay"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SS", 0, scalar("Marking_Rate"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 24}, decode.ClassCC, "CS", 0, member("Entry", 11, "CCTI_Min"), 5, zero("Control_Map")},
		{"default", query.Dest{LID: 2}, decode.ClassCC, "SP", 0, member("Element", 3, "Threshold"), 5,
			func(d *change.Draft) { member("Element", 3, "Valid")(d.View()).SetUint(0) }},
	} {
		for _, isSpoilt := range []bool{false, true} {
			a := agentOn(t, open(t, c.scenario), c.dest, umad.Options{})
			d := read(t, a, c.class, c.attr, c.modifier)
			value := c.value(d.View())
			value.SetUint(c.wanted)
			must(t, d.Complete(value))
			if isSpoilt {
				c.spoil(d)
			}
			after, err := send(t, a, d)
			if works := err == nil && c.value(after).Wire() == c.wanted; works == isSpoilt {
				t.Errorf("%s %s, spoilt %t: works %t, error %v", c.attr, value.Field().Name(), isSpoilt, works, err)
			}
		}
	}
}

func TestPortInfoGoesBackAsItWasButForActions(t *testing.T) {
	a := agentOn(t, open(t, "fat-tree"), query.Dest{}, umad.Options{})
	d := read(t, a, decode.ClassSMP, "PortInfo", 1)
	must(t, d.Complete())
	const actions = " LinkWidthEnabled PortState PortPhysicalState LinkSpeedEnabled ClientReregister " +
		"LinkSpeedExtEnabled LinkSpeedExtEnabled2 "
	before := decode.Builtin().Of(d.Before).View(d.Before)
	for _, f := range before.Fields() {
		want := before.Get(f).Wire()
		if strings.Contains(actions, " "+f.Name()+" ") {
			want = 0
		}
		if got := d.View().Get(f).Wire(); got != want {
			t.Errorf("%s is %d, want %d", f.Name(), got, want)
		}
	}
	if d.Before.Modifier() != 0x80000001 || d.Set.Modifier() != 0x80000001 || d.Remark != "" {
		t.Errorf("modifiers %#x and %#x, remark %q", d.Before.Modifier(), d.Set.Modifier(), d.Remark)
	}
}

func TestKeyIsCheckedFirst(t *testing.T) {
	for _, c := range []struct {
		portKey, ourKey uint64
		level           uint8
		refused         bool
	}{
		{0, 0, 0, false}, {0, 7, 0, false}, {7, 7, 0, false}, {7, 7, 1, false}, {7, 7, 2, false},
		{7, 0, 0, true}, {7, 8, 0, true}, {7, 0, 1, true}, {7, 8, 1, true},
	} {
		f := open(t, "default")
		f.Node("switch").Port(0).SetMKey(c.portKey, c.level)
		a := agentOn(t, f, leaf, umad.Options{MKey: c.ourKey})
		for attr, modifier := range map[string]uint32{"PortInfo": 3, "LFT": 0, "SwitchInfo": 0, "LED": 0} {
			d := read(t, a, decode.ClassSMP, attr, modifier)
			_, refused := errors.AsType[query.RefusedError](d.Complete())
			_, err := send(t, a, d)
			if refused != c.refused || errors.Is(err, umad.ErrTimeout) != c.refused {
				t.Errorf("%+v, %s: refused %t, and the Set gives %v", c, attr, refused, err)
			}
		}
	}
}

func TestCountersAreSelected(t *testing.T) {
	complete := func(attr, counter string, index int, value uint64) (uint64, error) {
		t.Helper()
		d := change.NewDraft(decode.MustAttribute(decode.ClassPMA, attr))
		v := field(d.View(), counter)
		if index >= 0 {
			v = v.Index(index)
		}
		v.SetUint(value)
		err := d.Complete(v)
		return field(d.View(), "CounterSelect").Wire(), err
	}
	for _, c := range []struct {
		attr, counter string
		index         int
		want          uint64
	}{
		{"PortCounters", "LinkDownedCounter", -1, 1 << 2},
		{"PortXmitDiscardDetails", "PortSwHOQLifetimeLimitDiscards", -1, 1 << 3},
		{"PortVLXmitWaitCounters", "PortVLXmitWait", 5, 1 << 5},
		{"PortVLXmitWaitCounters", "PortVLXmitWait", -1, 0xffff},
		{"PortVLXmitFlowCtlUpdateErrors", "PortVLXmitFlowCtlUpdateErrors", 15, 1 << 15},
		{"PortXmitDataSL", "PortXmitDataSL", 9, 1 << 9},
	} {
		if got, err := complete(c.attr, c.counter, c.index, 0); got != c.want || err != nil {
			t.Errorf("%+v: CounterSelect %#x, %v", c, got, err)
		}
	}
	if _, err := complete("PortCounters", "LinkDownedCounter", -1, 3); err == nil {
		t.Error("a counter can be given a value")
	}
	if _, err := complete("PESC", "SyncHeaderErrorCounter", -1, 0); err == nil {
		t.Error("a Set that selects nothing is not refused")
	}
}
