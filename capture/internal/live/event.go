package live

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"madsh/decode"
)

// Event is a MAD as the kernel's MAD layer sees it, which knows more of the
// far end than of its own.
type Event struct {
	Time      time.Time
	Direction decode.Direction
	Adapter   string
	Port      int
	// Peer has neither LID nor GID if the source could not tell where a MAD went.
	Peer decode.Address
	// LocalGID is set if the packet has a global header.
	LocalGID decode.GID
	// PathBits are the low bits of the local LID.
	PathBits uint8
	SL       uint8
	// PKeyIndex is NoPKeyIndex if the source does not say.
	PKeyIndex uint16
	MAD       decode.MAD
}

// NoPKeyIndex is an index that no table has.
const NoPKeyIndex = 0xffff

// Addresser completes events with what sysfs knows of the local ports.
type Addresser struct {
	// Dir is /sys/class/infiniband.
	Dir   string
	ports map[portID]*localPort
}

type portID struct {
	adapter string
	number  int
}

type localPort struct {
	name, dir  string
	readAt     time.Time
	ethernet   bool
	lid, smLID decode.LID
	smSL       uint8
	pkeys      map[uint16]decode.PKey
	// heard holds the latest senders, by the low bits of their transactions.
	heard [256]transaction
}

type transaction struct {
	tid           decode.TID
	class         decode.Class
	remote, local decode.Address
	sl            uint8
}

// Packet returns an event with both of its addresses.
func (a *Addresser) Packet(e *Event) decode.Packet {
	port := a.port(e)
	remote := e.Peer
	local := decode.Address{LID: port.lid | decode.LID(e.PathBits), GID: e.LocalGID}
	class := e.MAD.Class()
	tid := e.MAD.TID()
	sl := e.SL
	heard := &port.heard[(uint64(tid)^uint64(tid)>>32)%uint64(len(port.heard))]
	if e.Direction == decode.Received {
		*heard = transaction{tid, class, remote, local, sl}
	} else if remote.LID == 0 && remote.GID.IsZero() {
		// The kernel's own clients answer whoever spoke last, and ask the SA at the SM's LID.
		switch {
		case heard.tid == tid && heard.class == class:
			remote = heard.remote
			local = heard.local
			sl = heard.sl
		case class == decode.ClassDirectedSMP:
			remote.LID = decode.PermissiveLID
		case class == decode.ClassSA:
			remote.LID = port.smLID
			sl = port.smSL
		}
	}
	if port.ethernet {
		remote.LID = 0
		local.LID = 0
	} else if remote.LID == decode.PermissiveLID {
		local.LID = decode.PermissiveLID
	}

	p := decode.Packet{Time: e.Time, Direction: e.Direction, Port: port.name, SL: sl, PKey: decode.DefaultPKey,
		MAD: e.MAD}
	if !class.IsSMP() {
		local.QP = 1
		p.QKey = decode.ManagementQKey
		p.PKey = port.pkey(e.PKeyIndex)
	}
	p.Src = local
	p.Dst = remote
	if e.Direction == decode.Received {
		p.Src = remote
		p.Dst = local
	}
	return p
}

func (a *Addresser) port(e *Event) *localPort {
	id := portID{e.Adapter, e.Port}
	port := a.ports[id]
	if port == nil {
		number := strconv.Itoa(e.Port)
		port = &localPort{name: e.Adapter + "/" + number, dir: filepath.Join(a.Dir, e.Adapter, "ports", number),
			pkeys: map[uint16]decode.PKey{}}
		if a.ports == nil {
			a.ports = map[portID]*localPort{}
		}
		a.ports[id] = port
	}
	// An SM may renumber the port while we listen, and gives it its first LID.
	age := e.Time.Sub(port.readAt)
	if age > time.Second || port.lid == 0 && !port.ethernet && age > 10*time.Millisecond {
		port.readAt = e.Time
		if layer := port.read("link_layer"); layer != "" { // else it has gone, and what we knew stands
			port.ethernet = layer == "Ethernet"
			port.lid = decode.LID(port.number("lid"))
			port.smLID = decode.LID(port.number("sm_lid"))
			port.smSL = uint8(port.number("sm_sl"))
			clear(port.pkeys)
		}
	}
	return port
}

func (p *localPort) pkey(index uint16) decode.PKey {
	key, ok := p.pkeys[index]
	if !ok {
		key = decode.PKey(p.number("pkeys/" + strconv.Itoa(int(index))))
		p.pkeys[index] = key
	}
	return key
}

func (p *localPort) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return strings.TrimSpace(string(data))
}

func (p *localPort) number(name string) uint64 {
	n, _ := strconv.ParseUint(p.read(name), 0, 16)
	return n
}
