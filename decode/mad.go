package decode

import "encoding/binary"

const (
	// Size is the length of a MAD on the wire.
	Size = 256
	// HeaderSize is the length of the header that all MADs share.
	HeaderSize = 24
)

// MAD is a management datagram's bytes. Its getters read zero past the end of
// a short one; its setters need the field to be there.
type MAD []byte

// TID is a transaction identifier, which a response copies from its request.
type TID uint64

func (t TID) String() string { return string(appendHex(nil, uint64(t), 16)) }

// AttrID identifies an attribute within a class.
type AttrID uint16

// NewMAD returns a MAD with its common header filled in, at the class version
// that this package knows. A directed-route SMP starts out addressed to the
// local node.
func NewMAD(class Class, method Method, attr AttrID, modifier uint32) MAD {
	m := make(MAD, Size)
	m[0], m[1], m[2], m[3] = 1, byte(class), class.version(), byte(method)
	binary.BigEndian.PutUint16(m[16:], uint16(attr))
	m.SetModifier(modifier)
	if class == ClassDirectedSMP {
		m.SetRoute(nil)
	}
	return m
}

func (m MAD) byteAt(i int) uint8 {
	if i >= len(m) {
		return 0
	}
	return m[i]
}

func (m MAD) uint16At(i int) uint16 {
	if i+2 > len(m) {
		return 0
	}
	return binary.BigEndian.Uint16(m[i:])
}

func (m MAD) uint32At(i int) uint32 {
	if i+4 > len(m) {
		return 0
	}
	return binary.BigEndian.Uint32(m[i:])
}

func (m MAD) uint64At(i int) uint64 {
	if i+8 > len(m) {
		return 0
	}
	return binary.BigEndian.Uint64(m[i:])
}

// BaseVersion is 1 on InfiniBand. Omni-Path has 0x80, and other layouts.
func (m MAD) BaseVersion() uint8 { return m.byteAt(0) }

// Class returns the management class.
func (m MAD) Class() Class { return Class(m.byteAt(1)) }

// ClassVersion returns the version of the class.
func (m MAD) ClassVersion() uint8 { return m.byteAt(2) }

// Method returns the method, response bit included.
func (m MAD) Method() Method { return Method(m.byteAt(3)) }

// SetMethod replaces the method.
func (m MAD) SetMethod(method Method) { m[3] = byte(method) }

const returningBit = 0x8000

// Status returns the status, without a directed route's direction bit.
func (m MAD) Status() Status {
	if m.Class() == ClassDirectedSMP {
		return Status(m.uint16At(4) &^ returningBit)
	}
	return Status(m.uint16At(4))
}

// TID returns the transaction identifier.
func (m MAD) TID() TID { return TID(m.uint64At(8)) }

// SetTID replaces the transaction identifier.
func (m MAD) SetTID(tid TID) { binary.BigEndian.PutUint64(m[8:], uint64(tid)) }

// AttrID returns the attribute's identifier.
func (m MAD) AttrID() AttrID { return AttrID(m.uint16At(16)) }

// Modifier returns the attribute modifier.
func (m MAD) Modifier() uint32 { return m.uint32At(20) }

// SetModifier replaces the attribute modifier.
func (m MAD) SetModifier(modifier uint32) { binary.BigEndian.PutUint32(m[20:], modifier) }

// IsResponse reports whether the MAD answers another, by the kernel's rule:
// the response bit, a TrapRepress, or a baseboard Send marked as a response.
func (m MAD) IsResponse() bool {
	return len(m) > 3 && (m[3] >= byte(responseBit) || m[3] == byte(MethodTrapRepress) ||
		m[1] == byte(classBaseboard) && len(m) >= HeaderSize && m[23]&1 != 0)
}

// IsRedirect reports whether the MAD is a response that says where to ask instead. It then carries a ClassPortInfo,
// whatever was asked for.
func (m MAD) IsRedirect() bool {
	return m.Status()&StatusRedirect != 0 && m.IsResponse() && !m.Class().IsSMP()
}

// Data returns the bytes after the headers of the MAD's class. An SMP's paths
// are not among them.
func (m MAD) Data() []byte {
	start := HeaderSize
	end := len(m)
	if m.BaseVersion() == 1 {
		start = m.Class().DataOffset()
		if m.Class().IsSMP() {
			end = min(end, initialPathOffset)
		}
	}
	return m[min(start, end):end]
}

// Reply returns a copy of the request, turned into its response.
func (m MAD) Reply(status Status) MAD {
	reply := make(MAD, max(len(m), Size))
	copy(reply, m)
	reply.SetMethod(m.Method().Response())
	if m.Class() == ClassDirectedSMP {
		status |= returningBit
	}
	binary.BigEndian.PutUint16(reply[4:], uint16(status))
	return reply
}

const (
	initialPathOffset = 128
	returnPathOffset  = 192
)

// Route returns a directed-route SMP's outbound path, sharing the MAD's bytes.
// It is nil for other classes, and where the path was truncated.
func (m MAD) Route() Route { return m.path(initialPathOffset) }

// ReturnRoute returns the ports by which a directed-route SMP entered each hop.
func (m MAD) ReturnRoute() Route { return m.path(returnPathOffset) }

func (m MAD) path(offset int) Route {
	if len(m) > offset && m[0] == 1 && Class(m[1]) == ClassDirectedSMP {
		if end := offset + 1 + min(int(m[7]), MaxHops); end <= len(m) {
			return Route(m[offset+1 : end : end])
		}
	}
	return nil
}

// SetRoute makes an SMP follow a directed route from the local port. The route
// must not be longer than [MaxHops].
func (m MAD) SetRoute(route Route) {
	m[1], m[6], m[7] = byte(ClassDirectedSMP), 0, byte(len(route))
	binary.BigEndian.PutUint16(m[32:], uint16(PermissiveLID))
	binary.BigEndian.PutUint16(m[34:], uint16(PermissiveLID))
	clear(m[initialPathOffset:])
	copy(m[initialPathOffset+1:returnPathOffset], route)
}

// OUI returns the vendor of a MAD in classes 0x30 to 0x4f, and otherwise zero.
func (m MAD) OUI() uint32 {
	if !m.Class().HasOUI() {
		return 0
	}
	return m.uint32At(36) & 0xffffff
}

const componentMaskOffset = 48

// ComponentMask returns the fields that an SA request asks about, a bit each.
func (m MAD) ComponentMask() uint64 { return m.uint64At(componentMaskOffset) }

// SetComponentMask replaces an SA MAD's component mask.
func (m MAD) SetComponentMask(mask uint64) { binary.BigEndian.PutUint64(m[componentMaskOffset:], mask) }

// RecordStride returns the bytes from one record of an SA table to the next.
func (m MAD) RecordStride() int { return int(m.uint16At(44)) * 8 }

// SetRecordStride sets an SA MAD's AttributeOffset, rounding up to 8 bytes.
func (m MAD) SetRecordStride(bytes int) { binary.BigEndian.PutUint16(m[44:], uint16((bytes+7)/8)) }
