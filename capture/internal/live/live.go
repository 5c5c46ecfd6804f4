// Package live holds what the live sources share: the choice of MADs that the
// kernel is to pass on, and the turning of a MAD-layer event into a packet.
package live

import (
	"encoding/binary"

	"madsh/decode"
)

// Selection chooses MADs by their common header. The zero value chooses all.
type Selection struct {
	// Classes and Attributes, unless empty, are the only ones wanted.
	Classes    []decode.Class
	Attributes []decode.AttrID
	// Except lists classes that are not wanted.
	Except []decode.Class
}

// InWireOrder returns the number that the kernel reads from an attribute's ID without swapping its bytes.
func InWireOrder(id decode.AttrID) int32 {
	return int32(binary.NativeEndian.Uint16([]byte{byte(id >> 8), byte(id)}))
}

// A Feed is a queue of things that the kernel has captured. Read is for one
// goroutine; Stop and Lost may be called from others.
type Feed[T any] interface {
	// Read waits for the next item, whose bytes are good until the next call.
	Read(*T) error
	// Stop ends the capturing. Read then gives what is queued, and io.EOF once.
	Stop()
	// Lost counts the items that the kernel could not queue.
	Lost() uint64
	// Close frees the queue. It follows Stop, and no Read may be under way.
	Close() error
}
