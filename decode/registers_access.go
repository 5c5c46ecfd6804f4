package decode

// This file has the attributes that carry NVIDIA's registers, and those that its tools send beside them.

const (
	generalInfoID       AttrID = 0x0017
	configSpaceID       AttrID = 0x0050
	accessRegisterGMPID AttrID = 0x0051
	smpConfigSpaceID    AttrID = 0xff50
	accessRegisterID    AttrID = 0xff52
	smpSemaphoreID      AttrID = 0xff53
)

// Offsets in a MAD of class 0x0a.
const (
	vendorDataAt    = 32
	registerBlockAt = 32
	registerDataAt  = 36
)

const (
	// operationSize is the bytes of an AccessRegister before its register.
	operationSize  = 20
	operationQuery = 1
)

func vendorDeviceAttributes() []*Attribute {
	later := laterBlocks()
	return append([]*Attribute{
		inVendorClass(generalInfoID, layout("GeneralInfo", 144, append(generalRows(),
			row("CapabilityMask", 1024, 32, flags(names{20: "AccessRegister", 25: "EnhancedPort0Reset"})),
			row("MoreCapabilities", 1056, 96, asBytes),
		)...)).about("a device's hardware and firmware, and what its agent offers"),
		registerGMP(accessRegisterGMP()).unless(isLaterBlock, later[0]).aka("Register").
			about("a device's register, read by a Get"),
		inVendorClass(accessRegisterID, accessRegister(Size-vendorDataAt)).
			about("a device's register, read or written by a Set"),
		inVendorClass(configSpaceID, layout("ConfigSpaceAccess", Size-vendorDataAt,
			row("Data", 0, 32, asHex).times(56).brief(),
		)).modifiedBy(
			row("AddressHigh", 0, 8, asHex),
			row("Mode", 8, 2, enum(names{0: "one address", 2: "records"})),
			row("Words", 10, 6, asNumber),
			row("AddressLow", 16, 16, asHex),
		).about("words of a device's configuration space"),
		inVendorClass(0x0090, layout("CounterGroupInfo", 12,
			row("NumCounterGroups", 24, 8, asNumber).brief(),
			row("GroupMask", 32, 32, asHex).times(2).brief(),
		)).modifiedBy(row("Port", 24, 8, asNumber)).about("the counter groups of an InfiniScale IV switch"),
		inVendorClass(0x0091, layout("ConfigCounterGroup", 12,
			row("Group0Select", 56, 8, asNumber).brief(),
			row("Group1Select", 88, 8, asNumber).brief(),
		)).modifiedBy(row("Port", 24, 8, asNumber)).about("what the counter groups of an InfiniScale IV switch count"),
	}, later...)
}

func inVendorClass(id AttrID, l *Layout) *Attribute {
	return attribute(ClassVendor, id, l).startsAt(vendorDataAt)
}

func registerGMP(l *Layout) *Attribute {
	return inVendorClass(accessRegisterGMPID, l).modifiedBy(row("RegisterID", 16, 16, registerNames()))
}

func smpRegisterAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSMP, accessRegisterID, accessRegister(64)).
			about("a device's register, read or written by a Set"),
	}
}

// namedRegisters are the others that mlxlink reads. They keep their bytes.
func namedRegisters() map[uint64]string {
	return map[uint64]string{
		0x5014: "PRTL", 0x5018: "PPLR", 0x5023: "PPLM", 0x5028: "SLRG", 0x5036: "PPTT", 0x5037: "PPRT", 0x5039: "PGMR",
		0x503e: "PPHCR", 0x5040: "PPAOS", 0x5052: "PPBMC", 0x5056: "PEPC", 0x507f: "PCAM",
		0x9014: "MCIA", 0x9050: "MPEIN", 0x9051: "MPCNT", 0x9059: "MPIR", 0x906c: "MMCR", 0x907f: "MCAM",
		0x9100: "MGPIR", 0x9161: "MDDQ",
	}
}

func registerNames() *format {
	f := enum(nil).inHex()
	for _, r := range registers() {
		f = f.also(uint64(r.id), r.name)
	}
	for id, name := range namedRegisters() {
		f = f.also(id, name)
	}
	return f
}

// registerRows has a group for each register, cut to the room that there is, and bytes for any other.
func registerRows(at, room int, carries func(id uint64) *Condition) []*Field {
	var rows []*Field
	for _, r := range registers() {
		rows = append(rows, nest(r.name, at*8, r.within(room)).brief().when(carries(uint64(r.id))))
	}
	return append(rows, row("Data", at*8, room*8, asBytes).brief().when(otherThan(rows)))
}

func accessRegisterGMP() *Layout {
	return layout("AccessRegisterGMP", Size-vendorDataAt, append(
		[]*Field{row("Block", 0, 16, asNumber).index()},
		registerRows(registerDataAt-vendorDataAt, RegisterBlockSize, modifierBits(16, 16).is)...,
	)...)
}

func accessRegister(size int) *Layout {
	isDone := bitsAt(17, 7).is(0)
	// If it failed, the request's bytes come back, and are no reading.
	inOperation := func(id uint64) *Condition { return allOf(bitsAt(32, 16).is(id), isDone) }
	return layout("AccessRegister", size, append([]*Field{
		row("OperationType", 0, 5, asNumber),
		row("OperationLength", 5, 11, asNumber),
		row("OperationDirected", 16, 1, asBool),
		row("OperationStatus", 17, 7, enum(names{
			0: "done", 1: "busy", 2: "version not supported", 3: "unknown TLV", 4: "register not supported",
			5: "class not supported", 6: "method not supported", 7: "bad parameter", 8: "resource not available",
			9: "acknowledged",
		})).when(noneOf(isDone)).brief(),
		row("RegisterID", 32, 16, registerNames()).index(),
		row("OperationAnswered", 48, 1, asBool),
		row("Operation", 49, 7, enum(names{operationQuery: "query", 2: "write"})).index(),
		row("OperationClass", 56, 8, asNumber),
		row("OperationID", 64, 64, asID),
		row("RegisterType", 128, 5, asNumber),
		row("RegisterLength", 133, 11, asNumber),
	}, registerRows(operationSize, size-operationSize, inOperation)...)...)
}

func (m MAD) isRegisterGMP() bool {
	return m.Class() == ClassVendor && m.AttrID() == accessRegisterGMPID
}

func (m MAD) registerBlock() int { return int(m.uint16At(registerBlockAt)) }

// Register returns the register whose first bytes the MAD carries, in any framing, and a view that shares them.
// It is nil for an unknown register, a refusal and an answer with a later block.
func (m MAD) Register() (*Register, View) {
	id := uint16(m.Modifier())
	at := registerDataAt
	end := min(len(m), Size)
	switch operation := m.operation(); {
	case m.isRefusal():
		return nil, View{}
	case operation != nil:
		if operation.byteAt(2)&0x7f != 0 {
			return nil, View{}
		}
		id = operation.uint16At(4)
		words := int(operation.uint16At(16) & 0x7ff) // The register's own header is one of them.
		at = m.operationAt() + operationSize
		end = min(m.operationAt()+len(operation), at+4*(words-1))
	case !m.isRegisterGMP() || isLaterBlock.holds(View{data: m}):
		return nil, View{}
	}
	r := RegisterByID(id)
	if r == nil || end <= at {
		return nil, View{}
	}
	return r, r.Over(m[at:end])
}

func (m MAD) operationAt() int {
	if m.Class().IsSMP() {
		return ClassSMP.DataOffset()
	}
	return vendorDataAt
}

// operation returns the bytes of an AccessRegister, or nil if the MAD carries none.
func (m MAD) operation() MAD {
	switch {
	case m.AttrID() != accessRegisterID || len(m) <= m.operationAt():
		return nil
	case m.Class().IsSMP():
		return m.Data()
	case m.Class() == ClassVendor:
		return m[vendorDataAt:]
	}
	return nil
}

// IsRegisterQuery reports whether the MAD is a request that reads a register, as a Get or as a Set.
func (m MAD) IsRegisterQuery() bool {
	if operation := m.operation(); operation != nil {
		return !m.IsResponse() && operation.byteAt(6) == operationQuery
	}
	return m.isRegisterGMP() && m.Method() == MethodGet
}

// MayChangeDevice reports whether a request may change an NVIDIA device even if its method is Get. Reading
// configuration space can take a lock, an AccessRegister has a method of its own, and a register can have
// a bit that clears it. A register with no layout here may have such a bit.
func (m MAD) MayChangeDevice() bool {
	switch id := m.AttrID(); {
	case m.isRegisterGMP():
		r := RegisterByID(uint16(m.Modifier()))
		return r == nil || !r.isOnlyRead(m[min(registerDataAt, len(m)):])
	case m.Class().IsSMP():
		return id == smpConfigSpaceID || id == accessRegisterID || id == smpSemaphoreID
	case m.Class() == ClassVendor || m.Class() == ClassReduction:
		return id == configSpaceID || id == accessRegisterID
	}
	return false
}
