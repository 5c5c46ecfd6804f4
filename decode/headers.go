package decode

// The headers. Each layout starts at the MAD's first byte, so that its offsets
// are those of the whole MAD.
var (
	commonHeader = layout("MADHeader", HeaderSize,
		commonRows(row("Status", 32, 16, asStatus), row("ClassSpecific", 48, 16, asHex))...)
	directedHeader = layout("MADHeader", HeaderSize, commonRows(
		row("D", 32, 1, enum(names{0: "outbound", 1: "returning"})),
		row("Status", 33, 15, asStatus),
		row("HopPointer", 48, 8, asNumber),
		row("HopCount", 56, 8, asNumber),
	)...)

	directedPaths = layout("SMPHeader", Size,
		row("M_Key", 192, 64, asID).secret(),
		row("DrSLID", 256, 16, asLID),
		row("DrDLID", 272, 16, asLID),
		row("InitialPath", initialPathOffset*8, 512, asPath),
		row("ReturnPath", returnPathOffset*8, 512, asPath),
	)

	rmppHeader = layout("RMPPHeader", RMPPEnd,
		row("RMPPVersion", 192, 8, asNumber),
		row("RMPPType", 200, 8, enum(rmppTypeNames)),
		row("RRespTime", 208, 5, asResponseTime),
		row("RMPPFlags", 213, 3, flags(names{0: "Active", 1: "First", 2: "Last"})),
		row("RMPPStatus", 216, 8, asRMPPStatus),
		row("SegmentNumber", 224, 32, asNumber),
		row("PayloadLength", 256, 32, asNumber).when(noneOf(isRMPPAck())),
		row("NewWindowLast", 256, 32, asNumber).when(isRMPPAck()),
	)

	saHeader = layout("SAHeader", 56,
		row("SM_Key", 288, 64, asID).secret(),
		row("AttributeOffset", 352, 16, scaled(8, " bytes").withNumber()),
		row("ComponentMask", 384, 64, asID),
	)

	vendorHeader = layout("VendorHeader", 40, row("OUI", 296, 24, asHex))
)

// keyHeader is a header that holds nothing but its class's key.
func keyHeader(name string, size int, key string) *Layout {
	return layout(name, size, row(key, 192, 64, asID).secret())
}

func commonRows(middle ...*Field) []*Field {
	rows := []*Field{
		row("BaseVersion", 0, 8, asNumber),
		row("MgmtClass", 8, 8, asClass),
		row("ClassVersion", 16, 8, asNumber),
		row("Method", 24, 8, asMethod),
	}
	return append(append(rows, middle...),
		row("TransactionID", 64, 64, asID),
		row("AttributeID", 128, 16, asHex),
		row("AttributeModifier", 160, 32, asHex),
	)
}

var (
	asClass  = enum(classNames[:]).inHex()
	asMethod = enum(methodNames[:]).inHex()
)

func isRMPPAck() *Condition { return bitsAt(200, 8).is(uint64(RMPPAck)) }

var (
	asStatus = asHex.withNumber().worded(Formula{Name: "status"}, func(b []byte, v Value) []byte {
		return Status(v.wire()).appendWords(b, MAD(v.view.data).Class())
	}).reading(2)

	asPath = asBytes.worded(Formula{Name: "path"}, func(b []byte, v Value) []byte {
		return MAD(v.view.data).path(v.field.offset / 8).AppendTo(b)
	}).reading(8)

	asResponseTime = asTimeout.also(31, "not given")

	asRMPPStatus = enum(names{
		0: "normal", 1: "resources exhausted", 118: "total time too long", 119: "inconsistent Last and PayloadLength",
		120: "inconsistent First and segment number", 121: "bad RMPP type", 122: "NewWindowLast too small",
		123: "segment number too big", 124: "illegal status", 125: "unsupported version", 126: "too many retries",
		127: "unspecified",
	})
)

var (
	onlyCommon    = []*Layout{commonHeader}
	rmppHeaders   = []*Layout{commonHeader, rmppHeader}
	vendorHeaders = []*Layout{commonHeader, rmppHeader, vendorHeader}

	classHeaders = [256][]*Layout{
		ClassSMP:         {commonHeader, keyHeader("SMPHeader", 64, "M_Key")},
		ClassDirectedSMP: {directedHeader, directedPaths},
		ClassSA:          {commonHeader, rmppHeader, saHeader},
		ClassCC:          {commonHeader, keyHeader("CCHeader", 32, "CC_Key")},
		classBaseboard:   {commonHeader, keyHeader("BMHeader", 32, "B_Key")},
		ClassVendor:      {commonHeader, keyHeader("VSHeader", 32, "VS_Key")},
		ClassAggregation: {commonHeader, keyHeader("AMHeader", 32, "AM_Key")},
		ClassNodeToNode:  {commonHeader, keyHeader("N2NHeader", 32, "N2N_Key")},
	}
)

// Headers returns the layouts of the MAD's headers, outermost first. Each lies
// over the whole MAD: pass the MAD to [Layout.Over]. Only the common header is
// known of another base or class version. The caller must not change the slice.
func (m MAD) Headers() []*Layout {
	switch class := m.Class(); {
	case m.BaseVersion() != 1:
		return onlyCommon
	case class.HasOUI():
		return vendorHeaders
	case m.ClassVersion() != class.version():
		return onlyCommon
	case classHeaders[class] != nil:
		return classHeaders[class]
	case class.HasRMPP():
		return rmppHeaders
	}
	return onlyCommon
}

// SetKey stores the key that the MAD's class carries in its header, such as
// M_Key or VS_Key. It does nothing in a class that has none.
func (m MAD) SetKey(key uint64) {
	for _, header := range m.Headers() {
		for _, f := range header.fields {
			if f.isSecret {
				header.Over(m).SetUint(f, key)
			}
		}
	}
}
