package pcap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
)

// CheckCRC says if an RDMA packet's invariant CRC, or on InfiniBand its variant
// CRC, is wrong. A CRC that the record does not hold is not checked.
func (r *Record) CheckCRC() error {
	var h headers
	if h.find(r) != IsMAD || !h.hasICRC(r.Data) {
		return nil
	}
	if have, want := binary.LittleEndian.Uint32(r.Data[h.end-icrcSize:]), h.icrc(r.Data); have != want {
		return crcError("ICRC", have, want, 8)
	}
	if h.hasVCRC(r.Data) {
		if have, want := binary.LittleEndian.Uint16(r.Data[h.end:]), vcrc(r.Data[h.linkAt:h.end]); have != want {
			return crcError("VCRC", uint32(have), uint32(want), 4)
		}
	}
	return nil
}

func crcError(name string, have, want uint32, digits int) error {
	if have == 0 {
		return fmt.Errorf("bad %s: it is zero, as if the capture left it out", name)
	}
	return fmt.Errorf("bad %s: it is 0x%0*x, and the bytes give 0x%0*x", name, digits, have, digits, want)
}

// Seal makes an RDMA packet's CRCs and checksums right for its bytes, after
// they were changed. What a snapped packet has of them becomes zero, so that
// they tell nothing of the old bytes.
func (r *Record) Seal() {
	var h headers
	if h.find(r) != IsMAD {
		return
	}
	data := r.Data
	if h.network == networkIPv4 {
		header := data[h.networkAt : h.bthAt-udpSize]
		clear(header[10:12])
		binary.BigEndian.PutUint16(header[10:], internetChecksum(header))
	}
	hadUDPChecksum := false
	if h.network >= networkIPv4 {
		hadUDPChecksum = uint16At(data, h.bthAt-2) != 0
		clear(data[h.bthAt-2 : h.bthAt])
	}
	if !h.hasICRC(data) {
		clear(data[min(max(h.end-icrcSize, h.bthAt+bthSize), len(data)):])
		return
	}
	binary.LittleEndian.PutUint32(data[h.end-icrcSize:], h.icrc(data))
	trailer := data[h.end:]
	clear(trailer)
	if hadUDPChecksum {
		binary.BigEndian.PutUint16(data[h.bthAt-2:], h.udpChecksum(data))
	}
	if h.hasVCRC(data) {
		binary.LittleEndian.PutUint16(trailer, vcrc(data[h.linkAt:h.end]))
	} else if h.link == LinkEthernet && len(trailer) >= crc32.Size {
		binary.LittleEndian.PutUint32(trailer, crc32.ChecksumIEEE(data[h.linkAt:h.end]))
	}
}

// Addresses returns the bytes in an RDMA packet's headers that tell which hosts
// it passed: GIDs and IPv6 addresses (16 bytes), IPv4 addresses (4), MAC
// addresses (6), and in pieces of other lengths, IP options, ERF extensions and
// other hardware addresses. They are the record's own bytes: after changing them, call [Record.Seal].
func (r *Record) Addresses() [][]byte {
	var h headers
	if h.find(r) != IsMAD {
		return nil
	}
	var found [][]byte
	data := r.Data
	if r.Link == LinkERF {
		for at, end := erfHeaderSize, erfPayload(data); at < end; at += erfExtensionSize {
			found = append(found, data[at+1:at+erfExtensionSize])
		}
	}
	switch at := h.linkAt; h.link {
	case LinkEthernet:
		found = append(found, data[at:at+macSize], data[at+macSize:at+2*macSize])
	case LinkLinuxSLL:
		found = append(found, cookedAddress(data[6:14], data[5]))
	case LinkLinuxSLL2:
		found = append(found, cookedAddress(data[12:20], data[11]))
	}
	if h.network != networkNone {
		source, destination := h.networkAddresses(data)
		found = append(found, source, destination)
	}
	if h.network == networkIPv4 {
		found = slices.AppendSeq(found, slices.Chunk(data[h.networkAt+ipv4Size:h.bthAt-udpSize], 2))
	}
	return found
}

func cookedAddress(room []byte, size byte) []byte {
	if size == macSize {
		return room[:macSize]
	}
	return room
}

func (h *headers) hasICRC(data []byte) bool {
	return h.end <= len(data) && h.end >= h.bthAt+bthSize+icrcSize
}

func (h *headers) hasVCRC(data []byte) bool {
	return h.link == LinkInfiniBand && h.end+vcrcSize <= len(data)
}

// icrc covers the packet with ones in place of the fields that a switch or a
// router may change. With a network header that is the whole local route
// header, and RoCE, which has none, pretends to.
func (h *headers) icrc(data []byte) uint32 {
	const longestHeaders = lrhSize + 60 + udpSize + bthSize
	masked := make([]byte, 0, longestHeaders)
	if h.network == networkNone {
		masked = append(masked, data[h.linkAt:h.bthAt+bthSize]...)
		masked[0] |= 0xf0 // virtual lane
	} else {
		masked = append(masked, bytes.Repeat([]byte{0xff}, lrhSize)...)
		masked = append(masked, data[h.networkAt:h.bthAt+bthSize]...)
	}
	bthAt := len(masked) - bthSize
	switch ip := masked[lrhSize:]; h.network {
	case networkIPv4:
		ip[1], ip[8], ip[10], ip[11] = 0xff, 0xff, 0xff, 0xff // service, time to live, checksum
	case networkGRH, networkIPv6:
		ip[0], ip[1], ip[2], ip[3], ip[7] = ip[0]|0x0f, 0xff, 0xff, 0xff, 0xff // class, flow label, hop limit
	}
	if h.network >= networkIPv4 {
		masked[bthAt-2], masked[bthAt-1] = 0xff, 0xff // UDP checksum
	}
	masked[bthAt+4] = 0xff // congestion marks
	return crc32.Update(crc32.ChecksumIEEE(masked), crc32.IEEETable, data[h.bthAt+bthSize:h.end-icrcSize])
}

// vcrcTables advance the CRC by one to eight bytes.
var vcrcTables = sync.OnceValue(func() *[8][256]uint16 {
	const reflectedPolynomial = 0xd008
	tables := new([8][256]uint16)
	for i := range 256 {
		crc := uint16(i)
		for t := range tables {
			for range 8 {
				crc = crc>>1 ^ crc&1*reflectedPolynomial
			}
			tables[t][i] = crc
		}
	}
	return tables
})

func vcrc(data []byte) uint16 {
	t := vcrcTables()
	crc := uint16(0xffff)
	for ; len(data) >= 8; data = data[8:] {
		crc = t[7][data[0]^byte(crc)] ^ t[6][data[1]^byte(crc>>8)] ^ t[5][data[2]] ^ t[4][data[3]] ^
			t[3][data[4]] ^ t[2][data[5]] ^ t[1][data[6]] ^ t[0][data[7]]
	}
	for _, b := range data {
		crc = crc>>8 ^ t[0][b^byte(crc)]
	}
	return ^crc
}

func (h *headers) udpChecksum(data []byte) uint16 {
	source, destination := h.networkAddresses(data)
	datagram := data[h.bthAt-udpSize : h.end]
	if sum := internetChecksum(source, destination, []byte{0, protocolUDP}, datagram[4:6], datagram); sum != 0 {
		return sum
	}
	return 0xffff // zero means that there is none
}

func internetChecksum(parts ...[]byte) uint16 {
	var sum uint64
	for _, part := range parts {
		for i, b := range part {
			sum += uint64(b) << (8 * (1 - i%2))
		}
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
