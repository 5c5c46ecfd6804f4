package capture

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"madsh/decode"
	"madsh/pcap"
)

// lossyTraffic is interleaved queries and tables that lose packets, with pauses longer than a stream's timeout.
func lossyTraffic(seed uint64, count int) []decode.Packet {
	random := rand.New(rand.NewPCG(seed, 0))
	var packets []decode.Packet
	var open [6][]decode.Packet
	for now := time.Duration(0); len(packets) < count; now += time.Microsecond {
		exchange := &open[random.IntN(len(open))]
		if len(*exchange) == 0 {
			tid, host := decode.TID(len(packets)), decode.LID(2+random.IntN(3))
			*exchange = []decode.Packet{from(host, 1, mad(decode.ClassSA, decode.MethodGetTable, pathRecord, tid))}
			for _, segment := range wholeTable(tid, 64, random.IntN(20)).Segments() {
				*exchange = append(*exchange, from(1, host, segment))
			}
		}
		if random.IntN(3000) == 0 {
			now += time.Hour
		}
		if random.IntN(400) > 0 {
			packets = append(packets, at(now, (*exchange)[0]))
		}
		*exchange = (*exchange)[1:]
	}
	return packets
}

// overwriting is a source that reuses its memory, as a file does.
func overwriting(packets []decode.Packet) Source {
	var memory decode.MAD
	return &generated{count: len(packets), packet: func(i int) decode.Packet {
		p := packets[i]
		memory = append(memory[:0], p.MAD...)
		p.MAD = memory
		return p
	}}
}

// inFile writes packets as a capture, among others that are no MADs.
func inFile(t *testing.T, packets []decode.Packet, format pcap.Format) Source {
	var file bytes.Buffer
	w := pcap.NewWriter(&file, format)
	for i := range packets {
		records := pcap.Frame(&packets[i])
		if records[0].Comment = fmt.Appendf(nil, "packet %d", i); i%700 > 600 {
			records = append(records, pcap.Record{Time: packets[i].Time, Link: pcap.LinkERF, Data: make([]byte, 4000)})
		}
		for _, record := range records {
			if err := w.Write(&record); err != nil {
				t.Fatal(err)
			}
		}
	}
	source, err := NewFile(&file)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func account(f *Frame) string {
	return fmt.Sprint(f.Number, f.Request, f.Latency, f.Retry, f.Duplicate, f.Unanswered, f.CutOff, f.Transfer, f.Err,
		string(f.Record.Comment), crc32.ChecksumIEEE(f.Record.Data), crc32.ChecksumIEEE(f.MAD), crc32.ChecksumIEEE(f.Asked), crc32.ChecksumIEEE(f.Message))
}

func TestBatchesOnSeveralGoroutinesHoldWhatNextGives(t *testing.T) {
	t.Run("made", func(t *testing.T) { compareBatches(t, overwriting) })
	for name, format := range map[string]pcap.Format{"pcap": pcap.FormatPcap, "pcapng": pcap.FormatPcapng} {
		t.Run(name, func(t *testing.T) {
			compareBatches(t, func(packets []decode.Packet) Source { return inFile(t, packets, format) })
		})
	}
}

func compareBatches(t *testing.T, sourceOf func([]decode.Packet) Source) {
	for seed, options := range []Options{{}, {LookAhead: true}, {LookAhead: true, Unanswered: true}} {
		packets := lossyTraffic(uint64(seed), 8000)
		var events []string
		abandoned := 0
		options.Abandoned = func(f *Frame) { events, abandoned = append(events, "abandoned "+account(f)), abandoned+1 }
		for stream, f := NewStream(sourceOf(packets), options), new(Frame); stream.Next(f) == nil; {
			events = append(events, account(f))
		}
		want := events
		if events = nil; abandoned == 0 && !options.LookAhead {
			t.Fatalf("seed %d abandons no transfer", seed)
		}

		stream, next, turn := NewStream(sourceOf(packets), options), 0, sync.NewCond(new(sync.Mutex))
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				var batch Batch
				for err := error(nil); err == nil; {
					if err = stream.NextBatch(&batch); err != nil && !errors.Is(err, io.EOF) {
						t.Error(err)
					}
					turn.L.Lock()
					for next != batch.Number() {
						turn.Wait()
					}
					for f := range batch.Frames() {
						events = append(events, account(f))
					}
					next++
					turn.Broadcast()
					turn.L.Unlock()
				}
			})
		}
		if workers.Wait(); !slices.Equal(events, want) {
			t.Errorf("seed %d: batches give %d events, which are not Next's %d", seed, len(events), len(want))
		}
	}
}
