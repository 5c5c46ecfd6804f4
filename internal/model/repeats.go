package model

import (
	"hash/maphash"

	"madsh/decode"
)

// repeats has a hash of the last thing that was said of each LID. Most of a long capture says the same again, and
// finding that out from the nodes would miss the processor's cache several times. LIDs that share a slot only cost
// time.
type repeats [1 << 12]uint64

var repeatSeed = maphash.MakeSeed()

// isRepeat reports whether a hash is the last one given for a LID, from this source, with no LID lost in between.
func (t *Tracker) isRepeat(table *repeats, lid decode.LID, hash uint64) bool {
	const mixer = 0x9e3779b97f4a7c15
	hash += (uint64(t.moves)<<40 | uint64(t.source.number)<<16 | uint64(lid)) * mixer
	slot := &table[int(lid)%len(table)]
	isSame := *slot == hash
	*slot = hash
	return isSame
}

// isRepeatedRecord is false for a tracker that keeps tables, whose facts have the last frame that gave them.
func (t *Tracker) isRepeatedRecord(lid decode.LID, nodeRecord []byte) bool {
	return !t.Tables && t.isRepeat(&t.lastRecords, lid, maphash.Bytes(repeatSeed, nodeRecord))
}
