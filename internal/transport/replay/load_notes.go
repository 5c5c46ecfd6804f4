package replay

import (
	"cmp"
	"fmt"
	"slices"

	"madsh/capture"
	"madsh/internal/text"
	"madsh/pcap"
)

// notedFile is a [capture.Source] that also gives the records which hold only notes. A stream may hold frames back,
// so their notes wait here until they come out of it.
type notedFile struct {
	reader   *pcap.Reader
	deframer pcap.Deframer
	// first is the frame that was read to see whether the file is a recording, or nil once it has been given.
	first       *capture.Frame
	firstErr    error
	isRecording bool

	waiting []frameNotes
	// size estimates the memory of all the notes so far.
	size, limit int
}

type frameNotes struct {
	frame int
	notes []note
}

func openNoted(reader *pcap.Reader, limit int) *notedFile {
	s := &notedFile{reader: reader, limit: limit, first: new(capture.Frame)}
	s.firstErr = s.read(s.first)
	return s
}

func (s *notedFile) Next(f *capture.Frame) error {
	if s.first == nil {
		return s.read(f)
	}
	*f = *s.first
	s.first = nil
	return s.firstErr
}

func (s *notedFile) read(f *capture.Frame) error {
	for {
		if err := s.reader.Next(&f.Record); err != nil {
			return err
		}
		all, err := readNotes(&f.Record)
		if err != nil {
			return err
		}
		if len(all) > 0 {
			s.waiting = append(s.waiting, frameNotes{f.Record.Number, all})
			s.size += len(all)*noteCost + 2*len(f.Record.Data)
			s.isRecording = s.isRecording || slices.ContainsFunc(all, func(n note) bool { return n.Port != nil })
		}
		if s.size > s.limit {
			return errFull(fmt.Sprintf("by frame %d its notes take", f.Record.Number), s.limit)
		}
		if s.deframer.Deframe(&f.Record, &f.Packet) == pcap.IsMAD || len(all) > 0 {
			f.Number = f.Record.Number
			if s.isRecording {
				// A recording is of one capture point. With no record, a quick retry is not taken for a merged copy.
				f.Record = pcap.Record{}
			}
			return nil
		}
	}
}

func (s *notedFile) Close() error { return nil }

// applyNotes applies the notes of a frame, and of those before it.
func (l *loader) applyNotes(frame int) error {
	for s := l.file; len(s.waiting) > 0 && s.waiting[0].frame <= frame; s.waiting = s.waiting[1:] {
		next := s.waiting[0]
		for i := range next.notes {
			if !l.applyNote(&next.notes[i]) {
				return errDamagedNotes(next.frame)
			}
		}
	}
	return nil
}

// applyNote updates the capture with a note, and reports whether the note is well formed.
func (l *loader) applyNote(n *note) bool {
	if n.Port != nil {
		port, err := n.Port.port()
		if err != nil {
			return false
		}
		l.current = l.localPortOf(port.Name() + " " + port.NodeGUID.String())
		if states := l.current.states; len(states) == 0 || !samePort(states[len(states)-1].Port, port) {
			l.current.states = append(states, portState{port, l.lastAttempt()})
		}
	}
	if n.Opened != nil && l.current != nil {
		l.openings = append(l.openings, opening{*n.Opened, l.current})
	}
	if n.Refused != nil {
		l.refusals = append(l.refusals, *n.Refused)
	}
	if n.Listing != nil {
		list := listing{adapter: n.Listing.Adapter, opens: n.Listing.Opens, after: l.lastAttempt()}
		for _, noted := range n.Listing.Ports {
			port, err := noted.port()
			if err != nil {
				return false
			}
			list.ports = append(list.ports, port)
		}
		l.listings = append(l.listings, list)
	}
	l.notices = append(l.notices, n.Notices[:min(len(n.Notices), maxNotices-len(l.notices))]...)
	l.missing = cmp.Or(l.missing, text.Printable(n.Missing))
	for _, lid := range n.Unroutable {
		l.smpsPass[lid] = false
	}
	for _, lid := range n.SMPOnly {
		l.smpsPass[lid] = true
	}
	if n.Dropped {
		l.dropped++
	}
	l.isSnapshot = l.isSnapshot || n.Snapshot
	if i, known := l.byTID[n.TID]; known && (n.Late || n.Failed != "" || n.Incomplete != "") {
		l.attempts[i].late = n.Late
		l.failures[i] = failure{n.Incomplete, n.Failed}
	}
	return true
}
