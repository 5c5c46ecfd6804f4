package model

import (
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

// recordLayout says how an SA record holds a copy of an SMP attribute.
type recordLayout struct {
	attr *decode.Attribute
	// port, index and position make the attribute's key. Each may be nil.
	lid, payload, port, index, position *decode.Field
}

type saRecords struct {
	node, link, member, notice *decode.Attribute
	copies                     map[*decode.Attribute]recordLayout
}

var records = sync.OnceValue(func() saRecords {
	sa := func(name string) *decode.Attribute { return decode.MustAttribute(decode.ClassSA, name) }
	all := saRecords{
		node: sa("NodeRecord"), link: sa("LinkRecord"), member: sa("MCMemberRecord"), notice: sa("Notice"),
		copies: map[*decode.Attribute]recordLayout{},
	}
	for _, row := range []struct{ attr, payload, port, index, position string }{
		{attr: "PortInfo", payload: "PortInfo", port: "PortNum"},
		{attr: "SwitchInfo", payload: "SwitchInfo"},
		{attr: "SMInfo", payload: "SMInfo"},
		{attr: "P_KeyTable", payload: "P_Key", port: "PortNum", index: "BlockNum"},
		{attr: "SLtoVLMappingTable", payload: "VL", port: "OutputPortNum", index: "InputPortNum"},
		{attr: "VLArbitrationTable", payload: "Entry", port: "OutputPortNum", index: "BlockNum"},
		{attr: "LinearForwardingTable", payload: "Port", index: "BlockNum"},
		{attr: "MulticastForwardingTable", payload: "PortMask", index: "BlockNum", position: "Position"},
	} {
		record := sa(row.attr + "Record")
		optional := func(name string) *decode.Field {
			if name == "" {
				return nil
			}
			return record.MustField(name)
		}
		all.copies[record] = recordLayout{
			attr: decode.MustAttribute(decode.ClassSMP, row.attr), lid: record.Fields()[0],
			payload: record.MustField(row.payload),
			port:    optional(row.port), index: optional(row.index), position: optional(row.position),
		}
	}
	return all
})

func (l recordLayout) key(record []byte) Key {
	read := func(f *decode.Field) uint32 {
		if f == nil {
			return 0
		}
		return uint32(number(record, f))
	}
	return SMPKey(l.attr.ID(), uint8(read(l.port)), read(l.position)<<PositionShift|read(l.index))
}

// takeSA learns from the SA's records. They never replace what a node has said itself, nor bring back a lost node.
func (t *Tracker) takeSA(f *capture.Frame) {
	m := f.Message
	all := records()
	attr := f.Attribute
	if attr == nil || len(m) < decode.HeaderSize || !t.Tables && attr != all.node {
		return
	}
	if attr == all.notice && m.Method() == decode.MethodReport && len(m) >= attr.Start()+attr.Size() {
		t.takeReport(m[attr.Start():])
	}
	layout, isCopy := all.copies[attr]
	if !m.IsResponse() || m.Status() != 0 || !isCopy && attr != all.node && attr != all.link && attr != all.member {
		return
	}
	list := attr.Records(m)
	for i := range list.Len() {
		switch record := list.At(i).Bytes(); {
		case len(record) < attr.Size():
		case isCopy:
			t.takeCopy(layout, record)
		case attr == all.node:
			t.takeNodeRecord(record)
		case attr == all.link:
			t.takeLinkRecord(record)
		default:
			t.takeMemberRecord(f, record)
		}
	}
	if attr == all.member && m.IsTable() && f.Err == nil && f.Asked != nil && f.Asked.ComponentMask() == 0 {
		t.groups.Listed = f.Number
		t.dropUnlisted(f)
	}
}

func (t *Tracker) copyOf(record []byte, payload *decode.Field, size int) Fact {
	data := record[payload.Offset()/8:]
	return Fact{Data: data[:min(size, len(data))], Frame: t.now.Frame, FromSA: true}
}

func (t *Tracker) takeCopy(layout recordLayout, record []byte) {
	end := t.atLID(t.subnet(), decode.LID(number(record, layout.lid)), true)
	if end == nil || end.node.lost {
		return
	}
	fact := t.copyOf(record, layout.payload, layout.attr.Size())
	if layout.attr.ID() == SMInfoID {
		t.learnManager(end, fact)
	} else {
		t.learn(end, layout.key(record), fact)
	}
}

var nodeRecord = smp.Handles[struct{ LID, NodeInfo, NodeDescription *decode.Field }](decode.ClassSA, "NodeRecord")

func (t *Tracker) takeNodeRecord(record []byte) {
	const nodeInfoSize, descriptionSize = 40, 64
	fields := nodeRecord()
	lid := decode.LID(number(record, fields.LID))
	info := t.copyOf(record, fields.NodeInfo, nodeInfoSize)
	id := Identify(info.Data)
	if !id.isValid() {
		return
	}
	at := t.portOf(id, t.subnet().Port(lid), nil)
	if at == nil || at.node.lost {
		return
	}
	end := at.end()
	if !end.hasGivenPortInfo() {
		t.answersAt(end, lid)
		if lid.IsUnicast() && !end.HasLID(lid) || end.lastLID == 0 {
			t.assignLID(end, lid, end.LMC)
		}
	}
	t.learn(at, SMPKey(NodeInfoID, 0, 0), info)
	t.learn(at, SMPKey(NodeDescriptionID, 0, 0), t.copyOf(record, fields.NodeDescription, descriptionSize))
}

var linkRecord = sync.OnceValue(func() [2][]*decode.Field {
	link := records().link
	return [2][]*decode.Field{fieldsNamed(link, "FromLID", "FromPort"), fieldsNamed(link, "ToLID", "ToPort")}
})

// takeLinkRecord adds a cable between two ports of which nothing else is known.
func (t *Tracker) takeLinkRecord(record []byte) {
	var ends [2]*Port
	for i, fields := range linkRecord() {
		end := t.subnet().Port(decode.LID(number(record, fields[0])))
		if end == nil || end.node.IsAnonymous() || end.node.lost {
			return
		}
		p := t.port(end.node, uint8(number(record, fields[1])))
		if p == nil || p.Number == 0 || p.beyond != nil || p.last != nil || p.stage == down || p.Silent != 0 {
			return
		}
		ends[i] = p
	}
	t.connect(ends[0], ends[1])
}
