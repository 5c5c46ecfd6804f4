package demo

import (
	"math/bits"

	"madsh/decode"
	"madsh/internal/model"
)

// lister offers the records of one end port. It is given a blank one, with the LID filled in, to copy.
type lister func(f *Network, q *query, end *port, blank record)

// findSubnetRecords serves the records that repeat what the master read from the nodes.
func (f *Network) findSubnetRecords(q *query) decode.Status {
	lidField := "LID"
	var list lister
	switch q.attribute.Name() {
	case "NodeRecord":
		list = listNode
	case "PortInfoRecord":
		list = listPorts
		lidField = "EndportLID"
		q.ignore("Options", "InitTypeReply", "ClientReregister", "MulticastPKeyTrapSuppressionEnabled", "MaxCreditHint",
			"LinkRoundTripLatency")
	case "LinkRecord":
		list = listLinks
		lidField = "FromLID"
	case "SMInfoRecord":
		list = listManager
		q.ignore("SM_Key", "ActCount")
	case "SwitchInfoRecord":
		list = listSwitch
	case "LinearForwardingTableRecord":
		list = listUnicastRoutes
	case "MulticastForwardingTableRecord":
		list = listMulticastRoutes
	case "GUIDInfoRecord":
		list = listGUIDs
		if q.want.get("LID") == 0 {
			q.ignore("LID")
		}
		if q.want.get("BlockNum") == 255 {
			q.ignore("BlockNum")
		}
	case "SLtoVLMappingTableRecord":
		list = listSLtoVL
	case "VLArbitrationTableRecord":
		list = listArbitration
	case "P_KeyTableRecord":
		list = listPKeys
		if !q.trusted {
			return decode.StatusRequestInvalid
		}
	default:
		return decode.StatusUnsupportedAttribute
	}
	byLID := q.want.asks(lidField)
	lid := decode.LID(q.want.get(lidField))
	if lidField == "EndportLID" && q.want.asks("LID") {
		byLID = true // by EndportLID, even if that is not in the mask
	}
	for _, end := range f.ends {
		if q.isFull() {
			break
		}
		if byLID && !end.HasLID(lid) || !q.sees(end) {
			continue
		}
		blank := q.blank()
		blank.set(lidField, uint64(end.LID))
		if byLID { // Any of a port's LIDs finds it, and its records carry the first.
			q.want.set(lidField, uint64(end.LID))
		}
		list(f, q, end, blank)
	}
	return 0
}

// tableOf returns the 64 bytes, or 8, with which a table's record ends.
func tableOf(r record) []byte { return r.Bytes()[8:] }

func listNode(_ *Network, q *query, end *port, r record) {
	fillNodeInfo(r.nested("NodeInfo"), end)
	copy(r.nested("NodeDescription").Bytes(), end.node.Description)
	q.offer(r)
}

func listPorts(_ *Network, q *query, end *port, r record) {
	for _, p := range end.physical() {
		r.set("PortNum", uint64(p.Number))
		info := r.nested("PortInfo")
		p.fillInfo(info, end)
		if !q.want.Matches(r.View) {
			continue
		}
		if !q.trusted {
			info.set("M_Key", 0)
		}
		q.add(r)
	}
}

func listLinks(_ *Network, q *query, end *port, r record) {
	for _, p := range end.physical() {
		if p.peer != nil && p.isUp() && q.sees(p.peer.end()) {
			r.set("FromPort", uint64(p.Number))
			r.set("ToPort", uint64(p.peer.Number))
			r.set("ToLID", uint64(p.peer.end().LID))
			q.offer(r)
		}
	}
}

func listManager(f *Network, q *query, end *port, r record) {
	if end.manager != nil {
		f.fillSMInfo(r.nested("SMInfo"), end)
		q.offer(r)
	}
}

func listSwitch(f *Network, q *query, end *port, r record) {
	if end.node.isSwitch() {
		f.fillSwitchInfo(r.nested("SwitchInfo"), end.node)
		q.offer(r)
	}
}

// wants reports whether a field's value is worth building a record for, and stores it.
func (q *query) wants(r record, name string, value int) bool {
	r.set(name, uint64(value))
	return !q.isFull() && (!q.want.asks(name) || q.want.get(name) == uint64(value))
}

func listUnicastRoutes(f *Network, q *query, end *port, r record) {
	for block := 0; end.node.isSwitch() && 64*block < len(f.routes.owners); block++ {
		if q.wants(r, "BlockNum", block) {
			f.fillUnicastRoutes(tableOf(r), end.node, block)
			q.offer(r)
		}
	}
}

func listMulticastRoutes(f *Network, q *query, end *port, r record) {
	blocks := 0
	for _, g := range f.groups {
		blocks = max(blocks, int(g.get("MLID")-model.FirstMLID)/32+1)
	}
	for block := 0; end.node.isSwitch() && block < blocks; block++ {
		for position := range int(end.node.NumPorts())/16 + 1 {
			if q.wants(r, "BlockNum", block) && q.wants(r, "Position", position) {
				clear(tableOf(r))
				f.fillMulticastRoutes(tableOf(r), end.node, block, position)
				q.offer(r)
			}
		}
	}
}

func listGUIDs(_ *Network, q *query, end *port, r record) {
	end.node.fillTable(tableOf(r), storeKey{attribute: "GUIDInfo", port: end.Number})
	if q.wants(r, "BlockNum", 0) && q.meetsGUIDs(end) {
		q.add(r)
	}
}

// meetsGUIDs compares as OpenSM does: the first GUID with the asking port's, and the others with zero.
func (q *query) meetsGUIDs(end *port) bool {
	guids := q.want.value("GUID")
	if first := guids.Index(0); first.State() == decode.Present && (end != q.from || first.Uint() != uint64(end.GUID)) {
		return false
	}
	for i := 1; i < guids.Field().Count(); i++ {
		if guids.Index(i).Uint() != 0 {
			return false
		}
	}
	return true
}

// wantsPort is [query.wants] for a port's number, which OpenSM compares only on a switch.
func (q *query) wantsPort(r record, name string, p *port) bool {
	return q.wants(r, name, int(p.Number)) || !p.node.isSwitch()
}

func listSLtoVL(_ *Network, q *query, end *port, r record) {
	if !end.node.isSwitch() { // Both port numbers are zero, whatever was asked for.
		end.node.fillTable(tableOf(r), storeKey{attribute: "SLtoVLMappingTable", port: end.Number})
		q.add(r)
		return
	}
	for i, p := range end.node.ports {
		for in := 0; q.wants(r, "OutputPortNum", int(p.Number)) && in < len(end.node.ports); in++ {
			if q.wants(r, "InputPortNum", in) && (in == 0 || in != i) {
				key := storeKey{attribute: "SLtoVLMappingTable", port: p.Number, inPort: uint8(in)}
				end.node.fillTable(tableOf(r), key)
				q.offer(r)
			}
		}
	}
}

func listArbitration(_ *Network, q *query, end *port, r record) {
	for _, p := range end.physical() {
		for _, block := range []int{1, 3} {
			if q.wantsPort(r, "OutputPortNum", p) && q.wants(r, "BlockNum", block) {
				clear(tableOf(r))
				key := storeKey{attribute: "VLArbitrationTable", port: p.Number, block: uint32(block)}
				end.node.fillTable(tableOf(r), key)
				q.add(r)
			}
		}
	}
}

func listPKeys(_ *Network, q *query, end *port, r record) {
	first := 0
	last := partitionCap/32 - 1
	if q.want.asks("BlockNum") { // OpenSM makes up a block that a port lacks.
		first = int(q.want.get("BlockNum"))
		last = first
	}
	for _, p := range end.physical() {
		for block := first; block <= last && q.wantsPort(r, "PortNum", p); block++ {
			// OpenSM on a little-endian host forgets to swap these bytes.
			r.set("BlockNum", uint64(bits.ReverseBytes16(uint16(block))))
			clear(tableOf(r))
			if block < partitionCap/32 {
				p.fillPKeys(tableOf(r), block)
			}
			q.add(r)
		}
	}
}
