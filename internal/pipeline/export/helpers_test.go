package export_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/export"
	"madsh/internal/test/testenv"
)

var (
	epoch = time.Unix(1767261600, 0)
	host  = decode.Address{LID: 22, QP: 1}
	sm    = decode.Address{LID: 3, QP: 1}
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func framesOf(tb testing.TB, source capture.Source) (frames []*capture.Frame) {
	tb.Helper()
	stream := capture.NewStream(source, capture.Options{LookAhead: true})
	defer stream.Close()
	for f := new(capture.Frame); ; {
		if err := stream.Next(f); errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			tb.Fatal(err)
		}
		frames = append(frames, f.Clone())
	}
}

func readCapture(tb testing.TB, path string) []*capture.Frame {
	tb.Helper()
	source, err := capture.OpenFile(path)
	must(tb, err)
	return framesOf(tb, source)
}

func shared(tb testing.TB, name string) []*capture.Frame {
	return readCapture(tb, testenv.Data(tb, "captures/"+name+".pcap"))
}

// conversation times packets a millisecond apart, and makes frames of them.
func conversation(tb testing.TB, packets ...decode.Packet) []*capture.Frame {
	buffer := capture.NewBuffer(1 << 20)
	for i, p := range packets {
		p.Time = epoch.Add(time.Duration(i) * time.Millisecond)
		buffer.Add(p)
	}
	return framesOf(tb, buffer.Snapshot())
}

func query(tid decode.TID) decode.Packet {
	m := decode.NewMAD(decode.ClassSMP, decode.MethodGet, 0x11, 0)
	m.SetTID(tid)
	return decode.Packet{Src: decode.Address{LID: 22}, Dst: decode.Address{LID: 1}, MAD: m}
}

// table returns the segments of an SA table.
func table(name string, tid decode.TID, records int, fill func(i int, record decode.View)) (segments []decode.Packet) {
	attribute := decode.MustAttribute(decode.ClassSA, name)
	m := attribute.NewMAD(decode.MethodGetTableResp, 0)[:attribute.Start()]
	m.SetTID(tid)
	m.SetRecordStride(attribute.Size())
	for i := range records {
		record := make([]byte, m.RecordStride())
		fill(i, attribute.Over(record))
		m = append(m, record...)
	}
	for _, segment := range m.Segments() {
		segments = append(segments, decode.Packet{Src: sm, Dst: host, MAD: segment})
	}
	return segments
}

func all(*capture.Frame) bool { return true }

func writeAll(w *export.Writer, frames []*capture.Frame, selects func(*capture.Frame) bool) error {
	for _, f := range frames {
		write := w.Skip
		if selects(f) {
			write = w.Write
		}
		if err := write(f); err != nil {
			return err
		}
	}
	return nil
}

// exported writes frames to a new file, and returns its path.
func exported(tb testing.TB, name string, options export.Options, frames []*capture.Frame, selects func(*capture.Frame) bool) (string, export.Result) {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	w, err := export.Create(path, options)
	must(tb, err)
	must(tb, writeAll(w, frames, selects))
	must(tb, w.Close())
	return path, w.Result()
}

func contents(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	must(tb, err)
	return data
}

func namesIn(tb testing.TB, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(tb, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
