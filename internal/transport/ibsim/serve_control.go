package ibsim

import (
	"encoding/binary"
	"strings"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// control answers what ibsim's clients ask about their own port.
func (a *bridged) control(c *control) error {
	port := a.transport.Port()
	data := c.data()
	switch op := c.operation(); op {
	case opSetIsSM:
		a.listenAsSM()
	case opListen:
		return a.listen(data)
	case opPort:
		native.PutUint16(data, uint16(port.LID))
		data[2] = byte(port.State)
	case opGID:
		copy(data, port.GID[:])
	case opGUID:
		native.PutUint64(data, uint64(port.NodeGUID))
	case opVendor:
		node := a.nodeInfo(port)
		clear(data)
		for i, name := range []string{"VendorID", "DeviceID", "Revision"} {
			native.PutUint32(data[4*i:], uint32(node.Uint(node.Layout().MustField(name))))
		}
	case opNodeInfo:
		copy(data, a.nodeInfo(port).Bytes())
	case opPortInfo:
		copy(data, a.portInfo(port).Bytes())
	case opPKeys:
		clear(data)
		for i, pkey := range port.PKeys[:min(len(port.PKeys), len(data)/2)] {
			binary.BigEndian.PutUint16(data[2*i:], uint16(pkey))
		}
	default:
		return errRefused
	}
	return nil
}

// listenAsSM passes on the requests that a subnet manager serves, where the fabric can.
func (a *bridged) listenAsSM() {
	if listener, ok := a.transport.(umad.Listener); ok {
		for _, class := range []decode.Class{decode.ClassSMP, decode.ClassDirectedSMP, decode.ClassSA} {
			// A second call fails harmlessly, because the first has registered the methods.
			_ = listener.Listen(class, 0,
				decode.MethodGet, decode.MethodSet, decode.MethodTrap, decode.MethodGetTable, decode.MethodDelete)
		}
	}
}

// nodeInfo and portInfo start from the node's own answer, which a replayed capture may lack, and overwrite it with
// what the transport knows of its port.
func (a *bridged) nodeInfo(port umad.Port) decode.View {
	const adapter, switchNode = 1, 2
	node, answered := a.askLocal(smp.NodeInfo().Attribute, 0)
	if !answered {
		kind := uint64(adapter)
		if port.Number == 0 {
			kind = switchNode
		}
		setFields(node, map[string]uint64{
			"BaseVersion": 1, "ClassVersion": 1, "NodeType": kind, "NumPorts": uint64(max(port.Number, 1)),
		})
	}
	setFields(node, map[string]uint64{
		"NodeGUID": uint64(port.NodeGUID), "PortGUID": uint64(port.GID.GUID()), "LocalPortNum": uint64(port.Number),
	})
	return node
}

func (a *bridged) portInfo(port umad.Port) decode.View {
	info, answered := a.askLocal(smp.PortInfo().Attribute, port.Number)
	for code, name := range physicalStates {
		if !answered && name != "" && strings.EqualFold(name, port.PhysicalState) {
			setFields(info, map[string]uint64{"PortPhysicalState": uint64(code)})
		}
	}
	setFields(info, map[string]uint64{
		"M_Key": 0, "GIDPrefix": port.GID.Prefix(), "LID": uint64(port.LID), "LMC": uint64(port.LMC),
		"MasterSMLID": uint64(port.SMLID), "MasterSMSL": uint64(port.SMSL),
		"LocalPortNum": uint64(port.Number), "PortState": uint64(port.State),
	})
	return info
}

func setFields(v decode.View, values map[string]uint64) {
	for name, value := range values {
		v.SetUint(v.Layout().MustField(name), value)
	}
}

// askLocal returns an attribute of the client's own node, or a zeroed one.
func (a *bridged) askLocal(attr *decode.Attribute, port int) (view decode.View, answered bool) {
	mad := attr.NewMAD(decode.MethodGet, uint32(port))
	mad.SetRoute(nil)
	replies := make(chan *umad.Message, 1)
	a.start(&request{finish: func(reply *umad.Message) { replies <- reply }},
		umad.Message{Peer: decode.Address{LID: decode.PermissiveLID}, MAD: mad, Timeout: kernelTimeout})
	if reply := <-replies; reply != nil && reply.MAD.Status() == 0 && len(reply.MAD) == decode.Size {
		return attr.View(reply.MAD), true
	}
	return attr.New(), false
}
