package pipeline

import (
	"madsh/capture"
	"madsh/decode"
)

// maxPlaces bounds each of a learner's tables, and maxPorts the ports that routes leave by, whatever a capture claims.
const maxPlaces, maxPorts = 1 << 16, 1 << 19

// place is what is known of the port at a LID, or at the end of a route.
type place struct {
	node, port  decode.GUID
	isSwitch    bool
	localPort   uint8
	lid         decode.LID
	lmc         uint8
	description string
	// name is what the directory calls the node.
	name string
	// smp and pma are capabilities. They are replaced and never changed, since frames share them.
	smp, pma *decode.Capabilities
	// beyond are the places one hop further, by port.
	beyond []*place
}

// places finds a place by its LID or its route. Routes are a tree, whose
// few branches stay in the processor's cache where a map would not.
type places struct {
	byLID []*place
	roots map[routeStart]*place
	// root is that of start, which nearly all routes share.
	root  *place
	start routeStart
	// routes counts the places in the trees, and ports the room in their beyond.
	routes, ports int
	// isFull is true once a route has found no room.
	isFull bool
}

// routeStart is the port from which a route means something.
type routeStart struct {
	lid  decode.LID
	port string
}

// farEnd returns the place at the end of a frame's route, or else that of its sender.
func (t *places) farEnd(f *capture.Frame, create bool) *place {
	m := f.MAD
	if m.Class() != decode.ClassDirectedSMP {
		return t.atLID(f.Src.LID, create)
	}
	route := m.Route()
	if route == nil {
		return nil
	}
	start := routeStart{f.Src.LID, f.Port}
	if m.IsResponse() {
		start.lid = f.Dst.LID
	}
	if !start.lid.IsUnicast() {
		start.lid = 0
	}
	if t.root == nil || start != t.start {
		t.root = t.rootOf(start, create)
		t.start = start
	}
	p := t.root
	for i := 0; i < len(route) && p != nil; i++ {
		if port := int(route[i]); port < len(p.beyond) && p.beyond[port] != nil {
			p = p.beyond[port]
		} else if create {
			p = t.branch(p, port)
		} else {
			return nil
		}
	}
	return p
}

func (t *places) rootOf(start routeStart, create bool) *place {
	if t.roots[start] == nil && create && t.routes < maxPlaces {
		t.routes++
		if t.roots == nil {
			t.roots = map[routeStart]*place{}
		}
		t.roots[start] = new(place)
	}
	t.isFull = t.isFull || create && t.roots[start] == nil
	return t.roots[start]
}

// branch adds the place beyond a port, or returns nil if there is no room.
func (t *places) branch(p *place, port int) *place {
	more := max(port+1-len(p.beyond), 0)
	if t.routes >= maxPlaces || t.ports+more > maxPorts {
		t.isFull = true
		return nil
	}
	t.routes = t.routes + 1
	t.ports = t.ports + more
	p.beyond = append(p.beyond, make([]*place, more)...)
	p.beyond[port] = new(place)
	return p.beyond[port]
}

func (t *places) atLID(lid decode.LID, create bool) *place {
	if !lid.IsUnicast() || int(lid) >= len(t.byLID) && !create {
		return nil
	}
	if int(lid) >= len(t.byLID) {
		t.byLID = append(t.byLID, make([]*place, int(lid)+1-len(t.byLID))...)
	}
	if t.byLID[lid] == nil && create {
		t.byLID[lid] = &place{lid: lid}
	}
	return t.byLID[lid]
}
