package smp

import (
	"encoding/binary"

	"madsh/decode"
)

// The signatures of IPoIB's groups, and of those whose MGID the SA chose.
const (
	SignatureIPv4 = 0x401b
	SignatureIPv6 = 0x601b
	SignatureSA   = 0xa01b
)

// Signature returns an MGID's third and fourth bytes, which say what its group is for.
func Signature(mgid decode.GID) uint16 { return binary.BigEndian.Uint16(mgid[2:]) }
