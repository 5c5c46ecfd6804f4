// Package cm names the connection manager's messages, which are all Sends, told apart by attribute.
package cm

import "madsh/decode"

// The messages.
const (
	REQ decode.AttrID = 0x10 + iota
	MRA
	REJ
	REP
	RTU
	DREQ
	DREP
	SIDRREQ
	SIDRREP
	LAP
	APR
)

// IsMessage reports whether a MAD is a Send of the CM, with all of its header.
func IsMessage(m decode.MAD) bool {
	return len(m) >= decode.HeaderSize && m.Class() == decode.ClassCM && m.Method() == decode.MethodSend
}

// Is reports whether a MAD is the given message.
func Is(m decode.MAD, id decode.AttrID) bool { return IsMessage(m) && m.AttrID() == id }
