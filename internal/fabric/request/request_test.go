package request

import (
	"context"
	"errors"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
)

func parseTerms(line string) (terms []Term) {
	for word := range strings.FieldsSeq(line) {
		if at := strings.IndexAny(word, "=<>"); at > 0 {
			terms = append(terms, Term{word[:at], word[at], word[at+1:]})
		}
	}
	return terms
}

var (
	errNoFabric = errors.New("no fabric")
	offline     = Builder{Open: func(context.Context) (*query.Resolver, error) { return nil, errNoFabric }}
)

func findBuiltin(class decode.Class, word string) (*decode.Attribute, error) {
	return decode.Builtin().ByName(class, word), nil
}

// The masks are the IB_PR_COMPMASK bits of OpenSM's ib_types.h.
func TestConditionsSetTheComponentMask(t *testing.T) {
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	for line, want := range map[string]uint64{"DLID=24 SLID=22": 3 << 4, "MTU>1024": 3 << 16, "SL=1": 1 << 15} {
		q, err := offline.SA(t.Context(), attr, decode.MethodGet, parseTerms(line))
		if err != nil || q.MAD.ComponentMask() != want {
			t.Errorf("%s: mask %#x, want %#x; %v", line, q.MAD.ComponentMask(), want, err)
		}
	}
	for _, line := range []string{"SL>1", "MTU>=1024", "MTU>256 MTU<4096", "Nothing=1", "SL=16"} {
		_, err := offline.SA(t.Context(), attr, decode.MethodGet, parseTerms(line))
		if _, refused := errors.AsType[query.RefusedError](err); !refused {
			t.Errorf("%s: %v", line, err)
		}
	}
	if _, err := offline.SA(t.Context(), attr, decode.MethodGet, parseTerms("DLID=host")); !errors.Is(err, errNoFabric) {
		t.Errorf("a name was not looked up: %v", err)
	}
}

func TestTermsFillTheModifier(t *testing.T) {
	for _, c := range []struct {
		attr, terms string
		want        uint32
	}{
		{"PortInfo", "port=3 mod=0x80000000", 0x80000003},
		{"P_KeyTable", "port=2 block=1", 2<<16 | 1},
		{"LFT", "Port[130]=4", 2},
	} {
		q, err := offline.Agent(t.Context(), decode.MustAttribute(decode.ClassSMP, c.attr), parseTerms(c.terms))
		if err == nil && len(q.Values) > 0 {
			_, err = q.NamedFields()
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := q.Gets()[0].Modifier(); got != c.want {
			t.Errorf("%s %s: modifier %#x, want %#x", c.attr, c.terms, got, c.want)
		}
	}
}

func TestAnyMAD(t *testing.T) {
	req, err := offline.MAD(t.Context(), parseTerms("class=PMA method=Get attr=0x12 data=0004 sl=2"), findBuiltin)
	if err != nil || string(req.MAD[:4]) != "\x01\x04\x01\x01" || req.MAD[17] != 0x12 || req.MAD[65] != 4 || req.SL != 2 {
		t.Errorf("%+v, %v", req, err)
	}
	for _, line := range []string{"class=1 method=1", "class=1 method=1 attr=1 oui=1", "class=256 method=1 attr=1"} {
		if _, err := offline.MAD(t.Context(), parseTerms(line), findBuiltin); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestPortsPrintAsRanges(t *testing.T) {
	if got := (Ports{0, 1, 2, 4}).String(); got != "ports 0-2, 4" {
		t.Error(got)
	}
}

func FuzzTerms(f *testing.F) {
	f.Add("Port[130]=4 block=2 mod=1")
	f.Add("MTU>1024 DLID=3 Rate=best")
	f.Add("class=SA method=Get attr=PathRecord mask=3 data=00 SL=1")
	f.Add("class=0x81 method=Get attr=NodeInfo header.InitialPath=0,1 header_HopPointer=3 tid=7 status=4")
	f.Add("class=SA method=GetMulti attr=MPR header.RMPPType=ABORT header.RMPPFlags=Active payload.SL=1")
	f.Add("class=0x34 method=Get attr=9 oui=1 data=" + strings.Repeat("5a", 300))
	f.Fuzz(func(t *testing.T, line string) {
		terms := parseTerms(line)
		if req, err := offline.MAD(t.Context(), terms, findBuiltin); err == nil && len(req.MAD) < decode.Size {
			t.Errorf("the MAD has only %d bytes", len(req.MAD))
		}
		for _, class := range []decode.Class{decode.ClassDirectedSMP, decode.ClassSA} {
			draft, err := FromBytes(decode.NewMAD(class, decode.MethodGet, 0x11, 0))
			if err != nil {
				t.Fatal(err)
			}
			_ = offline.Edit(t.Context(), &draft, nil, terms, findBuiltin)
		}
		_, _ = offline.SA(t.Context(), decode.MustAttribute(decode.ClassSA, "PathRecord"), decode.MethodGet, terms)
		q, err := offline.Agent(t.Context(), decode.MustAttribute(decode.ClassSMP, "LFT"), terms)
		if err == nil && len(q.Values) > 0 {
			_, _ = q.NamedFields()
		}
	})
}
