package index

import (
	"cmp"
	"context"
	"slices"
)

// Request returns the position of the request that a frame answers, or acknowledges the answer to.
func (ix *Index) Request(position int) (request int, isFound bool, err error) {
	e, err := ix.entryOf(position)
	if err == nil && e.request == 0 && cmp.Or(e.transfer, e.repeats) != 0 {
		e, err = ix.entryOf(int(cmp.Or(e.transfer, e.repeats) - 1))
	}
	return int(e.request) - 1, e.request != 0, err
}

// Response returns the position of the first frame that answers a request, whichever sending of it is given.
// Its time grows with the frames between the two.
func (ix *Index) Response(position int) (response int, isFound bool, err error) {
	e, err := ix.entryOf(position)
	if err != nil {
		return 0, false, err
	}
	ix.mu.Lock()
	request := link(0)
	for _, asker := range [...]link{e.transfer, e.repeats, link(position + 1)} {
		if ix.answered.has(int(asker) - 1) {
			request = asker
		}
	}
	end := ix.progress.Frames
	ix.mu.Unlock()
	r := ix.newReader(readAhead)
	for response = int(request); request != 0 && response < end; response++ {
		if e, err := r.entry(response); err != nil || e.request == request {
			return response, err == nil, err
		}
	}
	return 0, false, nil
}

// entryOf gives a zero entry for a position that no frame has.
func (ix *Index) entryOf(position int) (entry, error) {
	if position < 0 || position >= ix.Len() {
		return entry{}, nil
	}
	return ix.newReader(0).entry(position)
}

// NextError returns the first frame after a position that has an error status, is a CM REJ or an RMPP STOP or ABORT,
// is damaged or incomplete, or is a request that is known to be unanswered. Among may be nil, for all frames.
func (ix *Index) NextError(position int, among *Selection) (next int, isFound bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	next, isFound = ix.faulty.next(position, among.set())
	return next, isFound && next < ix.progress.Frames
}

// PreviousError is [Index.NextError], backward.
func (ix *Index) PreviousError(position int, among *Selection) (previous int, isFound bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.faulty.previous(min(position, ix.progress.Frames), among.set())
}

// Transaction selects a frame's request with its retries, the responses, and their segments and ACKs.
func (ix *Index) Transaction(ctx context.Context, position int) (*Selection, error) {
	first, err := ix.Start(position)
	if err != nil {
		return nil, err
	}
	return ix.follow(ctx, link(first+1), entry.transaction), nil
}

// Transactions selects the whole transaction of each of the frames that another selection has so far. Those frames
// pair and reassemble as they did in the capture, so a pipeline need read no others.
func (ix *Index) Transactions(ctx context.Context, of *Selection) *Selection {
	return ix.startSelection(ctx, func(ctx context.Context, s *Selection) error {
		starts := make([]int, of.Len())
		for row := range starts {
			start, err := ix.Start(of.Position(row))
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			starts[row] = start
		}
		slices.Sort(starts)
		return s.addLinked(ctx, starts, entry.transaction)
	})
}

// Start returns the position of the first frame of a frame's transaction.
func (ix *Index) Start(position int) (int, error) {
	first := link(position + 1)
	for {
		e, err := ix.entryOf(int(first - 1))
		if err != nil {
			return 0, err
		}
		earlier := first
		for _, other := range e.transaction() {
			if other != 0 {
				earlier = min(earlier, other)
			}
		}
		if earlier == first {
			return int(first - 1), nil
		}
		first = earlier
	}
}

// Table selects the segments and ACKs of a frame's RMPP transfer, or of the one that answers it. It is nil if there
// is none.
func (ix *Index) Table(ctx context.Context, position int) (*Selection, error) {
	e, err := ix.entryOf(position)
	if err == nil && e.transfer == 0 {
		var isAnswered bool
		if position, isAnswered, err = ix.Response(position); isAnswered {
			e, err = ix.entryOf(position)
		}
	}
	if err != nil || e.transfer == 0 {
		return nil, err
	}
	return ix.follow(ctx, e.transfer, func(e entry) [3]link { return [3]link{e.transfer} }), nil
}

// Connection selects the messages of a frame's CM connection, from REQ to DREP. It is nil if the frame has none.
func (ix *Index) Connection(ctx context.Context, position int) (*Selection, error) {
	e, err := ix.entryOf(position)
	if err == nil && e.connection == 0 && e.repeats != 0 {
		e, err = ix.entryOf(int(e.repeats - 1))
	}
	if err != nil || e.connection == 0 {
		return nil, err
	}
	return ix.follow(ctx, e.connection, func(e entry) [3]link { return [3]link{e.connection, e.repeats} }), nil
}

// follow selects a frame, and each later one that links to a frame already selected.
func (ix *Index) follow(ctx context.Context, first link, links func(entry) [3]link) *Selection {
	return ix.startSelection(ctx, func(ctx context.Context, s *Selection) error {
		return s.addLinked(ctx, []int{int(first - 1)}, links)
	})
}

// addLinked selects the frames at some rising positions, and each that links to a frame already selected.
func (s *Selection) addLinked(ctx context.Context, starts []int, links func(entry) [3]link) error {
	if len(starts) == 0 {
		return nil
	}
	var members bitSet
	for _, start := range starts {
		members.add(start)
	}
	r := s.ix.newReader(readAhead)
	return s.scan(ctx, starts[0], func(position int) (bool, error) {
		e, err := r.entry(position)
		for _, other := range links(e) {
			if members.has(int(other) - 1) {
				members.add(position)
			}
		}
		return members.has(position), err
	})
}
