package analysis

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

type paired struct {
	Request, Response int
	Outcome           string
	Retries           int
	Latency           float64 `json:"latency_us"`
	Connection        int
	Records           int `json:"record_count"`
}

func mixedScene() *scene {
	s := newScene()
	slow, lost := s.pathQuery("DLID=24"), s.pathQuery("DLID=99")
	s.send(hostA, sm, slow)
	s.exchange(hostB, sm, slow, decode.StatusNoRecords)
	s.send(hostA, sm, lost)
	s.exchange(hostA, sm, slow, 0, "MTU=1024")
	request, segments := s.table(5)
	s.send(hostA, sm, request)
	s.send(sm, hostA, segments[0])
	s.send(sm, hostA, segments[1])
	s.send(sm, hostB, s.pathQuery().Reply(0))
	s.wait(3 * time.Second)
	s.send(hostA, sm, s.pathQuery())
	return s
}

func TestTransactions(t *testing.T) {
	s := mixedScene()
	same(t, results[paired](t, s, transactions, ""),
		paired{1, 6, "answered", 1, 500, 0, 0}, paired{2, 3, "refused", 0, 100, 0, 0}, paired{4, 0, "unanswered", 0, 0, 0, 0},
		paired{7, 9, "answered", 0, 200, 0, 5}, paired{0, 10, "no request", 0, 0, 0, 0}, paired{11, 0, "cut off", 0, 0, 0, 0})
	same(t, results[paired](t, s, transactions, "MTU == 1024"), paired{1, 6, "answered", 1, 500, 0, 0})
}

func TestAQueuedTransactionKeepsItsNames(t *testing.T) {
	s := newScene()
	s.send(hostA, sm, s.pathQuery())
	for _, name := range []string{"alpha", "beta"} {
		s.exchange(hostA, hostB, s.mad(decode.ClassSMP, decode.MethodGet, "NodeDescription"), 0, "NodeString="+name)
	}
	type named struct {
		To string `json:"to_name"`
	}
	same(t, results[named](t, s, transactions, "")[1:], named{"alpha"}, named{"beta"})
}

func twoConnections() *scene {
	s := newScene()
	s.connect(hostA, hostB, "1", "2")
	s.connect(25, hostB, "1", "3") // another host chooses the same ID
	end := s.cm("DREQ", nil, "LocalCommID=2", "RemoteCommID=1")
	s.send(hostB, hostA, end)
	s.send(hostA, hostB, s.cm("DREP", end, "LocalCommID=1", "RemoteCommID=2"))
	return s
}

func TestConnectionsAreFollowed(t *testing.T) {
	s := twoConnections()
	same(t, results[paired](t, s, transactions, "commid == 2"),
		paired{1, 2, "answered", 0, 100, 1, 0}, paired{2, 3, "answered", 0, 100, 1, 0}, paired{7, 8, "answered", 0, 100, 1, 0})
	type drawn struct{ Frame int }
	same(t, results[drawn](t, s, flow, "frame == 8"), drawn{1}, drawn{2}, drawn{3}, drawn{7}, drawn{8})
	same(t, results[drawn](t, s, flow, "frame == 4"), drawn{4}, drawn{5}, drawn{6})
	same(t, results[drawn](t, mixedScene(), flow, "frame == 9 || frame == 5"), drawn{1}, drawn{5}, drawn{6}, drawn{7}, drawn{8}, drawn{9})
}

func TestNamesStayTextInDiagrams(t *testing.T) {
	s := newScene()
	s.exchange(hostA, hostB, s.mad(decode.ClassSMP, decode.MethodGet, "NodeDescription"), 0, "NodeString=a;\nP1->>P1: <b>%%{init}#`\x1b[2J\xff")
	for line := range strings.Lines(strings.TrimPrefix(s.text(t, mermaid, ""), "sequenceDiagram\n")) {
		_, text, found := strings.Cut(strings.Replace(line, " as ", ": ", 1), ": ")
		text = strings.Replace(strings.TrimSuffix(text, "\n"), "<br/>", "", 1)
		if !found || strings.ContainsAny(text, "<>%{}`:\\\x1b") || strings.Count(text, ";") != strings.Count(text, "#") {
			t.Errorf("%q", line)
		}
	}
	for _, view := range []viewMaker{flow, stats, transactions} {
		if text := s.text(t, view, ""); !strings.Contains(text, `a;\x0aP1`) || strings.Contains(text, "\x1b") || !utf8.ValidString(text) {
			t.Errorf("%q", text)
		}
	}
}

func TestStats(t *testing.T) {
	type row struct {
		By, Key                                      string
		MADs, Requests, Refused, Unanswered, Retries int
		Median                                       float64 `json:"p50_us"`
		Max                                          float64 `json:"max_us"`
	}
	rows, inTime := results[row](t, mixedScene(), stats, ""), 0
	rows = slices.DeleteFunc(rows, func(r row) bool {
		if r.By == "time" {
			inTime += r.MADs
		}
		return r.By == "time"
	})
	same(t, rows,
		row{"total", "", 11, 5, 1, 1, 1, 200, 500}, row{"class", "SA", 11, 5, 1, 1, 1, 200, 500}, row{"attr", "SA PathRecord", 11, 5, 1, 1, 1, 200, 500},
		row{By: "status", Key: "ok", MADs: 3}, row{By: "status", Key: "SA no records (status 0x0300)", MADs: 1},
		row{"talker", "22", 0, 4, 0, 1, 1, 0, 0}, row{"talker", "24", 0, 1, 1, 0, 0, 0, 0},
		row{"peer", "3", 11, 5, 1, 1, 1, 0, 500}, row{By: "peer", Key: "22", MADs: 8}, row{By: "peer", Key: "24", MADs: 3})
	same(t, []int{inTime}, 11)
}

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var l latencies
	var all []time.Duration
	for range 20000 {
		all = append(all, time.Duration(math.Exp(22*random.Float64())))
		l.add(all[len(all)-1])
	}
	slices.Sort(all)
	for percent := 1; percent <= 100; percent++ {
		if got, want := l.percentile(float64(percent)), all[percent*200-1]; (got - want).Abs() > want/100 {
			t.Errorf("%d%%: %v, not %v", percent, got, want)
		}
	}
}

// silent is a live source that has nothing more after its scene, until it is closed.
type silent struct {
	*scene
	closed chan struct{}
}

func (s silent) Next(f *capture.Frame) error {
	err := s.scene.Next(f)
	if err != nil {
		<-s.closed
	}
	return err
}

func TestLiveSilenceIsReportedWithoutAnotherFrame(t *testing.T) {
	var out strings.Builder
	output := render.NewOutput(&out, render.Text, false, nil)
	view, source := NewExplain(Options{Sink: output, Live: true}), silent{newScene(), make(chan struct{})}
	source.send(hostA, sm, source.pathQuery())
	settled := func(request int, how capture.Outcome) {
		if view.Settle(request, how) != nil || output.Flush() != nil || strings.Count(out.String(), "did not answer") != 1 {
			t.Errorf("want a finding: %s", &out)
		}
		close(source.closed)
	}
	stream := capture.NewStream(source, capture.Options{Live: true, Timeout: 60 * time.Millisecond, Settled: settled})
	f := &frame.Frame{Frame: new(capture.Frame), Style: new(frame.Style)}
	if stream.Next(f.Frame) != nil || view.Take(f) != nil || output.Flush() != nil || out.Len() > 0 {
		t.Fatalf("want a frame and no finding yet: %s", &out)
	}
	if stream.Next(f.Frame) == nil {
		t.Error("a second frame")
	}
}

// flood is requests from all over a subnet, answered or not.
type flood struct {
	count, read int
	isAnswered  bool
	mad         decode.MAD
	// atEnd is called while the view still holds all that it will.
	atEnd func()
}

func (s *flood) Next(f *capture.Frame) error {
	if s.read == s.count {
		if s.atEnd != nil {
			s.atEnd()
		}
		return io.EOF
	}
	n, isAnswer := s.read, s.isAnswered && s.read%2 == 1
	if s.read++; s.isAnswered {
		n /= 2
	}
	s.mad.SetTID(decode.TID(n))
	s.mad.SetMethod(choose(isAnswer, decode.MethodGetResp, decode.MethodGet))
	a, b := decode.Address{LID: decode.LID(1 + n%40000)}, decode.Address{LID: decode.LID(1 + n%30011)}
	f.Number, f.Packet = s.read, decode.Packet{Time: time.Unix(1, int64(s.read)*1e4), Src: choose(isAnswer, b, a), Dst: choose(isAnswer, a, b), MAD: s.mad}
	return nil
}

func (*flood) Close() error { return nil }

var views = map[string]viewMaker{"transactions": transactions, "stats": stats, "explain": explain, "flow": flow}

func TestMemoryIsBounded(t *testing.T) {
	for name, view := range views {
		var held runtime.MemStats
		source := &flood{count: 80000, mad: newScene().pathQuery(), atEnd: func() {
			runtime.GC()
			runtime.ReadMemStats(&held)
		}}
		run(t, source, io.Discard, render.Text, view, choose(name == "flow" || name == "transactions", "lid == 50000", ""))
		if held.HeapAlloc > 40<<20 {
			t.Errorf("%s holds %d MiB", name, held.HeapAlloc>>20)
		}
	}
}

func BenchmarkViews(b *testing.B) {
	for _, name := range []string{"transactions", "stats", "explain"} {
		for _, isAnswered := range []bool{true, false} {
			b.Run(fmt.Sprint(name, "/answered=", isAnswered), func(b *testing.B) {
				run(b, &flood{count: b.N, isAnswered: isAnswered, mad: newScene().pathQuery()}, io.Discard, render.Text, views[name], "")
			})
		}
	}
}

// FuzzViews changes bytes of the scenes' MADs, and cuts them short.
func FuzzViews(f *testing.F) {
	for i := range scenes {
		f.Add(uint8(i), []byte{0, 255, 40, 1, 3, 0x92})
		f.Add(uint8(i), []byte{1, 255, 70})
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		s := newScene()
		scenes[int(which)%len(scenes)].write(s, true)
		s.packets = s.packets[:min(len(s.packets), 130)]
		for ; len(edits) >= 3; edits = edits[3:] {
			m := &s.packets[int(edits[0])%len(s.packets)].MAD
			if *m = slices.Clone(*m); int(edits[1]) < min(len(*m), 255) {
				(*m)[edits[1]] = edits[2]
			} else {
				*m = (*m)[:min(len(*m), int(edits[2]))]
			}
		}
		for name, view := range views {
			results[map[string]any](t, s, view, "")
			if text := s.text(t, view, ""); strings.Contains(text, "\x1b") || strings.Contains(text, "PANIC") {
				t.Fatalf("%s: %q", name, text)
			}
		}
	})
}
