package layouts

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

func capturedMADs(t *testing.T, path string) []decode.MAD {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := pcap.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var mads []decode.MAD
	var deframer pcap.Deframer
	for {
		var record pcap.Record
		var packet decode.Packet
		if err := reader.Next(&record); errors.Is(err, io.EOF) {
			return mads
		} else if err != nil {
			t.Fatal(err)
		}
		if deframer.Deframe(&record, &packet) == pcap.IsMAD {
			mads = append(mads, slices.Clone(packet.MAD))
		}
	}
}

// strayBits returns the bits that are set under a view and belong to none of its fields.
func strayBits(v decode.View) []int {
	ours := slices.DeleteFunc(fieldSpans(v, false), func(p fieldSpan) bool { return p.value.Field().Kind() == decode.KindGroup })
	var stray []int
	for bit := range len(v.Bytes()) * 8 {
		if v.Bytes()[bit/8]&(0x80>>(bit%8)) != 0 && !slices.ContainsFunc(ours, func(p fieldSpan) bool { return span{bit, bit + 1}.within(p.span) }) {
			stray = append(stray, bit)
		}
	}
	return stray
}

// A set bit outside our fields would be a field that we lack or have misplaced.
func TestRealMADsSetNoBitOutsideOurFields(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "captures"), "*.pcap"))
	checked := 0
	for _, path := range paths {
		// Its records are made up.
		if filepath.Base(path) == "kernel-sa-rmpp-ipv6.pcap" {
			continue
		}
		for i, m := range capturedMADs(t, path) {
			a := decode.Builtin().Of(m)
			if a == nil {
				t.Errorf("%s, MAD %d: class %s has no attribute %#x", filepath.Base(path), i, m.Class(), m.AttrID())
				continue
			}
			stray := strayBits(a.Modifier(m))
			// A request's payload may be whatever its sender's buffer held.
			if (m.IsResponse() || m.Method() != decode.MethodGet) && m.RMPP().Segment <= 1 {
				stray = append(stray, strayBits(a.View(m))...)
			}
			if len(stray) > 0 || a.ModifierLayout() == nil && m.Modifier() != 0 {
				t.Errorf("%s, MAD %d: %s %s with modifier %#x has stray bits %v", filepath.Base(path), i, m.Method(), a.Name(), m.Modifier(), stray)
			}
			checked++
		}
	}
	if checked < 500 {
		t.Errorf("only %d MADs were checked", checked)
	}
}

func TestWhatRealSAsAnsweredMatchesTheRequest(t *testing.T) {
	checked := 0
	for _, name := range []string{"opensm-diags.pcap", "public-ib-2008.pcap"} {
		requests := map[decode.TID]decode.MAD{}
		for i, m := range capturedMADs(t, testenv.Data(t, "captures/"+name)) {
			a := decode.Builtin().Of(m)
			if m.Class() != decode.ClassSA || a == nil || m.RMPP().Segment > 1 {
				continue
			}
			request := requests[m.TID()]
			if !m.IsResponse() {
				requests[m.TID()] = m
				continue
			}
			// Only the first record is sure not to be a segment's padding.
			if records := a.Records(m); request.ComponentMask() != 0 && m.Status() == 0 && records.Len() > 0 {
				if checked++; !a.View(request).Matches(records.At(0)) {
					t.Errorf("%s, MAD %d: the %s does not match its request", name, i, a.Name())
				}
			}
		}
	}
	if t.Logf("%d answers checked", checked); checked < 3 {
		t.Error("too few")
	}
}
