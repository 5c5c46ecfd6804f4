// Package umad sends MADs to a fabric and receives the answers.
//
// A [Transport] carries whole messages: [Open] gives the kernel's, on
// /dev/infiniband/umadN. A [Client] puts requests on any transport, and holds
// the one copy of the rules for timeouts, retries, BUSY, redirection and writes.
package umad

import (
	"errors"
	"time"

	"madsh/decode"
)

// Transport carries whole messages between one local port and a fabric.
// Send may be called from many goroutines, and Recv from one.
type Transport interface {
	// Port describes the local port.
	Port() Port
	// Send does not wait for an answer, and does not keep the message's bytes.
	// It may overwrite the top 32 bits of a request's TID on the wire.
	Send(Message) error
	// Recv waits for the next message, whose bytes are the caller's to keep.
	// After an error the transport is of no more use.
	Recv() (Message, error)
	// Close releases the port and makes Recv return an error.
	Close() error
}

// Listener is a transport that can also receive other ports' requests.
type Listener interface {
	Transport
	// Listen makes Recv deliver requests of a class that have one of the
	// methods. The OUI counts only in classes 0x30 to 0x4f.
	Listen(class decode.Class, oui uint32, methods ...decode.Method) error
}

// Message is a MAD, or a whole RMPP message, with the other end's address.
type Message struct {
	// Peer is where the message goes, or where it came from. A GID asks for a
	// global header. A directed route goes to [decode.PermissiveLID].
	Peer decode.Address
	SL   uint8
	QKey decode.QKey
	// PKeyIndex is the position in the local port's P_Key table.
	PKeyIndex uint16
	// MAD holds the headers once, then all the data. An RMPP message has the
	// Active flag, and ends where its data does.
	MAD decode.MAD
	// KeepRMPP asks that the MAD's RMPP header be sent as it is, and not written by the kernel.
	KeepRMPP bool
	// Timeout is how long the sender will wait for an answer, or zero if it
	// expects none.
	Timeout time.Duration
	// Err, in a received message, is [ErrTimeout] if MAD is the header of a
	// request that the transport has given up on, or wraps [ErrIncomplete] if
	// the transport could carry only the start of the message.
	Err error
}

var (
	// ErrTimeout means that a request got no answer.
	ErrTimeout = errors.New("no answer")
	// ErrIncomplete means that only the start of a message arrived.
	ErrIncomplete = errors.New("incomplete")
)
