// Package digits appends numbers and addresses as strconv and netip would, but
// in place, since a capture's text is little else. It may write to a slice's
// spare capacity, beyond what it appends.
package digits

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
)

// each has a one in each byte.
const each = 0x0101010101010101

// triples has the three digits of each number below a thousand, the first in the lowest byte.
var triples = func() (all [1000]uint32) {
	for n := range uint32(len(all)) {
		all[n] = ('0' + n/100) | ('0'+n/10%10)<<8 | ('0'+n%10)<<16
	}
	return all
}()

// six gives the digits of a number below a million, in the same way.
func six(n uint32) uint64 { return uint64(triples[n/1000]) | uint64(triples[n%1000])<<24 }

// leadingZeros counts those of six digits. The last digit is never one.
func leadingZeros(word uint64) int { return bits.TrailingZeros64(word&(0xf*each)|1<<40) / 8 }

// Decimal appends a number.
func Decimal(b []byte, n uint64) []byte {
	if n >= 1e6 {
		return Padded(Decimal(b, n/1e6), uint32(n%1e6), 6)
	}
	word := six(uint32(n))
	zeros := leadingZeros(word)
	return binary.LittleEndian.AppendUint64(b, word>>(8*zeros&63))[:len(b)+6-zeros]
}

// Byte is a quicker [Decimal] for a port's number.
func Byte(b []byte, n uint8) []byte {
	zeros := bits.TrailingZeros32(triples[n]&0x0f0f|1<<16) / 8
	return binary.LittleEndian.AppendUint32(b, triples[n]>>(8*zeros))[:len(b)+3-zeros]
}

// Right appends a number at the right of a column of up to six places, or of as many as it needs.
func Right(b []byte, n uint64, width int) []byte {
	if n >= 1e6 {
		return Decimal(b, n)
	}
	word := six(uint32(n))
	zeros := leadingZeros(word)
	word -= ('0' - ' ') * each & (1<<(8*zeros&63) - 1)
	zeros = min(zeros, 6-width)
	return binary.LittleEndian.AppendUint64(b, word>>(8*zeros&63))[:len(b)+6-zeros]
}

// Padded appends a number in so many digits, with leading zeros. It must fit them.
func Padded(b []byte, n uint32, count int) []byte {
	if count > 6 {
		b = Padded(b, n/1e6, count-6)
		n = n % 1e6
		count = 6
	}
	return binary.LittleEndian.AppendUint64(b, six(n)>>(8*(6-count)&63))[:len(b)+count]
}

// PutThree writes a number below a thousand, with leading zeros, and a byte after it.
func PutThree(b *[4]byte, n uint32, after byte) {
	binary.LittleEndian.PutUint32(b[:], triples[n]|uint32(after)<<24)
}

// PutSix does the same for one below a million.
func PutSix(b *[7]byte, n uint32, after byte) {
	PutThree((*[4]byte)(b[:]), n/1000, 0)
	PutThree((*[4]byte)(b[3:]), n%1000, after)
}

// Thousand appends a comma and the three digits of a number below a thousand. It writes nothing beyond them.
func Thousand(b []byte, n uint64) []byte {
	return binary.LittleEndian.AppendUint32(b, triples[n]<<8|',')
}

// Hex appends a number's last so many hexadecimal digits, up to 16.
func Hex(b []byte, n uint64, count int) []byte {
	end := len(b) + count
	n <<= uint(64 - 4*count)
	b = binary.BigEndian.AppendUint64(b, eightHex(uint32(n>>32)))
	if count > 8 {
		b = binary.BigEndian.AppendUint64(b, eightHex(uint32(n)))
	}
	return b[:end]
}

// eightHex spreads each four bits to a byte, and turns all eight into digits at once.
func eightHex(n uint32) uint64 {
	x := uint64(n)
	x = (x<<16 | x) & 0x0000ffff0000ffff
	x = (x<<8 | x) & 0x00ff00ff00ff00ff
	x = (x<<4 | x) & (0xf * each)
	letters := (x + 6*each) >> 4 & each
	return x + '0'*each + letters*('a'-'0'-10)
}

// IPv6 appends an address or a GID, as [netip.Addr.AppendTo] does.
func IPv6(b []byte, address *[16]byte) []byte {
	const linkLocal = 0xfe80 << 48
	prefix := binary.BigEndian.Uint64(address[:])
	id := binary.BigEndian.Uint64(address[8:])
	switch {
	case prefix == 0 && id == 0:
		return append(b, "::"...)
	case prefix != linkLocal || id>>48 == 0:
		return netip.AddrFrom16(*address).AppendTo(b)
	}
	// Nearly every GID is a GUID under the default prefix, whose zeros are then the first longest run.
	b = append(b, "fe80:"...)
	high := eightHex(uint32(id >> 32))
	low := eightHex(uint32(id))
	return appendGroup(appendGroup(appendGroup(appendGroup(b, uint32(high>>32)), uint32(high)), uint32(low>>32)), uint32(low))
}

// appendGroup appends a colon and four hexadecimal digits, without leading zeros.
func appendGroup(b []byte, group uint32) []byte {
	zeros := bits.LeadingZeros32(group^0x30303030|1) / 8
	return binary.BigEndian.AppendUint64(b, ':'<<56|uint64(group<<(8*zeros&31))<<24)[:len(b)+5-zeros]
}
