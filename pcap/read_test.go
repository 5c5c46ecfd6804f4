package pcap_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"madsh/decode"
	"madsh/pcap"
)

func gzipped(file []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(file) // a buffer takes anything
	w.Close()
	return zipped.Bytes()
}

func rawERF(records []pcap.Record) (file []byte) {
	for _, record := range records {
		file = append(file, record.Data...)
	}
	return file
}

func sameMADs(t *testing.T, what string, got, want []decode.Packet, tolerance time.Duration) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: %d MADs, want %d", what, len(got), len(want))
	}
	for i, p := range got {
		if p.Time.Sub(want[i].Time).Abs() > tolerance || p.Src != want[i].Src || p.Dst != want[i].Dst || !bytes.Equal(p.MAD, want[i].MAD) {
			t.Fatalf("%s: MAD %d is\n%+v, want\n%+v", what, i+1, p, want[i])
		}
	}
}

func TestFormatsThatEditcapWrites(t *testing.T) {
	t.Parallel()
	for name, formats := range map[string][]string{
		"public-ib-2008": {"pcapng", "nsecpcap"},
		"kernel-cm-vlan": {"pcapng", "nsecpcap", "modpcap"},
	} {
		want := madsOf(sharedRecords(t, name))
		for _, format := range formats {
			file := run(t, "editcap", "-F", format, sharedPath(t, name), "-")
			sameMADs(t, name+" as "+format, madsOf(mustRead(t, file)), want, time.Nanosecond)
			records, err := readAll(iotest.OneByteReader(bytes.NewReader(gzipped(file))))
			if err != nil {
				t.Fatal(err)
			}
			sameMADs(t, name+" as gzipped "+format, madsOf(records), want, time.Nanosecond)
		}
	}
}

// Every capture, in one file of two sections and several link types, against tshark's reading of it.
func TestAgreesWithTshark(t *testing.T) {
	t.Parallel()
	args := []string{"-a", "-w", "-"}
	for _, c := range sharedCaptures {
		if c.name != "public-no-mad-dc" { // in which tshark is wrong
			args = append(args, sharedPath(t, c.name))
		}
	}
	file := append(run(t, "mergecap", args...), run(t, "editcap", "-F", "pcapng", sharedPath(t, "kernel-cm-reject"), "-")...)
	var deframer pcap.Deframer
	var got []string
	for _, record := range mustRead(t, file) {
		line := fmt.Sprintf("%d|%d.%09d|", record.Number, record.Time.Unix(), record.Time.Nanosecond())
		var p decode.Packet
		if deframer.Deframe(&record, &p) == pcap.IsMAD {
			from := p.Src.GID.String()
			if p.Src.LID != 0 {
				from = fmt.Sprint(uint16(p.Src.LID))
			}
			line += fmt.Sprintf("%v|%d|0x%08x|%s", p.MAD.TID(), uint16(p.PKey), uint32(p.Src.QP), strings.TrimPrefix(from, "::ffff:"))
		}
		got = append(got, line)
	}
	want := tsharkFields(t, save(t, file), "frame.number", "frame.time_epoch", "infiniband.mad.transactionid",
		"infiniband.bth.p_key", "infiniband.deth.srcqp", "infiniband.lrh.slid", "ip.src", "ipv6.src")
	if len(got) != len(want) {
		t.Fatalf("%d packets, and tshark has %d", len(got), len(want))
	}
	for i, line := range want {
		columns := strings.Split(line, "|")
		if line = strings.Join(columns[:3], "|"); columns[2] != "" {
			line = strings.Join(columns[:5], "|") + "|" + strings.Join(columns[5:], "")
		}
		if got[i] != line {
			t.Fatalf("got %s, and tshark has %s", got[i], line)
		}
	}
}

// editcap 4.0 cannot write raw ERF, so a real capture's records are joined, with
// padding between them, and tshark confirms that the result is ERF.
func TestRawERF(t *testing.T) {
	t.Parallel()
	records := sharedRecords(t, "public-ib-2008")
	want := madsOf(records)
	var file []byte
	for _, record := range records {
		whole := make([]byte, binary.BigEndian.Uint16(record.Data[10:]))
		copy(whole, record.Data)
		padding := slices.Concat(whole[:8], []byte{48, 4, 0, 24}, make([]byte, 12))
		file = slices.Concat(file, whole, padding)
	}
	records = mustRead(t, file)
	sameMADs(t, "raw ERF", madsOf(records), want, 0)
	if times := tsharkFields(t, save(t, file), "frame.time_epoch"); len(times) != len(records) || times[32] != fmt.Sprintf("%d.%09d", records[32].Time.Unix(), records[32].Time.Nanosecond()) {
		t.Errorf("%d records, the 33rd at %v; tshark has %q", len(records), records[32].Time, times)
	}
}

func TestSnappedByEditcap(t *testing.T) {
	whole := madsOf(sharedRecords(t, "kernel-cm-ipv4"))
	records := mustRead(t, run(t, "editcap", "-s", "128", sharedPath(t, "kernel-cm-ipv4"), "-"))
	for i := range whole {
		whole[i].MAD = whole[i].MAD[:128-62]
	}
	sameMADs(t, "snapped", madsOf(records), whole, 0)
	if records[0].Length != 322 || records[0].CheckCRC() != nil {
		t.Errorf("length %d, CRC %v", records[0].Length, records[0].CheckCRC())
	}
}

func words(order binary.AppendByteOrder, values ...uint32) (b []byte) {
	for _, value := range values {
		b = order.AppendUint32(b, value)
	}
	return b
}

func ngBlock(order binary.AppendByteOrder, kind uint32, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	body = append(body, make([]byte, -len(body)&3)...)
	size := words(order, uint32(len(body)+12))
	return slices.Concat(words(order, kind), size, body, size)
}

func ngOption(order binary.AppendByteOrder, code uint16, value ...byte) []byte {
	return slices.Concat(order.AppendUint16(order.AppendUint16(nil, code), uint16(len(value))), value, make([]byte, -len(value)&3))
}

func ngStart(order binary.AppendByteOrder, options ...[]byte) []byte {
	return slices.Concat(
		ngBlock(order, 0x0a0d0d0a, words(order, 0x1a2b3c4d), order.AppendUint16(nil, 1), []byte{0, 0}, bytes.Repeat([]byte{0xff}, 8)),
		ngBlock(order, 1, order.AppendUint16(nil, 1), make([]byte, 6), slices.Concat(options...)))
}

// Forms that no tool here writes are made by the specification, and tshark confirms them.
func TestRareForms(t *testing.T) {
	t.Parallel()
	be, le := binary.BigEndian, binary.LittleEndian
	frame := sharedRecords(t, "kernel-cm-ipv4")[0].Data
	size, data := uint32(len(frame)), append(slices.Clone(frame), 0, 0)
	for name, file := range map[string][]byte{
		"big-endian pcap": slices.Concat(words(be, 0xa1b23c4d, 2<<16|4, 0, 0, 65535, 1, 1700000000, 5, size, size), frame),
		"pcapng": slices.Concat(
			ngStart(be, ngOption(be, 9, 0x80|20), ngOption(be, 14, 0, 0, 0, 0, 0, 0, 1, 0)),
			ngBlock(be, 6, words(be, 0, 5, 1<<19, size, size), data, ngOption(be, 1, 'a'), ngOption(be, 1, 'b')),
			ngBlock(be, 0x7777, make([]byte, 600_000)),
			ngStart(le, ngOption(le, 9, 3)),
			ngBlock(le, 0xbad, words(le, 32473, 0)),
			ngBlock(le, 2, words(le, 0, 1, 2, size, size), data)),
	} {
		var got []string
		for _, r := range mustRead(t, file) {
			got = append(got, fmt.Sprintf("%d|%d.%09d|%d|%s", r.Number, r.Time.Unix(), r.Time.Nanosecond(), len(r.Data), bytes.ReplaceAll(r.Comment, []byte("\n"), []byte(","))))
		}
		want := slices.DeleteFunc(tsharkFields(t, save(t, file), "frame.number", "frame.time_epoch", "frame.cap_len", "frame.comment"),
			func(line string) bool { return !strings.Contains(line, "|322|") })
		if !slices.Equal(got, want) || len(got) == 0 {
			t.Errorf("%s: got %q, and tshark has %q", name, got, want)
		}
	}
	simple := mustRead(t, slices.Concat(ngStart(le), ngBlock(le, 3, words(le, size), frame)))
	if len(simple) != 1 || !bytes.Equal(simple[0].Data, frame) {
		t.Errorf("a simple packet block reads as %+v", simple)
	}
}

func sampleFiles(tb testing.TB) map[string][]byte {
	return map[string][]byte{
		"pcap": write(tb, pcap.FormatPcap, sampleRecords()), "pcapng": write(tb, pcap.FormatPcapng, sampleRecords()),
		"erf": rawERF(sampleRecords()), "gzip": gzipped(write(tb, pcap.FormatPcapng, sampleRecords())),
	}
}

func TestCutAtEveryOffset(t *testing.T) {
	// The offsets at which a file is whole, though shorter: after its headers and each record.
	wholeAt := map[string]int{"pcap": 4, "pcapng": 7, "erf": 3, "gzip": 0}
	for name, file := range sampleFiles(t) {
		all, clean, most := mustRead(t, file), 0, 0
		for size := 16; size < len(file); size++ {
			records, err := readAll(bytes.NewReader(file[:size]))
			var cut *pcap.FileError
			switch {
			case err == nil:
				clean++
			case name == "gzip" && errors.As(err, new(*pcap.NotCaptureError)):
				t.Fatalf("gzip cut at %d is not reported as cut", size)
			case !errors.As(err, &cut) || !errors.Is(err, io.ErrUnexpectedEOF) || cut.Packets != len(records) || name != "gzip" && cut.Offset >= int64(size):
				t.Fatalf("%s cut at %d: %v", name, size, err)
			}
			if len(records) < most || len(records) > 0 && !reflect.DeepEqual(records, all[:len(records)]) {
				t.Fatalf("%s cut at %d gives other records", name, size)
			}
			most = len(records)
		}
		if clean != wholeAt[name] || most < len(all)-1 {
			t.Errorf("%s ends cleanly at %d offsets, want %d; the longest has %d records", name, clean, wholeAt[name], most)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	le, files := binary.LittleEndian, sampleFiles(t)
	badCRC := slices.Clone(files["gzip"])
	badCRC[len(badCRC)-6]++
	for _, c := range []struct {
		file []byte
		want string
	}{
		{slices.Concat(files["pcap"], words(le, 1, 1, 1<<32-1, 1<<32-1)), "at offset 1352, after packet 4: a packet claims 4294967295 bytes"},
		{slices.Concat(files["pcap"], make([]byte, 4096)), "zeros in place of a packet"},
		{slices.Concat(files["pcapng"], words(le, 6, 1<<32-4, 0)), "claims 4294967292 bytes"},
		{slices.Concat(files["pcapng"], words(le, 99, 1<<32-4, 0)), "cut short"},
		{slices.Concat(files["pcapng"], words(le, 6, 0, 0)), "impossible length 0"},
		{slices.Concat(files["pcapng"], words(le, 6, 16, 0, 20)), "two lengths differ"},
		{slices.Concat(ngStart(le), ngBlock(le, 6, words(le, 0, 0, 0, 1<<32-1, 0))), "claims 4294967295 bytes in a block of 32"},
		{slices.Concat(ngStart(le), ngBlock(le, 6, words(le, 1, 0, 0, 0, 0))), "names interface 1"},
		{ngStart(le, ngOption(le, 9, 0x80|64)), "impossible time resolution"},
		{ngStart(le, ngOption(le, 9, 64)), "impossible time resolution"},
		{slices.Concat(ngStart(le), bytes.Repeat(ngBlock(le, 1, make([]byte, 8)), 1<<16)), "limit of 65536 interfaces"},
		{slices.Concat(files["erf"], make([]byte, 16)), "less than its own header"},
		{nil, "it is empty"},
		{badCRC, "gzip data is damaged"},
		{gzipped(files["gzip"]), "gzip twice over"},
		{[]byte("\x28\xb5\x2f\xfd\x04\x58 and so on, at length"), "zstdcat"},
		{bytes.ReplaceAll(files["pcapng"], []byte("\n"), []byte("\r\n")), "line endings were changed"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readAll(bytes.NewReader(c.file))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) || after.TotalAlloc-before.TotalAlloc > 64<<20 {
			t.Errorf("got %v after allocating %d bytes, want %q", err, after.TotalAlloc-before.TotalAlloc, c.want)
		}
	}
}

func TestGzipBomb(t *testing.T) {
	// Members may be joined, so 4 GiB of a block that must be skipped takes 4 MB.
	le := binary.LittleEndian
	bomb := slices.Concat(gzipped(slices.Concat(ngStart(le), words(le, 99, 1<<32-4))), bytes.Repeat(gzipped(make([]byte, 1<<20)), 4096))
	source := bytes.NewReader(bomb)
	if _, err := readAll(source); err == nil || !strings.Contains(err.Error(), "expands more than 500 times") || source.Len() < len(bomb)/2 {
		t.Errorf("got %v, with %d of %d bytes unread", err, source.Len(), len(bomb))
	}
}

func TestTextIsGivenBack(t *testing.T) {
	for _, text := range []string{"01", "0181 0181 8000 0002 0013 1e1b\n", "12345678\x1b[31m0181 0181\n", "\n\r\r\n0181 0181 8000 0002", "0\x001\x008\x001\x00\x1b\x00[\x003\x001\x00"} {
		for _, file := range [][]byte{[]byte(text), gzipped([]byte(text))} {
			var other *pcap.NotCaptureError
			if _, err := pcap.NewReader(bytes.NewReader(file)); !errors.As(err, &other) {
				t.Fatalf("%q: %v", text, err)
			}
			if content, err := io.ReadAll(other.Content); string(content) != text || err != nil {
				t.Errorf("%q came back as %q, %v", text, content, err)
			}
		}
	}
}

// trickle gives what it has been fed, and fails the test if asked for more.
type trickle struct {
	bytes.Buffer
	t *testing.T
}

func (p *trickle) Read(b []byte) (int, error) {
	if p.Len() == 0 {
		p.t.Fatal("the reader waits for more than the next packet")
	}
	return p.Buffer.Read(b)
}

func TestPipeGivesEachPacketAtOnce(t *testing.T) {
	for _, format := range []pcap.Format{pcap.FormatPcap, pcap.FormatPcapng} {
		for _, zipped := range []bool{false, true} {
			pipe, records := &trickle{t: t}, sampleRecords()
			zip := gzip.NewWriter(pipe)
			w := pcap.NewWriter(map[bool]io.Writer{false: pipe, true: zip}[zipped], format)
			feed := func(records []pcap.Record) {
				for i := range records {
					if err := w.Write(&records[i]); err != nil {
						t.Fatal(err)
					}
				}
				if zipped {
					zip.Flush()
				}
			}
			feed(records[:1])
			reader, err := pcap.NewReader(pipe)
			if err != nil {
				t.Fatal(err)
			}
			var ready []bool
			for i := range records {
				if i == 1 {
					feed(records[1:])
				}
				if err := reader.Next(new(pcap.Record)); err != nil {
					t.Fatal(err)
				}
				ready = append(ready, reader.Ready())
			}
			if !slices.Equal(ready, []bool{false, true, true, false}) {
				t.Errorf("format %d, zipped %t: ready after each packet: %v", format, zipped, ready)
			}
		}
	}
}

// endless repeats a capture's records after its header.
type endless struct {
	file       []byte
	at, resume int
}

func (e *endless) Read(b []byte) (int, error) {
	if e.at == len(e.file) {
		e.at = e.resume
	}
	n := copy(b, e.file[e.at:])
	e.at += n
	return n, nil
}

func endlessMADs(tb testing.TB, format pcap.Format) func() {
	records := slices.Repeat(sampleRecords(), 500)
	reader, err := pcap.NewReader(&endless{file: write(tb, format, records), resume: len(write(tb, format, records[:4]))})
	if err != nil {
		tb.Fatal(err)
	}
	var record pcap.Record
	var packet decode.Packet
	var deframer pcap.Deframer
	return func() {
		if err := reader.Next(&record); err != nil || deframer.Deframe(&record, &packet) != pcap.IsMAD {
			tb.Fatal("not a MAD:", err)
		}
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	for _, format := range []pcap.Format{pcap.FormatPcap, pcap.FormatPcapng} {
		if allocations := testing.AllocsPerRun(5000, endlessMADs(t, format)); allocations != 0 {
			t.Errorf("format %d: %v allocations a packet", format, allocations)
		}
	}
}

func BenchmarkReadAndDeframe(b *testing.B) {
	for name, format := range map[string]pcap.Format{"pcap": pcap.FormatPcap, "pcapng": pcap.FormatPcapng} {
		b.Run(name, func(b *testing.B) {
			for next := endlessMADs(b, format); b.Loop(); {
				next()
			}
		})
	}
}

func BenchmarkFrameAndWrite(b *testing.B) {
	w, p := pcap.NewWriter(io.Discard, pcap.FormatPcapng), samplePackets()[1]
	for b.Loop() {
		if err := w.WritePacket(&p); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, file := range sampleFiles(f) {
		f.Add(file)
	}
	f.Add(readFile(f, filepath.Join("testdata", "v1.pcapng"))[:200])
	f.Fuzz(func(t *testing.T, file []byte) {
		records, _ := readAll(bytes.NewReader(file))
		madsOf(records)
		again := mustRead(t, write(t, pcap.FormatPcapng, records))
		for i, record := range records {
			if !bytes.HasSuffix(again[i].Data, record.Data) {
				t.Fatalf("record %d changed", i+1)
			}
		}
	})
}
