package pipeline

import (
	"errors"
	"fmt"
	"time"

	"madsh/capture"
	"madsh/internal/render"
)

const tooManyNames = "the capture has more nodes, routes or GIDs than madsh learns names for, so some have no name"

func (r *run) lacksNames() bool {
	return r.tracker.Full || r.Names.Unlearnt() > 0
}

// namesError returns an error if a filter may have missed a node for lack of its name.
func (r *run) namesError() error {
	if count := r.Names.Unlearnt(); count > 0 && r.MatchesNames {
		return fmt.Errorf("not judged: the table of names was full %s, so the filter may have missed MADs; "+
			"give the node's LID or GID",
			render.Count(count, "time"))
	}
	if r.lacksNames() && r.MatchesNames {
		return fmt.Errorf("not judged: %s, and the filter may have missed their MADs; give the node's LID or GID",
			tooManyNames)
	}
	return nil
}

// gapsError returns an error that says what a stream did not judge, or nil.
func gapsError(gaps capture.Gaps, timeout time.Duration) error {
	const advice = "cut the capture into parts, as editcap does"
	var errs []error
	if gaps.Requests > 0 {
		errs = append(errs, fmt.Errorf("not judged: %s, since too many MADs were waiting at once; %s",
			render.Count(gaps.Requests, "request"), advice))
	}
	if gaps.Transfers > 0 {
		errs = append(errs,
			fmt.Errorf("not judged: %s, since too many were under way at once, or they were too long; %s",
				render.Count(gaps.Transfers, "RMPP transfer"), advice))
	}
	if gaps.Late > 0 {
		errs = append(errs, fmt.Errorf("judged too soon: %s called unanswered after %s had a late answer; "+
			"`transactions` on a capture file waits for the file's end", render.Count(gaps.Late, "request"), timeout))
	}
	return errors.Join(errs...)
}
