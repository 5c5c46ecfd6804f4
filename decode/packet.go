package decode

import "time"

// Address is a MAD's source or destination. A part that the link does not carry is zero: RoCE has no LIDs, and
// InfiniBand has GIDs only with a global header.
type Address struct {
	LID LID
	QP  QPN
	GID GID
}

// Direction says whether the capturing port sent a packet or received it.
type Direction uint8

// The directions. The zero value means that the capture does not say.
const (
	Sent Direction = iota + 1
	Received
)

// Packet is a MAD with its addresses and its time.
type Packet struct {
	Time      time.Time
	Src, Dst  Address
	SL        uint8
	Direction Direction
	PKey      PKey
	QKey      QKey
	// Port names where the packet was seen, such as mlx5_0/1 or eth0.
	Port string
	// MAD is shorter than [Size] if the capture truncated it, and longer if it is
	// a whole RMPP message as the kernel delivers one.
	MAD MAD
}
