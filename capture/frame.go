// Package capture turns a stream of MADs into a conversation: it reads them
// from a file or a live source, reassembles RMPP transfers, and pairs each
// response with its request, in bounded memory.
package capture

import (
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
	"madsh/pcap"
)

// Source is a stream of MADs: a file, the kernel, an interface, a session.
type Source interface {
	// Next waits for the next MAD and fills in the frame's Number, Packet and, if it
	// has them, Record and Err. The bytes are good until the next call.
	// At the end it returns io.EOF.
	Next(*Frame) error
	// Close may be called from another goroutine, to make a waiting Next return io.EOF.
	Close() error
}

// Frame is one MAD of a capture, with what the frames around it say of it. A
// [Source] fills in the first fields, and a [Stream] the rest.
type Frame struct {
	// Number is the packet's place in its capture, from 1, as Wireshark counts.
	Number int
	decode.Packet
	// Record is the packet as its file holds it. Its Data is nil if the MAD came with no link headers.
	Record pcap.Record
	// Log is zero unless the MAD was rebuilt from a program's log.
	Log Log

	// Request is the number of the frame that this one answers, or 0, and
	// Latency is the time since that frame. A request that was sent several
	// times counts from the first. Every segment of a table has them.
	Request int
	Latency time.Duration
	// Asked is the request that this frame answers, or nil.
	Asked decode.MAD
	// Retry is the number of the first frame of a request that this one repeats, or 0.
	Retry int
	// Retries is how many times the request had been repeated, this frame included.
	Retries int
	// Duplicate marks a frame that adds nothing: a response or a segment that was sent again, or one with a SameAs.
	Duplicate bool
	// SameAs is the number of the frame that showed this very MAD at another capture point, or 0.
	// Such a frame is neither paired nor reassembled, and must not be counted.
	SameAs int
	// Redirect is the number of the response that sent this request elsewhere, or 0.
	Redirect int
	// Unanswered marks a request that no frame answers. It needs [Options.Unanswered].
	// [Frame.Outcome] sums up this field and the next two.
	Unanswered bool
	// CutOff marks an unanswered request, or an unfinished transfer, that the
	// capture's end explains: nothing need have gone wrong.
	CutOff bool
	// NotJudged marks a request, or an unfinished transfer, that the stream gave up at one of its [Limits].
	NotJudged bool
	// Late marks the answer to a request that had been given up, as unanswered or as not judged.
	Late bool

	// Transfer is the number of the first frame of the RMPP transfer that this
	// one is a segment of, acknowledges or stops, or 0.
	Transfer int
	// Message is the whole message that this frame completes: the MAD itself,
	// or on an RMPP transfer's last frame, the headers and all the data. It is
	// nil on the transfer's other frames. Of a table that is not whole, it has
	// the records that are, and Err is an [ErrIncomplete].
	Message decode.MAD
	// Attribute is what the MAD carries, or nil if that is not known.
	Attribute *decode.Attribute
	// Err says why the frame, or its message, could not be decoded whole.
	Err error

	// input numbers the sources of a [Merge].
	input int
	// given is the Err that the source gave.
	given error
}

// Input returns which source of a [Merge] gave the frame, from 0.
func (f *Frame) Input() int { return f.input }

// MADOffset returns where the MAD lies in the Record's Data, or -1 if it has bytes of its own.
func (f *Frame) MADOffset() int { return offsetIn(f.Record.Data, f.MAD) }

// Reset takes away what a [Stream] added, so that the frame can enter another as its source gave it.
func (f *Frame) Reset() {
	*f = Frame{Number: f.Number, Packet: f.Packet, Record: f.Record, Log: f.Log, Err: f.given, input: f.input}
}

// IsResent reports whether the frame is a response or a segment that its sender had sent before.
func (f *Frame) IsResent() bool { return f.Duplicate && f.SameAs == 0 }

// Log is what a program's log says of a MAD beside its bytes.
type Log struct {
	// IsLogged is true of each MAD of a log. A log need not print every answer,
	// so its requests are [CutOff] where a capture's would be [Unanswered].
	IsLogged bool
	// TimedOut marks a request that the log says had no answer.
	TimedOut bool
	// NoData marks a directed-route SMP of which only the common header and the
	// paths are known. Its Message is that header alone.
	NoData bool
}

// IsRequest reports whether the frame asks for an answer: a query, a trap, a
// Report, or a CM message that has a reply. A CM REP both answers and asks.
func (f *Frame) IsRequest() bool {
	asks, _ := partsByHeader(f.MAD)
	return asks && !isControlMAD(f.MAD)
}

// IsResponse reports whether the frame is an answer, whether or not its request
// was seen. An RMPP ACK, STOP or ABORT is neither a request nor a response.
func (f *Frame) IsResponse() bool {
	_, answers := partsByHeader(f.MAD)
	return answers && !isControlMAD(f.MAD)
}

// partsByHeader says which parts a MAD plays in a transaction, unless it only controls a transfer.
func partsByHeader(m decode.MAD) (asks, answers bool) {
	switch {
	case len(m) < decode.HeaderSize:
		return false, false
	case cm.IsMessage(m):
		return cmAnswers(m.AttrID()) != nil, isCMAnswer(m.AttrID())
	case m.IsResponse():
		return false, true
	}
	return m.Method() != decode.MethodSend || m.Class() == classBaseboard, false
}

// IsTable reports whether the frame's Message is a table of its Attribute's
// records. A redirect is none, whatever its method.
func (f *Frame) IsTable() bool {
	return f.Attribute != nil && f.Message.IsTable() && !f.Message.IsRedirect()
}

func isControlMAD(m decode.MAD) bool { return isControl(m.RMPP()) }

// Clone returns a copy of the frame that shares no bytes with its source.
func (f *Frame) Clone() *Frame {
	clone := new(Frame)
	f.CopyTo(clone, nil)
	return clone
}

// CopyTo is [Frame.Clone] for a caller that reuses memory. It appends the
// frame's bytes to store, and returns the longer store. Dst may be the frame itself.
func (f *Frame) CopyTo(dst *Frame, store []byte) []byte {
	*dst = *f
	return dst.ownFindings(dst.ownPacket(store))
}

// ownPacket moves the bytes that a source gave to the end of a store.
func (f *Frame) ownPacket(store []byte) []byte {
	at := offsetIn(f.Record.Data, f.MAD)
	isWhole := isPrefix(f.Message, f.MAD)
	f.Record.Data, store = keep(store, f.Record.Data)
	if at >= 0 {
		f.MAD = f.Record.Data[at : at+len(f.MAD) : at+len(f.MAD)]
	} else {
		f.MAD, store = keep(store, f.MAD)
	}
	if f.Record.Comment != nil {
		f.Record.Comment, store = keep(store, f.Record.Comment)
	}
	if isWhole {
		f.Message = f.MAD[:len(f.Message)]
	}
	return store
}

// ownFindings moves the bytes that a stream added to the end of a store.
func (f *Frame) ownFindings(store []byte) []byte {
	if f.Asked != nil {
		f.Asked, store = keep(store, f.Asked)
	}
	if f.Message != nil && !isPrefix(f.Message, f.MAD) {
		f.Message, store = keep(store, f.Message)
	}
	return store
}

func keep(store, data []byte) (kept, longer []byte) {
	if data == nil {
		return nil, store
	}
	longer = append(store, data...)
	return longer[len(store):len(longer):len(longer)], longer
}

// offsetIn returns where a MAD lies in its packet, before no more than CRCs and padding, or -1.
func offsetIn(packet, mad []byte) int {
	const maxTrailer = 16
	last := len(packet) - len(mad)
	for at := last; at >= max(0, last-maxTrailer) && len(mad) > 0; at -= 2 {
		if &packet[at] == &mad[0] {
			return at
		}
	}
	return -1
}

func isPrefix(part, whole []byte) bool {
	return len(part) > 0 && len(part) <= len(whole) && &part[0] == &whole[0]
}
