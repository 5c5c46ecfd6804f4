package names

import "madsh/decode"

// changeSlots is how many counters the changes to LIDs and nodes are spread over.
const changeSlots = 1 << 12

func slotOf[Key decode.LID | decode.GUID](key Key) uint16 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return uint16(uint64(key) * goldenRatio >> 32 % changeSlots)
}

// Stamp is what a LID's name was made from. While a capture teaches names, the
// directory's version changes all the time, but few stamps cease to hold.
type Stamp struct {
	slots   [3]uint16
	changes uint32
}

// StampedLID is [Directory.LID] for a reader that caches, and may lag behind a writer.
// It leaves out what was added after a version.
func (d *Directory) StampedLID(lid decode.LID, version uint64) (string, Stamp) {
	if d == nil {
		return "", Stamp{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	then := past{version: version}
	name, guids := d.nameOfLID(lid, &then)
	stamp := Stamp{slots: [3]uint16{slotOf(lid), slotOf(guids[0]), slotOf(guids[1])}}
	stamp.changes = d.changesIn(stamp.slots)
	if then.isOutdated {
		stamp.changes--
	}
	return name, stamp
}

// Holds reports whether the name that came with a stamp is sure to be the same.
func (d *Directory) Holds(stamp Stamp) bool {
	return d == nil || d.changesIn(stamp.slots) == stamp.changes
}

func (d *Directory) changesIn(slots [3]uint16) uint32 {
	return d.changes[slots[0]].Load() + d.changes[slots[1]].Load() + d.changes[slots[2]].Load()
}
