// Package agelist keeps things in the order in which they were last heard of.
// Unlike container/list, it allocates nothing: each thing holds its own [Place].
package agelist

import "iter"

// Place is a value's place in a list.
type Place[T any] struct {
	older, newer *Place[T]
	value        *T
}

// List is empty at its zero value.
type List[T any] struct{ oldest, newest *Place[T] }

// Add makes a value the newest, at a place that is in no list.
func (l *List[T]) Add(p *Place[T], value *T) {
	p.older = l.newest
	p.newer = nil
	p.value = value
	if l.newest == nil {
		l.oldest = p
	} else {
		l.newest.newer = p
	}
	l.newest = p
}

// Remove takes out a place that is in the list.
func (l *List[T]) Remove(p *Place[T]) {
	if p.older == nil {
		l.oldest = p.newer
	} else {
		p.older.newer = p.newer
	}
	if p.newer == nil {
		l.newest = p.older
	} else {
		p.newer.older = p.older
	}
}

// Oldest returns the oldest value, or nil.
func (l *List[T]) Oldest() *T {
	if l.oldest == nil {
		return nil
	}
	return l.oldest.value
}

// All yields the values, oldest first.
func (l *List[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for p := l.oldest; p != nil && yield(p.value); {
			p = p.newer
		}
	}
}
