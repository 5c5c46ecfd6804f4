package analysis

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
)

const (
	sm    decode.LID = 3
	hostA decode.LID = 22
	hostB decode.LID = 24
)

// scene is a capture that a test writes, MAD by MAD.
type scene struct {
	packets []decode.Packet
	now     time.Time
	tid     decode.TID
	read    int
}

func newScene() *scene { return &scene{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)} }

func (s *scene) Next(f *capture.Frame) error {
	if s.read == len(s.packets) {
		return io.EOF
	}
	s.read++
	f.Number, f.Packet = s.read, s.packets[s.read-1]
	return nil
}

func (s *scene) Close() error { return nil }

func (s *scene) wait(d time.Duration) { s.now = s.now.Add(d) }

func (s *scene) send(from, to decode.LID, m decode.MAD) {
	s.packets = append(s.packets, decode.Packet{Time: s.now, Src: decode.Address{LID: from}, Dst: decode.Address{LID: to}, MAD: m})
	s.wait(100 * time.Microsecond)
}

// mad makes a message with a new TID. The settings are Field=value.
func (s *scene) mad(class decode.Class, method decode.Method, attribute string, settings ...string) decode.MAD {
	m := decode.MustAttribute(class, attribute).NewMAD(method, 0)
	s.tid++
	m.SetTID(s.tid)
	return set(m, settings...)
}

func set(m decode.MAD, settings ...string) decode.MAD {
	a := decode.Builtin().Of(m)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if m.Class() == decode.ClassSA && !m.IsResponse() {
			m.SetComponentMask(m.ComponentMask() | a.MustField(name).Mask())
		}
		if err := a.View(m).Get(a.MustField(name)).Set(value); err != nil {
			panic(err)
		}
	}
	return m
}

// exchange sends a request, and its answer with some fields set.
func (s *scene) exchange(from, to decode.LID, request decode.MAD, status decode.Status, settings ...string) {
	s.send(from, to, request)
	s.send(to, from, set(request.Reply(status), settings...))
}

func (s *scene) pathQuery(settings ...string) decode.MAD {
	return s.mad(decode.ClassSA, decode.MethodGet, "PathRecord", settings...)
}

// goOn lets the capture run for long enough that silence means something.
func (s *scene) goOn() {
	s.wait(10 * time.Second)
	s.exchange(hostA, hostA, s.mad(decode.ClassSMP, decode.MethodGet, "NodeInfo"), 0)
}

// table returns a request for many PathRecords, and the segments of its answer.
func (s *scene) table(records int) (request decode.MAD, segments []decode.MAD) {
	request = s.mad(decode.ClassSA, decode.MethodGetTable, "PathRecord")
	whole := append(request.Reply(0)[:56], bytes.Repeat([]byte{1}, 64*records)...)
	whole.SetRecordStride(64)
	return request, whole.Segments()
}

// cm makes a CM message. One that answers another has its TID.
func (s *scene) cm(attribute string, answers decode.MAD, settings ...string) decode.MAD {
	m := s.mad(decode.ClassCM, decode.MethodSend, attribute, settings...)
	if answers != nil {
		m.SetTID(answers.TID())
	}
	return m
}

func (s *scene) connect(from, to decode.LID, local, remote string, settings ...string) {
	request := s.cm("REQ", nil, append(settings, "LocalCommID="+local)...)
	s.send(from, to, request)
	s.send(to, from, s.cm("REP", request, "LocalCommID="+remote, "RemoteCommID="+local))
	s.send(from, to, s.cm("RTU", request, "LocalCommID="+local, "RemoteCommID="+remote))
}

func (s *scene) trap(from decode.LID, number string, settings ...string) {
	s.exchange(from, sm, s.mad(decode.ClassSMP, decode.MethodTrap, "Notice",
		append([]string{"IsGeneric=1", "TrapNumber=" + number, "IssuerLID=" + from.String()}, settings...)...), 0)
}

type viewMaker func(Options) View

func explain(o Options) View      { return NewExplain(o) }
func stats(o Options) View        { return NewStats(o) }
func transactions(o Options) View { return NewTransactions(o) }
func flow(o Options) View         { return NewFlow(o, false) }
func mermaid(o Options) View      { return NewFlow(o, true) }

// feed runs a pipeline into a view.
func feed(view View, p pipeline.Pipeline) error {
	var errs []error
	if explain, ok := view.(*Explain); ok {
		p.Tracker = explain.model
	}
	p.Abandoned = func(f *capture.Frame) { errs = append(errs, view.Abandon(f)) }
	p.Settled = func(request int, how capture.Outcome) {
		if err := view.Settle(request, how); err != nil {
			errs = append(errs, err)
		}
	}
	err := p.Run(context.Background(), pipeline.ConsumerFunc(view.Take))
	if errors.Is(err, pipeline.ErrEnough) {
		return nil
	}
	return errors.Join(append(errs, err)...)
}

func run(t testing.TB, source capture.Source, w io.Writer, format render.Format, newView viewMaker, expression string) {
	t.Helper()
	directory := names.New(nil)
	output := render.NewOutput(w, format, false, directory)
	options := Options{Sink: output, Names: directory}
	if expression != "" {
		f, err := filter.Compile(expression, filter.Options{})
		if err != nil {
			t.Fatal(err)
		}
		options.Match = f.Match
	}
	view := newView(options)
	defer view.Close()
	if err := feed(view, pipeline.Pipeline{Source: source, Names: directory}); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(view.Finish(), output.Flush()); err != nil {
		t.Fatal(err)
	}
}

func (s *scene) text(t testing.TB, newView viewMaker, expression string) string {
	t.Helper()
	var out bytes.Buffer
	s.read = 0
	run(t, s, &out, render.Text, newView, expression)
	return out.String()
}

// results returns a view's JSON, line by line.
func results[T any](t testing.TB, s *scene, newView viewMaker, expression string) (all []T) {
	t.Helper()
	var out bytes.Buffer
	s.read = 0
	run(t, s, &out, render.JSON, newView, expression)
	for line := range bytes.Lines(out.Bytes()) {
		var one T
		if err := json.Unmarshal(line, &one); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		all = append(all, one)
	}
	return all
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
