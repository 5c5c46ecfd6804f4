package capture

import (
	"madsh/decode"
	"madsh/internal/file/spill"
)

// end is a port, by the one address that names it best. The zero end is unknown.
type end struct {
	lid decode.LID
	gid decode.GID
}

// set fills in a zero end.
func (e *end) set(a *decode.Address) {
	if a.LID.IsUnicast() {
		e.lid = a.LID
	} else if a.GID[0] != 0xff { // any member of a multicast group may answer
		e.gid = a.GID
	}
}

func (e *end) mayBe(other *end) bool {
	if e.lid != 0 || other.lid != 0 {
		return e.lid == other.lid || e.lid == 0 || other.lid == 0
	}
	return e.gid == other.gid || e.gid.IsZero() || other.gid.IsZero()
}

// exchange identifies one direction of one transaction, as seen in one place.
type exchange struct {
	tid      decode.TID
	route    uint64 // a hash, which stands in for the ends of a directed route
	from, to end
	class    decode.Class
	// response tells the two transfers of a GetMulti apart.
	response  bool
	direction decode.Direction
	port      string
}

func (e *exchange) set(f *Frame) {
	m := f.MAD
	*e = exchange{tid: m.TID(), class: m.Class(), direction: f.Direction, port: f.Port}
	if e.class != decode.ClassDirectedSMP {
		e.from.set(&f.Src)
		e.to.set(&f.Dst)
		return
	}
	// The link's LIDs are permissive or change on the way, but the path comes back as it went.
	const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
	e.route = fnvOffset
	for _, port := range m.Route() {
		e.route = (e.route ^ uint64(port)) * fnvPrime
	}
}

// reverse turns the exchange into the one that travels the other way.
func (e *exchange) reverse() {
	e.from, e.to = e.to, e.from
	if e.direction != 0 {
		e.direction = decode.Sent + decode.Received - e.direction
	}
}

// mayBe allows for an address that the capture lacks, and for an answer that
// was seen on another interface than its question.
func (e *exchange) mayBe(other *exchange) bool {
	return e.tid == other.tid && e.class == other.class && e.response == other.response && e.route == other.route &&
		e.from.mayBe(&other.from) && e.to.mayBe(&other.to)
}

func (e *exchange) code(c *spill.Codec) {
	spill.Int(c, &e.tid)
	spill.Int(c, &e.route)
	spill.Int(c, &e.from.lid)
	c.Array(e.from.gid[:])
	spill.Int(c, &e.to.lid)
	c.Array(e.to.gid[:])
	spill.Int(c, &e.class)
	c.Flags(&e.response)
	spill.Int(c, &e.direction)
	c.Name(&e.port)
}

func (e *exchange) short() uint64 { return uint64(e.tid) ^ uint64(e.class)<<56 }
