package model

import (
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

// declared is the capabilities that an attribute declares. They are replaced and never changed, since frames share
// them.
type declared struct {
	// from is the first byte of the fact that they were read from.
	from *byte
	have *decode.Capabilities
}

var pmaMasks = sync.OnceValue(func() []*decode.Field {
	return fieldsNamed(decode.MustAttribute(decode.ClassPMA, "ClassPortInfo"), "CapabilityMask", "CapabilityMask2")
})

// Capabilities returns those of the port or the PMA that sent a response. It is nil if they are not known, or if the
// response needs none.
func (t *Tracker) Capabilities(f *capture.Frame) *decode.Capabilities {
	m := f.MAD
	isPMA := m.Class() == decode.ClassPMA && t.knowsPMAs
	isPortInfo := m.Class().IsSMP() && m.AttrID() == PortInfoID && f.Attribute != nil
	if !isPMA && !isPortInfo || !m.IsResponse() {
		return nil
	}
	if isPortInfo && number(m.Data(), smp.PortInfo().CapabilityMask) != 0 {
		return nil
	}
	at := t.Locate(f)
	if at == nil {
		return nil
	}
	end := at.end()
	if isPMA {
		key := end.node.adjust(Key{Class: decode.ClassPMA, Attr: ClassPortInfoID}, end.Number)
		return end.pma.in(end.node.Fact(key), pmaCapabilities)
	}
	return end.smp.in(end.node.Fact(SMPKey(PortInfoID, end.Number, 0)), portCapabilities)
}

func (d *declared) in(fact Fact, read func([]byte) *decode.Capabilities) *decode.Capabilities {
	if len(fact.Data) == 0 {
		return nil
	}
	if d.from != &fact.Data[0] {
		*d = declared{&fact.Data[0], read(fact.Data)}
	}
	return d.have
}

func pmaCapabilities(classPortInfo []byte) *decode.Capabilities {
	masks := pmaMasks()
	return &decode.Capabilities{
		Mask: uint32(number(classPortInfo, masks[0])), Mask2: uint32(number(classPortInfo, masks[1])),
	}
}

func portCapabilities(portInfo []byte) *decode.Capabilities {
	have, isDeclared := smp.PortInfo().Over(portInfo).DeclaredCapabilities()
	if !isDeclared {
		return nil
	}
	return &have
}
