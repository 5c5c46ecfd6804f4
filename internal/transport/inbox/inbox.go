// Package inbox is the receive queue of a transport that lives in memory. A transport embeds an [Inbox] for its
// Recv, Behind and Close methods.
package inbox

import (
	"os"
	"sync"

	"madsh/umad"
)

// maxUnread bounds the messages that wait for a reader; later ones are lost.
const maxUnread = 1 << 16

// Inbox queues messages. It is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	arrived sync.Cond
	unread  []umad.Message
	// handling says that the reader has taken a message, and has not yet called Recv again.
	handling bool
	closed   bool
}

// New returns an empty inbox.
func New() *Inbox {
	b := new(Inbox)
	b.arrived.L = &b.mu
	return b
}

// Deliver never waits for the reader. It fails only once the inbox is closed.
func (b *Inbox) Deliver(messages ...umad.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return os.ErrClosed
	}
	if len(b.unread) < maxUnread {
		b.unread = append(b.unread, messages...)
		b.arrived.Broadcast()
	}
	return nil
}

// Recv waits for the next message, or for [Inbox.Close].
func (b *Inbox) Recv() (umad.Message, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handling = false
	for len(b.unread) == 0 && !b.closed {
		b.arrived.Wait()
	}
	if b.closed {
		return umad.Message{}, os.ErrClosed
	}
	m := b.unread[0]
	b.handling = true
	b.unread[0] = umad.Message{} // so that the MAD can be collected
	b.unread = b.unread[1:]
	return m, nil
}

// Behind reports whether the reader has yet to deal with a message that was delivered.
func (b *Inbox) Behind() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !b.closed && (b.handling || len(b.unread) > 0)
}

// Close drops what is unread, and wakes the reader.
func (b *Inbox) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.unread = nil
	b.arrived.Broadcast()
	return nil
}
