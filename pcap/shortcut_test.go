package pcap

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"madsh/decode"
)

func localRecord(tid decode.TID) Record {
	p := decode.Packet{
		Time: time.Unix(1e9, int64(tid)), SL: 3, PKey: 0x8001, QKey: decode.ManagementQKey,
		Src: decode.Address{LID: 0x102, QP: 0x30405}, Dst: decode.Address{LID: 0x607, QP: 1},
		MAD: decode.NewMAD(decode.ClassPMA, decode.MethodGetResp, 0x12, 0),
	}
	p.MAD.SetTID(tid)
	return Frame(&p)[0]
}

func TestDeframesShortCutAgreesWithTheLongWay(t *testing.T) {
	whole := localRecord(1)
	whole.Port, whole.Direction = "mlx5_0/1", decode.Sent
	const redirectQPEnd = erfHeaderSize + lrhSize + bthSize + dethSize + 64 + 35
	whole.Data[redirectQPEnd] = 9
	agree := func(r Record) {
		var short, long Deframer
		got, want := decode.Packet{Dst: decode.Address{GID: decode.GID{1}}}, decode.Packet{Dst: decode.Address{GID: decode.GID{1}}}
		if short.Deframe(&r, &got) != long.deframeAny(&r, &want) || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(short, long) {
			t.Fatalf("record %x gives\n%+v, not\n%+v", r.Data, got, want)
		}
	}
	for at := range whole.Data {
		cut := whole
		cut.Data = whole.Data[:at:at]
		agree(cut)
		for value := 0; value < 256 && at < 80; value++ {
			changed := whole.Clone()
			changed.Data[at] = byte(value)
			agree(changed)
		}
	}
}

// recordsOf reads a file to its end or its fault. Lend, if not nil, is called before each record.
func recordsOf(t *testing.T, file io.Reader, lend func(*Reader)) (records []Record, end string) {
	r, err := NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for {
		if lend != nil {
			lend(r)
		}
		record := Record{Port: "stale", Direction: decode.Sent, Comment: []byte("stale")}
		if err := r.Next(&record); err != nil {
			return records, err.Error()
		}
		records = append(records, record.Clone())
	}
}

func ibdumpFile(t *testing.T, records int) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, FormatPcap)
	for i := range records {
		record := localRecord(decode.TID(i))
		if err := w.Write(&record); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func TestARecordIsTheSameHoweverItsBytesArrive(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(1, 2)), ibdumpFile(t, 6)
	size := (len(whole) - classicFileHeaderSize) / 6
	for round := range 2000 {
		file := slices.Clone(whole)
		headers := file[classicFileHeaderSize+random.IntN(6)*size:][:classicRecordHeaderSize+erfHeaderSize]
		if at := random.IntN(len(headers)); round%4 == 0 {
			clear(headers[at&^7:][:8])
		} else {
			headers[at] = byte(random.Uint32())
		}
		// A byte at a time, no record is ever there before it is asked for, so none takes the short cut.
		want, wantEnd := recordsOf(t, iotest.OneByteReader(bytes.NewReader(file)), nil)
		got, gotEnd := recordsOf(t, bytes.NewReader(file), nil)
		lent, lentEnd := recordsOf(t, iotest.HalfReader(bytes.NewReader(file)), func(r *Reader) {
			if random.IntN(3) == 0 {
				r.UseBuffer(make([]byte, random.IntN(3000)))
			}
		})
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(lent, want) || gotEnd != wantEnd || lentEnd != wantEnd {
			t.Fatalf("with headers %x: %d records and %q, or with buffers %d and %q; not %d and %q",
				headers, len(got), gotEnd, len(lent), lentEnd, len(want), wantEnd)
		}
	}
}

func TestALentBufferIsWrittenOnce(t *testing.T) {
	file := ibdumpFile(t, 1000)
	r, err := NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, len(file)/2)
	r.UseBuffer(buffer)
	for record := new(Record); !errors.Is(r.Next(record), io.EOF); {
		if r.err != nil {
			t.Fatal(r.err)
		}
	}
	const slack = 400 // the record that did not fit
	if !bytes.HasPrefix(file[classicFileHeaderSize:], buffer[:len(buffer)-slack]) || r.packets != 1000 {
		t.Errorf("after %d packets the buffer does not hold the first of them", r.packets)
	}
}

func TestABufferIsFreeOnceASmallerOneIsLent(t *testing.T) {
	file, random := ibdumpFile(t, 300), rand.New(rand.NewPCG(1, 2))
	want, _ := recordsOf(t, bytes.NewReader(file), nil)
	var last []byte
	got, end := recordsOf(t, bytes.NewReader(file), func(r *Reader) {
		next := make([]byte, 1<<random.IntN(16))
		r.UseBuffer(next)
		clear(last)
		last = next
	})
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%d records and %q, which are not the file's %d", len(got), end, len(want))
	}
}
