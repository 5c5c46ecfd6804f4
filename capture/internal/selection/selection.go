// Package selection puts a source and a filter on the shell's pipeline, for the packages filter and format.
package selection

import (
	"context"
	"errors"
	"fmt"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
)

// Selection is a pipeline with its filter. It runs once.
type Selection struct {
	pipeline.Pipeline
	filter *filter.Filter
}

// New compiles an expression. The empty one selects every frame.
func New(expression string) (*Selection, error) {
	s := &Selection{Pipeline: pipeline.Pipeline{Catalog: decode.Builtin(), Names: names.New(nil)}}
	options := filter.Options{Names: func() *names.Directory { return s.Names }, Fabric: &s.Pipeline}
	var err error
	s.filter, err = filter.Compile(expression, options)
	if err != nil {
		return nil, err
	}
	s.Match = s.filter.Match
	s.Unanswered = s.filter.NeedsUnanswered()
	s.MatchesNames = len(s.filter.Nodes()) > 0
	return s, nil
}

// Read runs the pipeline on a source. A name that no node had is an error, since it selects nothing.
func (s *Selection) Read(ctx context.Context, source capture.Source, consumer pipeline.Consumer) error {
	s.Source = source
	_, s.Live = source.(capture.LiveSource)
	if err := s.Run(ctx, consumer); err != nil {
		return err
	}
	var unknown []error
	for _, name := range s.filter.Nodes() {
		for _, member := range s.Names.Unknown(name) {
			unknown = append(unknown, fmt.Errorf("the capture names no node %q: give its LID or GUID", member))
		}
	}
	return errors.Join(unknown...)
}
