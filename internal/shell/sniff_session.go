package shell

import (
	"errors"

	"madsh/internal/pipeline/export"
	"madsh/internal/pipeline/sniff"
	"madsh/internal/render"
)

// SniffIsDraining is [sniff.Foreground.IsDraining] for the session's sniffs.
func (s *Session) SniffIsDraining() bool { return s.sniffs.IsDraining() }

// stopSniffer returns the background sniff that it ended, or nil if there was none.
func (s *Session) stopSniffer() *sniff.Background {
	b := s.sniffer.Load()
	if b != nil {
		b.Stop()
		s.sniffer.Store(nil)
		s.noticeWritten(b.Wrote)
	}
	return b
}

func (s *Session) noticeWritten(result *export.Result) {
	if result != nil {
		s.Notice("%s", written{*result}.sentence())
		s.notices(result.Notices)
	}
}

// closeSniffer ends every sniff, and gives the counts that no command will.
func (s *Session) closeSniffer() error {
	s.sniffs.Abandon(func(seen int, lost uint64) {
		s.Notice("%s seen, %s lost; the last that were seen may be missing from the output",
			render.Count(seen, "MAD"), render.Grouped(lost))
	})
	b := s.stopSniffer()
	if b == nil {
		return nil
	}
	s.Notice("sniff: %s", b.Summary())
	return errors.Join(b.Err, b.Incomplete())
}
