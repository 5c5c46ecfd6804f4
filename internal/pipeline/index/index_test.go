package index

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/file/spill"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/test/testenv"
	"madsh/internal/tools/bench"
	"madsh/pcap"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "capture")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// mixed is a capture of every kind of traffic, with a gap that leaves requests unanswered and tables unfinished.
func mixed(t *testing.T, mads int) []byte {
	const header, record = 24, 322
	var file bytes.Buffer
	if err := bench.WriteCapture(&file, mads); err != nil {
		t.Fatal(err)
	}
	return slices.Delete(file.Bytes(), header+701*record, header+720*record)
}

// renaming is a capture of two ports, in which nodes change their names and their LIDs, and the ports turn out to
// be in one subnet.
func renaming(t *testing.T) []byte {
	var file bytes.Buffer
	w := pcap.NewWriter(&file, pcap.FormatPcapng)
	random := rand.New(rand.NewPCG(1, 2))
	description := decode.MustAttribute(decode.ClassSMP, "NodeDescription")
	info := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	for i := range 1500 {
		p := decode.Packet{
			Time: time.Unix(1e9, int64(i)*1e6), Port: fmt.Sprintf("mlx5_%d/1", i%2),
			Src: decode.Address{LID: decode.LID(2 + random.IntN(20))}, Dst: decode.Address{LID: 1},
			MAD: description.NewMAD(decode.MethodGet, 0),
		}
		switch random.IntN(8) {
		case 0:
			p.MAD = p.MAD.Reply(0)
			copy(p.MAD.Data(), fmt.Sprintf("name%d", i))
		case 1:
			p.MAD = info.NewMAD(decode.MethodGet, 0).Reply(0)
			node := byte(1 + random.IntN(20))
			if i < 500 {
				node += byte(i % 2 * 20)
			}
			copy(p.MAD.Data(), []byte{1, 1, 1, 1, 19: node, 26: 1, 27: node, 36: 1})
		}
		if err := w.WritePacket(&p); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func input(t *testing.T, paths ...string) *pipeline.Input {
	return must(pipeline.Open(t.Context(), paths, pipeline.InputOptions{CheckCRC: true}))
}

func indexed(t *testing.T, paths ...string) *Index {
	ix := must(Open(t.Context(), input(t, paths...), Options{}))
	t.Cleanup(ix.Close)
	_ = ix.Wait(t.Context()) // some captures are damaged on purpose
	return ix
}

// eachCapture runs a test on made and recorded captures of each format, alone and merged.
func eachCapture(t *testing.T, test func(t *testing.T, paths ...string)) {
	t.Run("mixed", func(t *testing.T) { test(t, saved(t, mixed(t, 1200))) })
	t.Run("renaming", func(t *testing.T) { test(t, saved(t, renaming(t))) })
	t.Run("gzip", func(t *testing.T) { test(t, testenv.Root(t)+"/fixtures/samples/two-ports.pcapng.gz") })
	t.Run("shared", func(t *testing.T) {
		for _, path := range must(filepath.Glob(testenv.Data(t, "captures") + "/*.pcap")) {
			t.Run(filepath.Base(path), func(t *testing.T) { test(t, path) })
		}
		bringup := testenv.Data(t, "captures/opensm-bringup.pcap")
		t.Run("merged", func(t *testing.T) { test(t, bringup, testenv.Data(t, "captures/kernel-cm-ipv4.pcap"), bringup) })
	})
	t.Run("hex", func(t *testing.T) {
		m := decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)
		test(t, fmt.Sprintf("%x\n\n%x\n", []byte(m), []byte(m.Reply(0)[:80])))
	})
}

// printed returns what decode prints of a source.
func printed(t *testing.T, source capture.Source, format render.Format, style frame.Style, outcomes bool) string {
	var text strings.Builder
	p := pipeline.Pipeline{
		Source: source, Catalog: decode.Builtin(), Names: names.New(nil), Style: style, Unanswered: outcomes,
	}
	output := render.NewOutput(&text, format, false, p.Names)
	_ = p.Run(t.Context(), pipeline.Print(output, p.Names)) // some captures are damaged on purpose
	if err := output.Flush(); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func sameLines(t *testing.T, got, want string) {
	t.Helper()
	wanted := strings.Split(want, "\n")
	for i, line := range strings.Split(got, "\n") {
		if i >= len(wanted) || line != wanted[i] {
			t.Fatalf("line %d is\n%s\nand not\n%s", i+1, line, wanted[min(i, len(wanted)-1)])
		}
	}
	if got != want {
		t.Fatal("the text ends early")
	}
}

func TestAnyFramePrintsAsDecodePrintsIt(t *testing.T) {
	eachCapture(t, func(t *testing.T, paths ...string) {
		ix := indexed(t, paths...)
		for format, style := range map[render.Format]frame.Style{
			render.Text: {Verbose: true, Clock: frame.Delta}, render.JSON: {},
		} {
			ix.options.Style = style
			frames := make([]*frame.Frame, ix.Len())
			for _, position := range rand.New(rand.NewPCG(1, 2)).Perm(ix.Len()) {
				frames[position] = must(ix.Frame(position))
				if at, isFound := ix.Position(frames[position].Number); !isFound || at != position ||
					ix.Number(position) != frames[position].Number {
					t.Fatalf("the frame at %d is found at %d", position, at)
				}
			}
			var text strings.Builder
			output := render.NewOutput(&text, format, false, nil)
			for _, f := range frames {
				if err := errors.Join(output.Emit(f), output.Flush()); err != nil {
					t.Fatal(err)
				}
			}
			want := printed(t, input(t, paths...), format, style, true)
			sameLines(t, text.String(), want)
			sameLines(t, printed(t, ix.Source(), format, style, true), want)
		}
	})
}

func numbersOf(ix *Index, s *Selection) []int {
	_ = s.Wait(context.Background(), math.MaxInt) // a failure leaves frames out
	var numbers []int
	for row := range s.Len() {
		numbers = append(numbers, ix.Number(s.Position(row)))
	}
	return numbers
}

func TestSelectionIsThatOfDecode(t *testing.T) {
	found := map[string]int{}
	expressions := []string{
		"unanswered", "cutoff || incomplete", "latency > 10us && class == SA", "node == sm", "node == 2",
		"src == name*", `summary contains "name1"`, "time > 1ms && !response", "unanswered && node == sm", "sameas",
	}
	eachCapture(t, func(t *testing.T, paths ...string) {
		ix := must(Open(t.Context(), input(t, paths...), Options{}))
		defer ix.Close()
		for _, expression := range expressions {
			got := numbersOf(ix, must(ix.Select(t.Context(), expression)))
			p := &pipeline.Pipeline{Source: input(t, paths...), Catalog: decode.Builtin(), Names: names.New(nil)}
			f := must(filter.Compile(expression, filter.Options{Fabric: p}))
			p.Match = f.Match
			p.Unanswered = f.NeedsUnanswered()
			if f.NeedsNames() {
				p.LookAhead(t.Context(), input(t, paths...))
			}
			var want []int
			_ = p.Run(t.Context(), pipeline.ConsumerFunc(func(f *frame.Frame) error {
				want = append(want, f.Number)
				return nil
			}))
			if !slices.Equal(got, want) {
				t.Errorf("%s selects\n%v, and not\n%v", expression, got, want)
			}
			found[expression] += len(want)
		}
	})
	for _, expression := range expressions[:8] {
		if found[expression] == 0 {
			t.Errorf("%s selected nothing anywhere", expression)
		}
	}
}

func TestRelatedFrames(t *testing.T) {
	ix := indexed(t, saved(t, mixed(t, 1200)))
	var frames []*frame.Frame
	for position := range ix.Len() {
		frames = append(frames, must(ix.Frame(position)))
	}
	where := func(holds func(*frame.Frame) bool) (numbers []int) {
		for _, f := range frames {
			if holds(f) {
				numbers = append(numbers, f.Number)
			}
		}
		return numbers
	}
	tables := 0
	for position, f := range frames[:300] {
		if request, isFound, _ := ix.Request(position); f.Request != 0 && (!isFound || request != f.Request-1) {
			t.Fatalf("frame %d has its request at %d", f.Number, request)
		}
		answers := where(func(other *frame.Frame) bool { return other.Request == f.Number })
		if response, isFound, _ := ix.Response(position); answers != nil && (!isFound || response != answers[0]-1) {
			t.Fatalf("frame %d has its response at %d", f.Number, response)
		}
		if f.MAD.Class() == decode.ClassCM {
			continue
		}
		want := where(func(other *frame.Frame) bool { return other.MAD.TID() == f.MAD.TID() })
		if got := numbersOf(ix, must(ix.Transaction(t.Context(), position))); !slices.Equal(got, want) {
			t.Fatalf("frame %d has the transaction %v, and its TID is in %v", f.Number, got, want)
		}
		if table := must(ix.Table(t.Context(), position)); table != nil {
			tables++
			if got := numbersOf(ix, table); !slices.Equal(got, want[1:]) {
				t.Fatalf("frame %d has the table %v, and its TID is in %v", f.Number, got, want)
			}
		}
	}
	if tables == 0 {
		t.Error("no table was followed")
	}
}

func TestConnection(t *testing.T) {
	ix := indexed(t, testenv.Data(t, "captures/kernel-cm-ipv4.pcap"))
	var got []string
	s := must(ix.Connection(t.Context(), ix.Len()-1))
	for _, number := range numbersOf(ix, s) {
		position, _ := ix.Position(number)
		got = append(got, must(ix.Frame(position)).Attribute.Name())
	}
	if want := []string{"REQ", "REP", "RTU", "DREQ", "DREP"}; !slices.Equal(got, want) {
		t.Errorf("the connection is %v", got)
	}
}

func TestErrorsAndRate(t *testing.T) {
	ix := indexed(t, saved(t, mixed(t, 20_000)))
	want := numbersOf(ix, must(ix.Select(t.Context(),
		"unanswered && !retry || incomplete && !cutoff || response && status || attr == REJ")))
	var forward, backward []int
	for at, ok := ix.NextError(-1, nil); ok; at, ok = ix.NextError(at, nil) {
		forward = append(forward, ix.Number(at))
	}
	for at, ok := ix.PreviousError(ix.Len(), nil); ok; at, ok = ix.PreviousError(at, nil) {
		backward = slices.Insert(backward, 0, ix.Number(at))
	}
	if len(want) == 0 || !slices.Equal(forward, want) || !slices.Equal(backward, want) {
		t.Errorf("the errors are\n%v and backward\n%v, not\n%v", forward, backward, want)
	}
	frames, faults := 0, 0
	for _, span := range ix.Rate(77, nil) {
		for _, position := range []int{span.First, span.First + span.Frames - 1}[:min(span.Frames, 2)] {
			if at := must(ix.Frame(position)).Elapsed; at < span.Start || at >= span.Start+span.Length {
				t.Errorf("a frame at %v is in %+v", at, span)
			}
		}
		frames += span.Frames
		faults += span.Errors
	}
	if frames != ix.Len() || faults != len(want) {
		t.Errorf("the spans have %d frames and %d errors", frames, faults)
	}
}

func TestChangedFileGivesNoWrongFrame(t *testing.T) {
	data := mixed(t, 1000)
	for word, changed := range map[string][]byte{
		"shrunk":  data[:len(data)/2],
		"changed": slices.Concat(data[:len(data)-100], []byte{^data[len(data)-100]}, data[len(data)-99:]),
	} {
		path := saved(t, data)
		ix := indexed(t, path)
		if err := errors.Join(ix.Check(), os.WriteFile(path, changed, 0o600),
			os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))); err != nil {
			t.Fatal(err)
		}
		_, frameErr := ix.Frame(ix.Len() - 1)
		searchErr := must(ix.Select(t.Context(), "request")).Wait(t.Context(), math.MaxInt)
		for _, err := range []error{frameErr, ix.Check(), searchErr} {
			if !errors.Is(err, ErrChanged) || !strings.Contains(err.Error(), path+" has "+word) {
				t.Errorf("a file that has %s gives %v", word, err)
			}
		}
	}
}

func TestPipeShowsFramesAsTheyComeAndLeavesNoFile(t *testing.T) {
	data := mixed(t, 1000)
	path := saved(t, data)
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	out, in := io.Pipe()
	goOn := make(chan bool)
	go func() {
		packed := gzip.NewWriter(in)
		must(packed.Write(data[:len(data)/2]))
		_ = packed.Flush()
		<-goOn
		must(packed.Write(data[len(data)/2:]))
		in.CloseWithError(packed.Close())
	}()
	stdin := must(pipeline.Open(t.Context(), []string{"-"}, pipeline.InputOptions{Stdin: out}))
	ix := must(Open(t.Context(), stdin, Options{}))
	defer ix.Close()
	s := must(ix.Select(t.Context(), "response"))
	if err := ix.await(t.Context(), func() bool { return s.positions.count > 100 }); err != nil {
		t.Fatal(err)
	}
	if left := must(os.ReadDir(directory)); len(left) > 0 && runtime.GOOS != "windows" {
		t.Errorf("%v can be seen", left)
	}
	close(goOn)
	if err := s.Wait(t.Context(), math.MaxInt); err != nil {
		t.Fatal(err)
	}
	sameLines(t, printed(t, ix.Source(), render.Text, frame.Style{}, false),
		printed(t, must(pipeline.Open(t.Context(), []string{path}, pipeline.InputOptions{})), render.Text,
			frame.Style{}, false))
}

func TestLiveCaptureStopsAtItsLimit(t *testing.T) {
	source := must(capture.NewFile(bytes.NewReader(mixed(t, 1000))))
	ix := must(New(t.Context(), source, Options{Live: true, liveLimit: 100_000}))
	defer ix.Close()
	if err := ix.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "limit") || ix.Len() > 400 {
		t.Errorf("%d frames, and %v", ix.Len(), err)
	}
	must(ix.Frame(ix.Len() - 1))
}

// endless gives a capture's frames, and then waits.
type endless struct {
	capture.Source
	closed context.Context
	close  context.CancelFunc
}

func (s endless) Next(f *capture.Frame) error {
	err := s.Source.Next(f)
	if err != nil {
		<-s.closed.Done()
	}
	return err
}

func (s endless) Close() error {
	s.close()
	return nil
}

func TestLiveSelectionWaitsForOutcomes(t *testing.T) {
	var file bytes.Buffer
	w := pcap.NewWriter(&file, pcap.FormatPcap)
	get := decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)
	for i := range 6 {
		// Frame 3 has no answer, and the next frame comes 10 s later.
		p := decode.Packet{Time: time.Unix(1e9+int64(i/3*10), 0), MAD: slices.Clone(get)}
		p.MAD.SetTID(decode.TID([]int{1, 1, 2, 3, 3, 4}[i]))
		if i == 1 || i == 4 {
			p.MAD = p.MAD.Reply(0)
		}
		p.Src.LID, p.Dst.LID = 2, 2
		if err := w.WritePacket(&p); err != nil {
			t.Fatal(err)
		}
	}
	closed, cancel := context.WithCancel(t.Context())
	ix := must(New(t.Context(), endless{must(capture.NewFile(&file)), closed, cancel}, Options{Live: true}))
	defer ix.Close()
	s := must(ix.Select(t.Context(), "unanswered"))
	if err := ix.await(t.Context(), func() bool { return s.positions.has(2) && !ix.progress.Done }); err != nil {
		t.Fatal(err)
	}
	ix.Stop()
	if got := numbersOf(ix, s); got[0] != 3 || slices.Contains(got, 4) {
		t.Errorf("%v are unanswered", got)
	}
}

func TestFullDiskGivesAMessage(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	file := &tempFile{TempFile: &spill.TempFile{File: full}}
	defer file.Free()
	file.add([]byte{1})
	if err := file.flush(); err == nil || !strings.Contains(err.Error(), "no space left on device; set TMPDIR") {
		t.Error(err)
	}
}

func TestBitSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s bitSet
	var members []int
	for n := 0; n < 100_000; n += 1 + random.IntN(3)*random.IntN(2) + random.IntN(300)/299*9000 {
		s.add(n)
		members = append(members, n)
	}
	for n := -1; n < 110_000; n += 7 {
		rank, has := slices.BinarySearch(members, n)
		after, _ := slices.BinarySearch(members, n+1)
		end, _ := slices.BinarySearch(members, n+200)
		next, hasNext := s.next(n, nil)
		previous, hasPrevious := s.previous(n, nil)
		if s.rank(n) != rank || s.has(n) != has || has && s.at(rank) != n || s.between(max(n, 0), n+200) != end-rank ||
			hasNext != (after < len(members)) || hasNext && next != members[after] ||
			hasPrevious != (rank > 0) || hasPrevious && previous != members[rank-1] {
			t.Fatalf("the set is wrong about %d", n)
		}
	}
}
