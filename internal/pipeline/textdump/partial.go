package textdump

import (
	"encoding/binary"
	"strconv"

	"madsh/decode"
)

// Offsets in an SMP.
const (
	smpDataOffset    = 64
	smpDataSize      = 64
	returnPathOffset = 192
)

// omission says which parts of a MAD a log leaves out.
type omission string

func (o omission) Error() string { return "the log omits " + string(o) }

// headerOnly returns a MAD of which a log gives only the common header.
func headerOnly(line int, class decode.Class, method decode.Method, attr decode.AttrID, modifier uint32) *Dump {
	mad := decode.NewMAD(class, method, attr, modifier)
	d := &Dump{Line: line, Packet: barePacket(mad[:decode.HeaderSize]), FromLog: true, Err: omission("its data")}
	d.Packet.Direction = decode.Sent
	if class == decode.ClassDirectedSMP {
		d.Err = omission("its route and data")
	}
	return d
}

// setRoute lengthens a header to hold a directed route. The data before the route stays unknown.
func (d *Dump) setRoute(route, back decode.Route) {
	mad := make(decode.MAD, decode.Size)
	copy(mad, d.Packet.MAD)
	mad.SetRoute(route)
	copy(mad[returnPathOffset+1:], back)
	d.Packet.MAD = mad
	d.NoData = true
	d.Err = omission("its data")
}

// makeResponse turns a request into the response that came back.
func (d *Dump) makeResponse(status uint16) {
	const returning = 0x8000
	p := &d.Packet
	if p.MAD.Class() == decode.ClassDirectedSMP {
		status |= returning
	}
	p.MAD.SetMethod(decode.MethodGetResp)
	binary.BigEndian.PutUint16(p.MAD[4:], status)
	p.Src = p.Dst
	p.Dst.LID = 0
	p.Direction = decode.Received
}

// numbers parses what a pattern has matched, and remembers whether any of it was out of range.
type numbers struct{ isBad bool }

func (n *numbers) parse(digits string, base, bits int) uint64 {
	value, err := strconv.ParseUint(digits, base, bits)
	n.isBad = n.isBad || err != nil
	return value
}

func (n *numbers) hex(digits string, bits int) uint64 { return n.parse(digits, 16, bits) }

func (n *numbers) lid(digits string) decode.LID { return decode.LID(n.parse(digits, 10, 16)) }

// path reads a route such as 0,1,9. The first number is not a hop.
func (n *numbers) path(text string) decode.Route {
	ports, ok := parsePath(text)
	if !ok {
		n.isBad = true
		return nil
	}
	return ports[1:]
}
