package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"madsh/decode"
	"madsh/pcap"
)

// The fat tree of [WriteHistory]. A leaf has its hosts on its first ports, and then one cable to each spine.
const (
	spines       = 8
	leaves       = 32
	hostsOnLeaf  = 24
	leafPorts    = hostsOnLeaf + spines
	firstLeafLID = 1 + spines
	firstHostLID = firstLeafLID + leaves
	lastLID      = firstHostLID + leaves*hostsOnLeaf - 1
)

// history writes what a subnet manager on the first spine sends and receives. A node is known by its LID.
type history struct {
	traffic
	writer *pcap.Writer
	now    time.Time
	// left counts the MADs still to write.
	left int
	err  error
	// off is the host that is switched off, or 0.
	off decode.LID
}

// WriteHistory writes a pcap of exactly so many MADs, in which a subnet manager sweeps a fat tree of 808 nodes again
// and again. Before each sweep but the first, a host goes down or comes back, and its leaf sends a trap. The manager
// then balances the routes anew. The same count always gives the same bytes.
func WriteHistory(w io.Writer, mads int) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	h := history{
		writer: pcap.NewWriter(buffered, pcap.FormatPcap), left: mads,
		now: time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC),
	}
	h.err = h.writer.Start()
	for round := 0; h.left > 0 && h.err == nil; round++ {
		if round > 0 {
			h.toggle(firstHostLID + decode.LID((round+1)/2*37%(leaves*hostsOnLeaf)))
		}
		h.sweepAll()
		h.now = h.now.Add(5 * time.Second)
	}
	return cmp.Or(h.err, buffered.Flush())
}

func (h *history) write(packets []decode.Packet) {
	for i := 0; i < len(packets) && h.left > 0 && h.err == nil; i++ {
		h.left--
		h.now = h.now.Add(20 * time.Microsecond)
		packets[i].Time = h.now
		h.err = h.writer.WritePacket(&packets[i])
	}
}

func isSpine(node decode.LID) bool  { return node < firstLeafLID }
func isSwitch(node decode.LID) bool { return node < firstHostLID }

// beyond returns the other end of a switch port's cable.
func beyond(node decode.LID, port int) (peer decode.LID, peerPort int) {
	leaf := int(node) - firstLeafLID
	switch {
	case isSpine(node):
		return decode.LID(firstLeafLID + port - 1), hostsOnLeaf + int(node)
	case port > hostsOnLeaf:
		return decode.LID(port - hostsOnLeaf), leaf + 1
	}
	return decode.LID(firstHostLID + leaf*hostsOnLeaf + port - 1), 1
}

func leafOf(host decode.LID) decode.LID { return firstLeafLID + (host-firstHostLID)/hostsOnLeaf }

func (h *history) toggle(host decode.LID) {
	if h.off == host {
		h.off = 0
	} else {
		h.off = host
	}
	leaf := uint64(leafOf(host))
	trap := h.request(decode.ClassSMP, "Notice", decode.MethodTrap, 0)
	numbers{"IsGeneric": 1, "Type": 1, "ProducerType": 2, "TrapNumber": 128}.store(fields(trap))
	numbers{"IssuerLID": leaf, "LinkStateChange.LIDADDR": leaf}.store(fields(trap))
	h.write(pair(leafOf(host), manager, trap, trap.Reply(0)))
}

// ask writes a directed SMP and its answer.
func (h *history) ask(route decode.Route, method decode.Method, name string, modifier int, fill func(decode.MAD)) {
	request := h.request(decode.ClassSMP, name, method, uint32(modifier))
	request.SetRoute(route)
	if method == decode.MethodSet {
		fill(request)
	}
	response := request.Reply(0)
	fill(response)
	h.write(pair(decode.PermissiveLID, decode.PermissiveLID, request, response))
}

func (h *history) get(route decode.Route, name string, modifier int, values numbers) {
	h.ask(route, decode.MethodGet, name, modifier, func(m decode.MAD) { values.store(fields(m)) })
}

// sweepAll discovers the fabric breadth first, and then programs each switch.
func (h *history) sweepAll() {
	routes := map[decode.LID]decode.Route{manager: {}}
	h.identify(decode.Route{}, manager, 0)
	h.describe(decode.Route{}, manager)
	switches := []decode.LID{manager}
	for i := 0; i < len(switches); i++ {
		node := switches[i]
		for port := 1; port <= leafPorts; port++ {
			peer, entry := beyond(node, port)
			h.get(routes[node], "PortInfo", port, portInfo(0, peer != h.off))
			if peer == h.off {
				continue
			}
			route := append(slices.Clone(routes[node]), uint8(port))
			h.identify(route, peer, entry)
			if _, isKnown := routes[peer]; isKnown {
				continue
			}
			routes[peer] = route
			h.describe(route, peer)
			if isSwitch(peer) {
				switches = append(switches, peer)
			}
		}
	}
	for _, node := range switches {
		h.program(routes[node], node)
	}
}

func (h *history) identify(route decode.Route, node decode.LID, entry int) {
	info := nodeInfo(node)
	info["LocalPortNum"] = uint64(entry)
	if isSwitch(node) {
		info["NodeType"] = 2
		info["NumPorts"] = leafPorts
		info["PortGUID"] = guid(node)
	}
	h.get(route, "NodeInfo", 0, info)
}

func (h *history) describe(route decode.Route, node decode.LID) {
	name := description(node)
	port := 1
	if isSwitch(node) {
		name = fmt.Appendf(nil, "switch%02d", node)
		port = 0
		h.get(route, "SwitchInfo", 0, numbers{"LinearFDBCap": 49152, "LinearFDBTop": lastLID})
	}
	h.ask(route, decode.MethodGet, "NodeDescription", 0, func(m decode.MAD) { copy(m.Data(), name) })
	h.get(route, "PortInfo", port, portInfo(node, true))
}

func portInfo(lid decode.LID, isUp bool) numbers {
	if !isUp {
		return numbers{"PortState": 1, "PortPhysicalState": 2}
	}
	return numbers{
		"LID": uint64(lid), "MasterSMLID": uint64(manager), "PortState": 4, "PortPhysicalState": 5,
		"NeighborMTU": 5, "MTUCap": 5, "LinkWidthActive": 2, "LinkSpeedActive": 4,
	}
}

// program writes a switch's forwarding table. Hosts take the spines in turn, so one that is off moves all after it.
func (h *history) program(route decode.Route, node decode.LID) {
	table := slices.Repeat([]byte{255}, (lastLID/64+1)*64)
	turn := 0
	for host := decode.LID(firstHostLID); host <= lastLID; host++ {
		switch {
		case host == h.off:
			continue
		case isSpine(node):
			table[host] = byte(leafOf(host) - firstLeafLID + 1)
		case leafOf(host) == node:
			table[host] = byte((host-firstHostLID)%hostsOnLeaf + 1)
		default:
			table[host] = byte(hostsOnLeaf + 1 + turn%spines)
		}
		turn++
	}
	for block := range len(table) / 64 {
		h.ask(route, decode.MethodSet, "LinearForwardingTable", block, func(m decode.MAD) {
			copy(m.Data(), table[block*64:][:64])
		})
	}
}
