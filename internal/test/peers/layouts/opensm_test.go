package layouts

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
)

const opensmHeader = "/usr/include/infiniband/iba/ib_types.h"

func TestRecordsAndMasksAgreeWithOpenSM(t *testing.T) {
	t.Parallel()
	header := readFile(t, testenv.File(t, opensmHeader))
	program := readFile(t, filepath.Join("testdata", "opensm_walk.c"))
	for _, m := range matches(`#define\s+(IB_\w+_COMPMASK_(\w+))`, header) {
		if !strings.HasPrefix(m[2], "RES") && m[2] != "SERVICEID" && len(matches(`\b`+m[1]+`\b`, program)) == 0 {
			t.Errorf("opensm_walk.c leaves out %s", m[1])
		}
	}

	var v verdict
	var a *decode.Attribute
	var structName string
	for _, row := range runC(t, "opensm_walk.c", "-I/usr/include/infiniband") {
		if row[0] == "record" {
			structName = row[4]
			if a = decode.Builtin().ByID(decode.Class(number(t, row[1])), decode.AttrID(number(t, row[2]))); a == nil {
				t.Fatalf("we have no attribute for %s", structName)
			}
			if size := number(t, row[3]); a.Class() == decode.ClassSA && (size+7)/8 != (a.Size()+7)/8 {
				v.disagree(structName, "the peer has %d bytes; we have %d", size, a.Size())
			}
			continue
		}
		key := structName + " " + row[1]
		s, _ := spanOf(numbers(t, row[3]))
		if ours, theirs := maskAt(a, s), uint64(number(t, row[2])); theirs != 0 && ours != theirs {
			v.disagree(key, "the peer has mask %#x for bits %v; we have %#x", theirs, s, ours)
		} else {
			v.compare(key, "", s, fieldSpans(a.New(), true))
		}
	}
	v.check(t, "OpenSM's header", 280)
}

// maskAt sets one bit at a time in a request's component mask, and returns
// those that ask for the value that lies on the given bits.
func maskAt(a *decode.Attribute, s span) (mask uint64) {
	m := a.NewMAD(decode.MethodGet, 0)
	for bit := range 64 {
		m.SetComponentMask(1 << bit)
		if slices.ContainsFunc(fieldSpans(a.View(m), true), func(p fieldSpan) bool { return p.span == s && p.value.State() == decode.Present }) {
			mask |= 1 << bit
		}
	}
	return mask
}

func TestRatesAgreeWithOpenSM(t *testing.T) {
	rate := field(t, "SA PathRecord Rate")
	rates := matches(`#define\s+IB_PATH_RECORD_RATE_(\w+)_GBS\s+(\d+)`, readFile(t, testenv.File(t, opensmHeader)))
	if len(rates) < 21 {
		t.Fatalf("found only %d rates", len(rates))
	}
	for _, m := range rates {
		want, _ := strconv.ParseFloat(strings.ReplaceAll(m[1], "_", "."), 64)
		if got, _ := rate.Magnitude(uint64(number(t, m[2]))); got != want {
			t.Errorf("rate code %s is %v Gb/s to us, and %v to OpenSM", m[2], got, want)
		}
	}
}

// Our words for a code must spell out the name of the peer's constant for it.
func TestConstantsAgreeWithHeaders(t *testing.T) {
	t.Parallel()
	const (
		umad  = "/usr/include/infiniband/umad_"
		shift = `[^\n]*<< ?(\d+)`
		code  = `[^\n]*?\b(0x[[:xdigit:]]+|\d+)\b`
	)
	var v verdict
	for _, c := range []struct{ file, prefix, value, field string }{
		{umad + "sa.h", "UMAD_SA_CAP_MASK_", shift, "SA ClassPortInfo CapabilityMask"},
		{umad + "sa.h", "UMAD_SA_CAP_MASK2_", shift, "SA ClassPortInfo CapabilityMask2"},
		{umad + "sa_mcm.h", "UMAD_SA_MCM_JOIN_STATE_", shift, "SA MCMemberRecord JoinState"},
		{umad + "sm.h", "UMAD_SM_", `_TRAP` + code, "SMP Notice TrapNumber"},
		{opensmHeader, "define IB_PM_", `[^\n]*16[^\n]*<< ?(\d+)`, "PMA ClassPortInfo CapabilityMask"},
		{opensmHeader, "define IB_PM_", `[^\n]*32[^\n]*<< ?(\d+)`, "PMA ClassPortInfo CapabilityMask2"},
		{opensmHeader, "define IB_PORT_CAP2_", code, "SMP PortInfo CapabilityMask2"},
		{opensmHeader, "define IB_SMINFO_STATE_", code, "SMP SMInfo SMState"},
		{opensmHeader, "define IB_NOTICE_TYPE_", code, "SMP Notice Type"},
		{opensmHeader, "define IB_MC_SCOPE_", code, "SA MCMemberRecord Scope"},
		{opensmHeader, "define IB_INIT_TYPE_", code, "SMP PortInfo InitType"},
		{opensmHeader, "define TRAP_144_MASK_", `_CHANGE` + code, "SMP Notice ChangeFlags"},
	} {
		pattern := c.prefix + `(\w+)` + strings.Replace(c.value, `[^\n]`, `\s[^\n]`, 1)
		found := matches(pattern, readFile(t, testenv.File(t, c.file)))
		if len(found) == 0 {
			t.Errorf("%s has nothing like %s", c.file, pattern)
		}
		for _, m := range found {
			value := uint64(number(t, m[2]))
			if strings.Contains(c.value, "<<") {
				value = 1 << value
			}
			v.compareWords(m[1], field(t, c.field), value)
		}
	}
	v.check(t, "Names of constants", 65)
}

func (v *verdict) compareWords(constant string, f *decode.Field, code uint64) {
	if words := wordsFor(f, code); spells(words, constant) {
		v.agreed++
	} else {
		v.disagree(constant, "%s %#x is %q to us", f.Name(), code, words)
	}
}
