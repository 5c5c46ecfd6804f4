package render

// snippet is a short text that is printed often. The compiler moves 16 bytes without a call.
type snippet struct {
	head [32]byte
	size int
	// rest is what does not fit the head.
	rest []byte
}

// set reuses the snippet's memory.
func (s *snippet) set(text []byte) {
	s.size = copy(s.head[:], text)
	s.rest = append(s.rest[:0], text[s.size:]...)
}

func (s *snippet) appendTo(b []byte) []byte {
	if b = append(append(b, s.head[:16]...), s.head[16:]...)[:len(b)+s.size]; len(s.rest) > 0 {
		return append(b, s.rest...)
	}
	return b
}
