package refusal

import (
	"slices"

	"madsh/decode"
)

var (
	servedMethods = []decode.Method{
		decode.MethodGet, decode.MethodGetTable, decode.MethodGetMulti, decode.MethodSet, decode.MethodDelete,
	}
	servedAttributes = []decode.AttrID{
		0x01, 0x03, // ClassPortInfo and InformInfo
		0x11, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, // the records of nodes, ports, switches, SMs and links
		0x30, 0x31, 0x33, 0x35, 0x36, 0x38, 0x3a, 0xf3,
	}
)

// NeverServed says why OpenSM drops such a request whatever its state, or is "".
func NeverServed(request decode.MAD) string {
	switch {
	case !slices.Contains(servedMethods, request.Method()):
		return "OpenSM does not serve the method " + request.Method().String() + ", and drops it without a status"
	case !slices.Contains(servedAttributes, request.AttrID()):
		return "OpenSM does not serve this attribute, and drops it without a status"
	}
	return ""
}

// Drops lists the states in which OpenSM drops a request that it serves at other times.
func Drops(request decode.MAD) []string {
	var causes []string
	if decode.Builtin().HasSecret(request[:min(len(request), decode.ClassSA.DataOffset())]) {
		causes = append(causes, "the request has an SM_Key, and OpenSM drops one whose key is wrong")
	}
	return append(causes, "the SM there is not the master, is in its first sweep, or has stopped",
		"its queue is too long", "it does not know the requester's port")
}
