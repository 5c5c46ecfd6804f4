package commands

import (
	"errors"

	"madsh/decode"
	"madsh/internal/pipeline/export"
	"madsh/internal/pipeline/sniff"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// foregroundSniff is a running `sniff` as a [Job].
type foregroundSniff struct {
	*sniff.Foreground
	session *shell.Session
}

// Stop gives the counts, since the command is stuck and never will.
func (s *foregroundSniff) Stop() error {
	seen, lost := s.Abandon()
	s.session.Notice("%s seen, %s lost; the last that were seen may be missing from the output",
		render.Count(seen, "MAD"), render.Grouped(lost))
	return nil
}

// backgroundSniff is what `sniff start` began, as a [Job].
type backgroundSniff struct {
	*sniff.Background
	session *shell.Session
}

func (b *backgroundSniff) Observe(p decode.Packet) { b.Ignore(p.MAD) }

func (b *backgroundSniff) Stop() error {
	b.Background.Stop()
	noticeWritten(b.session.Notice, b.Wrote)
	b.session.Notice("sniff: %s", b.Summary())
	return errors.Join(b.Err, b.Incomplete())
}

func noticeWritten(notice func(string, ...any), result *export.Result) {
	if result == nil {
		return
	}
	notice("%s", written{*result}.sentence())
	for _, text := range result.Notices {
		notice("%s", text)
	}
}
