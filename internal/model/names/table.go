package names

import "madsh/decode"

// maxEntries bounds each table, whatever a capture claims. A subnet has at most 49,151 LIDs.
const maxEntries = 1 << 17

func put[K comparable, V any](d *Directory, m map[K]V, key K, value V) {
	if _, known := m[key]; known || len(m) < maxEntries {
		m[key] = value
	} else {
		d.unlearnt.Add(1)
	}
}

// Unlearnt counts the times that a name or an address was not kept, because its table was full.
func (d *Directory) Unlearnt() int {
	if d == nil {
		return 0
	}
	return int(d.unlearnt.Load())
}

// fact is something that the names of LIDs are made from.
type fact[V comparable] struct {
	value V
	// since is the directory's version that first had the value, or 0 if there is none.
	since uint64
}

// set needs the directory's lock, and may leave it for a while. Slot is that of the fact's LID or node.
func (f *fact[V]) set(d *Directory, slot uint16, value V) {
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
	d.changes[slot].Add(1)
	d.version.Add(1)
}

// past reads facts as they were at a version, provided that nothing has been replaced since.
type past struct {
	version uint64
	// isOutdated is set once anything later has been passed over.
	isOutdated bool
}

func (f *fact[V]) at(p *past) (value V) {
	switch {
	case f == nil:
	case f.since > p.version:
		p.isOutdated = true
	default:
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
