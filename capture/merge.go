package capture

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// Merge returns a source of the frames of several others, in order of time. Its
// numbers count through the packets of them all. A source that fails ends only
// itself, and its error comes when the rest have ended.
//
// A [Stream] tells capture points apart by their Port, so sources from
// different hosts should name their ports differently.
func Merge(sources ...Source) Source {
	if len(sources) == 1 {
		return sources[0]
	}
	m := &merged{sources: sources}
	for i, source := range sources {
		m.spent = append(m.spent, &head{source: source, order: i})
	}
	return m
}

type merged struct {
	sources []Source
	// queue has the heads that hold a frame, the earliest last, and spent those that must read their next.
	queue, spent []*head
	number       int
	errs         []error
}

// head is a source's next frame.
type head struct {
	source Source
	order  int
	frame  Frame
	// counted is how many of the source's packets have been given numbers.
	counted int
}

func (m *merged) Next(f *Frame) error {
	for _, h := range m.spent {
		m.advance(h)
	}
	m.spent = m.spent[:0]
	if len(m.queue) == 0 {
		return cmp.Or(errors.Join(m.errs...), io.EOF)
	}
	h := m.queue[len(m.queue)-1]
	m.queue = m.queue[:len(m.queue)-1]
	m.spent = append(m.spent, h)
	m.number += max(1, h.frame.Number-h.counted)
	h.counted = h.frame.Number
	*f = h.frame
	f.Number = m.number
	f.input = h.order
	return nil
}

// advance reads a source's next frame, and queues it if there is one.
func (m *merged) advance(h *head) {
	h.frame = Frame{}
	if err := h.source.Next(&h.frame); err == nil {
		at, _ := slices.BinarySearchFunc(m.queue, h, latestFirst)
		m.queue = slices.Insert(m.queue, at, h)
	} else if !errors.Is(err, io.EOF) {
		m.errs = append(m.errs, err)
	}
}

func latestFirst(a, b *head) int { return cmp.Or(b.frame.Time.Compare(a.frame.Time), b.order-a.order) }

func (m *merged) Close() error {
	var errs []error
	for _, source := range m.sources {
		errs = append(errs, source.Close())
	}
	return errors.Join(errs...)
}
