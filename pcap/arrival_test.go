package pcap

import (
	"bytes"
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

// recordsOf reads a file to its end or its fault.
func recordsOf(t *testing.T, file io.Reader) (records []Record, end string) {
	r, err := NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for {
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
		want, wantEnd := recordsOf(t, iotest.OneByteReader(bytes.NewReader(file)))
		got, gotEnd := recordsOf(t, bytes.NewReader(file))
		if !reflect.DeepEqual(got, want) || gotEnd != wantEnd {
			t.Fatalf("with headers %x: %d records and %q, not %d and %q",
				headers, len(got), gotEnd, len(want), wantEnd)
		}
	}
}
