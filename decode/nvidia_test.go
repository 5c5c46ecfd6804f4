package decode

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

// madWith makes a MAD from bytes, so that the table under test has no part in it.
func madWith(t *testing.T, class Class, method Method, id AttrID, modifier uint32, start int, digits string) MAD {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	m := NewMAD(class, method, id, modifier)
	copy(m[start:], data)
	return m
}

func zeros(n int) string { return strings.Repeat("00", n) }

const nvidiaNotice = "020002c9 1021 0001 0000"

func TestNVIDIAsSMPsReadInWords(t *testing.T) {
	for _, c := range []struct {
		id         AttrID
		modifier   uint32
		data, want string
	}{
		{0xff17, 4, "00008002", "0x00008002 (IsAdaptiveRoutingSupported"},
		{0xff17, 0, "00008002", "GeneralInfo: Data 0x00008002"},
		{0xff20, 0, "00000101 00003400 00ff", "SubGroupsActive 1, AREnabled yes, GroupTop 3, EnableBySLMask 0x00ff"},
		{0xff12, 2, "00000003" + zeros(31) + "06 0000 0030", "(port 1, 2), LFTTop 48"},
		{0xff23, 0x01000002, "", "Block 2, OtherBits 0x01000"},
		{0xffb1, 0x30000, "44010000 00000000 0020", "VPort 3, VPortState Active, LIDRequired yes, VPortLID 32"},
		{0x0002, 0, nvidiaNotice + "0000 000c" + zeros(48) + "047a", "1146 (virtual port state change), LIDADDR 12"},
		{0xff60, 0, "0123", "CableInfo: Data 0x0123"},
	} {
		got := madWith(t, ClassSMP, MethodSet, c.id, c.modifier, 64, c.data).String()
		if !strings.Contains(got, c.want) {
			t.Errorf("%q lacks %q", got, c.want)
		}
	}
}

func TestAnotherVendorsNoticeIsNotReadAsNVIDIAs(t *testing.T) {
	m := madWith(t, ClassSMP, MethodTrap, 2, 0, 64, "02001175 1021 0001 0000"+zeros(52)+"047a")
	if got := fmt.Sprintf("%+v", m); strings.Contains(got, "VendorTrapNumber") || !strings.Contains(got, "047a") {
		t.Error(got)
	}
}

func TestFeaturesAreNumberedWithinWords(t *testing.T) {
	const virtualization, extendedSwitchInfo Feature = 15, 67
	m := madWith(t, ClassSMP, MethodGetResp, 0xff17, 4, 64, "00008000 00000000 00000008")
	for f := range Feature(128) {
		if has, known := f.In(m.Data()); !known || has != (f == virtualization || f == extendedSwitchInfo) {
			t.Errorf("feature %d is misread: %v", f, m)
		}
	}
	built := NewMAD(ClassSMP, MethodGetResp, 0xff17, FeaturesModifier)
	built.SetFeature(virtualization)
	built.SetFeature(extendedSwitchInfo)
	if !bytes.Equal(built, m) {
		t.Errorf("built %x", built)
	}
	if has, known := extendedSwitchInfo.In(m.Data()[:8]); has || known {
		t.Error("data that ends too soon has a feature")
	}
}

func TestNVIDIAsKeysAreHiddenAndScrubbed(t *testing.T) {
	const key = "eeeeeeeeeeeeeeee"
	for name, m := range map[string]MAD{
		"the last neighbor": madWith(t, ClassNodeToNode, MethodSet, 0x10, 0, 32, zeros(216)+key),
		"VSKeyInfo":         madWith(t, ClassVendor, MethodSet, 0x0f, 0, 24, key+key),
		"AMKeyInfo":         madWith(t, ClassAggregation, MethodSet, 0x10, 0, 64, key),
		"trap 1300":         madWith(t, ClassSMP, MethodTrap, 2, 0, 64, nvidiaNotice+zeros(30)+key+zeros(14)+"0514"),
		"trap 1309":         madWith(t, ClassSA, MethodReport, 2, 0, 56, nvidiaNotice+zeros(44)+key+"051d"),
		"a key at byte 14":  madWith(t, ClassVendor, MethodTrap, 2, 0, 32, nvidiaNotice+zeros(14)+key),
		"a key at byte 16":  madWith(t, ClassNodeToNode, MethodTrap, 2, 0, 32, nvidiaNotice+zeros(16)+key),
	} {
		if text := fmt.Sprintf("%+v %x", m, m); strings.Contains(text, "eeee") {
			t.Errorf("%s is shown: %s", name, text)
		}
		if !Builtin().Scrub(m) || bytes.Contains(m, []byte{0xee}) {
			t.Errorf("%s is not scrubbed", name)
		}
	}
}

func TestADeclarationReplacesOnlyAVendorsAttributeWithNoKey(t *testing.T) {
	for id, isAllowed := range map[AttrID]bool{0xff60: true, 0xff20: true, 0xff90: false, 0x0015: false} {
		a, err := NewAttribute(AttributeSpec{Name: "Mine", Class: ClassSMP, ID: id})
		if err != nil {
			t.Fatal(err)
		}
		c, err := Builtin().With(a)
		if (err == nil) != isAllowed {
			t.Fatalf("%v: %v", id, err)
		}
		if err != nil {
			continue
		}
		old := Builtin().ByID(ClassSMP, id)
		if c.ByID(ClassSMP, id) != a || c.ByName(ClassSMP, old.name) != nil ||
			len(c.Attributes()) != len(Builtin().Attributes()) {
			t.Errorf("%s is not replaced", old.name)
		}
	}
	neighbors, err := NewAttribute(AttributeSpec{Name: "Mine", Class: ClassNodeToNode, ID: 0x10})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Builtin().With(neighbors); err == nil {
		t.Error("a layout that hides keys was replaced")
	}
}
