// Package tracefs reads the MAD layer's stock trace events, which hold each
// MAD's common header and no more. It works where eBPF does not.
package tracefs

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"madsh/capture/internal/live"
	"madsh/decode"
	"madsh/internal/text"
)

const receiveEvent = "ib_mad_recv_done_handler"

var events = []string{"ib_mad_ib_send_mad", "ib_mad_send_done_resend", receiveEvent}

// A traced event is one line of the trace.
type traced struct {
	live.Event
	sinceBoot time.Duration
	device    uint32 // the kernel's index of the adapter
	header    [decode.HeaderSize]byte
}

// parse reads a line such as this one, and reports whether it was a whole event:
//
//	task-7 [001] ..... 12.000345: ib_mad_recv_done_handler: 0:1 QP1 : ... hdr : base_ver 0x01 class 0x03 ... slid 0x00000002 src QP1, sl 0
func (t *traced) parse(line string) bool {
	// Searching from the right passes over the task's name, which is the task's to choose.
	at := strings.LastIndex(line, ": ib_mad_")
	if at < 0 {
		return false
	}
	seconds := line[strings.LastIndexByte(line[:at], ' ')+1 : at]
	event, rest, _ := strings.Cut(line[at+2:], ": ")
	where, rest, _ := strings.Cut(rest, " ")
	device, port, _ := strings.Cut(where, ":")
	_, rest, _ = strings.Cut(rest, "hdr : ")

	whole := true
	number := func(digits string, size int) uint64 {
		n, err := strconv.ParseUint(digits, 0, size)
		whole = whole && err == nil
		return n
	}
	// next reads the value after a name. The names are taken in the order in which they are printed.
	next := func(name string, size int) uint64 {
		_, rest, _ = strings.Cut(rest, name)
		end := strings.IndexAny(rest, " ,\n")
		if end < 0 {
			end = len(rest)
		}
		return number(rest[:end], size)
	}

	var err error
	t.sinceBoot, err = time.ParseDuration(seconds + "s")
	t.device = uint32(number(device, 32))
	t.Event = live.Event{Port: int(number(port, 8)), PKeyIndex: live.NoPKeyIndex}
	header := t.header[:0]
	for _, name := range []string{"base_ver ", "class ", "class_ver ", "method "} {
		header = append(header, byte(next(name, 8)))
	}
	header = binary.BigEndian.AppendUint16(header, uint16(next("status ", 16)))
	header = binary.BigEndian.AppendUint16(header, uint16(next("class_specific ", 16)))
	header = binary.BigEndian.AppendUint64(header, next("tid ", 64))
	header = binary.BigEndian.AppendUint32(header, uint32(next("attr_id ", 16))<<16)
	t.MAD = binary.BigEndian.AppendUint32(header, uint32(next("attr_mod ", 32)))
	if event == receiveEvent {
		t.Direction = decode.Received
		t.Peer.LID = decode.LID(next("slid ", 32))
		t.Peer.QP = decode.QPN(next("src QP", 24))
		t.SL = uint8(next("sl ", 8))
	} else {
		t.Direction = decode.Sent
		dlid := uint32(next("dlid ", 32))
		if dlid > 0xffff { // the kernel swaps its bytes by mistake
			dlid = bits.ReverseBytes32(dlid)
		}
		t.Peer.LID = decode.LID(dlid)
		t.SL = uint8(next("sl ", 8))
		t.Peer.QP = decode.QPN(next("qn ", 24)) // spelt "rpqn"
	}
	return whole && err == nil
}

// filter writes a selection in the language of trace event filters.
func filter(s live.Selection) string {
	var terms []string
	anyOf := func(tests []string) {
		if len(tests) > 0 {
			terms = append(terms, "("+strings.Join(tests, " || ")+")")
		}
	}
	anyOf(text.Each(s.Classes, func(class decode.Class) string { return fmt.Sprintf("mgmt_class == %d", class) }))
	anyOf(text.Each(s.Attributes, func(id decode.AttrID) string {
		return fmt.Sprintf("attr_id == %d", live.InWireOrder(id))
	}))
	for _, class := range s.Except {
		terms = append(terms, fmt.Sprintf("mgmt_class != %d", class))
	}
	return strings.Join(terms, " && ")
}
