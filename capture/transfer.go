package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/file/spill"
)

// origin is what each frame of a transfer learns from its first.
type origin struct {
	number  int
	request int
	asked   time.Time
	retries int
	latest  time.Time
}

func (o *origin) describe(f *Frame) {
	f.Transfer = o.number
	o.latest = f.Time
	if o.request != 0 {
		f.Request = o.request
		f.Latency = f.Time.Sub(o.asked)
		f.Retries = o.retries
	}
}

// stray is a segment that does not yet join up with the first, or was snapped.
type stray struct {
	data  []byte
	whole bool
}

// strayOverhead is what a map entry costs beside its data.
const strayOverhead = 96

// transfer is an RMPP message on its way. Its memory grows only with the
// segments that have come, never with a length or a number that one claims.
type transfer struct {
	origin
	query []byte
	// message is the headers, then the data of the first joined segments.
	message decode.MAD
	joined  uint32
	strays  map[uint32]stray
	// last is the number of the segment marked Last, and claimed that which the first one's length implies.
	last, claimed uint32
	fault         string

	// newest is the latest segment, without its bytes, and held is its ticket if it was held back.
	newest Frame
	held   spill.Ticket
}

func (t *transfer) bytes() int { return cap(t.message) + len(t.strays)*(decode.Size+strayOverhead) }

func (t *transfer) seen() uint32 { return t.joined + uint32(len(t.strays)) }

func (t *transfer) has(segment uint32) bool {
	_, isStray := t.strays[segment]
	return segment <= t.joined || isStray
}

func (t *transfer) isAllSeen() bool { return t.last != 0 && t.seen() >= t.last }

// add takes a segment that the transfer does not have.
func (t *transfer) add(m decode.MAD, h decode.RMPP) {
	if start := m.Class().DataOffset(); len(t.message) == 0 {
		t.message = slices.Grow(t.message, start)[:start]
		clear(t.message)
		copy(t.message, m)
	} else if h.First {
		copy(t.message[:start], m)
	}
	if t.last != 0 && h.Segment > t.last {
		t.fault = fmt.Sprintf("segment %d comes after the one marked last", h.Segment)
		return
	}
	if h.First && !h.Last {
		const payload = decode.Size - decode.RMPPEnd
		t.claimed = uint32((uint64(h.Length) + payload - 1) / payload)
	}
	if h.Last {
		t.end(m, h)
	}
	data, whole := segmentData(m, h)
	if !whole || h.Segment != t.joined+1 {
		if t.strays == nil {
			t.strays = map[uint32]stray{}
		}
		t.strays[h.Segment] = stray{data: slices.Clone(data), whole: whole}
		return
	}
	t.message = append(t.message, data...)
	for t.joined++; len(t.strays) > 0; t.joined++ {
		next := t.strays[t.joined+1]
		if !next.whole {
			break
		}
		t.message = append(t.message, next.data...)
		delete(t.strays, t.joined+1)
	}
}

func (t *transfer) end(m decode.MAD, h decode.RMPP) {
	if t.last != 0 {
		t.fault = fmt.Sprintf("segments %d and %d are both marked last", h.Segment, t.last)
		return
	}
	t.last = h.Segment
	if !hasSoundLength(m, h) {
		t.fault = fmt.Sprintf("its last segment claims a PayloadLength of %d", h.Length)
	}
	for segment := range t.strays {
		if segment > t.last {
			t.fault = "segments come after the one marked last"
			delete(t.strays, segment)
		}
	}
}

// result returns the message, or what there is of it. Why says what ended a
// transfer that is not all there.
func (t *transfer) result(why string) (decode.MAD, error) {
	if t.last != 0 && t.joined >= t.last {
		message, err := checkRecords(t.message)
		switch {
		case t.fault != "":
			err = newIncomplete(message, "%s", t.fault)
		case t.claimed != 0 && t.claimed != t.last:
			err = newIncomplete(message, "its first segment announces %d segments, but segment %d is marked last",
				t.claimed, t.last)
		}
		return message, err
	}
	numbers := slices.Sorted(maps.Keys(t.strays))
	if t.isAllSeen() {
		return t.salvage(numbers), newIncomplete(t.message, "its segments were snapped")
	}
	return t.salvage(numbers), newIncomplete(t.message, "%s; %s", why, t.missing(numbers))
}

// salvage returns the headers and each record that is whole. A segment's number
// says where its data belongs, so records after a gap are found too.
func (t *transfer) salvage(strays []uint32) decode.MAD {
	m := t.message
	start := m.Class().DataOffset()
	stride := int64(m.RecordStride())
	if !m.IsTable() || stride == 0 {
		return m
	}
	// The records will start right after the headers, as in a first segment: keys are found by that.
	m.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	// The run of data that is being gathered starts at m[run], and the next byte of it is at position in the table.
	run := start
	position := int64(len(m) - start)
	trim := func() { m = m[:len(m)-int(int64(len(m)-run)%stride)] }
	var skip int64
	for _, number := range strays {
		data := t.strays[number].data
		at := int64(number-1) * int64(decode.Size-start)
		if at != position {
			trim()
			run = len(m)
			skip = (stride - at%stride) % stride
		}
		skipped := min(skip, int64(len(data)))
		m = append(m, data[skipped:]...)
		position = at + int64(len(data))
		skip -= skipped
	}
	trim()
	return m
}

// missing names the segments that never came.
func (t *transfer) missing(strays []uint32) string {
	const maxGaps = 4
	var gaps []string
	several := false
	next := uint64(t.joined) + 1
	gapBefore := func(present uint64) {
		if present == next+1 {
			gaps = append(gaps, fmt.Sprint(next))
		} else if present > next {
			gaps = append(gaps, fmt.Sprintf("%d-%d", next, present-1))
			several = true
		}
		next = present + 1
	}
	for _, number := range strays {
		gapBefore(uint64(number))
		if len(gaps) > maxGaps {
			return fmt.Sprintf("segments %s and more are missing", strings.Join(gaps[:maxGaps], ", "))
		}
	}
	total := cmp.Or(t.last, t.claimed)
	of := fmt.Sprintf(" of %d", total)
	if uint64(total)+1 >= next && (t.last != 0 || uint64(total) >= next) {
		gapBefore(uint64(total) + 1)
	} else {
		gaps = append(gaps, fmt.Sprintf("%d onwards", next))
		several = true
		of = ""
	}
	if len(gaps) == 1 && !several {
		return fmt.Sprintf("segment %s%s is missing", gaps[0], of)
	}
	return fmt.Sprintf("segments %s%s are missing", strings.Join(gaps, ", "), of)
}
