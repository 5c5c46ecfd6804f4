package demo

import (
	"errors"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// rpingService is the RDMA connection manager's service ID for TCP port 7174.
const rpingService = 0x0106<<16 | 7174

// Traffic returns the MADs that the transport's port would see if an
// application on it connected to another host through the RDMA connection
// manager, and then disconnected. The path comes from the fabric's SA as it is
// now. The first packet is stamped with the fabric's clock, and the rest follow
// within half a second. The round tells one connection's identifiers from another's.
func (t *Transport) Traffic(round int) ([]decode.Packet, error) {
	f := t.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	query := decode.NewMAD(decode.ClassSA, decode.MethodGet, 0, 0)
	sm := f.reach(t.port, umad.Message{Peer: decode.Address{LID: t.port.smLID}, MAD: query}, func(*node) {})
	server := f.farHost(t.port)
	if sm == nil || sm.end().manager == nil || server == nil {
		return nil, errors.New("this demo fabric has no traffic: " +
			"an application needs a subnet manager and another host")
	}
	c := connection{client: t.port, server: server, round: uint64(round), now: f.clock()}

	attribute := decode.MustAttribute(decode.ClassSA, "PathRecord")
	request := c.pathRequest(attribute)
	reply := f.answerSA(call{from: t.port, at: sm, mad: slices.Clone(request), attribute: attribute})
	c.pass(0, t.port, sm.end(), request)
	if reply != nil {
		c.pass(412*time.Microsecond, sm.end(), t.port, reply)
		if reply.Status() == 0 {
			c.connect(record{attribute.View(reply)})
		}
	}
	return c.packets, nil
}

// farHost picks the application's server: the first adapter's port on another
// switch, or failing that on another node, and one without an SM if it can.
func (f *Network) farHost(client *port) (best *port) {
	bestScore := -1
	for _, p := range f.ends {
		if p == client || p.node.isSwitch() || p.state != umad.PortActive {
			continue
		}
		score := 0
		otherSwitch := client.peer != nil && p.peer.node != client.peer.node
		for _, good := range []bool{p.node != client.node, p.manager == nil, otherSwitch} {
			score <<= 1
			if good {
				score++
			}
		}
		if score > bestScore {
			best = p
			bestScore = score
		}
	}
	return best
}

type connection struct {
	client, server *port
	round          uint64
	now            time.Time
	packets        []decode.Packet
}

func (c *connection) pass(after time.Duration, from, to *port, m decode.MAD) {
	c.now = c.now.Add(after)
	direction := decode.Received
	if from == c.client {
		direction = decode.Sent
	}
	c.packets = append(c.packets, decode.Packet{
		Time: c.now, Direction: direction,
		Src: decode.Address{LID: from.LID, QP: 1}, Dst: decode.Address{LID: to.LID, QP: 1},
		PKey: from.pkeys[0], QKey: decode.ManagementQKey, Port: c.client.describe().Name(), MAD: m,
	})
}

// pathRequest asks for what Linux's connection manager does.
func (c *connection) pathRequest(attribute *decode.Attribute) decode.MAD {
	m := attribute.NewMAD(decode.MethodGet, 0)
	m.SetTID(decode.TID(1<<32 | 7 + c.round))
	path := record{attribute.Over(m.Data())}
	path.set("ServiceID", rpingService)
	path.setGID("SGID", c.client.gid())
	path.setGID("DGID", c.server.gid())
	path.set("Reversible", 1)
	path.set("NumbPath", 1)
	path.set("P_Key", uint64(c.client.pkeys[0]|smp.FullMember))
	for _, name := range []string{"ServiceID", "DGID", "SGID", "Reversible", "NumbPath", "P_Key", "QoSClass"} {
		m.SetComponentMask(m.ComponentMask() | path.value(name).Field().Mask())
	}
	return m
}

// connect passes the connection manager's five messages.
func (c *connection) connect(path record) {
	ids := map[*port]uint64{c.client: 0x5a3c0100 + c.round, c.server: 0x91e70200 + c.round}
	queuePairs := map[*port]uint64{c.client: 0x48 + c.round&0xffff, c.server: 0x7c + c.round&0xffff}
	tid := decode.TID(2<<32 | ids[c.client]&0xffffffff)
	send := func(after time.Duration, name string, from, to *port) record {
		attribute := decode.MustAttribute(decode.ClassCM, name)
		m := attribute.NewMAD(decode.MethodSend, 0)
		m.SetTID(tid)
		c.pass(after, from, to, m)
		message := record{attribute.View(m)}
		message.set("LocalCommID", ids[from])
		if name != "REQ" {
			message.set("RemoteCommID", ids[to])
		}
		if name == "REQ" || name == "REP" {
			message.set("LocalCAGUID", uint64(from.node.GUID))
			message.set("LocalQPN", queuePairs[from])
			message.set("StartingPSN", ids[from]*2654435761>>8)
			message.set("ResponderResources", 1)
			message.set("InitiatorDepth", 1)
			message.set("RNRRetryCount", 7)
		}
		return message
	}
	c.describePath(send(230*time.Microsecond, "REQ", c.client, c.server), path)
	send(1100*time.Microsecond, "REP", c.server, c.client).set("TargetACKDelay", 15)
	send(380*time.Microsecond, "RTU", c.client, c.server)
	tid += 1 << 32
	send(250*time.Millisecond, "DREQ", c.client, c.server).set("RemoteQPN", queuePairs[c.server])
	send(160*time.Microsecond, "DREP", c.server, c.client)
}

func (c *connection) describePath(req, path record) {
	for field, source := range map[string]string{
		"P_Key": "P_Key", "PathPacketPayloadMTU": "MTU", "PrimaryPacketRate": "Rate",
		"PrimaryLocalPortLID": "SLID", "PrimaryRemotePortLID": "DLID", "PrimarySL": "SL",
	} {
		req.set(field, path.get(source))
	}
	req.set("ServiceID", rpingService)
	req.setGID("PrimaryLocalPortGID", path.gid("SGID"))
	req.setGID("PrimaryRemotePortGID", path.gid("DGID"))
	req.set("PrimarySubnetLocal", 1)
	req.set("PrimaryLocalACKTimeout", path.get("PacketLifeTime")+1)
	req.set("LocalCMResponseTimeout", 20)
	req.set("RemoteCMResponseTimeout", 20)
	req.set("RetryCount", 7)
	req.set("MaxCMRetries", 15)

	header := req.nested("IP_CM")
	header.set("IPVersion", 4)
	header.set("SourcePort", 40000+c.round%20000)
	header.value("SourceIP").SetBytes(ipOf(c.client))
	header.value("DestinationIP").SetBytes(ipOf(c.server))
}

// ipOf gives a port an address in 10.0.0.0/16, padded as the header holds one.
func ipOf(p *port) []byte { return append(make([]byte, 12), 10, 0, byte(p.LID>>8), byte(p.LID)) }
