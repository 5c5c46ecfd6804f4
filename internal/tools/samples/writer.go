package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/transport/demo"
	"madsh/internal/transport/replay"
	"madsh/pcap"
	"madsh/umad"
)

// writer joins sessions into one capture, with an order, TIDs and times of its own.
type writer struct {
	out      bytes.Buffer
	zip      *gzip.Writer
	recorder *replay.Recorder
	fabric   *demo.Network
	ports    []umad.Port
	now      time.Time
	tid      decode.TID
	// written has the exchanges so far, so that a step adds only what is new.
	written map[string]bool
	// agents and asked are the LIDs and the counters that the commands have read.
	agents map[decode.LID]bool
	asked  map[string]bool
}

func newWriter(scenario string) (w *writer, err error) {
	w = &writer{written: map[string]bool{}, agents: map[decode.LID]bool{}, asked: map[string]bool{}}
	if w.fabric, err = demo.Open(scenario); err != nil {
		return nil, err
	}
	if w.ports, err = w.fabric.Ports(""); err != nil {
		return nil, err
	}
	w.zip = gzip.NewWriter(&w.out)
	file := pcap.NewWriter(w.zip, pcap.FormatPcapng)
	w.recorder = replay.NewRecorder(func(f *capture.Frame) error { return file.Write(&f.Record) })
	w.recorder.MarkSnapshot()
	w.recorder.Listed("", w.ports, false)
	for i, port := range w.ports {
		// The first is the one that a session gets without -P.
		w.recorder.Opened(port, replay.Opening{Port: min(i, 1) * port.Number})
	}
	return w, nil
}

func (w *writer) addConnection() error {
	stopClock(w.fabric, opened)
	host, err := w.fabric.Attach("", 0)
	if err != nil {
		return err
	}
	defer host.Close()
	packets, err := host.Traffic(0)
	for _, p := range packets {
		err = cmp.Or(err, w.recorder.Packet(p))
	}
	return err
}

func (w *writer) add(path string, now time.Time) error {
	exchanges, err := readExchanges(path)
	if err != nil {
		return err
	}
	for _, e := range exchanges {
		w.noteAsked(e.packets[0])
	}
	return w.write(exchanges, now)
}

func (w *writer) write(exchanges []*exchange, now time.Time) error {
	if now.After(w.now) {
		w.now = now
	}
	before := w.written
	w.written = map[string]bool{}
	for _, e := range exchanges {
		w.written[e.key] = true
		if before[e.key] {
			continue
		}
		w.tid++
		for _, p := range e.packets {
			w.now = w.now.Add(50 * time.Microsecond)
			p.Time = w.now
			p.MAD.SetTID(w.tid)
			if err := w.recorder.Packet(p); err != nil {
				return err
			}
		}
	}
	maps.Copy(w.written, before)
	return nil
}

// exchange is a request and its answer, without their TID.
type exchange struct {
	packets []decode.Packet
	key     string
}

func newExchange(request decode.Packet) *exchange {
	key := fmt.Sprintf("%s %02x %04x", request.Port, byte(^request.MAD.Class()), uint16(request.Dst.LID))
	return &exchange{key: key}
}

func (e *exchange) add(p decode.Packet) {
	p.MAD.SetTID(0)
	e.packets = append(e.packets, p)
	e.key += string(p.MAD.Route()) + string(p.MAD)
}

// readExchanges sorts a session's exchanges, whose order differs from run to run.
func readExchanges(path string) ([]*exchange, error) {
	file, err := capture.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var all []*exchange
	byTID := map[decode.TID]*exchange{}
	for f := new(capture.Frame); ; {
		if err := file.Next(f); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		p := f.Clone().Packet
		e := byTID[f.MAD.TID()]
		if e == nil {
			e = newExchange(p)
			all = append(all, e)
			byTID[f.MAD.TID()] = e
		}
		e.add(p)
	}
	slices.SortFunc(all, func(a, b *exchange) int { return cmp.Compare(a.key, b.key) })
	return all, nil
}
