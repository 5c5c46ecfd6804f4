package ping

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"madsh/decode"
	"madsh/umad"
)

// Server answers on some ports, each through a client of its own.
type Server struct {
	mu      sync.Mutex
	clients []*umad.Client
}

// Stop closes every port.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failures []error
	for _, client := range s.clients {
		failures = append(failures, client.Close())
	}
	s.clients = nil
	return errors.Join(failures...)
}

// Listen takes over a client, and answers the pings that come to its port with a host's name.
// It calls answered, which must not block, with the LID of each sender.
func (s *Server) Listen(client *umad.Client, host string, answered func(from decode.LID)) error {
	oui := attribute().NewMAD(decode.MethodGet, 0).OUI()
	err := client.Serve(decode.ClassPing, oui, func(ping umad.Message) decode.MAD {
		answered(ping.Peer.LID)
		reply := ping.MAD.Reply(0)[:decode.Size]
		reply.SetRMPP(decode.RMPP{})
		data := reply.Data()
		clear(data)
		copy(data[:len(data)-1], host) // ibping needs the NUL
		return reply
	})
	if err != nil {
		return errors.Join(err, client.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = append(s.clients, client)
	return nil
}

// DropFailed forgets the ports that have stopped working, and returns why they did.
func (s *Server) DropFailed() (failures []error, left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = slices.DeleteFunc(s.clients, func(client *umad.Client) bool {
		if client.Err() == nil {
			return false
		}
		failures = append(failures, fmt.Errorf("no longer listening on %s: %w", client.Port().Name(), client.Err()))
		_ = client.Close() // it has already failed
		return true
	})
	return failures, len(s.clients)
}
