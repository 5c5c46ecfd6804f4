package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

// structFor makes a struct type with a pointer for each field.
func structFor(fields []*Field, asWords bool, options string) []reflect.StructField {
	var out []reflect.StructField
	for i, f := range fields {
		var t reflect.Type
		switch {
		case f.members != nil:
			t = reflect.StructOf(structFor(f.members, asWords, ""))
		case asWords && f.Kind() != KindText:
			t = reflect.TypeFor[string]()
		case f.Kind().IsNumeric():
			t = reflect.TypeFor[uint64]()
		default:
			t = reflect.TypeFor[[]byte]()
		}
		if f.count > 0 {
			t = reflect.SliceOf(t)
		}
		out = append(out, reflect.StructField{
			Name: fmt.Sprintf("F%d%s", i, strings.TrimPrefix(options, ",")), Type: reflect.PointerTo(t),
			Tag: reflect.StructTag(fmt.Sprintf(`mad:"%s,code,reveal%s"`, f.name, options)),
		})
	}
	return out
}

// sameValue compares through Value, which shares no code with the binding.
func sameValue(a, b Value, asWords bool) bool {
	if a.State() != Present {
		return true
	}
	if a.IsList() {
		for i := range a.field.count {
			if !sameValue(a.Index(i), b.Index(i), asWords) {
				return false
			}
		}
		return true
	}
	for _, f := range a.field.members {
		if !sameValue(a.Member(f), b.Member(f), asWords) {
			return false
		}
	}
	switch {
	case a.field.members != nil:
		return true
	case asWords && a.Wire() >= 20 && (a.field.name == "HOQLife" || a.field.name == "LifeTimeValue"):
		return b.Wire() >= 20 // all of these codes have the same words
	case a.field.Kind().IsNumeric():
		return a.Wire() == b.Wire()
	case a.field.isAddress():
		return a.GID() == b.GID()
	}
	return bytes.Equal(a.Bytes(), b.Bytes())
}

func TestEveryAttributeRoundTripsThroughAStruct(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 4))
	for _, a := range Builtin().Attributes() {
		for round := range 20 {
			m := a.NewMAD(MethodGetResp, 0)
			data := a.View(m).Bytes()
			for i := range data {
				data[i] = byte(random.Uint32() >> (24 + round%4*2)) // small numbers reach the variants
			}
			a := a.Variant(m)
			fields := structFor(a.fields, round >= 10, "")
			if a.modifier != nil {
				for _, f := range a.modifier.fields {
					a.Modifier(m).SetUint(f, random.Uint64()&allOnes(f.width))
				}
				fields = append(fields, structFor(a.modifier.fields, round >= 10, ",modifier")...)
			}
			value := reflect.New(reflect.StructOf(fields)).Interface()
			if err := a.Unmarshal(m, value); err != nil {
				t.Fatalf("%s: %v", a.name, err)
			}
			again, err := a.Marshal(MethodGetResp, value)
			if err != nil {
				t.Errorf("%s: %v", a.name, err)
				break
			}
			if again.Modifier() != m.Modifier() {
				t.Errorf("%s: modifier %#x came back as %#x", a.name, m.Modifier(), again.Modifier())
			}
			for _, f := range a.fields {
				if was, is := a.View(m).Get(f), a.View(again).Get(f); !sameValue(was, is, round >= 10) {
					t.Errorf("%s.%s: %x came back as %x", a.name, f.name, was.Bytes(), is.Bytes())
				}
			}
		}
	}
}

type embedsItself struct{ *embedsItself }

type EmbedsItself struct{ *EmbedsItself }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestUnmarshalRefuses(t *testing.T) {
	for _, c := range []struct {
		class Class
		attr  string
		into  any
		want  string
	}{
		{ClassSMP, "NodeInfo", &struct{ MasterSMLID LID }{}, "NodeInfo has no field MasterSMLID"},
		{ClassSMP, "PortInfo", &struct{ LID uint8 }{}, "16 bits, too many for uint8"},
		{ClassSMP, "PortInfo", &struct{ LID int16 }{}, "too many for int16"},
		{ClassSMP, "PortInfo", &struct{ LID bool }{}, "bool cannot stand for"},
		{ClassSMP, "PortInfo", &struct{ LID time.Duration }{}, "Duration cannot stand for"},
		{ClassSMP, "PortInfo", &struct{ NeighborMTU int }{}, "a code for an amount"},
		{ClassSMP, "PortInfo", &struct{ NeighborMTU float64 }{}, "code 0x0, which stands for no float64"},
		{ClassSMP, "PortInfo", &struct{ MKey uint64 }{}, "is a key"},
		{ClassSMP, "PortInfo", &struct{ MKey *string }{}, "is a key"},
		{ClassSA, "SMInfoRecord", &struct{ SMInfo []byte }{}, "needs a struct"},
		{ClassSMP, "GUIDInfo", &struct{ GUID [4]GUID }{}, "8 elements, not 4"},
		{ClassSMP, "GUIDInfo", &struct{ GUID GUID }{}, "a list of 8"},
		{ClassSMP, "VLArb", &struct{ Weight int }{}, "in each element of Entry"},
		{ClassSA, "PathRecord", &struct{ DGID [8]byte }{}, "does not have 8 bytes"},
		{ClassSA, "PathRecord", &struct{ DGID uint64 }{}, "needs a decode.GID"},
		{ClassSA, "PathRecord", &struct {
			SL int `mad:",omitemtpy"`
		}{}, "no option"},
		{ClassSMP, "NodeInfo", &EmbedsItself{}, "embeds itself"},
		{ClassSMP, "NodeInfo", &embedsItself{embedsItself: nil}, "not exported"},
		{ClassSMP, "NodeInfo", struct{}{}, "needs a pointer"},
		{ClassSMP, "NodeInfo", nil, "needs a pointer"},
		{ClassSMP, "NodeInfo", new(int), "needs a struct"},
	} {
		a := MustAttribute(c.class, c.attr)
		wantError(t, a.Unmarshal(a.NewMAD(MethodGetResp, 0), c.into), c.want)
	}
	port := MustAttribute(ClassSMP, "PortInfo")
	var into struct{ LID LID }
	request := port.NewMAD(MethodGet, 0)
	wantError(t, port.Unmarshal(NewMAD(ClassSMP, MethodGetResp, 0x11, 0), &into), "not PortInfo")
	wantError(t, port.Unmarshal(request.Reply(StatusBusy), &into), "its status is")
	wantError(t, port.Unmarshal(request.Reply(0)[:70], &into), "past the end")
	wantError(t, port.Unmarshal(nil, &into), "shorter than its header")
}

func TestMarshalRefuses(t *testing.T) {
	for _, c := range []struct {
		class Class
		attr  string
		from  any
		want  string
	}{
		{ClassSA, "PathRecord", struct{ DLID int }{65536}, "the maximum is 65535"},
		{ClassSA, "PathRecord", struct{ DLID int }{-1}, "no negative"},
		{ClassSA, "PathRecord", struct{ MTU float64 }{1500}, "choose from 256 bytes"},
		{ClassSA, "PathRecord", struct{ Rate int }{10}, "a code for an amount"},
		{ClassSA, "PathRecord", struct{ DGID []byte }{[]byte{1}}, "16 bytes, not 1"},
		{ClassSA, "PathRecord", struct{ MTUSelector string }{"less than"}, "needs a value for MTU"},
		{ClassSA, "PathRecord", struct {
			MTUSelector int `mad:",omitempty"`
		}{}, "would drop 0"},
		{ClassSA, "PathRecord", struct{ PKey, P_Key int }{}, "both set P_Key"},
		{ClassSA, "NodeRecord", struct{ NodeDescription string }{strings.Repeat("x", 65)}, "room for 64"},
		{ClassSA, "SwitchInfoRecord", struct{ LinearFDBTop int }{}, "cannot select"},
		{ClassSA, "GUIDInfoRecord", struct{ GUID []GUID }{make([]GUID, 9)}, "8 elements, not 9"},
		{ClassSMP, "PortInfo", struct{ LocalPortNum int }{3}, "would ignore LocalPortNum"},
		{ClassSMP, "PortInfo", struct{ Port int }{256}, "the maximum is 255"},
		{ClassSMP, "PortInfo", 3, "needs a struct"},
	} {
		_, err := MustAttribute(c.class, c.attr).Marshal(MethodGet, c.from)
		wantError(t, err, c.want)
	}
	_, err := MustAttribute(ClassSMP, "Notice").Marshal(MethodTrap, struct{ TrapNumber int }{128})
	wantError(t, err, "another variant")
}

// The masks are the IB_PR_COMPMASK and IB_GIR_COMPMASK bits of OpenSM's ib_types.h.
func TestMarshalMakesMasksAndSelectors(t *testing.T) {
	path := MustAttribute(ClassSA, "PathRecord")
	for _, c := range []struct {
		from any
		mask uint64
		mtu  byte
	}{
		{nil, 0, 0},
		{struct{ SL int }{}, 1 << 15, 0},
		{struct{ SL *int }{}, 0, 0},
		{struct{ DGID netip.Addr }{netip.MustParseAddr("fe80::1")}, 1 << 2, 0},
		{struct{ MTU string }{"2048"}, 3 << 16, 0x84},
		{struct{ MTUSelector, MTU string }{"more than", "1024"}, 3 << 16, 0x03},
		{struct{ MTUSelector int }{SelectBest}, 3 << 16, 0xc0},
		{struct{ PacketLifeTime time.Duration }{1074 * time.Millisecond}, 3 << 20, 0},
	} {
		m, err := path.Marshal(MethodGetTable, c.from)
		if err != nil || m.ComponentMask() != c.mask || m.Data()[54] != c.mtu {
			t.Errorf("%+v gave %x, %v", c.from, []byte(m), err)
		}
	}
	guids := struct{ GUID []*GUID }{[]*GUID{nil, new(GUID(7))}}
	m, err := MustAttribute(ClassSA, "GUIDInfoRecord").Marshal(MethodSet, guids)
	if err != nil || m.ComponentMask() != 1<<5 {
		t.Errorf("mask %#x, %v", m.ComponentMask(), err)
	}
}

func TestMarshalIntoChangesAllOrNothing(t *testing.T) {
	port := MustAttribute(ClassSMP, "PortInfo")
	m, _ := port.Marshal(MethodSet, struct{ LID, Port int }{5, 2})
	before := bytes.Clone(m)
	if err := port.MarshalInto(m, struct{ LID, LMC int }{6, 8}); err == nil || !bytes.Equal(m, before) {
		t.Errorf("a bad LMC gave %v, and %x", err, []byte(m))
	}
	var got struct{ LID, LMC, Port int }
	err := errors.Join(port.MarshalInto(m, struct{ LMC int }{3}), port.Unmarshal(m, &got))
	if err != nil || got.LID != 5 || got.LMC != 3 || got.Port != 2 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestUnsupportedIsNeverZero(t *testing.T) {
	counters := MustAttribute(ClassPMA, "PortCounters")
	m, _ := counters.Marshal(MethodGetResp, struct{ PortXmitWait, LinkDownedCounter int }{9, 255})
	if err := counters.UnmarshalWith(Capabilities{}, m, &struct{ PortXmitWait uint32 }{}); !errors.Is(err, ErrNoValue) {
		t.Errorf("got %v", err)
	}
	var got struct {
		PortXmitWait      *uint32
		LinkDownedCounter Value
	}
	err := counters.UnmarshalWith(Capabilities{Mask: 1 << 12}, m, &got)
	if err != nil || got.PortXmitWait == nil || *got.PortXmitWait != 9 || !got.LinkDownedCounter.IsSaturated() {
		t.Errorf("%+v, %v", got, err)
	}
	if err := counters.UnmarshalWith(Capabilities{}, m, &got); err != nil || got.PortXmitWait != nil {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestUnmarshalKeys(t *testing.T) {
	port := MustAttribute(ClassSMP, "PortInfo")
	type key struct {
		MKey uint64 `mad:",reveal"`
	}
	m, _ := port.Marshal(MethodGetResp, key{0x5ec2e7})
	var tagged key
	var plain struct{ MKey uint64 }
	var value struct{ MKey Value }
	err := errors.Join(port.Unmarshal(m, &tagged), port.View(m).Revealed().Unmarshal(&plain), port.Unmarshal(m, &value))
	if err != nil || tagged.MKey != 0x5ec2e7 || plain.MKey != 0x5ec2e7 || value.MKey.String() != "hidden" {
		t.Errorf("%v, %v, %v, %v", tagged, plain, value, err)
	}
	wantError(t, port.View(m).Unmarshal(&plain), "is a key")
	m, _ = port.Marshal(MethodGetResp, key{uint64(NewStandIn(1, 1))})
	wantError(t, port.Unmarshal(m, &tagged), "stand-in")
}
