package decode

import "encoding/binary"

// Attribute is a [Layout] with a management class and an ID.
type Attribute struct {
	*Layout
	class    Class
	id       AttrID
	start    int
	oui      uint32
	aliases  []string
	summary  string
	modifier *Layout

	usualModifier uint32
	isBytesOnly   bool

	hasComponents bool
	// other is a second layout of the same ID, for the MADs that isOther picks.
	other   *Attribute
	isOther *Condition
	// answers are more layouts of that ID, which only the request tells apart.
	answers []Answer
}

// Class returns the attribute's class, which for any SMP is [ClassSMP].
func (a *Attribute) Class() Class { return a.class }

// ID returns the attribute's identifier within its class.
func (a *Attribute) ID() AttrID { return a.id }

// Aliases returns the attribute's short names. The caller must not change the slice.
func (a *Attribute) Aliases() []string { return a.aliases }

// Summary says in a phrase what the attribute is for.
func (a *Attribute) Summary() string { return a.summary }

// IsBytesOnly reports whether only the attribute's name is known, so that its one field is its bytes.
func (a *Attribute) IsBytesOnly() bool { return a.isBytesOnly }

// Start returns the offset in bytes at which a MAD carries the attribute.
func (a *Attribute) Start() int { return a.start }

// ModifierLayout returns the layout of the attribute modifier, or nil if the
// attribute takes none.
func (a *Attribute) ModifierLayout() *Layout { return a.modifier }

// UsualModifier returns the modifier to send when the user gives none, which for most attributes is zero.
func (a *Attribute) UsualModifier() uint32 { return a.usualModifier }

// Modifier returns a view of a MAD's attribute modifier, which has no fields
// if the attribute takes none.
func (a *Attribute) Modifier(m MAD) View {
	if a.modifier == nil || len(m) < HeaderSize {
		return View{}
	}
	return a.modifier.Over(m[20:])
}

// NewMAD returns a MAD that carries the attribute, zeroed.
func (a *Attribute) NewMAD(method Method, modifier uint32) MAD {
	m := NewMAD(a.class, method, a.id, modifier)
	if a.oui != 0 {
		binary.BigEndian.PutUint32(m[36:], a.oui)
	}
	if need := a.start + a.size; need > len(m) {
		m = append(m, make([]byte, need-len(m))...)
	}
	return m
}

// View returns the attribute that a MAD carries, sharing its bytes. In an SA
// request, the fields outside the component mask are [NotAsked], and setting a field asks for it.
//
// If the MAD fails [Attribute.Check], no field is [Present], and [View.Err] says why.
func (a *Attribute) View(m MAD) View {
	v := a.RawView(m)
	switch {
	case !a.isIn(m):
		return View{layout: a.Layout, fault: Mismatched}
	case m.isRefusal():
		v.fault = Refused
	case m.IsTable():
		return View{layout: a.Layout, fault: Mismatched}
	}
	return v
}

// RawView is [Attribute.View] with no checks. It is for showing or crafting a MAD whatever its header says.
func (a *Attribute) RawView(m MAD) View {
	v := a.Over(m[min(a.start, len(m)):])
	v.modifier = m.Modifier()
	v.masked = a.hasComponents && !m.IsResponse()
	if v.masked && len(m) >= componentMaskOffset+8 {
		v.mask = (*[8]byte)(m[componentMaskOffset:])
	}
	return v
}

// Variant returns the attribute whose layout fits the MAD. That is a itself, except for a
// PortExtendedSpeedsCounters that holds RS-FEC counters, and a later block of a register.
func (a *Attribute) Variant(m MAD) *Attribute {
	if a.other != nil && a.isOther.holds(View{data: m}) {
		return a.other
	}
	return a
}

// Records returns the records of a whole message: a table's, or else the one
// attribute that it carries. A table of several segments must have been reassembled.
// An error response has none, nor has a MAD of another attribute.
func (a *Attribute) Records(m MAD) Records {
	if !a.isIn(m) || m.isRefusal() {
		return Records{}
	}
	data := m[min(a.start, len(m)):]
	if !m.IsTable() {
		return Records{first: a.RawView(m), count: 1}
	}
	// A table of one segment is padded to a whole MAD on the wire.
	if h := m.RMPP(); len(m) == Size && h.First && h.Last && h.Length <= Size-RMPPEnd {
		if end := RMPPEnd + int(h.Length); end >= a.start {
			data = m[a.start:end]
		}
	}
	stride := m.RecordStride()
	if stride == 0 {
		return Records{}
	}
	return Records{first: a.RawView(m), data: data, stride: stride, count: len(data) / stride}
}

// IsTable reports whether the MAD is an SA response that holds any number of records.
func (m MAD) IsTable() bool {
	return m.Class() == ClassSA && (m.Method() == MethodGetTableResp || m.Method() == MethodGetMultiResp)
}

// Records is a list of views of one attribute.
type Records struct {
	first         View
	data          []byte
	stride, count int
}

// Len returns the number of whole records.
func (r Records) Len() int { return r.count }

// At returns a record, counting from 0 to below [Records.Len]. Like a slice, it panics at any other.
func (r Records) At(i int) View {
	if uint(i) >= uint(r.count) {
		panic(indexError{"the table", i, r.count})
	}
	v := r.first
	if r.stride != 0 {
		v.data = r.data[i*r.stride:][:min(r.stride, v.layout.size)]
	}
	return v
}
