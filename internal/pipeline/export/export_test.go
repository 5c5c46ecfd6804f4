package export_test

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/export"
)

func TestOriginalBytesAndTimes(t *testing.T) {
	var frames []*capture.Frame
	for _, name := range []string{"public-ib-2008", "kernel-cm-vlan", "kernel-cm-any-sll2", "opensm-diags"} {
		frames = append(frames, shared(t, name)...)
	}
	path, _ := exported(t, "mixed.pcapng", export.Options{Keys: export.Keys{Keep: true}}, frames, all)
	if !slices.EqualFunc(readCapture(t, path), frames, func(a, b *capture.Frame) bool {
		return bytes.Equal(a.Record.Data, b.Record.Data) && a.Record.Link == b.Record.Link && a.Time.Equal(b.Time) && a.Direction == b.Direction
	}) {
		t.Error("the frames changed")
	}
}

func TestSelectionKeepsWholeTransfers(t *testing.T) {
	kernel := shared(t, "kernel-sa-rmpp-ipv6")
	for name, selects := range map[string]func(*capture.Frame) bool{
		"the table":    func(f *capture.Frame) bool { return len(f.Message) > decode.Size },
		"one segment":  func(f *capture.Frame) bool { return f.MAD.RMPP().Segment == 5 },
		"the last ACK": func(f *capture.Frame) bool { return f.Number == 15 },
	} {
		path, _ := exported(t, "out.pcap", export.Options{}, kernel, selects)
		if !slices.EqualFunc(readCapture(t, path), kernel[1:], func(a, b *capture.Frame) bool { return bytes.Equal(a.Record.Data, b.Record.Data) }) {
			t.Errorf("selecting %s does not give the 12 segments and 2 ACKs", name)
		}
	}

	wanted, other := table("NodeRecord", 1, 5, func(int, decode.View) {}), table("NodeRecord", 2, 5, func(int, decode.View) {})
	frames := conversation(t, other[0], wanted[0], query(3), other[1], wanted[1], query(4), wanted[2], other[2])
	path, _ := exported(t, "out.pcap", export.Options{}, frames, func(f *capture.Frame) bool { return f.Message != nil && f.MAD.TID()%2 == 1 })
	var tids []decode.TID
	for _, f := range readCapture(t, path) {
		tids = append(tids, f.MAD.TID())
	}
	if !slices.Equal(tids, []decode.TID{1, 3, 1, 1}) {
		t.Errorf("interleaved transfers give TIDs %d", tids)
	}
}

func TestUnfinishedTransfersTakeBoundedMemory(t *testing.T) {
	w, err := export.Create("-", export.Options{Stdout: io.Discard})
	must(t, err)
	f := conversation(t, table("NodeRecord", 1, 5, func(int, decode.View) {})...)[0]
	for f.Number = 1; f.Number <= 160_000; f.Number++ {
		f.Transfer = max(1, f.Number%1000*f.Number)
		must(t, w.Skip(f))
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	f.Transfer = 1
	must(t, w.Write(f))
	must(t, w.Close())
	if gap := w.Result().Gap; memory.HeapAlloc > 80<<20 || gap == nil || !strings.Contains(gap.Error(), "the filter matched 1 RMPP transfer too late") {
		t.Errorf("%d MiB, %q", memory.HeapAlloc>>20, gap)
	}
}

func TestWholeMessageIsWrittenAsSegments(t *testing.T) {
	whole := conversation(t, table("NodeRecord", 1, 20, func(i int, v decode.View) { v.Bytes()[1] = byte(i) })...)[11]
	path := t.TempDir() + "/session.pcap"
	w, err := export.Create(path, export.Options{Live: true})
	must(t, err)
	var segments []decode.Packet
	for _, m := range whole.Message.OnWire() {
		segments = append(segments, decode.Packet{Src: sm, Dst: host, Time: epoch, MAD: m})
	}
	for _, f := range conversation(t, segments...) {
		must(t, w.Write(f))
	}
	must(t, w.Close())
	if frames := readCapture(t, path); len(frames) != 12 || !bytes.Equal(frames[11].Message.Data(), whole.Message.Data()) || frames[11].Record.CheckCRC() != nil {
		t.Errorf("%d frames", len(frames))
	}
}

func TestComments(t *testing.T) {
	summary := func(text string) func([]byte, *capture.Frame) []byte {
		return func(b []byte, _ *capture.Frame) []byte { return append(b, text...) }
	}
	frames := shared(t, "kernel-cm-reject")
	frames[0].Record.Comment = []byte("look here")
	for _, c := range []struct {
		options export.Options
		want    string
	}{
		{export.Options{Summary: summary("one")}, "madsh: one\nlook here"},
		{export.Options{Summary: summary("two")}, "madsh: two\nlook here"},
		{export.Options{}, "madsh: two\nlook here"},
		{export.Options{Summary: summary("three"), Scrub: true}, "madsh: three"},
	} {
		path, _ := exported(t, "out.pcapng", c.options, frames, all)
		if frames = readCapture(t, path); string(frames[0].Record.Comment) != c.want {
			t.Errorf("got %q, want %q", frames[0].Record.Comment, c.want)
		}
	}
}

func BenchmarkExport(b *testing.B) {
	frames := shared(b, "opensm-diags")
	for name, options := range map[string]export.Options{"plain": {}, "scrub": {Scrub: true}, "anonymize": {Anonymize: true}} {
		b.Run(name, func(b *testing.B) {
			options.Stdout = io.Discard
			w, err := export.Create("-", options)
			must(b, err)
			for i := 0; b.Loop(); i++ {
				if err := w.Write(frames[i%len(frames)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
