package probe

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"time"
	"unsafe"

	"madsh/capture/internal/live"
	"madsh/decode"
)

// A record is what the programs put in the ring buffer, in the host's byte order.
type record struct {
	route
	nanoseconds uint64
	remoteQP    uint32
	pkeyIndex   uint16
	port        uint8
	direction   decode.Direction
	adapter     [64]byte
	mad         [decode.Size]byte
}

// A route is the far end, as an address handle or a completion gives it.
type route struct {
	lid      [2]byte
	lidOrder uint8 // 1 if lid is big-endian
	sl       uint8
	pathBits uint8
	hasGRH   uint8
	_        [2]byte
	// grh is as received. For a send only its GIDs are filled in.
	grh [40]byte
}

const (
	sourceGIDOffset      = 8
	destinationGIDOffset = 24
)

var (
	routePlace     = place{0, unsafe.Sizeof(route{})}
	lidPlace       = place{unsafe.Offsetof(route{}.lid), 2}
	lidOrderPlace  = place{unsafe.Offsetof(route{}.lidOrder), 1}
	slPlace        = place{unsafe.Offsetof(route{}.sl), 1}
	pathBitsPlace  = place{unsafe.Offsetof(route{}.pathBits), 1}
	hasGRHPlace    = place{unsafe.Offsetof(route{}.hasGRH), 1}
	grhPlace       = place{unsafe.Offsetof(route{}.grh), 40}
	sgidPlace      = place{unsafe.Offsetof(route{}.grh) + sourceGIDOffset, 16}
	dgidPlace      = place{unsafe.Offsetof(route{}.grh) + destinationGIDOffset, 16}
	timePlace      = place{unsafe.Offsetof(record{}.nanoseconds), 8}
	remoteQPPlace  = place{unsafe.Offsetof(record{}.remoteQP), 4}
	pkeyIndexPlace = place{unsafe.Offsetof(record{}.pkeyIndex), 2}
	portPlace      = place{unsafe.Offsetof(record{}.port), 1}
	directionPlace = place{unsafe.Offsetof(record{}.direction), 1}
	adapterPlace   = place{unsafe.Offsetof(record{}.adapter), 64}
	madPlace       = place{unsafe.Offsetof(record{}.mad), decode.Size}
)

// event reuses e's adapter name if it can, and shares the record's MAD.
func (r *record) event(e *live.Event, boot time.Time) {
	adapter := e.Adapter
	if name, _, _ := bytes.Cut(r.adapter[:], []byte{0}); string(name) != adapter {
		adapter = string(name)
	}
	lid := binary.NativeEndian.Uint16(r.lid[:])
	if r.lidOrder != 0 {
		lid = binary.BigEndian.Uint16(r.lid[:])
	}
	*e = live.Event{
		Time: boot.Add(time.Duration(r.nanoseconds)), Direction: r.direction, Adapter: adapter, Port: int(r.port),
		Peer:     decode.Address{LID: decode.LID(lid), QP: decode.QPN(r.remoteQP)},
		PathBits: r.pathBits, SL: r.sl, PKeyIndex: r.pkeyIndex, MAD: r.mad[:],
	}
	switch {
	case r.hasGRH == 0:
	case r.direction == decode.Sent:
		e.LocalGID = decode.GID(r.grh[sourceGIDOffset:])
		e.Peer.GID = decode.GID(r.grh[destinationGIDOffset:])
	default:
		e.Peer.GID, e.LocalGID = receivedGIDs(&r.grh)
	}
}

// receivedGIDs reads the 40 bytes before a received MAD: a GRH, an IPv6 header,
// or 20 bytes of anything and an IPv4 header.
func receivedGIDs(grh *[40]byte) (source, destination decode.GID) {
	ipv4 := grh[20:]
	if ipv4[0] == 0x45 && (grh[0]>>4 != 6 || checksumHolds(ipv4)) {
		return netip.AddrFrom4([4]byte(ipv4[12:])).As16(), netip.AddrFrom4([4]byte(ipv4[16:])).As16()
	}
	return decode.GID(grh[sourceGIDOffset:]), decode.GID(grh[destinationGIDOffset:])
}

func checksumHolds(header []byte) bool {
	var sum, carry uint32
	for ; len(header) > 0; header = header[4:] {
		sum, carry = bits.Add32(sum, binary.BigEndian.Uint32(header), carry)
	}
	return (uint64(sum)+uint64(carry))%0xffff == 0
}
