// Package spill keeps more records than fit in memory. The newest stay there,
// and the rest go to a temporary file that has no name and only its owner can read.
package spill

import "encoding/binary"

// Ticket names a record of a queue. Tickets rise, and are never zero or used again.
type Ticket int64

// Queue holds records in the order in which they were added. Any of them can be read, changed or removed. The zero
// Queue is empty, and makes no file until it needs one. After an I/O error the queue appears empty, and
// [Queue.Err] returns the error.
type Queue struct {
	store store
	// head is the position of the first record that has not been removed.
	head    int64
	count   int
	scratch [headerSize]byte
}

// header comes before each record's bytes.
type header struct {
	size uint32
	// isLive is false of a record that was removed, and of a replacement, which is reached only through its original.
	isLive      bool
	replacement Ticket
}

const headerSize = 13

func (t Ticket) position() int64 { return int64(t) - 1 }

// Len returns how many records the queue has.
func (q *Queue) Len() int {
	if q.store.err != nil {
		return 0
	}
	return q.count
}

// Size returns the bytes from the first record to the last, with those that were removed in between.
func (q *Queue) Size() int64 { return q.store.end - q.head }

// Err returns the file's failure, or nil.
func (q *Queue) Err() error { return q.store.err }

// Close frees the file.
func (q *Queue) Close() { q.store.file.Free() }

// Push adds a copy of a record at the end.
func (q *Queue) Push(record []byte) Ticket {
	q.count++
	return q.append(record, true)
}

func (q *Queue) append(record []byte, isLive bool) Ticket {
	t := Ticket(q.store.end + 1)
	q.store.append(q.encode(header{size: uint32(len(record)), isLive: isLive}))
	q.store.append(record)
	return t
}

// First returns the oldest record's ticket, or zero.
func (q *Queue) First() Ticket {
	if q.Len() == 0 {
		return 0
	}
	return Ticket(q.head + 1)
}

// After returns the ticket of the record that follows one, or zero.
func (q *Queue) After(t Ticket) Ticket {
	for h := q.header(t); q.store.err == nil; {
		t += Ticket(headerSize + int64(h.size))
		if t.position() >= q.store.end {
			break
		}
		h = q.header(t)
		if h.isLive {
			return t
		}
	}
	return 0
}

// Has reports whether a record is still in the queue.
func (q *Queue) Has(t Ticket) bool {
	return q.Len() > 0 && t.position() >= q.head && q.header(t).isLive
}

// Append appends a record of the queue to a buffer.
func (q *Queue) Append(buffer []byte, t Ticket) []byte {
	t, h := q.current(t)
	start := len(buffer)
	buffer = append(buffer, make([]byte, h.size)...)
	q.store.read(buffer[start:], t.position()+headerSize)
	return buffer
}

// ReadStart reads as much of a record's start as fills a buffer.
func (q *Queue) ReadStart(t Ticket, buffer []byte) {
	t, _ = q.current(t)
	q.store.read(buffer, t.position()+headerSize)
}

// WriteStart overwrites the start of a record.
func (q *Queue) WriteStart(t Ticket, start []byte) {
	t, _ = q.current(t)
	q.store.write(start, t.position()+headerSize)
}

// Replace gives a record other bytes, of any length. It keeps its ticket and its place.
func (q *Queue) Replace(t Ticket, record []byte) {
	h := q.header(t)
	h.replacement = q.append(record, false)
	q.store.write(q.encode(h), t.position())
}

// Remove takes a record out. Its space is freed once all before it have gone too.
func (q *Queue) Remove(t Ticket) {
	q.count--
	if t.position() != q.head {
		h := q.header(t)
		h.isLive = false
		q.store.write(q.encode(h), t.position())
		return
	}
	q.head = q.store.end
	if q.count > 0 {
		q.head = max(q.After(t).position(), 0)
	}
	q.store.startAt(q.head)
}

// current follows a record to its replacement, if it has one.
func (q *Queue) current(t Ticket) (Ticket, header) {
	h := q.header(t)
	if h.replacement == 0 {
		return t, h
	}
	return h.replacement, q.header(h.replacement)
}

func (q *Queue) header(t Ticket) header {
	b := q.scratch[:]
	q.store.read(b, t.position())
	return header{
		size:        binary.LittleEndian.Uint32(b),
		isLive:      b[4] != 0,
		replacement: Ticket(binary.LittleEndian.Uint64(b[5:])),
	}
}

func (q *Queue) encode(h header) []byte {
	b := q.scratch[:]
	binary.LittleEndian.PutUint32(b, h.size)
	b[4] = 0
	if h.isLive {
		b[4] = 1
	}
	binary.LittleEndian.PutUint64(b[5:], uint64(h.replacement))
	return b
}
