package export_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/export"
	"madsh/pcap"
)

const realKey = 0xa1a2a3a4a5a6a7a8

var realBytes = binary.BigEndian.AppendUint64(nil, realKey)

func keyedQuery(tid decode.TID, key uint64) decode.Packet {
	p := query(tid)
	p.MAD.SetKey(key)
	return p
}

// keysIn returns the keys of whole messages, and fails on a bad CRC or on half of realKey.
func keysIn(t *testing.T, path string) (keys []string) {
	t.Helper()
	if file := contents(t, path); bytes.Contains(file, realBytes[:4]) || bytes.Contains(file, realBytes[4:]) {
		t.Error("the file holds the key")
	}
	frames := readCapture(t, path)
	for _, f := range frames {
		must(t, f.Record.CheckCRC())
	}
	return keysOf(frames)
}

func keysOf(frames []*capture.Frame) (keys []string) {
	for _, f := range frames {
		for start, end := range decode.Builtin().Secrets(f.Message) {
			keys = append(keys, string(f.Message[start:end]))
		}
	}
	return keys
}

func TestStandInsKeepZeroAndEquality(t *testing.T) {
	// With 30 records, a key lies at every offset that it can, across two segments too.
	values := []uint64{realKey, 0, 0x1234, 0x1234 << 40}
	for shift := range values {
		packets := []decode.Packet{keyedQuery(1, realKey), keyedQuery(2, 0x1234)}
		for i, names := range [][2]string{{"PortInfoRecord", "M_Key"}, {"SMInfoRecord", "SM_Key"}, {"ServiceRecord", "ServiceKey"}} {
			field := decode.MustAttribute(decode.ClassSA, names[0]).MustField(names[1])
			packets = append(packets, table(names[0], decode.TID(10+i), 30, func(i int, v decode.View) {
				key := v.Get(field).Bytes()
				binary.BigEndian.PutUint64(key[len(key)-8:], values[(i+shift)%len(values)])
			})...)
		}
		frames := conversation(t, packets...)
		path, _ := exported(t, "out.pcap", export.Options{}, frames, all)
		before, after := keysOf(frames), keysIn(t, path)
		if len(before) != 95 || len(after) != len(before) {
			t.Fatalf("%d keys became %d", len(before), len(after))
		}
		for i, key := range before {
			_, isStandIn := decode.StandInOf([]byte(after[i]))
			if isZero := strings.Trim(key, "\x00") == ""; isZero && after[i] != key || !isZero && !isStandIn {
				t.Errorf("key %d: %x became %x", i, key, after[i])
			}
			if slices.Index(before, key) != slices.Index(after, after[i]) {
				t.Errorf("key %d is no longer equal to the same others", i)
			}
		}
		again, result := exported(t, "again.pcap", export.Options{}, readCapture(t, path), all)
		if !bytes.Equal(contents(t, again), contents(t, path)) || len(result.Notices) > 0 {
			t.Errorf("writing it again changed it: %q", result.Notices)
		}
	}
}

func TestStandInsTellNothingOfTheKey(t *testing.T) {
	frames := conversation(t, keyedQuery(1, realKey))
	runs := map[string]bool{}
	for range 3 {
		path, _ := exported(t, "out.pcap", export.Options{}, frames, all)
		key := keysIn(t, path)[0]
		runs[key] = true
		if !strings.HasSuffix(key, "\x00\x01") {
			t.Errorf("the first key became %x", key)
		}
	}
	if len(runs) == 1 {
		t.Error("three runs gave one stand-in")
	}
}

func TestRotatedFilesShareStandIns(t *testing.T) {
	var packets []decode.Packet
	for i := range 20 {
		packets = append(packets, keyedQuery(decode.TID(i), realKey))
	}
	_, result := exported(t, "ring.pcap", export.Options{Live: true, RotateSize: 2000}, conversation(t, packets...), all)
	var keys []string
	for _, path := range result.Files {
		keys = append(keys, keysIn(t, path)...)
	}
	if len(result.Files) < 3 || len(keys) != 20 || len(slices.Compact(keys)) != 1 {
		t.Errorf("%d files have the keys %x", len(result.Files), keys)
	}
}

func TestKeysInOddPlaces(t *testing.T) {
	at := func(class decode.Class, method decode.Method, attr decode.AttrID, offset int) decode.Packet {
		m := decode.NewMAD(class, method, attr, 0)
		copy(m[offset:], realBytes)
		return decode.Packet{Src: host, Dst: sm, MAD: m}
	}
	notice := decode.MustAttribute(decode.ClassSMP, "Notice")
	trap := notice.NewMAD(decode.MethodTrap, 0)
	notice.View(trap).SetUint(notice.MustField("IsGeneric"), 1)
	notice.View(trap).SetUint(notice.MustField("TrapNumber"), 256)
	notice.View(trap).SetUint(notice.MustField("M_Key"), realKey)
	known := []decode.Packet{
		{Src: host, Dst: sm, MAD: trap}, at(0x0a, decode.MethodGet, 1, 24), at(0x0b, decode.MethodGet, 1, 24),
		at(0x0c, decode.MethodGet, 1, 24), at(0x0a, decode.MethodSet, 0x0f, 32), at(0x0c, decode.MethodSet, 0x0f, 32),
		at(0x0b, decode.MethodSet, 0x10, 64), at(0x05, decode.MethodSet, 0x10, 64), at(decode.ClassCC, decode.MethodSet, 0x12, 64),
	}
	ack := at(decode.ClassSA, decode.MethodGetTable, 0x11, 99)
	ack.MAD.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPAck, Active: true, Segment: 1, Length: 1})
	padded := table("NodeRecord", 5, 1, func(int, decode.View) {})[0]
	copy(padded.MAD[240:], realBytes)
	leftOver := []decode.Packet{ack, padded, at(decode.ClassSMP, decode.MethodGet, 0x11, 64), at(0x0a, decode.MethodSet, 0x77, 101)}
	for _, scrub := range []bool{false, true} {
		for _, p := range known {
			path, _ := exported(t, "out.pcap", export.Options{Scrub: scrub}, conversation(t, p), all)
			keysIn(t, path)
			if decode.Builtin().HasStandIn(readCapture(t, path)[0].MAD) == scrub {
				t.Errorf("class %s, attribute %#x: wrong with scrub %v", p.MAD.Class(), p.MAD.AttrID(), scrub)
			}
		}
		for _, p := range leftOver {
			path, _ := exported(t, "out.pcap", export.Options{Scrub: scrub}, conversation(t, keyedQuery(1, realKey), p), all)
			keysIn(t, path)
		}
	}
}

func TestSmallKeysLeaveOtherDataAlone(t *testing.T) {
	unknown := decode.Packet{Src: host, Dst: sm, MAD: decode.NewMAD(0x0a, decode.MethodGetResp, 0x77, 0)}
	unknown.MAD[47] = 1
	directed := query(2)
	directed.MAD[1] = byte(decode.ClassDirectedSMP)
	directed.MAD[129] = 1
	redirect := decode.Packet{Src: sm, Dst: host, MAD: decode.NewMAD(decode.ClassCC, decode.MethodGetResp, 0x12, 0)}
	redirect.MAD[5] = byte(decode.StatusRedirect)
	redirect.MAD[64] = 1
	frames := conversation(t, keyedQuery(1, 1), unknown, directed, redirect)
	path, _ := exported(t, "out.pcap", export.Options{}, frames, all)
	for i, f := range readCapture(t, path)[1:] {
		if !bytes.Equal(f.MAD, frames[i+1].MAD) {
			t.Errorf("frame %d changed", f.Number)
		}
	}
}

func TestKeysAndWhatFollowsTheMAD(t *testing.T) {
	const madStart = 16 + 28
	write := func(change func(*capture.Frame)) (*capture.Frame, string) {
		f := conversation(t, keyedQuery(1, realKey))[0]
		f.Record = pcap.Frame(&f.Packet)[0]
		change(f)
		path, _ := exported(t, "out.pcap", export.Options{}, []*capture.Frame{f}, all)
		if bytes.Contains(contents(t, path), realBytes[:4]) {
			t.Error("the file holds the key")
		}
		return readCapture(t, path)[0], string(contents(t, path))
	}
	const notes = "madsh notes\n{}"
	f, file := write(func(f *capture.Frame) {
		f.Record.Data = slices.Concat(f.Record.Data, realBytes, []byte(notes))
		f.Record.Length = len(f.Record.Data)
	})
	if !strings.HasSuffix(file, notes) || f.Record.CheckCRC() != nil {
		t.Errorf("the notes are lost, or %v", f.Record.CheckCRC())
	}
	if f, _ := write(func(f *capture.Frame) { f.Record.Data[madStart+decode.Size]++ }); f.Record.CheckCRC() == nil {
		t.Error("a bad CRC became good")
	}
	for _, size := range []int{29, 32, 100} {
		f, _ := write(func(f *capture.Frame) {
			f.MAD = f.MAD[:size]
			f.Record.Length = len(f.Record.Data)
			f.Record.Data = f.Record.Data[:madStart+size]
		})
		if len(f.MAD) != size || size >= 32 && !decode.IsStandIn(f.MAD.Key()) {
			t.Errorf("snapped to %d bytes, it became %x", size, []byte(f.MAD))
		}
	}
}
