package capture

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
)

// wholeTable returns a whole response, in which each byte of a record is its number from 1.
func wholeTable(tid decode.TID, stride, records int) decode.MAD {
	m := mad(decode.ClassSA, decode.MethodGetTableResp, pathRecord, tid)[:56]
	m.SetRecordStride(stride)
	m.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	for i := range records {
		m = append(m, bytes.Repeat([]byte{byte(i + 1)}, stride)...)
	}
	return m
}

// recordNumbers reads back the records of a table, with 0 for one that is mixed up.
func recordNumbers(m decode.MAD) []int {
	numbers := []int{}
	for record := range slices.Chunk(m.Data(), m.RecordStride()) {
		if bytes.Count(record, record[:1]) != m.RecordStride() {
			record = []byte{0}
		}
		numbers = append(numbers, int(record[0]))
	}
	return numbers
}

func TestAnySegmentationGivesTheSameRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var packets []decode.Packet
		want := map[decode.LID]decode.MAD{}
		for host := range decode.LID(rapid.IntRange(1, 3).Draw(t, "transfers")) {
			whole := wholeTable(7, 8*rapid.IntRange(1, 60).Draw(t, "stride"), rapid.IntRange(0, 30).Draw(t, "records"))
			want[2+host] = whole
			segments := whole.Segments()
			for _, segment := range segments {
				for range rapid.IntRange(1, min(len(segments), 2)).Draw(t, "sendings") {
					packets = append(packets, from(1, 2+host, segment))
				}
			}
		}
		packets = rapid.Permutation(packets).Draw(t, "order")
		for _, f := range readAll(t, sourceOf(packets...), Options{LookAhead: rapid.Bool().Draw(t, "lookAhead")}) {
			if f.Err != nil {
				t.Fatalf("frame %d: %v", f.Number, f.Err)
			}
			if f.Message != nil {
				if whole, due := want[f.Dst.LID]; !due || !bytes.Equal(f.Message.Data(), whole.Data()) {
					t.Fatalf("frame %d gives a table twice, or the wrong one", f.Number)
				}
				delete(want, f.Dst.LID)
			}
		}
		if len(want) > 0 {
			t.Fatalf("%d tables never came", len(want))
		}
	})
}

func TestAnyLossKeepsExactlyTheWholeRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stride, records := 8*rapid.IntRange(1, 60).Draw(t, "stride"), rapid.IntRange(1, 30).Draw(t, "records")
		segments := wholeTable(7, stride, records).Segments()
		lost := rapid.SliceOfN(rapid.Bool(), len(segments), len(segments)).Draw(t, "lost")
		var packets []decode.Packet
		for i, segment := range segments {
			if !lost[i] {
				packets = append(packets, from(1, 4, segment))
			}
		}
		if len(packets) == 0 {
			return
		}
		want := []int{}
		for i := range records {
			if !slices.Contains(lost[i*stride/200:((i+1)*stride-1)/200+1], true) {
				want = append(want, i+1)
			}
		}
		last := readAll(t, sourceOf(packets...), Options{LookAhead: true})[len(packets)-1]
		if got := recordNumbers(last.Message); !slices.Equal(got, want) || errors.Is(last.Err, ErrIncomplete) != slices.Contains(lost, true) {
			t.Fatalf("records %v, want %v; error %v", got, want, last.Err)
		}
	})
}

func TestIncompleteTablesSayWhy(t *testing.T) {
	s := wholeTable(7, 64, 12).Segments()
	data := func(mads ...decode.MAD) (packets []decode.Packet) {
		for _, m := range mads {
			packets = append(packets, from(1, 4, m))
		}
		return packets
	}
	control := func(kind decode.RMPPType, segment uint32) decode.MAD {
		m := mad(decode.ClassSA, decode.MethodGetTable, pathRecord, 7)
		m.SetRMPP(decode.RMPP{Version: 1, Type: kind, Active: true, Segment: segment})
		return m
	}
	huge := slices.Clone(s[0])
	huge.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1, Length: 1<<32 - 1})
	far := slices.Clone(s[1])
	far.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, Last: true, Segment: 1<<32 - 1, Length: 20})
	ibsim := wholeTable(7, 64, 12)[:decode.Size]
	ibsim.SetRMPP(decode.RMPP{Active: true})

	for why, c := range map[string]struct {
		packets []decode.Packet
		records int
		cutOff  bool
	}{
		"the capture ends before it does; segments 3-4 of 4 are missing": {data(s[0], s[1]), 6, true},
		"the capture begins after it does; segment 1 of 4 is missing":    {data(s[1:]...), 8, true},
		"part of it was lost; segment 2 of 4 is missing":                 {data(s[0], s[2], s[3]), 8, false},
		"its receiver stopped it in frame 2":                             {append(data(s[0]), from(4, 1, control(decode.RMPPStop, 0))), 3, false},
		"its receiver aborted it in frame 2":                             {append(data(s[0]), from(4, 1, control(decode.RMPPAbort, 0))), 3, false},
		"its sender aborted it in frame 2":                               {data(s[0], control(decode.RMPPAbort, 0)), 3, false},
		"it arrived, but the capture lacks part of it":                   {append(data(s[0], s[3]), from(4, 1, control(decode.RMPPAck, 4))), 5, true},
		"its segments were snapped":                                      {data(s[0][:128], s[1][:128], s[2][:128], s[3][:128]), 1, false},
		"segments 2-19522579 of 19522579 are missing":                    {data(huge), 3, true},
		"segments 2-4294967294 of 4294967295 are missing":                {data(s[0], far), 3, false},
		"as on ibsim, so any records that did not fit are lost":          {data(ibsim), 3, false},
	} {
		for _, lookAhead := range []bool{false, true} {
			var found []*Frame
			frames := readAll(t, sourceOf(c.packets...), Options{LookAhead: lookAhead, Abandoned: func(f *Frame) { found = append(found, f.Clone()) }})
			found = append(found, slices.DeleteFunc(frames, func(f *Frame) bool { return !errors.Is(f.Err, ErrIncomplete) })...)
			if len(found) != 1 {
				t.Errorf("%s: %d frames are incomplete", why, len(found))
			} else if f := found[0]; !strings.Contains(f.Err.Error(), why) || f.Attribute.Records(f.Message).Len() != c.records || f.CutOff != c.cutOff {
				t.Errorf("%s: %v, with records %v; cut off: %t", why, f.Err, recordNumbers(f.Message), f.CutOff)
			}
		}
	}
}

func TestAShortTableFromIbsimIsWhole(t *testing.T) {
	for records := range 3 {
		m := append(wholeTable(7, 64, records), make([]byte, decode.Size)...)[:decode.Size]
		m.SetRMPP(decode.RMPP{Active: true})
		if f := readAll(t, sourceOf(from(1, 4, m)), Options{})[0]; f.Err != nil || f.Attribute.Records(f.Message).Len() != records {
			t.Errorf("%d records: got %v, %v", records, recordNumbers(f.Message), f.Err)
		}
	}
}

func FuzzStream(f *testing.F) {
	var seed []byte
	for _, segment := range wholeTable(7, 64, 8).Segments() {
		seed = append(append(seed, 0, 0), segment...)
	}
	f.Add(seed, true)
	f.Add(append([]byte{9, 1}, mad(decode.ClassCM, decode.MethodSend, cm.REQ, 1)...), false)
	f.Fuzz(func(t *testing.T, data []byte, hold bool) {
		var packets []decode.Packet
		for chunk := range slices.Chunk(data, 2+decode.Size) {
			if len(chunk) > 2 {
				side := decode.LID(chunk[1] & 1)
				packets = append(packets, from(1+side, 2-side, chunk[2:max(2, len(chunk)-int(chunk[0]))]))
			}
		}
		frames := readAll(t, sourceOf(packets...), Options{Unanswered: hold, LookAhead: hold, Abandoned: func(*Frame) {}})
		if len(frames) != len(packets) {
			t.Fatalf("%d frames of %d packets", len(frames), len(packets))
		}
		for i, f := range frames {
			if f.Number != i+1 || f.Request >= f.Number || !bytes.Equal(f.MAD, packets[i].MAD) || len(f.Message) > len(data)+decode.Size {
				t.Fatalf("frame %d is %+v", i+1, f)
			}
		}
	})
}
