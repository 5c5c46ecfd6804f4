package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"madsh/internal/model"
	"madsh/internal/pipeline"
	"madsh/internal/transport/override"
	"madsh/internal/transport/replay"
	"madsh/pcap"
	"madsh/umad"
)

// replayedFabric is the session's last capture, kept so that a change of port
// neither reads it again nor starts it over.
type replayedFabric struct {
	sync.Mutex
	file      os.FileInfo
	at        model.At
	fabric    *replay.Player
	overrides *override.Table
}

func (s *Session) locateReplay(ctx context.Context, location Location) (*Fabric, error) {
	s.replayed.Lock()
	defer s.replayed.Unlock()
	if err := s.loadReplay(ctx, location.Source); err != nil {
		return nil, err
	}
	played := s.replayed.fabric
	overrides := s.replayed.overrides
	_, opens := played.Ports(location.Adapter)
	return &Fabric{
		announces: played.Announces, OpensToList: opens, Overrides: overrides,
		Ports: func() (ports []umad.Port, err error) {
			ports, _ = played.Ports(location.Adapter)
			if opens {
				_, err = s.Open(ctx)
			}
			return ports, err
		},
		Attach: func(adapter string, port int) (umad.Transport, error) {
			transport, err := played.Attach(adapter, port)
			if _, wrong := errors.AsType[*replay.PortError](err); wrong {
				return nil, Usagef("%w", err)
			}
			if err != nil {
				return nil, err
			}
			return overrides.Wrap(transport), nil
		},
	}, nil
}

// loadReplay fills in s.replayed, unless that has the file already.
func (s *Session) loadReplay(ctx context.Context, path string) error {
	if path == "" || path == "-" {
		return Usagef("--replay needs a capture file, such as one made by --record or snapshot")
	}
	file, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot replay %s: %w", path, errors.Unwrap(err))
	}
	old := s.replayed.file
	isSame := old != nil && os.SameFile(old, file) && s.replayed.at == s.Options.At
	if isSame && (!file.Mode().IsRegular() || old.ModTime().Equal(file.ModTime())) {
		return nil
	}
	capture, err := s.ReadCapture(ctx, path)
	if err != nil {
		return fmt.Errorf("cannot replay: %w", err)
	}
	s.fabricNotices(capture.Notices())
	fabric := capture.Play()
	fabric.Notify = func(notice string) { s.Notice("%s", notice) }
	s.replayed.file = file
	s.replayed.at = s.Options.At
	s.replayed.fabric = fabric
	s.replayed.overrides = override.NewTable(fabric.Target)
	return nil
}

// ReadCapture reads a capture or a log as far as --at says, to replay it.
func (s *Session) ReadCapture(ctx context.Context, path string) (*replay.Capture, error) {
	file, err := pipeline.OpenFile(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stop := context.AfterFunc(ctx, func() { file.Close() }) // which ends a read
	defer stop()
	// By default, garbage would double the memory that the replay's limit allows.
	if s.SaveMemory != nil {
		restore := s.SaveMemory()
		defer restore()
	}
	played, err := replay.ReadUntil(file, path, s.Options.At)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if _, isText := errors.AsType[*pcap.NotCaptureError](err); isText && pipeline.IsRegular(file) {
		return s.readLog(ctx, path)
	}
	return played, err
}

func (s *Session) readLog(ctx context.Context, path string) (*replay.Capture, error) {
	notice := func(text string) { s.Notice("%s", text) }
	input, err := pipeline.Open(ctx, []string{path}, pipeline.InputOptions{Notice: notice})
	if err != nil {
		return nil, err
	}
	played, err := replay.ReadFrames(input, path, s.Options.At)
	return played, cmp.Or(ctx.Err(), err)
}

// fabricNotices prints what finding a fabric had to say, as its replay will.
func (s *Session) fabricNotices(notices []string) {
	s.notices(notices)
	if w := s.Recording(); w != nil {
		w.Noticed(notices)
	}
}

// checkMoment refuses an --at that the command would ignore, since the present would then pass for the past.
func (c *Call) checkMoment() error {
	if c.Options.At.IsEnd() || c.Options.Fabric == "replay" || c.Command.RunsOthers() ||
		slices.Contains([]string{"diff", "set", "use", "help", "exit"}, c.Command.Name) {
		return nil
	}
	return Usagef("--at is a moment of a capture, for --replay FILE or diff; in the shell, `set at end` turns it off")
}
