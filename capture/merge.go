package capture

import (
	"container/heap"
	"errors"
	"io"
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
	return &merged{sources: sources}
}

type merged struct {
	sources []Source
	queue   heads
	started bool
	number  int
	errs    []error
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
	switch {
	case !m.started:
		m.started = true
		for i, source := range m.sources {
			if h := (&head{source: source, order: i}); m.advance(h) {
				heap.Push(&m.queue, h)
			}
		}
	case len(m.queue) == 0:
	case m.advance(m.queue[0]):
		heap.Fix(&m.queue, 0)
	default:
		heap.Pop(&m.queue)
	}
	if len(m.queue) == 0 {
		if len(m.errs) > 0 {
			return errors.Join(m.errs...)
		}
		return io.EOF
	}
	h := m.queue[0]
	m.number += max(1, h.frame.Number-h.counted)
	h.counted = h.frame.Number
	*f = h.frame
	f.Number = m.number
	f.input = h.order
	return nil
}

func (m *merged) advance(h *head) bool {
	h.frame = Frame{}
	err := h.source.Next(&h.frame)
	if err != nil && !errors.Is(err, io.EOF) {
		m.errs = append(m.errs, err)
	}
	return err == nil
}

func (m *merged) Close() error {
	var errs []error
	for _, source := range m.sources {
		errs = append(errs, source.Close())
	}
	return errors.Join(errs...)
}

type heads []*head

func (q heads) Len() int      { return len(q) }
func (q heads) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *heads) Push(h any)   { *q = append(*q, h.(*head)) }

func (q heads) Less(i, j int) bool {
	if order := q[i].frame.Time.Compare(q[j].frame.Time); order != 0 {
		return order < 0
	}
	return q[i].order < q[j].order
}

func (q *heads) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
