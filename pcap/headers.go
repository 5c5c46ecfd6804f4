package pcap

import (
	"encoding/binary"

	"madsh/decode"
)

// InfiniBand's local route, global route, base transport and datagram headers,
// and its invariant and variant CRCs.
const (
	lrhSize  = 8
	grhSize  = 40
	bthSize  = 12
	dethSize = 8
	icrcSize = 4
	vcrcSize = 2

	nextIsBTH      = 2
	nextIsGRH      = 3
	grhNextIsBTH   = 0x1b
	managementLane = 15
	qpMask         = 0xffffff

	opcodeUDSend          = 0x64
	opcodeUDSendImmediate = 0x65
)

const (
	macSize      = 6
	ethernetSize = 14
	sllSize      = 16
	sll2Size     = 20
	ipv4Size     = 20
	udpSize      = 8

	etherTypeIPv4   = 0x0800
	etherTypeIPv6   = 0x86dd
	etherTypeRoCEv1 = 0x8915
	protocolUDP     = 17
	portRoCEv2      = 4791
)

// network is what lies between the link's header and the transport header.
type network uint8

const (
	networkNone network = iota
	networkGRH
	networkIPv4
	networkIPv6
)

// headers says where the headers of an RDMA packet lie in a record's data.
type headers struct {
	link      LinkType // the innermost: never ERF
	network   network
	direction decode.Direction

	linkAt, networkAt, bthAt int
	// end is where the ICRC ends by the headers' lengths, perhaps past the data.
	end int
}

func uint16At(data []byte, at int) int { return int(binary.BigEndian.Uint16(data[at:])) }

// find gives [IsMAD] for any RDMA packet whose base transport header is there.
func (h *headers) find(r *Record) Verdict {
	data := r.Data
	h.link = r.Link
	if h.link == LinkERF {
		if len(data) < erfHeaderSize {
			return Snapped
		}
		h.linkAt = erfPayload(data)
		switch erfType(data) {
		case erfInfiniBand:
			h.link = LinkInfiniBand
		case erfEthernet, erfColorEthernet, erfDSMColorEthernet, erfColorHashEthernet:
			h.link = LinkEthernet
			h.linkAt = h.linkAt + 2
		case erfIPv4, erfIPv6:
			h.link = LinkRawIP
		case erfInfiniBandLink, erfProvenance, erfPadding:
			return OtherProtocol
		default:
			return UnknownLink
		}
	}
	verdict := h.findInLink(data, h.linkAt)
	if verdict == IsMAD && len(data) < h.bthAt+bthSize {
		return Snapped
	}
	return verdict
}

func (h *headers) findInLink(data []byte, at int) Verdict {
	switch h.link {
	case LinkInfiniBand:
		return h.findInInfiniBand(data, at)
	case LinkEthernet:
		if len(data) < at+ethernetSize {
			return Snapped
		}
		return h.findInEtherType(data, uint16At(data, at+2*macSize), at+ethernetSize)
	case LinkLinuxSLL:
		if len(data) < sllSize {
			return Snapped
		}
		h.direction = cookedDirection(data[1])
		return h.findInEtherType(data, uint16At(data, 14), sllSize)
	case LinkLinuxSLL2:
		if len(data) < sll2Size {
			return Snapped
		}
		h.direction = cookedDirection(data[10])
		return h.findInEtherType(data, uint16At(data, 0), sll2Size)
	case linkNull, linkLoop:
		return h.findInIP(data, at+4)
	case LinkRawIP, linkRawIPOld, linkRawIPOnBSD, linkIPv4, linkIPv6:
		return h.findInIP(data, at)
	}
	return UnknownLink
}

func cookedDirection(packetType byte) decode.Direction {
	const otherHost, outgoing = 3, 4
	switch {
	case packetType < otherHost:
		return decode.Received
	case packetType == outgoing:
		return decode.Sent
	}
	return 0
}

func (h *headers) findInInfiniBand(data []byte, at int) Verdict {
	if len(data) < at+lrhSize {
		return Snapped
	}
	h.end = at + uint16At(data, at+4)&0x7ff*4
	switch data[at+1] & 3 {
	case nextIsBTH:
		h.bthAt = at + lrhSize
		return IsMAD
	case nextIsGRH:
		return h.findInGRH(data, at+lrhSize)
	}
	return OtherProtocol
}

func (h *headers) findInGRH(data []byte, at int) Verdict {
	if len(data) < at+grhSize {
		return Snapped
	}
	if data[at+6] != grhNextIsBTH {
		return OtherProtocol
	}
	h.network = networkGRH
	h.networkAt = at
	h.bthAt = at + grhSize
	if h.link != LinkInfiniBand {
		h.end = h.bthAt + uint16At(data, at+4)
	}
	return IsMAD
}

func (h *headers) findInEtherType(data []byte, etherType, at int) Verdict {
	for etherType == 0x8100 || etherType == 0x88a8 || etherType == 0x9100 { // VLAN tags
		if len(data) < at+4 {
			return Snapped
		}
		etherType = uint16At(data, at+2)
		at = at + 4
	}
	switch etherType {
	case etherTypeIPv4, etherTypeIPv6:
		return h.findInIP(data, at)
	case etherTypeRoCEv1:
		return h.findInGRH(data, at)
	}
	return OtherProtocol
}

func (h *headers) findInIP(data []byte, at int) Verdict {
	if len(data) < at+ipv4Size {
		return Snapped
	}
	var udp int
	switch data[at] >> 4 {
	case 4:
		const fragmentOffset = 0x1fff
		h.network = networkIPv4
		udp = at + int(data[at]&0xf)*4
		if data[at+9] != protocolUDP || uint16At(data, at+6)&fragmentOffset != 0 || udp < at+ipv4Size {
			return OtherProtocol
		}
	case 6:
		h.network = networkIPv6
		udp = at + grhSize
		if data[at+6] != protocolUDP {
			return OtherProtocol
		}
	default:
		return OtherProtocol
	}
	if len(data) < udp+udpSize {
		return Snapped
	}
	if uint16At(data, udp+2) != portRoCEv2 {
		return OtherProtocol
	}
	h.networkAt = at
	h.bthAt = udp + udpSize
	h.end = udp + uint16At(data, udp+4)
	return IsMAD
}

// networkAddresses returns the bytes of the source and the destination: 16 each, 4 each or none.
func (h *headers) networkAddresses(data []byte) (source, destination []byte) {
	switch at := h.networkAt; h.network {
	case networkIPv4:
		return data[at+12 : at+16], data[at+16 : at+20]
	case networkGRH, networkIPv6:
		return data[at+8 : at+24], data[at+24 : at+40]
	}
	return nil, nil
}
