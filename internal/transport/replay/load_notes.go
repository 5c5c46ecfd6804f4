package replay

import (
	"cmp"

	"madsh/capture"
	"madsh/pcap"
)

// Next makes the loader a [capture.Source] that also gives the records which hold only notes.
func (l *loader) Next(f *capture.Frame) error {
	for {
		if err := l.reader.Next(&f.Record); err != nil {
			return err
		}
		all, err := readNotes(&f.Record)
		for i := 0; err == nil && i < len(all); i++ {
			l.indexBytes += noteCost
			if !l.applyNote(&all[i]) {
				err = errDamagedNotes(f.Record.Number)
			}
		}
		if err != nil {
			return err
		}
		if len(all) > 0 {
			l.indexBytes += 2 * len(f.Record.Data)
		}
		if l.deframer.Deframe(&f.Record, &f.Packet) == pcap.IsMAD || len(all) > 0 {
			f.Number = f.Record.Number
			if l.current != nil {
				// A recording is of one capture point. With no record, a quick retry is not taken for a merged copy.
				f.Record = pcap.Record{}
			}
			return nil
		}
	}
}

func (l *loader) Close() error { return nil }

// applyNote updates the capture with a note, and reports whether the note is well formed.
func (l *loader) applyNote(n *note) bool {
	if n.Port != nil {
		port, err := n.Port.port()
		if err != nil {
			return false
		}
		l.current = l.localPortOf(port.Name() + " " + port.NodeGUID.String())
		if states := l.current.states; len(states) == 0 || !samePort(states[len(states)-1].Port, port) {
			l.current.states = append(states, portState{port, l.lastTry()})
		}
	}
	if n.Opened != nil && l.current != nil {
		l.openings = append(l.openings, opening{*n.Opened, l.current})
	}
	if n.Refused != nil {
		l.refusals = append(l.refusals, *n.Refused)
	}
	if n.Listing != nil {
		list := listing{adapter: n.Listing.Adapter, opens: n.Listing.Opens, after: l.lastTry()}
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
	l.missing = cmp.Or(l.missing, printable(n.Missing))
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
