package replay

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/text"
	"madsh/pcap"
	"madsh/umad"
)

// What a session knows beside its MADs is stored in notes: a JSON object in the padding of an ERF record, after
// the packet. Readers skip padding, so a recording shows only its MADs, in both pcap and pcapng.
const (
	noteMagic    = "madsh notes\n"
	notesVersion = 1

	erfHeaderSize = 16
	erfProvenance = 27
	// maxNotes leaves room for the packet in a record's 16-bit length.
	maxNotes = 60_000
)

type notes struct {
	Version int    `json:"version"`
	Notes   []note `json:"notes"`
}

// note has one of its fields, or TID and one of those that follow it.
type note struct {
	// Port is the port of the MADs that follow, as it now is.
	Port    *portNote    `json:"port,omitempty"`
	Opened  *Opening     `json:"opened,omitempty"`
	Refused *refusalNote `json:"refused,omitempty"`
	Listing *listingNote `json:"ports,omitempty"`
	// Notices were printed when the fabric was found.
	Notices []string `json:"notices,omitempty"`
	// Snapshot says that the capture was made to describe the whole fabric.
	Snapshot bool `json:"snapshot,omitempty"`
	// Missing says what a snapshot could not read.
	Missing string `json:"missing,omitempty"`
	// Unroutable are LIDs to which a snapshot sent nothing, since no answer could
	// have come. SMPOnly are those to which it sent nothing but SMPs.
	Unroutable []decode.LID `json:"unroutable,omitempty"`
	SMPOnly    []decode.LID `json:"smp_only,omitempty"`
	// Dropped stands for a note that was too long to record.
	Dropped bool `json:"dropped,omitempty"`

	TID uint32 `json:"tid,omitempty"`
	// Failed is why the request could not be sent, and Incomplete why its answer is not whole.
	Failed     string `json:"failed,omitempty"`
	Incomplete string `json:"incomplete,omitempty"`
	// Late says that the answer came after its sender had given up.
	Late bool `json:"late,omitempty"`
}

// Opening says how a session chose the port that was noted last.
type Opening struct {
	// Adapter and Port are what -C and -P asked for.
	Adapter string `json:"adapter,omitempty"`
	Port    int    `json:"port,omitempty"`
	// Announced says that the session told its user which port it chose.
	Announced bool `json:"announced,omitempty"`
}

// refusalNote is a port that could not be opened.
type refusalNote struct {
	Opening
	Reason string `json:"reason"`
	// Mistyped says that the user named a port that does not exist.
	Mistyped bool `json:"mistyped,omitempty"`
}

type listingNote struct {
	// Adapter is what -C asked for.
	Adapter string     `json:"adapter,omitempty"`
	Ports   []portNote `json:"ports"`
	// Opens says that the fabric cannot list its ports without opening one.
	Opens bool `json:"opens,omitempty"`
}

// portNote is the stored form of a [umad.Port]. It is a separate type so that the format stays when that one
// changes.
type portNote struct {
	Adapter       string        `json:"adapter"`
	Number        int           `json:"number"`
	Ethernet      bool          `json:"ethernet,omitempty"`
	SMPOnly       bool          `json:"smp_only,omitempty"`
	State         uint8         `json:"state"`
	PhysicalState string        `json:"physical_state"`
	Rate          string        `json:"rate"`
	LID           decode.LID    `json:"lid"`
	LMC           uint8         `json:"lmc"`
	SMLID         decode.LID    `json:"sm_lid"`
	SMSL          uint8         `json:"sm_sl"`
	NodeGUID      string        `json:"node_guid"`
	GID           string        `json:"gid"`
	PKeys         []decode.PKey `json:"pkeys"`
}

func notePort(p umad.Port) portNote {
	keys := p.PKeys
	for len(keys) > 1 && keys[len(keys)-1] == 0 {
		keys = keys[:len(keys)-1]
	}
	return portNote{
		p.Adapter, p.Number, p.Ethernet, p.SMPOnly, uint8(p.State), p.PhysicalState, p.Rate,
		p.LID, p.LMC, p.SMLID, p.SMSL, p.NodeGUID.String(), p.GID.String(), keys,
	}
}

func (n *portNote) port() (umad.Port, error) {
	guid, err := decode.ParseGUID(n.NodeGUID)
	if err != nil {
		return umad.Port{}, err
	}
	gid, err := decode.ParseGID(n.GID)
	const maxLMC = 7
	return umad.Port{
		Adapter: text.Printable(n.Adapter), Number: n.Number, Ethernet: n.Ethernet, SMPOnly: n.SMPOnly,
		State: umad.PortState(n.State), PhysicalState: text.Printable(n.PhysicalState), Rate: text.Printable(n.Rate),
		LID: n.LID, LMC: min(n.LMC, maxLMC), SMLID: n.SMLID, SMSL: n.SMSL, NodeGUID: guid, GID: gid, PKeys: n.PKeys,
	}, err
}

func samePort(a, b umad.Port) bool {
	return a.Adapter == b.Adapter && a.Number == b.Number && a.State == b.State && a.PhysicalState == b.PhysicalState &&
		a.Rate == b.Rate && a.LID == b.LID && a.LMC == b.LMC && a.SMLID == b.SMLID && a.SMSL == b.SMSL &&
		a.NodeGUID == b.NodeGUID && a.GID == b.GID && slices.Equal(a.PKeys, b.PKeys)
}

// attachNotes puts as many notes as fit after a whole ERF record's packet, and
// returns the others. A note that could never fit is replaced by one that says so.
func (r *Recorder) attachNotes(record *pcap.Record, pending []note) (rest []note) {
	for count := len(pending); count > 0; count /= 2 {
		text, err := json.Marshal(notes{notesVersion, pending[:count]})
		if err != nil || len(text) > maxNotes {
			continue
		}
		record.Data = append(append(record.Data, noteMagic...), text...)
		record.Length = len(record.Data)
		binary.BigEndian.PutUint16(record.Data[10:], uint16(len(record.Data)))
		return pending[count:]
	}
	r.dropped++
	pending[0] = note{Dropped: true}
	return r.attachNotes(record, pending)
}

// bareRecord carries the notes that no MAD follows. It is ERF's record for
// metadata, holding only a comment that says what it is.
func bareRecord(now time.Time) pcap.Record {
	const tags = "\xff\x00\x00\x04\x00\x00\x00\x18" + "\x00\x01\x00\x0b" + "madsh notes\x00"
	b := binary.LittleEndian.AppendUint64(nil, uint64(now.Unix())<<32+uint64(now.Nanosecond())*math.MaxUint32/1e9)
	b = append(b, erfProvenance, 0x04, 0, erfHeaderSize+byte(len(tags)), 0, 0, 0, byte(len(tags)))
	return pcap.Record{Time: now, Link: pcap.LinkERF, Data: append(b, tags...)}
}

// readNotes returns the notes in a record's padding, if it has any.
func readNotes(r *pcap.Record) ([]note, error) {
	if r.Link != pcap.LinkERF || len(r.Data) < erfHeaderSize {
		return nil, nil
	}
	end := erfHeaderSize + int(binary.BigEndian.Uint16(r.Data[14:]))
	text, found := bytes.CutPrefix(r.Data[min(end, len(r.Data)):], []byte(noteMagic))
	if !found {
		return nil, nil
	}
	var all notes
	err := json.Unmarshal(bytes.TrimRight(text, "\x00"), &all)
	if all.Version > notesVersion {
		return nil, fmt.Errorf("its notes are of version %d, and this madsh reads version %d: use a newer one",
			all.Version, notesVersion)
	}
	if err != nil || all.Version < 1 {
		return nil, errDamagedNotes(r.Number)
	}
	return all.Notes, nil
}

func errDamagedNotes(frame int) error {
	return fmt.Errorf("the notes on the local port in frame %d are damaged: "+
		"`decode FILE -Y 'frame != %[1]d' -w OUT` leaves them out", frame)
}
