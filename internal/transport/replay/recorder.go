package replay

import (
	"fmt"
	"sync"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/pcap"
	"madsh/umad"
)

// Recorder turns a session's MADs into frames, and adds the notes that a replay needs. It is safe for concurrent
// use.
type Recorder struct {
	write func(*capture.Frame) error

	mu      sync.Mutex
	pending []note
	ports   map[string]umad.Port
	current string // the port that was noted last
	dropped int    // notes that were too long
}

// NewRecorder returns a recorder that gives each frame to write, one at a time.
func NewRecorder(write func(*capture.Frame) error) *Recorder {
	return &Recorder{write: write, ports: map[string]umad.Port{}}
}

// Packet records a message as a transport sent or delivered it.
func (r *Recorder) Packet(p decode.Packet) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Classic pcap has no field for a packet's port.
	if port, known := r.ports[p.Port]; known && p.Port != r.current && p.Direction == decode.Sent {
		r.turnTo(port)
	}
	f := capture.Frame{Packet: p}
	segments := p.MAD.OnWire()
	for i, segment := range segments {
		f.MAD = segment
		if len(segments) > 1 {
			// Number the segments as a capture.Stream does, so that the writer can hide a key that spans two of
			// them.
			f.Number = i + 1
			f.Transfer = 1
		}
		if i == len(segments)-1 {
			f.Message = p.MAD
		}
		f.Record = pcap.Frame(&f.Packet)[0]
		if len(r.pending) > 0 && len(f.MAD) >= decode.Size {
			r.pending = r.attachNotes(&f.Record, r.pending)
		}
		if err := r.write(&f); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes the notes that no MAD has followed.
func (r *Recorder) Finish() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.pending) > 0 {
		f := capture.Frame{Record: bareRecord(time.Now())}
		r.pending = r.attachNotes(&f.Record, r.pending)
		if err := r.write(&f); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) turnTo(port umad.Port) {
	r.current = port.Name()
	r.ports[r.current] = port
	r.pending = append(r.pending, note{Port: new(notePort(port))})
}

func (r *Recorder) note(n note) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, n)
}

// Opened notes how the session chose a port.
func (r *Recorder) Opened(port umad.Port, how Opening) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turnTo(port)
	r.pending = append(r.pending, note{Opened: &how})
}

// Refused notes that a port could not be opened, and whether the user had asked wrongly.
func (r *Recorder) Refused(how Opening, err error, mistyped bool) {
	r.note(note{Refused: &refusalNote{how, err.Error(), mistyped}})
}

// Listed notes the local ports, as listed under -C adapter. Opens says that to
// list them, the session opens one.
func (r *Recorder) Listed(adapter string, ports []umad.Port, opens bool) {
	listing := listingNote{Adapter: adapter, Opens: opens}
	for _, port := range ports {
		listing.Ports = append(listing.Ports, notePort(port))
	}
	r.note(note{Listing: &listing})
}

// Noticed notes what the session said when it found the fabric.
func (r *Recorder) Noticed(notices []string) {
	if len(notices) > 0 {
		r.note(note{Notices: notices})
	}
}

// MarkSnapshot notes that the capture is meant to describe the whole fabric.
func (r *Recorder) MarkSnapshot() { r.note(note{Snapshot: true}) }

// HasNotes reports whether [Recorder.Finish] has anything to write.
func (r *Recorder) HasNotes() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pending) > 0
}

// Gap returns an error if any note was too long to record. Call it after [Recorder.Finish].
func (r *Recorder) Gap() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped == 0 {
		return nil
	}
	return errDropped(r.dropped)
}

func errDropped(count int) error {
	return fmt.Errorf("the recording has every MAD, but lacks %d of its notes on the local ports, "+
		"past the limit of %d bytes each, so a replay may differ from the session", count, maxNotes)
}
