package replay

import (
	"madsh/decode"
	"madsh/internal/model/topology"
)

// RecordedPort is nil in a recorded session, whose commands must print what they did then.
func (t *transport) RecordedPort(node decode.GUID, number uint8) *topology.Port {
	if t.player.isSession && !t.player.isSnapshot {
		return nil
	}
	if n := t.nodesByGUID()[node]; n != nil {
		return n.Port(int(number))
	}
	return nil
}

// nodesByGUID has nil for a GUID that several nodes have.
func (c *Capture) nodesByGUID() map[decode.GUID]*topology.Node {
	byGUID := map[decode.GUID]*topology.Node{}
	for _, n := range c.nodes() {
		if _, isTaken := byGUID[n.GUID]; isTaken {
			byGUID[n.GUID] = nil
		} else {
			byGUID[n.GUID] = n
		}
	}
	return byGUID
}

// isAboutHardware reports whether the request is a Get of NVIDIA's vendor class.
func (r request) isAboutHardware() bool {
	return r.mad.Class() == decode.ClassVendor && r.mad.Method() == decode.MethodGet
}

// fromHardware answers a Get of a register with what the node last gave, in any framing and by either port number.
func (c *Capture) fromHardware(r request) (_ outcome, found bool) {
	at := c.arrive(r)
	if at.port == nil {
		return outcome{}, at.silent
	}
	reply := at.port.Owner().HardwareAnswer(r.mad)
	return outcome{reply: reply}, reply != nil
}
