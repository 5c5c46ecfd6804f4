package replay

import (
	"bytes"
	"encoding/binary"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/model"
)

const usualKeySize = 64

// key identifies a request by its meaning. Requests that differ only in their TIDs and management keys are equal.
func (r request) key() digest {
	return digestOf(appendQuestion(r.appendTarget(make([]byte, 0, usualKeySize)), r.mad))
}

func (r request) target() digest { return digestOf(r.appendTarget(make([]byte, 0, usualKeySize))) }

// appendTarget appends the local port, the destination and the class.
func (r request) appendTarget(b []byte) []byte {
	be := binary.BigEndian
	m := r.mad
	b = append(be.AppendUint16(b, uint16(r.localPort.number)), byte(m.Class()))
	switch {
	case m.Class() == decode.ClassDirectedSMP:
		route := m.Route()
		b = append(append(b, byte(len(route))), route...)
		if isPurelyDirected(m) {
			return append(b, 0)
		}
		return be.AppendUint16(append(append(b, 1), m[32:min(len(m), 36)]...), uint16(r.to.LID))
	case r.to.LID == 0 && m.Class() == decode.ClassSA:
		r.to.LID = unknownSMLID
	case r.to.LID == 0:
		b = append(b, r.to.GID[:]...)
	}
	return be.AppendUint32(be.AppendUint16(b, uint16(r.to.LID)), uint32(max(r.to.QP, 1)))
}

// isPurelyDirected reports whether no part of an SMP's route is LID-routed.
func isPurelyDirected(m decode.MAD) bool {
	return len(m) < 36 || binary.BigEndian.Uint32(m[32:]) == 0xffffffff
}

func appendQuestion(b []byte, m decode.MAD) []byte {
	be := binary.BigEndian
	attr := decode.Builtin().Of(m)
	if attr != nil && m.Method() == decode.MethodSet {
		m = change.Essence(attr, m)
	}
	b = append(b, m.BaseVersion(), m.ClassVersion(), byte(m.Method()))
	b = be.AppendUint32(be.AppendUint32(be.AppendUint16(b, uint16(m.AttrID())), m.Modifier()), m.OUI())
	isGet := m.Method() == decode.MethodGet
	switch {
	case m.Class() == decode.ClassSA && attr != nil && attr.View(m).IsRequest():
		return appendConditions(be.AppendUint64(b, m.ComponentMask()), attr, m)
	case isGet && m.Class().IsSMP():
		return b
	case attr != nil && attr.IsBytesOnly(), m.Class() == decode.ClassVendor:
		// The data may say which port or page is wanted.
	case isGet && attr != nil && m.Class() == decode.ClassPMA:
		if selector := attr.Field("PortSelect"); selector != nil {
			b = append(b, byte(attr.View(m).Uint(selector)))
		}
		return b
	case isGet && attr != nil && (m.Class() != decode.ClassSA || m.AttrID() == model.ClassPortInfoID):
		return b
	}
	if decode.Builtin().HasSecret(m) {
		m = slices.Clone(m)
		decode.Builtin().Scrub(m)
	}
	if m.Class() == decode.ClassSA {
		b = be.AppendUint64(b, m.ComponentMask())
	}
	return append(b, bytes.TrimRight(m.Data(), "\x00")...)
}

// appendConditions appends the values of an SA request's masked components.
func appendConditions(b []byte, attr *decode.Attribute, m decode.MAD) []byte {
	view := attr.View(m)
	for _, f := range attr.Leaves() {
		if value := view.Get(f); value.State() == decode.Present && !f.IsSecret() {
			b = appendValue(b, value)
		}
	}
	return b
}

func appendValue(b []byte, value decode.Value) []byte {
	switch f := value.Field(); {
	case value.IsList():
		for i := range f.Count() {
			if item := value.Index(i); item.State() == decode.Present && f.Members() == nil {
				b = appendValue(b, item)
			}
		}
		return b
	case f.Kind() == decode.KindText:
		return append(append(b, value.Text()...), 0)
	case f.Width() > 64:
		return append(b, value.Bytes()...)
	}
	return binary.AppendUvarint(b, value.Wire())
}
