package shell

import (
	"errors"
	"fmt"
	"sync/atomic"

	"madsh/decode"
	"madsh/internal/pipeline/export"
	"madsh/internal/transport/replay"
)

// BufferFrames is how many MADs the session's buffer holds.
const BufferFrames = 100_000

// recording is the file of --record.
type recording struct {
	writer atomic.Pointer[Recorder]
	// isBroken says that a write has failed. The file keeps the error.
	isBroken atomic.Bool
	// These say whether the session has been worth recording.
	hasMADs    atomic.Bool
	hasRun     atomic.Bool // a valid command has ended since the first MAD
	hasFailed  atomic.Bool // one failed before it
	hasRefused atomic.Bool
	// isCutShort says that commands were left unread, which might have named the file as an input.
	isCutShort atomic.Bool
}

// Recorder writes a capture that replays.
type Recorder struct {
	*replay.Recorder
	File *export.Writer
}

// NewRecorder creates the file.
func NewRecorder(path string, options export.Options) (*Recorder, error) {
	file, err := export.Create(path, options)
	if err != nil {
		return nil, err
	}
	return &Recorder{replay.NewRecorder(file.Write), file}, nil
}

// Close finishes the file.
func (r *Recorder) Close() error {
	// The file keeps its first error, and Close returns it.
	_ = r.Finish()
	return r.File.Close()
}

// Observe takes each MAD that the session sends or receives.
func (s *Session) Observe(p decode.Packet) {
	s.Jobs.observe(p)
	if !s.bufferOff.Load() {
		s.Buffer.Add(p)
	}
	if w := s.Recording(); w != nil {
		s.recording.hasMADs.Store(true)
		if err := w.Packet(p); err != nil {
			s.recording.isBroken.Store(true)
		}
	}
}

func (s *Session) startRecording() error {
	if s.Options.Record == "" {
		return nil
	}
	options := export.Options{Live: true, Provisional: true, Stdout: s.Stdout, Files: &s.Files, Keys: s.KeyRules()}
	if s.Options.Record == "-" {
		return Usagef("--record needs a file, because the results go to stdout")
	}
	w, err := NewRecorder(s.Options.Record, options)
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	s.recording.writer.Store(w)
	return nil
}

// recordingFailure returns, once, why the recording stopped.
func (s *Session) recordingFailure() error {
	if !s.recording.isBroken.Swap(false) {
		return nil
	}
	return s.stopRecording()
}

func (s *Session) stopRecording() error {
	w := s.recording.writer.Swap(nil)
	if w == nil {
		return nil
	}
	dropped, err := s.recording.drop(w)
	if err == nil && !dropped {
		err = errors.Join(s.spareReplaced(w), w.Close())
	}
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	if !dropped {
		s.notices(w.File.Result().Notices)
	} else if s.recording.hasMADs.Load() {
		s.Notice("--record: the command was refused, so %s is left as it was", s.Options.Record)
	} else if !s.recording.hasRefused.Load() {
		s.Notice("--record: there was nothing to record, so %s was not written", s.Options.Record)
	}
	if err := w.Gap(); err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	return nil
}

// CutShort says that a pipe or a script has stopped at an error.
func (s *Session) CutShort() { s.recording.isCutShort.Store(true) }

func (s *Session) spareReplaced(w *Recorder) error {
	if !s.recording.isCutShort.Load() {
		return nil
	}
	name, err := w.File.Spare()
	if name != "" && err == nil {
		s.Notice("--record: the commands stopped early, so the older %s is kept as %s", s.Options.Record, name)
	}
	return err
}

// note takes how a command ended.
func (r *recording) note(err error) {
	switch status := StatusOf(err); {
	case r.writer.Load() == nil:
	case status == StatusRefused:
		r.hasRefused.Store(true)
	case r.hasMADs.Load():
		r.hasRun.Store(true)
	case status == StatusFailed:
		r.hasFailed.Store(true)
	}
}

// drop discards a recording that is not worth its file, and reports whether it did.
// A wrong command may have sent MADs, to find its target, but must not cost an older file.
func (r *recording) drop(w *Recorder) (bool, error) {
	if r.hasMADs.Load() {
		if r.hasRefused.Load() && !r.hasRun.Load() {
			return w.File.Withdraw()
		}
		return false, nil
	}
	// Notes alone can replay a list of ports, or the failure to open one.
	if w.HasNotes() && !r.hasRefused.Load() && (!r.hasFailed.Load() || !w.File.Replaces()) {
		return false, nil
	}
	w.File.Discard()
	return true, nil
}

// Recording returns what writes the file of --record, or nil.
func (s *Session) Recording() *Recorder { return s.recording.writer.Load() }
