package commands

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
)

const slowFrames = 5000

// slowCapture is a loaded capture that is slow to give its frames, and counts them.
type slowCapture struct{ read *atomic.Int64 }

func (slowCapture) Len() int                 { return slowFrames }
func (slowCapture) Number(position int) int  { return position + 1 }
func (slowCapture) Close()                   {}
func (c slowCapture) Source() capture.Source { return &slowSource{read: c.read} }

type slowSource struct {
	read   *atomic.Int64
	number int
}

func (*slowSource) Close() error { return nil }

func (s *slowSource) Next(f *capture.Frame) error {
	if s.number == slowFrames {
		return io.EOF
	}
	time.Sleep(time.Millisecond)
	s.read.Add(1)
	s.number++
	f.Number = s.number
	f.MAD = decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)
	return nil
}

func interrupted(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestCtrlCStopsTheSearchForNamesInTheBuffer(t *testing.T) {
	for _, command := range wholeBufferReaders(t) {
		s := demoSession(t, io.Discard)
		var read atomic.Int64
		s.Buffer.Load(slowCapture{&read})
		err := s.Execute(interrupted(t), strings.Fields(command+" --node host-a"))
		if err == nil || read.Load() >= slowFrames {
			t.Fatalf("%s read %d frames, and gave %v", command, read.Load(), err)
		}
	}
}

func TestCtrlCStopsASniffsSearchForNodes(t *testing.T) {
	s := demoSession(t, io.Discard)
	_ = s.Execute(interrupted(t), strings.Fields("sniff --node host-b --no-names")) // only what it sent matters
	if sent := s.Buffer.Snapshot().Len(); sent > 0 {
		t.Errorf("%d MADs passed after Ctrl-C", sent)
	}
}
