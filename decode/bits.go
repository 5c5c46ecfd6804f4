package decode

import "encoding/binary"

// readBits returns a field of up to 64 bits, which must lie within data.
func readBits(data []byte, offset, width int) uint64 {
	if n, ok := readWord(data, uint(offset), uint(width)); ok {
		return n
	}
	if last := len(data) - 8; last >= 0 && offset>>3 > last {
		return binary.BigEndian.Uint64(data[last:]) << uint(offset-last*8) >> uint(64-width)
	}
	var n uint64
	for end := offset + width; offset < end; {
		take := min(8-offset&7, end-offset)
		n = n<<take | uint64(data[offset>>3]<<(offset&7)>>(8-take))
		offset += take
	}
	return n
}

// readWord reads a field with one load. It is false unless the eight bytes from its first are there, and hold it.
func readWord(data []byte, offset, width uint) (uint64, bool) {
	first := offset / 8
	skip := offset % 8
	if first+8 > uint(len(data)) || skip+width > 64 {
		return 0, false
	}
	return binary.BigEndian.Uint64(data[first:first+8]) << skip >> (64 - width), true
}

// writeBits stores the low bits of n in a field, which must lie within data.
// A field wider than 64 bits is filled with zeros on the left.
func writeBits(data []byte, offset, width int, n uint64) {
	for end := offset + width; end > offset; {
		last := end - 1
		take := min(last&7+1, end-offset)
		shift := 7 - last&7
		mask := byte(1<<take-1) << shift
		data[last>>3] = data[last>>3]&^mask | byte(n)<<shift&mask
		n >>= take
		end -= take
	}
}

func allOnes(width int) uint64 { return 1<<uint(width) - 1 }
