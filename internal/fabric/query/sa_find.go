package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// Found is the records that meet a request's conditions.
type Found struct {
	Records []decode.View
	// Ignored names the conditions that the SA was sent and did not apply. The records that
	// fail them are left out.
	Ignored []string
	// Hidden names the fields that the SA zeroed because the request had no SM_Key.
	Hidden []string
	// TID and Latency are those of the answer that held the records.
	TID     decode.TID
	Latency time.Duration
}

// Find is [SA.Do] for a read with any conditions. OpenSM ignores some, and gets others wrong, so
// Find sends what OpenSM can answer and then checks each record itself.
func (q SA) Find(ctx context.Context, c *umad.Client) (Found, error) {
	s := search{sent: q.clone(), check: q.clone(), client: c, trusted: c.Options().SMKey != 0}
	if err := s.plan(ctx); err != nil {
		return Found{}, err
	}
	found, err := s.ask(ctx)
	if q.MAD.Method() != decode.MethodGet || !s.needsTable(found, err) {
		return found, err
	}
	s.sent.MAD.SetMethod(decode.MethodGetTable)
	all, tableErr := s.ask(ctx)
	switch {
	case len(all.Records) <= 1 && tableErr == nil:
		return all, nil
	case len(all.Records) <= 1:
		return Found{}, errors.Join(err, tableErr)
	case err != nil:
		return Found{}, err
	}
	all.Records = all.Records[:1] // as a Get of paths gives
	return all, nil
}

// search is a request as it is sent, and as its records are checked.
type search struct {
	sent, check SA
	client      *umad.Client
	trusted     bool
	// withheld has the components that are only checked.
	withheld uint64
}

// needsTable reports whether a Get's outcome may differ from the one that the conditions call for.
func (s *search) needsTable(found Found, err error) bool {
	if s.sent.Attr.Name() != "PathRecord" {
		// The records may be too many only because a condition was ignored.
		return StatusOf(err) == decode.StatusTooManyRecords && s.check.MAD.ComponentMask() != 0
	}
	// A Get gives the most preferred path. With no end named, the table would hold every pair of ports.
	hasEnd := slices.ContainsFunc([]string{"SLID", "DLID", "SGID", "DGID"}, s.sent.asks)
	return err == nil && hasEnd && slices.Equal(found.Ignored, []string{"Preference"})
}

func (s *search) ask(ctx context.Context) (Found, error) {
	answer, err := s.sent.Send(ctx, s.client)
	all := answer.Records
	if len(all) == 0 {
		return Found{}, err
	}
	if fix := opensm[all[0].Layout().Name()].fix; fix != nil {
		fix(all)
	}
	found := Found{Hidden: s.hiddenIn(all), TID: answer.TID, Latency: answer.Latency}
	if all[0].Layout().Name() != s.check.Attr.Name() {
		found.Records = all
		return found, err
	}
	want := s.check.Attr.View(s.check.MAD)
	var failed uint64
	for _, record := range all {
		if want.Matches(record) {
			found.Records = append(found.Records, record)
		} else {
			failed |= s.failedBy(record, ^(failed | s.withheld))
		}
	}
	for _, f := range s.check.Attr.Leaves() {
		if f.Mask()&failed != 0 && !f.IsSelector() && want.Get(f).State() == decode.Present {
			found.Ignored = append(found.Ignored, f.Name())
		}
	}
	return found, err
}

// failedBy returns those of some components whose conditions a record does not meet.
func (s *search) failedBy(record decode.View, components uint64) (failed uint64) {
	whole := s.check.MAD.ComponentMask()
	defer s.check.MAD.SetComponentMask(whole)
	for _, f := range s.check.Attr.Leaves() {
		if f.Mask()&whole&components == 0 {
			continue
		}
		s.check.MAD.SetComponentMask(whole & maskOf(f))
		if !s.check.Attr.View(s.check.MAD).Matches(record) {
			failed |= f.Mask()
		}
	}
	return failed
}

func (s *search) hiddenIn(records []decode.View) []string {
	if s.trusted {
		return nil
	}
	hidden := opensm[records[0].Layout().Name()].hidden
	for _, name := range hidden {
		if slices.ContainsFunc(records, func(r decode.View) bool { return !Value(r, name).IsZero() }) {
			return nil // this SA hides nothing
		}
	}
	return hidden
}

// needsKey is the error for a condition that can be judged only by a field that the SA hides.
func needsKey(attr *decode.Attribute, name string) error {
	return fmt.Errorf("the SA hides each %s's %s, and does not match on it: %w", attr.Name(), name, umad.ErrSAKeyNeeded)
}

var errSMKeyHidden = errors.New("the SA zeroes each SMInfoRecord's SM_Key, and does not match on it: " +
	"`smp get SMInfo TARGET` asks the subnet manager itself")
