// Package sniff runs live captures: it chooses a source, narrows it to classes and attributes, reads it in the
// foreground or the background, and counts what was lost. The kernel's sources are in package capture.
package sniff

import (
	"errors"
	"fmt"

	"madsh/capture"
	"madsh/internal/pipeline"
	"madsh/internal/render"
)

// Sniff is an open live source, and the pipeline that reads it.
type Sniff struct {
	*pipeline.Pipeline
	capture.LiveSource
}

// New makes a source the pipeline's.
func New(p *pipeline.Pipeline, source capture.LiveSource) *Sniff {
	p.Source = source
	p.Live = true
	return &Sniff{p, source}
}

// Summary says what was seen and lost, once the pipeline has run.
func (s *Sniff) Summary() string {
	text := render.Count(s.Seen, "MAD") + " seen, "
	if s.Match != nil {
		text += render.Grouped(s.Selected) + " selected, "
	}
	text += render.Grouped(s.Lost()) + " lost"
	if cut := s.unverified(); cut > 0 {
		text += ", " + render.Grouped(cut) + " cut to the header"
	}
	return text
}

func (s *Sniff) unverified() int {
	if source, ok := s.LiveSource.(interface{ Unverified() int }); ok {
		return source.Unverified()
	}
	return 0
}

// Incomplete returns an error if the source missed any MADs.
func (s *Sniff) Incomplete() (err error) {
	if source, ok := s.LiveSource.(interface{ Unfollowed() int }); ok && source.Unfollowed() > 0 {
		err = fmt.Errorf("the capture is incomplete: the MADs that follow %s are left out, "+
			"past the limit on redirected queue pairs", render.Count(source.Unfollowed(), "redirection"))
	}
	if cut := s.unverified(); cut > 0 {
		err = errors.Join(err, fmt.Errorf("the capture is incomplete: it has only the header of %s, whose bytes "+
			"could not be verified without BTF; build ib_core with pahole installed, which gives it BTF",
			render.Count(cut, "MAD")))
	}
	if s.Lost() == 0 {
		return err
	}
	return errors.Join(err, errors.New("the capture is incomplete: MADs came faster than they were read; "+
		"narrow it with --class or --attr, or write it with -w and decode it afterwards"))
}
