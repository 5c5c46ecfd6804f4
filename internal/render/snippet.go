package render

// snippet is a short text that is printed often. Moving it in pieces of a fixed size saves a call for each.
type snippet struct {
	pieces [][16]byte
	size   int
}

// set reuses the snippet's memory.
func (s *snippet) set(text []byte) {
	for s.pieces, s.size = s.pieces[:0], len(text); len(text) > 0; {
		var piece [16]byte
		text = text[copy(piece[:], text):]
		s.pieces = append(s.pieces, piece)
	}
}

func (s *snippet) appendTo(b []byte) []byte {
	end, pieces := len(b)+s.size, s.pieces
	for i := range pieces {
		b = append(b, pieces[i][:]...)
	}
	return b[:end]
}
