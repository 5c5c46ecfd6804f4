package pcap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/google/gopacket/layers"
)

// CheckCRC says if an RDMA packet's invariant CRC, or on InfiniBand its variant
// CRC, is wrong. A CRC that the record does not hold is not checked.
func (r *Record) CheckCRC() error {
	var h headers
	if h.find(r) != IsMAD || !h.hasICRC() {
		return nil
	}
	if err := compareCRC("ICRC", binary.LittleEndian.Uint32(r.Data[h.end-icrcSize:]), h.icrc(r.Data)); err != nil {
		return err
	}
	if !h.hasVCRC() {
		return nil
	}
	return compareCRC("VCRC", binary.LittleEndian.Uint16(r.Data[h.end:]), vcrc(r.Data[h.linkAt:h.end]))
}

func compareCRC[T uint16 | uint32](name string, have, want T) error {
	switch have {
	case want:
		return nil
	case 0:
		return fmt.Errorf("bad %s: it is zero, as if the capture left it out", name)
	}
	digits := 2 * binary.Size(have)
	return fmt.Errorf("bad %s: it is 0x%0*x, and the bytes give 0x%0*x", name, digits, have, digits, want)
}

// Seal makes an RDMA packet's CRCs and checksums, and its tunnel's, right after
// its bytes were changed. What a snapped packet has of them becomes zero, so that
// they tell nothing of the old bytes.
func (r *Record) Seal() {
	var h headers
	if h.find(r) != IsMAD {
		return
	}
	data := r.Data
	if h.hasICRC() {
		binary.LittleEndian.PutUint32(data[h.end-icrcSize:], h.icrc(data))
		clear(data[h.end:])
		if h.hasVCRC() {
			binary.LittleEndian.PutUint16(data[h.end:], vcrc(data[h.linkAt:h.end]))
		}
	} else {
		clear(data[min(max(h.end-icrcSize, h.bthAt+bthSize), h.size):])
	}
	h.sealSpans(data)
}

// SealChecksums is [Record.Seal] for the IP, UDP, GRE and Ethernet checksums alone, so that a wrong ICRC stays wrong.
func (r *Record) SealChecksums() {
	var h headers
	if h.find(r) == IsMAD {
		h.sealSpans(r.Data)
	}
}

// sealSpans works outwards, since a tunnel's checksum covers those inside it.
func (h *headers) sealSpans(data []byte) {
	const greHasChecksum = 0x80
	// end is where the payload of the next Ethernet header ends. No false length may put an FCS on the RDMA packet.
	minEnd := max(min(h.end, h.size), h.bthAt+bthSize)
	end := max(h.end, minEnd)
	for i, s := range slices.Backward(h.spans) {
		header := data[s.at:s.payloadAt]
		switch {
		case s.layer == layers.LayerTypeIPv4:
			clear(header[10:12])
			binary.BigEndian.PutUint16(header[10:], internetChecksum(header))
			end = max(s.end, minEnd)
		case s.layer == layers.LayerTypeIPv6:
			end = max(s.end, minEnd)
		case s.layer == layers.LayerTypeUDP && uint16At(header, 6) != 0:
			clear(header[6:8])
			if s.payloadAt <= s.end && s.end <= s.limit {
				binary.BigEndian.PutUint16(header[6:], udpChecksum(data, h.spans[i-1], s))
			}
		case s.layer == layers.LayerTypeGRE && header[0]&greHasChecksum != 0:
			clear(header[4:6])
			if h.spans[i-1].end <= s.limit {
				binary.BigEndian.PutUint16(header[4:], internetChecksum(data[s.at:s.limit]))
			}
		case s.layer == layers.LayerTypeEthernet && end+crc32.Size <= s.limit:
			binary.LittleEndian.PutUint32(data[end:], crc32.ChecksumIEEE(data[s.at:end]))
		}
	}
}

// Addresses returns the bytes in an RDMA packet's headers that tell which hosts
// it passed: GIDs and IPv6 addresses (16 bytes), IPv4 addresses (4), MAC
// addresses (6), and in pieces of other lengths, IP options, ERF extensions and
// other hardware addresses. A tunnel's are among them. They are the record's own bytes:
// after changing them, call [Record.Seal].
func (r *Record) Addresses() [][]byte {
	var h headers
	if h.find(r) != IsMAD {
		return nil
	}
	var found [][]byte
	data := r.Data
	if r.Link == LinkERF {
		for at := erfHeaderSize; at < erfPayload(data); at += erfExtensionSize {
			found = append(found, data[at+1:at+erfExtensionSize])
		}
	}
	switch h.link {
	case LinkLinuxSLL:
		found = append(found, cookedAddress(data[6:14], data[5]))
	case LinkLinuxSLL2:
		found = append(found, cookedAddress(data[12:20], data[11]))
	}
	for _, s := range h.spans {
		header := data[s.at:s.payloadAt]
		switch s.layer {
		case layers.LayerTypeEthernet:
			found = append(found, header[:macSize], header[macSize:2*macSize])
		case layers.LayerTypeIPv4:
			source, destination := ipAddresses(header, true)
			found = append(found, source, destination)
			found = slices.AppendSeq(found, slices.Chunk(header[ipv4Size:], 2))
		case layers.LayerTypeIPv6:
			source, destination := ipAddresses(header, false)
			found = append(found, source, destination)
		}
	}
	if h.network == networkGRH {
		source, destination := ipAddresses(data[h.networkAt:], false)
		found = append(found, source, destination)
	}
	return found
}

func cookedAddress(room []byte, size byte) []byte {
	if size == macSize {
		return room[:macSize]
	}
	return room
}

func (h *headers) hasICRC() bool { return h.end <= h.size && h.end >= h.bthAt+bthSize+icrcSize }

func (h *headers) hasVCRC() bool { return h.link == LinkInfiniBand && h.end+vcrcSize <= h.size }

// icrc covers the packet with ones in place of the fields that a switch or a
// router may change. With a network header that is the whole local route
// header, and RoCE, which has none, pretends to.
func (h *headers) icrc(data []byte) uint32 {
	masked := make([]byte, 0, 128)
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
		ip[1] = 0xff              // type of service
		ip[8] = 0xff              // time to live
		copy(ip[10:], "\xff\xff") // checksum
	case networkGRH, networkIPv6:
		ip[0] |= 0x0f                // traffic class
		copy(ip[1:], "\xff\xff\xff") // the rest of it, and the flow label
		ip[7] = 0xff                 // hop limit
	}
	if h.network >= networkIPv4 {
		copy(masked[bthAt-2:], "\xff\xff") // UDP checksum
	}
	masked[bthAt+4] = 0xff // congestion marks
	return crc32.Update(crc32.ChecksumIEEE(masked), crc32.IEEETable, data[h.bthAt+bthSize:h.end-icrcSize])
}

// vcrcTable is for the VCRC's reflected polynomial. That has 16 bits, so the top half of a CRC-32 by it stays zero.
var vcrcTable = crc32.MakeTable(0xd008)

// vcrc starts from 0xffff, which is given inverted because Update inverts its input.
func vcrc(data []byte) uint16 { return uint16(crc32.Update(^uint32(0xffff), vcrcTable, data)) }

func udpChecksum(data []byte, ip, udp span) uint16 {
	source, destination := ipAddresses(data[ip.at:], ip.layer == layers.LayerTypeIPv4)
	datagram := data[udp.at:udp.end]
	sum := internetChecksum(source, destination, []byte{0, byte(layers.IPProtocolUDP)}, datagram[4:6], datagram)
	return cmp.Or(sum, 0xffff) // zero means that there is none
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
