package capture

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
)

func getPath(tid int) decode.MAD {
	return mad(decode.ClassSA, decode.MethodGet, pathRecord, decode.TID(tid))
}

func TestALateAnswer(t *testing.T) {
	packets := []decode.Packet{
		at(0, from(4, 1, getPath(1))),
		at(2*time.Minute, from(4, 1, getPath(2))), at(2*time.Minute, from(1, 4, getPath(2).Reply(0))),
		at(3*time.Minute, from(1, 4, getPath(1).Reply(0))),
	}
	for name, c := range map[string]struct {
		options Options
		outcome Outcome
		gaps    Gaps
	}{
		"a file waits for it":             {Options{}, Answered, Gaps{}},
		"so does a quick pipe":            {Options{Live: true, Piped: true}, Answered, Gaps{}},
		"a live stream cannot":            {Options{Live: true}, Unanswered, Gaps{Late: 1}},
		"nor a reorder queue that fills":  {Options{Limits: Limits{HeldBytes: 2000}}, Unanswered, Gaps{Late: 1}},
		"a full reorder queue is no time": {Options{Limits: Limits{HeldBytes: 600}, Timeout: time.Hour}, NotJudged, Gaps{Requests: 1}},
	} {
		c.options.Unanswered = true
		stream := NewStream(sourceOf(packets...), c.options)
		var frames []*Frame
		for f := new(Frame); stream.Next(f) == nil; {
			frames = append(frames, f.Clone())
		}
		answer := frames[3]
		if frames[0].Outcome() != c.outcome || stream.Gaps() != c.gaps || answer.Request != 1 || answer.Late != (c.outcome != Answered) {
			t.Errorf("%s: %v, gaps %+v, and the answer %+v", name, frames[0].Outcome(), stream.Gaps(), answer)
		}
	}
}

func TestAnMRAIsNoAnswer(t *testing.T) {
	message := func(attr decode.AttrID) decode.MAD { return mad(decode.ClassCM, decode.MethodSend, attr, 7) }
	for end, want := range map[time.Duration]Outcome{time.Minute: CutOff, time.Hour: Unanswered} {
		source := sourceOf(at(0, from(4, 5, message(cm.REQ))), at(0, from(5, 4, message(cm.MRA))), at(end, from(4, 1, getPath(1))))
		if got := readAll(t, source, Options{Unanswered: true})[0].Outcome(); got != want {
			t.Errorf("after %v: %v, want %v", end, got, want)
		}
	}
}

func TestTransfersPastTheLimitAreNotJudged(t *testing.T) {
	first := func(tid decode.TID) decode.Packet { return from(1, 4, wholeTable(tid, 64, 10).Segments()[0]) }
	frames := readAll(t, sourceOf(first(1), first(2), first(3)), Options{LookAhead: true, Limits: Limits{Transfers: 2}})
	if got := column(frames, func(f *Frame) bool { return f.NotJudged }); !slices.Equal(got, []bool{true, false, false}) {
		t.Errorf("not judged: %v", got)
	}
}

func TestNoTemporaryFileIsAnErrorAndNoVerdict(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	for _, options := range []Options{{}, {Unanswered: true}} {
		options.Settled = func(request int, how Outcome) { t.Fatalf("request %d is %v", request, how) }
		stream := NewStream(&generated{count: 30000, packet: func(i int) decode.Packet { return from(4, 1, getPath(i)) }}, options)
		var err error
		for f := new(Frame); err == nil; {
			err = stream.Next(f)
		}
		if errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "TMPDIR") {
			t.Errorf("%v", err)
		}
	}
}
