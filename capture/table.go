package capture

import (
	"math/bits"
	"math/rand/v2"

	"madsh/internal/pipeline/agelist"
)

// table holds a value for each exchange, in order of age, and reuses the
// memory of those that it has removed.
type table[V any] struct {
	// byTID has nearly everything, under a key that is quick to hash. Those
	// that find their place there taken, as when two hosts use one TID, go in crowded.
	byTID   tidIndex[V]
	crowded map[exchange]*entry[V]
	byAge   agelist.List[entry[V]]
	// spare are removed entries, chained.
	spare *entry[V]
}

type entry[V any] struct {
	short   uint64
	chained *entry[V]
	place   agelist.Place[entry[V]]
	key     exchange
	crowded bool
	value   V
}

func newTable[V any]() table[V] {
	return table[V]{byTID: newTIDIndex[V](), crowded: map[exchange]*entry[V]{}}
}

func (t *table[V]) len() int { return t.byTID.count + len(t.crowded) }

// exact returns the entry with this very key, or nil.
func (t *table[V]) exact(key *exchange) *entry[V] {
	if e := t.byTID.get(key.short()); e != nil && e.key == *key {
		return e
	}
	if len(t.crowded) == 0 {
		return nil
	}
	return t.crowded[*key]
}

// near returns the entry with this key, or else one that may be it, or nil.
func (t *table[V]) near(key *exchange) *entry[V] {
	if len(t.crowded) > 0 {
		if e := t.crowded[*key]; e != nil {
			return e
		}
	}
	if e := t.byTID.get(key.short()); e != nil && e.key.mayBe(key) {
		return e
	}
	return nil
}

// add enters a key that is not in the table. The entry's value is left over from its last use.
func (t *table[V]) add(key *exchange) *entry[V] {
	e := t.spare
	if e == nil {
		e = new(entry[V])
	}
	t.spare = e.chained
	e.key, e.short = *key, key.short()
	e.crowded = !t.byTID.put(e)
	if e.crowded {
		t.crowded[*key] = e
	}
	t.byAge.Add(&e.place, e)
	return e
}

// remove takes an entry out. Its value can be read until the next add.
func (t *table[V]) remove(e *entry[V]) {
	if e.crowded {
		delete(t.crowded, e.key)
	} else {
		t.byTID.delete(e)
	}
	t.byAge.Remove(&e.place)
	e.chained, t.spare = t.spare, e
}

// touch makes an entry the newest.
func (t *table[V]) touch(e *entry[V]) {
	t.byAge.Remove(&e.place)
	t.byAge.Add(&e.place, e)
}

func (t *table[V]) oldest() *entry[V] { return t.byAge.Oldest() }

// tidIndex is a hash table of entries by their keys' short forms. Nearly every
// MAD adds or removes one, which a Go map made the dearest step of pairing.
type tidIndex[V any] struct {
	buckets []*entry[V]
	count   int
	// multiplier is random, so that no capture can put its TIDs in one bucket.
	multiplier uint64
}

const fewestBuckets = 256

func newTIDIndex[V any]() tidIndex[V] {
	return tidIndex[V]{buckets: make([]*entry[V], fewestBuckets), multiplier: rand.Uint64() | 1}
}

// link returns the pointer that leads to a key's entry, or to the nil where it would go.
func (x *tidIndex[V]) link(short uint64) **entry[V] {
	// A run of TIDs gets a run of buckets, so few cache lines pass from core to core.
	run, _ := bits.Mul64(short/fewestBuckets*x.multiplier, uint64(len(x.buckets)))
	link := &x.buckets[(run+short%fewestBuckets)&uint64(len(x.buckets)-1)]
	for *link != nil && (*link).short != short {
		link = &(*link).chained
	}
	return link
}

func (x *tidIndex[V]) get(short uint64) *entry[V] { return *x.link(short) }

// put is false if the entry's place is taken.
func (x *tidIndex[V]) put(e *entry[V]) bool {
	link := x.link(e.short)
	if *link != nil {
		return false
	}
	*link = e
	e.chained = nil
	x.count++
	if 4*x.count > len(x.buckets) {
		x.grow()
	}
	return true
}

func (x *tidIndex[V]) grow() {
	old := x.buckets
	x.buckets = make([]*entry[V], 2*len(old))
	for _, e := range old {
		for e != nil {
			moved := e
			e = e.chained
			moved.chained = nil
			*x.link(moved.short) = moved
		}
	}
}

func (x *tidIndex[V]) delete(e *entry[V]) {
	*x.link(e.short) = e.chained
	x.count--
}
