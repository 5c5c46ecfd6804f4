package replay

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"madsh/decode"
)

// store holds messages with their runs of zeros left out, which makes most MADs a quarter of their size.
type store struct {
	chunks [][]byte
	// size is the memory that the chunks take.
	size int
}

// messageRef locates a message by its chunk and its offset there. Zero is no message.
type messageRef uint32

const (
	offsetBits = 16
	chunkSize  = 1 << offsetBits
	// maxStore is the largest size that a [messageRef] can address.
	maxStore = 1 << 32
	// addressSize is a LID, a QP and a GID.
	addressSize = 2 + 4 + 16
)

// put keeps a message with its peer's address, and without its TID.
func (s *store) put(peer decode.Address, m decode.MAD) messageRef {
	var head [addressSize + decode.HeaderSize]byte
	binary.BigEndian.PutUint16(head[:], uint16(peer.LID))
	binary.BigEndian.PutUint32(head[2:], uint32(peer.QP))
	copy(head[6:], peer.GID[:])
	copy(head[addressSize:], m)
	decode.MAD(head[addressSize:]).SetTID(0)
	packed := binary.AppendUvarint(make([]byte, 0, decode.Size), uint64(len(m)))
	packed = appendRuns(appendRuns(packed, head[:]), m[decode.HeaderSize:])

	last := len(s.chunks) - 1
	if last < 0 || len(s.chunks[last])+len(packed) > chunkSize {
		// A chunk's first byte is not used, so that no messageRef is zero.
		chunk := make([]byte, 1, max(chunkSize, 1+len(packed)))
		s.chunks = append(s.chunks, chunk)
		s.size += cap(chunk)
		last++
	}
	ref := messageRef(last<<offsetBits | len(s.chunks[last]))
	s.chunks[last] = append(s.chunks[last], packed...)
	return ref
}

// appendRuns writes data as pairs of counts, of zeros and then of other bytes, which follow.
func appendRuns(b, data []byte) []byte {
	for at := 0; at < len(data); {
		start := at // most of a MAD is zeros, so they are passed a word at a time
		for start+8 <= len(data) && binary.NativeEndian.Uint64(data[start:]) == 0 {
			start += 8
		}
		start = len(data) - len(bytes.TrimLeft(data[start:], "\x00"))
		// Leaving out fewer than three zeros would save nothing.
		end := start
		for i := start; i < len(data) && i < end+3; i++ {
			if data[i] != 0 {
				end = i + 1
			}
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(start-at)), uint64(end-start))
		b = append(b, data[start:end]...)
		at = end
	}
	return b
}

// get returns a copy of a message, padded to at least a size, or nil.
func (s *store) get(ref messageRef, size int) (peer decode.Address, m decode.MAD) {
	if ref == 0 {
		return peer, nil
	}
	packed := s.chunks[ref>>offsetBits][ref%chunkSize:]
	count := func() int {
		n, width := binary.Uvarint(packed)
		packed = packed[width:]
		return int(n)
	}
	length := count()
	data := make([]byte, addressSize+max(size, length))
	for at := 0; at < addressSize+length; {
		at += count()
		n := count()
		at += copy(data[at:], packed[:n])
		packed = packed[n:]
	}
	peer.LID = decode.LID(binary.BigEndian.Uint16(data))
	peer.QP = decode.QPN(binary.BigEndian.Uint32(data[2:]))
	copy(peer.GID[:], data[6:])
	return peer, data[addressSize:]
}

// digest is a hash that stands for a key in an index, to save memory. The seed is random, so a file cannot be
// crafted to collide, and two of a million keys collide once in 37 million loads.
type digest uint64

var digestSeed = maphash.MakeSeed()

func digestOf(key []byte) digest { return digest(maphash.Bytes(digestSeed, key)) }
