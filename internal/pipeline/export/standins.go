package export

import (
	"math/rand/v2"
	"sync"

	"madsh/decode"
)

// maxKeys is how many different keys one run tells apart: five for each unicast LID.
const maxKeys = 1 << 18

// StandIns gives each key a stand-in, in the order in which it meets them.
// Captures that share one give a key the same stand-in. The zero value is ready
// to use, and is safe for concurrent use.
type StandIns struct {
	mutex sync.Mutex
	run   uint32
	byKey map[string]decode.StandIn
}

// of returns a whole key's stand-in, or past maxKeys, [decode.UnknownKey].
func (s *StandIns) of(key []byte) decode.StandIn {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if standIn, known := s.byKey[string(key)]; known {
		return standIn
	}
	if len(s.byKey) >= maxKeys {
		return decode.UnknownKey
	}
	if s.byKey == nil {
		// A run has 20 bits, is never 0, and must leave room for the count to carry into it.
		s.run = 1 + rand.Uint32N(1<<20-2-maxKeys>>16)
		s.byKey = map[string]decode.StandIn{}
	}
	standIn := decode.NewStandIn(s.run, uint32(len(s.byKey)+1))
	s.byKey[string(key)] = standIn
	return standIn
}
