package replay

import (
	"io"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/text"
	"madsh/pcap"
)

// MarkIncomplete notes what a snapshot lacks, which its replay will say.
func (r *Recorder) MarkIncomplete(missing string) { r.note(note{Missing: missing}) }

// Skipped notes the LIDs that a snapshot did not query, so that requests to them time out in a replay too.
func (r *Recorder) Skipped(lids []fabric.Unroutable) {
	const lidsInNote = 4096 // at six bytes each, well within maxNotes
	for some := range slices.Chunk(lids, lidsInNote) {
		var n note
		for _, skipped := range some {
			if skipped.SMPsPass {
				n.SMPOnly = append(n.SMPOnly, skipped.LID)
			} else {
				n.Unroutable = append(n.Unroutable, skipped.LID)
			}
		}
		r.note(n)
	}
}

func (c *Capture) isUnroutable(r request) bool {
	smpsPass, skipped := c.smpsPass[r.to.LID]
	return skipped && (!smpsPass || !r.mad.Class().IsSMP())
}

// IsIncompleteSnapshot reports whether a stream is a snapshot which says that it lacks something.
func IsIncompleteSnapshot(stream io.Reader) bool { return MissingFrom(stream) != "" }

// MissingFrom returns what a snapshot says that it lacks, or "".
func MissingFrom(stream io.Reader) string {
	reader, err := pcap.NewReader(stream)
	if err != nil {
		return ""
	}
	for record := new(pcap.Record); reader.Next(record) == nil; {
		notes, err := readNotes(record)
		if err != nil {
			return ""
		}
		if i := slices.IndexFunc(notes, func(n note) bool { return n.Missing != "" }); i >= 0 {
			return text.Printable(notes[i].Missing)
		}
	}
	return ""
}
