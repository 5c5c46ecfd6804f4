package decode_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"madsh/decode"
)

func panicOf(f func()) (text string) {
	defer func() {
		if r := recover(); r != nil {
			text = fmt.Sprint(r)
		}
	}()
	f()
	return ""
}

func stateOf(err error) decode.State {
	var e *decode.StateError
	if errors.As(err, &e) {
		return e.State
	}
	return decode.Present
}

func TestAnotherLayoutsFieldIsAnError(t *testing.T) {
	node := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	port := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	record := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	group := record.New().Get(record.MustField("NodeInfo"))
	for name, v := range map[string]decode.Value{
		"another attribute's":          node.New().Get(port.MustField("MasterSMLID")),
		"the nested, on the record":    record.New().Get(node.MustField("NodeGUID")),
		"the record's, on the nested":  group.View().Get(record.MustField("NodeGUID")),
		"the nested, as a member":      group.Member(node.MustField("NodeGUID")),
		"the record's, but not inside": group.Member(record.MustField("LID")),
	} {
		_, err := v.Number()
		if v.State() != decode.Foreign || stateOf(err) != decode.Foreign || stateOf(v.Set("1")) != decode.Foreign {
			t.Errorf("%s field is %s, with the error %v", name, v.State(), err)
		}
		for method, call := range map[string]func(){
			"Uint": func() { v.Uint() }, "Wire": func() { v.Wire() }, "Bytes": func() { v.Bytes() },
			"GID": func() { v.GID() }, "Text": func() { v.Text() }, "IsZero": func() { v.IsZero() },
			"SetUint": func() { v.SetUint(1) }, "SetBytes": func() { v.SetBytes(nil) },
		} {
			if text := panicOf(call); !strings.Contains(text, v.Field().Name()) {
				t.Errorf("%s of %s field panics with %q", method, name, text)
			}
		}
	}
	if err := group.View().Get(node.MustField("NodeGUID")).Err(); err != nil {
		t.Error(err)
	}
	if err := node.New().Get(node.Field("Nonesuch")).Err(); err == nil {
		t.Error("no error for a field that does not exist")
	}
}

func TestSettingAFieldAsksForIt(t *testing.T) {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	node := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	guids := decode.MustAttribute(decode.ClassSA, "GUIDInfoRecord")
	nodeGUID := decode.MustAttribute(decode.ClassSMP, "NodeInfo").MustField("NodeGUID")
	mtu := path.MustField("MTU")
	// The masks are those of IB_PR_COMPMASK_*, IB_NR_COMPMASK_* and IB_GIR_COMPMASK_* in ib_types.h.
	for i, c := range []struct {
		attr *decode.Attribute
		set  func(decode.View)
		mask uint64
		mtu  string
	}{
		{path, func(v decode.View) { v.SetUint(path.MustField("DLID"), 0) }, 1 << 4, "not asked"},
		{path, func(v decode.View) { v.Get(path.MustField("DGID")).SetBytes([]byte{1}) }, 1 << 2, ""},
		{path, func(v decode.View) { _ = v.Get(mtu).Set("2048") }, 3 << 16, "exactly 2048 bytes"},
		{path, func(v decode.View) { _ = v.Get(mtu).Set("2047") }, 0, ""},
		{path, func(v decode.View) { v.SetUint(mtu.Selector(), 0); v.SetUint(mtu, 3) }, 3 << 16, "more than 1024 bytes"},
		{path, func(v decode.View) { v.SetUint(mtu, 3); v.SetUint(mtu.Selector(), 1) }, 3 << 16, "less than 1024 bytes"},
		{path, func(v decode.View) { v.SetUint(mtu.Selector(), decode.SelectBest) }, 3 << 16, "best available"},
		{node, func(v decode.View) { v.SetUint(node.MustField("NodeGUID"), 1) }, 1 << 7, ""},
		{node, func(v decode.View) { v.Get(node.MustField("NodeInfo")).View().SetUint(nodeGUID, 1) }, 1 << 7, ""},
		{guids, func(v decode.View) { v.Get(guids.MustField("GUID")).Index(2).SetUint(1) }, 1 << 6, ""},
		{guids, func(v decode.View) { _ = v.Get(guids.MustField("GUID")).Set("1,2") }, 3 << 4, ""},
		{guids, func(v decode.View) { _ = v.Get(guids.MustField("GUID")).Set("1,x") }, 0, ""},
	} {
		m := c.attr.NewMAD(decode.MethodGetTable, 0)
		view := c.attr.View(m)
		c.set(view)
		if m.ComponentMask() != c.mask || c.mtu != "" && view.Get(mtu).String() != c.mtu {
			t.Errorf("case %d: mask %#x in %v, want %#x and %q", i, m.ComponentMask(), m, c.mask, c.mtu)
		}
		answer := c.attr.NewMAD(decode.MethodGetResp, 0)
		c.set(c.attr.View(answer))
		if answer.ComponentMask() != 0 {
			t.Errorf("case %d changed a response's mask", i)
		}
	}
}

func TestAViewOfTheWrongMADHasNoValues(t *testing.T) {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	ask := path.NewMAD(decode.MethodGet, 0)
	for name, c := range map[string]struct {
		mad   decode.MAD
		state decode.State
	}{
		"another attribute": {decode.NewMAD(decode.ClassSA, decode.MethodGetResp, 0x11, 0), decode.Mismatched},
		"another class":     {decode.NewMAD(decode.ClassPMA, decode.MethodGetResp, path.ID(), 0), decode.Mismatched},
		"a refusal":         {ask.Reply(decode.StatusNoRecords), decode.Refused},
		"a table":           {path.NewMAD(decode.MethodGetTableResp, 0), decode.Mismatched},
		"a header":          {ask.Reply(0)[:30], decode.Truncated},
	} {
		view := path.View(c.mad)
		_, err := view.Get(path.MustField("DLID")).Number()
		if stateOf(err) != c.state || stateOf(view.Err()) != c.state || stateOf(path.Check(c.mad)) != c.state {
			t.Errorf("%s: %v; %v; %v", name, err, view.Err(), path.Check(c.mad))
		}
		if n := path.Records(c.mad).Len(); n != 0 && c.state != decode.Truncated {
			t.Errorf("%s has %d records", name, n)
		}
	}
}

func TestPaddingIsNoRecord(t *testing.T) {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	table := path.NewMAD(decode.MethodGetTableResp, 0)[:path.Start()+path.Size()]
	table.SetRecordStride(path.Size())
	table.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
	if n := path.Records(table.Segments()[0]).Len(); n != 1 {
		t.Errorf("a table of one record has %d on the wire", n)
	}
}

func TestCount(t *testing.T) {
	attr := decode.MustAttribute(decode.ClassPMA, "PortCounters")
	view := attr.New()
	view.SetUint(attr.MustField("PortXmitData"), 1000)
	view.SetUint(attr.MustField("LinkDownedCounter"), 255)
	view.SetUint(attr.MustField("PortXmitWait"), 7)
	wait := attr.MustField("PortXmitWait")
	if n, err := view.Get(attr.MustField("PortXmitData")).Count(); n != 4000 || err != nil {
		t.Errorf("1000 words are %d bytes: %v", n, err)
	}
	if n, err := view.Get(attr.MustField("LinkDownedCounter")).Count(); n != 255 || !errors.Is(err, decode.ErrSaturated) {
		t.Errorf("a full counter is %d: %v", n, err)
	}
	if _, err := view.Get(wait).Count(); err == nil {
		t.Error("an optional counter was read without the agent's capabilities")
	}
	if _, err := view.WithCapabilities(decode.Capabilities{}).Get(wait).Count(); stateOf(err) != decode.Unsupported {
		t.Errorf("an unsupported counter: %v", err)
	}
	if n, err := view.WithCapabilities(decode.Capabilities{Mask: 1 << 12}).Get(wait).Count(); n != 7 || err != nil {
		t.Errorf("a supported counter is %d: %v", n, err)
	}
}
