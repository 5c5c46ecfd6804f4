// Package bench measures madsh's speed and memory beside its peers, and generates the inputs for that. It holds
// the workloads and their aims; the command in bench/run prints the results.
package bench

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"madsh/decode"
	"madsh/pcap"
)

// WriteCapture writes a pcap of exactly so many MADs, as the port of a subnet
// manager with 2,000 hosts might see them, with up to eight exchanges under way
// at once. About 30% are path queries, 25% directed SMPs, 20% counters, 10% RMPP
// tables, 8% connections, and the rest joins, traps, errors and lost requests.
// The same count always gives the same bytes.
func WriteCapture(w io.Writer, mads int) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	writer := pcap.NewWriter(buffered, pcap.FormatPcap)
	if err := writer.Start(); err != nil {
		return err
	}
	t := traffic{random: rand.New(rand.NewPCG(1, 2))}
	now := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	var open [8][]decode.Packet
	for range mads {
		exchange := &open[t.random.IntN(len(open))]
		if len(*exchange) == 0 {
			*exchange = t.exchange()
		}
		now = now.Add(time.Duration(1+t.random.IntN(40)) * time.Microsecond)
		packet := (*exchange)[0]
		packet.Time = now
		*exchange = (*exchange)[1:]
		if err := writer.WritePacket(&packet); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

const manager decode.LID = 1

const (
	hosts     = 2000
	firstHost = 2
)

type traffic struct {
	random *rand.Rand
	tid    decode.TID
}

// numbers are values by their fields' names.
type numbers map[string]uint64

func (n numbers) store(view decode.View) {
	for name, value := range n {
		view.SetUint(view.Layout().MustField(name), value)
	}
}

func fields(m decode.MAD) decode.View {
	a := decode.Builtin().Of(m)
	return a.Over(m[a.Start():])
}

func setBytes(view decode.View, name string, data []byte) {
	view.Get(view.Layout().MustField(name)).SetBytes(data)
}

func (t *traffic) request(class decode.Class, name string, method decode.Method, modifier uint32) decode.MAD {
	m := decode.MustAttribute(class, name).NewMAD(method, modifier)
	t.tid++
	m.SetTID(0x2a<<32 | t.tid)
	return m
}

func (t *traffic) host() decode.LID { return firstHost + decode.LID(t.random.IntN(hosts)) }

func guid(lid decode.LID) uint64 { return 0x0002c90300a00000 + uint64(lid)*8 }

func gid(lid decode.LID) []byte {
	gid := decode.NewGID(0xfe80<<48, decode.GUID(guid(lid)+1))
	return gid[:]
}

func description(lid decode.LID) []byte { return fmt.Appendf(nil, "node%04d mlx5_0", lid) }

func packet(from, to decode.LID, m decode.MAD) decode.Packet {
	p := decode.Packet{Src: decode.Address{LID: from}, Dst: decode.Address{LID: to}, PKey: decode.DefaultPKey, MAD: m}
	if !m.Class().IsSMP() {
		p.Src.QP = 1
		p.Dst.QP = 1
		p.QKey = decode.ManagementQKey
	}
	return p
}

func pair(asker, answerer decode.LID, request, response decode.MAD) []decode.Packet {
	return []decode.Packet{packet(asker, answerer, request), packet(answerer, asker, response)}
}

func (t *traffic) exchange() []decode.Packet {
	switch n := t.random.IntN(1000); {
	case n < 360:
		return t.path()
	case n < 660:
		return t.sweep()
	case n < 890:
		return t.counters()
	case n < 930:
		return t.connection()
	case n < 970:
		return t.join()
	case n < 992:
		return t.table()
	case n < 999:
		return t.trap()
	}
	return t.counters()[:1]
}

func (t *traffic) path() []decode.Packet {
	from := t.host()
	to := t.host()
	request := t.request(decode.ClassSA, "PathRecord", decode.MethodGet, 0)
	request.SetComponentMask(0x300c)
	setBytes(fields(request), "DGID", gid(to))
	setBytes(fields(request), "SGID", gid(from))
	numbers{"NumbPath": 1, "P_Key": 0xffff}.store(fields(request))
	if t.random.IntN(100) == 0 {
		return pair(from, manager, request, request.Reply(decode.StatusNoRecords))
	}
	response := request.Reply(0)
	response.SetRecordStride(64)
	numbers{
		"DLID": uint64(to), "SLID": uint64(from), "Reversible": 1, "NumbPath": 0, "MTUSelector": 2, "MTU": 5,
		"RateSelector": 2, "Rate": 16, "PacketLifeTimeSelector": 2, "PacketLifeTime": 18,
	}.store(fields(response))
	return pair(from, manager, request, response)
}

func nodeInfo(lid decode.LID) numbers {
	return numbers{
		"BaseVersion": 1, "ClassVersion": 1, "NodeType": 1, "NumPorts": 1, "PartitionCap": 128, "LocalPortNum": 1,
		"SystemImageGUID": guid(lid), "NodeGUID": guid(lid), "PortGUID": guid(lid) + 1,
		"DeviceID": 0x101b, "VendorID": 0x2c9,
	}
}

func (t *traffic) sweep() []decode.Packet {
	lid := t.host()
	route := decode.Route{1, uint8(21 + lid/800), uint8(1 + lid/20%40), uint8(1 + lid%20)}
	name := "PortInfo"
	modifier := uint32(1)
	switch t.random.IntN(10) {
	case 0, 1, 2:
		name = "NodeInfo"
		modifier = 0
	case 3:
		name = "NodeDescription"
		modifier = 0
	case 4:
		name = "LinearForwardingTable"
		modifier = uint32(t.random.IntN(hosts / 64))
		route = route[:3]
	}
	request := t.request(decode.ClassSMP, name, decode.MethodGet, modifier)
	request.SetRoute(route)
	response := request.Reply(0)
	switch view := fields(response); name {
	case "NodeInfo":
		nodeInfo(lid).store(view)
	case "NodeDescription":
		copy(response.Data(), description(lid))
	case "LinearForwardingTable":
		for i := range response.Data() {
			response.Data()[i] = byte(21 + t.random.IntN(20))
		}
	default:
		numbers{
			"GIDPrefix": 0xfe80 << 48, "LID": uint64(lid), "MasterSMLID": uint64(manager), "LocalPortNum": 1,
			"CapabilityMask": 0x2651e848, "PortState": 4, "PortPhysicalState": 5, "GUIDCap": 8,
			"NeighborMTU": 5, "MTUCap": 5, "VLCap": 4, "OperationalVLs": 4,
			"LinkWidthActive": 2, "LinkWidthSupported": 3, "LinkWidthEnabled": 3,
			"LinkSpeedActive": 4, "LinkSpeedSupported": 7, "LinkSpeedEnabled": 7,
			"LinkSpeedExtActive": 2, "LinkSpeedExtSupported": 3, "LinkSpeedExtEnabled": 3,
		}.store(view)
	}
	return pair(decode.PermissiveLID, decode.PermissiveLID, request, response)
}

func (t *traffic) counters() []decode.Packet {
	name := "PortCounters"
	limit := uint64(1 << 32)
	if t.random.IntN(2) == 0 {
		name = "PortCountersExtended"
		limit = 1 << 46
	}
	request := t.request(decode.ClassPMA, name, decode.MethodGet, 0)
	numbers{"PortSelect": 1}.store(fields(request))
	response := request.Reply(0)
	sent := t.random.Uint64N(limit)
	received := t.random.Uint64N(limit)
	numbers{"PortXmitData": sent, "PortXmitPkts": sent / 500}.store(fields(response))
	numbers{"PortRcvData": received, "PortRcvPkts": received / 500}.store(fields(response))
	if t.random.IntN(50) == 0 {
		numbers{"SymbolErrorCounter": t.random.Uint64N(1000)}.store(fields(response))
	}
	return pair(manager, t.host(), request, response)
}

func (t *traffic) connection() []decode.Packet {
	peer := t.host()
	ids := [2]uint64{uint64(t.random.Uint32()), uint64(t.random.Uint32())}
	var packets []decode.Packet
	for i, name := range []string{"REQ", "REP", "RTU", "DREQ", "DREP"} {
		m := t.request(decode.ClassCM, name, decode.MethodSend, 0)
		side := 0
		if name == "REP" || name == "DREP" {
			side = 1
		}
		if side == 1 || name == "RTU" {
			m.SetTID(packets[i-1].MAD.TID())
		}
		if name == "REQ" {
			numbers{"LocalCommID": ids[0], "ServiceID": 0x01060000 + 4420, "LocalQPN": ids[0] >> 12}.store(fields(m))
			numbers{"PathPacketPayloadMTU": 5, "P_Key": 0xffff}.store(fields(m))
			const ipHeader = 164
			m[ipHeader+1] = 4 << 4
			binary.BigEndian.PutUint32(m[ipHeader+16:], 10<<24|uint32(peer))
			binary.BigEndian.PutUint32(m[ipHeader+32:], 10<<24|uint32(manager))
		} else {
			numbers{"LocalCommID": ids[side], "RemoteCommID": ids[1-side]}.store(fields(m))
		}
		packets = append(packets, pair(peer, manager, m, m)[side])
	}
	return packets
}

func (t *traffic) join() []decode.Packet {
	from := t.host()
	request := t.request(decode.ClassSA, "MCMemberRecord", decode.MethodSet, 0)
	request.SetComponentMask(0x10083)
	setBytes(fields(request), "MGID", []byte{0: 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff})
	setBytes(fields(request), "PortGID", gid(from))
	numbers{"P_Key": 0xffff, "JoinState": 1}.store(fields(request))
	response := request.Reply(0)
	numbers{"MLID": 0xc000, "Q_Key": 0xb1b}.store(fields(response))
	numbers{"MTUSelector": 2, "MTU": 4, "RateSelector": 2, "Rate": 3}.store(fields(response))
	return pair(from, manager, request, response)
}

func (t *traffic) table() []decode.Packet {
	const stride = 112
	from := t.host()
	attribute := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	request := t.request(decode.ClassSA, "NodeRecord", decode.MethodGetTable, 0)
	whole := request.Reply(0)[:attribute.Start()]
	whole.SetRecordStride(stride)
	for range 1 + t.random.IntN(24) {
		lid := t.host()
		record := make([]byte, stride)
		numbers{"LID": uint64(lid)}.store(attribute.Over(record))
		nodeInfo(lid).store(attribute.Over(record))
		setBytes(attribute.Over(record), "NodeString", description(lid))
		whole = append(whole, record...)
	}
	packets := []decode.Packet{packet(from, manager, request)}
	segments := whole.Segments()
	for i, segment := range segments {
		packets = append(packets, packet(manager, from, segment))
		if i == 0 || i == len(segments)-1 {
			ack := append(decode.MAD(nil), request...)
			ack.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPAck, Active: true, Segment: uint32(i + 1), Length: 65})
			packets = append(packets, packet(from, manager, ack))
		}
	}
	return packets
}

func (t *traffic) trap() []decode.Packet {
	from := t.host()
	trap := t.request(decode.ClassSMP, "Notice", decode.MethodTrap, 0)
	numbers{"IsGeneric": 1, "Type": 4, "ProducerType": 1, "TrapNumber": 144}.store(fields(trap))
	numbers{"IssuerLID": uint64(from)}.store(fields(trap))
	binary.BigEndian.PutUint16(trap.Data()[12:], uint16(from))
	return pair(from, manager, trap, trap.Reply(0))
}
