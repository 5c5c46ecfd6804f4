package names

import (
	"math"

	"madsh/decode"
)

// maxEntries bounds each table, whatever a capture claims. A subnet has at most 49,151 LIDs.
const maxEntries = 1 << 17

func put[K comparable, V any](d *Directory, m map[K]V, key K, value V) {
	if _, known := m[key]; known || len(m) < maxEntries {
		m[key] = value
	} else {
		d.dropped.Add(1)
	}
}

// Unlearnt counts the times that a name or an address was not kept, because its table was full.
func (d *Directory) Unlearnt() int {
	if d == nil {
		return 0
	}
	return int(d.dropped.Load())
}

// fact is something that the names of LIDs are made from.
type fact[V comparable] struct {
	value V
	// since is the directory's version that first had the value, or 0 if there is none.
	since uint64
}

// set needs the directory's lock, and releases it while beforeReplacing runs.
func (f *fact[V]) set(d *Directory, value V) {
	if f.since != 0 && f.value == value {
		return
	}
	if f.since != 0 && d.beforeReplacing != nil {
		d.mu.Unlock()
		d.beforeReplacing()
		d.mu.Lock()
	}
	f.value = value
	f.since = d.version.Load() + 1
	d.version.Add(1)
}

// latest is the version that includes every fact.
const latest = math.MaxUint64

// at returns the value, or zero if it was set after a version.
func (f *fact[V]) at(version uint64) (value V) {
	if f != nil && f.since <= version {
		value = f.value
	}
	return value
}

type lidFacts struct {
	owner, port fact[decode.GUID]
	// name is for where only the description is known.
	name fact[string]
}

// lidTable is in pages, since a subnet's LIDs mostly lie together.
type lidTable [256]*[256]lidFacts

// noFacts is never written.
var noFacts lidFacts

func (t *lidTable) read(lid decode.LID) *lidFacts {
	if page := t[lid>>8]; page != nil {
		return &page[lid&0xff]
	}
	return &noFacts
}

func (t *lidTable) write(lid decode.LID) *lidFacts {
	if t[lid>>8] == nil {
		t[lid>>8] = new([256]lidFacts)
	}
	return t.read(lid)
}
