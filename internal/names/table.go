package names

import "madsh/decode"

// maxEntries bounds each table, whatever a capture claims. A subnet has at most 49,151 LIDs.
const maxEntries = 1 << 17

func putPlain[K comparable, V any](m map[K]V, key K, value V) {
	if _, known := m[key]; known || len(m) < maxEntries {
		m[key] = value
	}
}

// table is a map that the names of LIDs are made from.
type table[K decode.LID | decode.GUID, V comparable] map[K]entry[V]

type entry[V any] struct {
	value V
	// since is the directory's version that first had the value.
	since uint64
}

func (t table[K, V]) get(key K) V { return t[key].value }

// put needs the directory's lock, and may leave it for a while.
func put[K decode.LID | decode.GUID, V comparable](d *Directory, t table[K, V], key K, value V) {
	old, known := t[key]
	if known && old.value == value || !known && len(t) >= maxEntries {
		return
	}
	if known && d.beforeReplacing != nil {
		d.mu.Unlock()
		d.beforeReplacing()
		d.mu.Lock()
	}
	t[key] = entry[V]{value, d.version.Load() + 1}
	d.changes[slotOf(key)].Add(1)
	d.version.Add(1)
}

// past reads tables as they were at a version, provided that nothing has been replaced since.
type past struct {
	version uint64
	// isOutdated is set once anything later has been passed over.
	isOutdated bool
}

func getAt[K decode.LID | decode.GUID, V comparable](p *past, t table[K, V], key K) (value V) {
	e := t[key]
	if e.since > p.version {
		p.isOutdated = true
		return value
	}
	return e.value
}
