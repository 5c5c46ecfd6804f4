package decode

import "slices"

// NVIDIA's traps are vendor notices, with their number in the last two bytes of the details.
const (
	nvidiaOUI         = 0x0002c9
	nvidiaDetailsSize = detailsSize - 2
	nvidiaTrapOffset  = 496
)

var isNVIDIANotice = allOf(isVendorNotice, bitsAt(8, 24).is(nvidiaOUI))

func nvidiaTrapNumber() *format {
	return &format{kind: KindEnum, both: true, choices: []Choice{
		{Code: 1144, Words: "virtual port changed"},
		{Code: 1146, Words: "virtual port state change"},
		{Code: 1148, Words: "router data changed"},
		{Code: 1257, Words: "bad P_Key at a virtual port"},
		{Code: 1258, Words: "bad Q_Key at a virtual port"},
		{Code: 1300, Words: "bad SA key"},
		{Code: 1301, Words: "forged source GID"},
		{Code: 1302, Words: "too many SA requests"},
		{Code: 1303, Words: "too many multicast groups"},
		{Code: 1304, Words: "too many services"},
		{Code: 1305, Words: "too many subscriptions"},
		{Code: 1306, Words: "SM that is not allowed"},
		{Code: 1307, Words: "SMInfo set by an SM that is not allowed"},
		{Code: 1308, Words: "bad M_Key in a response"},
		{Code: 1309, Words: "bad SM_Key in a response"},
		{Code: 1310, Words: "duplicate node GUID"},
		{Code: 1311, Words: "duplicate port GUID"},
		{Code: 1312, Words: "node restarted"},
		{Code: 1313, Words: "router LIDs not assigned"},
		{Code: 1314, Words: "fast recovery threshold reached"},
		{Code: 1315, Words: "topology file not read"},
		{Code: 1316, Words: "link differs from the topology file"},
		{Code: 1317, Words: "contain and drain state change"},
		{Code: 1318, Words: "unauthorized packets"},
		{Code: 1319, Words: "in-service upgrade state change"},
		{Code: 1320, Words: "ports recovered"},
		{Code: 1321, Words: "link flapping"},
		{Code: 1322, Words: "periodic key update finished"},
		{Code: 1600, Words: "bad class key"},
		{Code: 1601, Words: "tenant violation"},
		{Code: 1605, Words: "removed from routing"},
		{Code: 1606, Words: "restored to routing"},
		{Code: 1609, Words: "switch isolated for upgrade"},
		{Code: 1610, Words: "switch restored after upgrade"},
	}}
}

// nvidiaTrap is the group that NVIDIA's traps from first to last have for their details.
func nvidiaTrap(name string, first, last uint64, rows ...*Field) *Field {
	return nest(name, 80, layout(name, nvidiaDetailsSize, rows...)).brief().
		when(allOf(bitsAt(nvidiaTrapOffset, 16).between(first, last), isNVIDIANotice))
}

// nvidiaNoticeRows share no name with a standard trap's rows that a bare name could find before.
func nvidiaNoticeRows() []*Field {
	known := slices.Concat(virtualPortTraps(), securityTraps(), topologyTraps(), recoveryTraps())
	number := row("VendorTrapNumber", nvidiaTrapOffset, 16, nvidiaTrapNumber()).when(isNVIDIANotice).brief()
	unknown := row("VendorDetails", 80, nvidiaDetailsSize*8, asBytes).when(allOf(isNVIDIANotice, otherThan(known)))
	return slices.Concat([]*Field{number}, known, []*Field{unknown})
}

func virtualPortTraps() []*Field {
	return []*Field{
		nvidiaTrap("VPortChanges", 1144, 1144,
			row("LIDADDR", 16, 16, asLID).brief(),
			row("OtherVPortChanges", 47, 1, asBool),
			row("VPortCapabilityMask", 48, 16, vportCapabilities()),
			row("VPortChangeFlags", 64, 16,
				flags(names{0: "VNodeDescription", 3: "SMPriority", 4: "HierarchyInfo"})).brief(),
			row("VPort", 96, 16, asNumber).brief(),
		),
		nvidiaTrap("VPortStateChange", 1146, 1146, row("LIDADDR", 16, 16, asLID).brief()),
		nvidiaTrap("BadVPortKey", 1257, 1258,
			append(badKeyRows("PacketKey"), row("VPort", 400, 16, asNumber).brief())...),
	}
}

// offendingRequest has the rows with which a trap about a refused request starts.
func offendingRequest(more ...*Field) []*Field {
	return append([]*Field{
		row("SourceLID", 0, 16, asLID).brief(),
		row("RequestAttribute", 16, 16, asHex).brief(),
		row("RequestMethod", 32, 8, asMethod).brief(),
	}, more...)
}

func offendingPort(more ...*Field) []*Field {
	return append([]*Field{
		row("SourceGID", 48, 128, asGID),
		row("SourceGUID", 176, 64, asGUID).brief(),
	}, more...)
}

func offendingRoute(more ...*Field) []*Field {
	return append([]*Field{
		row("SourceGUID", 64, 64, asGUID).brief(),
		row("IsDirected", 152, 1, asBool),
		row("IsPathTruncated", 153, 1, asBool),
		row("PathHops", 154, 6, asNumber),
		row("PathPorts", 160, 192, asBytes),
	}, more...)
}

func securityTraps() []*Field {
	lid := func() *Field { return row("SourceLID", 16, 16, asLID).brief() }
	key := func(offset int) *Field { return row("OfferedKey", offset, 64, asID).secret() }
	return []*Field{
		nvidiaTrap("BadSAKey", 1300, 1300, offendingRequest(offendingPort(key(240))...)...),
		nvidiaTrap("ForgedGID", 1301, 1301, offendingRequest(offendingPort()...)...),
		nvidiaTrap("SARateLimit", 1302, 1302, offendingPort()...),
		nvidiaTrap("SAQuota", 1303, 1305, offendingPort(
			row("TargetGUID", 240, 64, asGUID).brief(),
			row("TargetPhysicalGUID", 304, 64, asGUID),
		)...),
		nvidiaTrap("SMNotAllowed", 1306, 1307, append([]*Field{lid()}, offendingRoute()...)...),
		nvidiaTrap("BadResponseM_Key", 1308, 1308, append([]*Field{
			lid(), row("RequestAttribute", 32, 16, asHex).brief(), row("RequestMethod", 56, 8, asMethod),
		}, offendingRoute(key(352))...)...),
		nvidiaTrap("BadResponseSM_Key", 1309, 1309, append([]*Field{lid()}, offendingRoute(key(352))...)...),
		nvidiaTrap("UnauthorizedPackets", 1318, 1318,
			row("ValidFields", 0, 16, flags(names{0: "LID1", 1: "LID2", 2: "Reason", 4: "QP1", 5: "QP2", 6: "Path"})),
			row("LIDADDR1", 16, 16, asLID).brief(),
			row("LIDADDR2", 32, 16, asLID).brief(),
			row("DropReason", 76, 4, asNumber).brief(),
			row("QP1", 88, 24, asHex),
			row("PathHops", 112, 8, asNumber),
			row("QP2", 120, 24, asHex),
			row("PathPorts", 144, 16, asNumber).times(16),
		),
		nvidiaTrap("BadClassKey", 1600, 1600, offendingRequest(
			append([]*Field{row("RequestClass", 40, 8, asClass).brief()}, offendingPort(key(240))...)...)...),
		// The header declares this trap's other numbers in the SM's own byte order, so they are left out.
		nvidiaTrap("TenantViolation", 1601, 1601,
			row("PhysicalGUID", 64, 64, asGUID).brief(),
			row("VirtualGUID", 192, 64, asGUID).brief(),
			row("ViolationType", 272, 8, asNumber).brief(),
		),
	}
}

func topologyTraps() []*Field {
	guid := func(name string, offset int) *Field { return row(name, offset, 64, asGUID).brief() }
	return []*Field{
		nvidiaTrap("DuplicateNodeGUID", 1310, 1310,
			guid("DuplicateGUID", 16), guid("PeerGUID1", 80), guid("PeerGUID2", 144),
			row("PeerPort1", 208, 8, asNumber).brief(),
			row("PeerPort2", 216, 8, asNumber).brief(),
		),
		nvidiaTrap("DuplicatePortGUID", 1311, 1311,
			guid("DuplicateGUID", 16), guid("NodeGUID1", 80), guid("NodeGUID2", 144),
			row("Port1", 208, 8, asNumber).brief(),
			row("Port2", 216, 8, asNumber).brief(),
			row("VPort1", 224, 16, asNumber),
			row("VPort2", 240, 16, asNumber),
		),
		nvidiaTrap("NodeRestart", 1312, 1312,
			row("PortGUID", 16, 64, asGUID), guid("NodeGUID", 80), row("PORTNO", 152, 8, asNumber).brief(),
		),
		nvidiaTrap("RouterLIDError", 1313, 1313,
			row("Syndrome", 0, 8, enum(names{
				2: "subnets disagree on the range", 3: "bad global range", 4: "bad local range", 5: "too many LIDs",
			})).brief(),
			row("CompressionRatio", 8, 8, asNumber),
			row("GlobalRouterLIDStart", 16, 32, asNumber),
			row("GlobalRouterLIDEnd", 48, 32, asNumber),
			row("LocalRouterLIDStart", 80, 32, asNumber),
			row("LocalRouterLIDEnd", 112, 32, asNumber),
		),
		nvidiaTrap("TopologyFileError", 1315, 1315,
			row("Syndrome", 0, 8, enum(names{"cannot be opened", "bad syntax", "not valid"})).brief(),
		),
		nvidiaTrap("UnexpectedLink", 1316, 1316,
			guid("NodeGUID", 0), guid("NeighborGUID", 64), guid("ExpectedGUID", 128),
			row("PORTNO", 192, 8, asNumber).brief(),
			row("NeighborPort", 200, 8, asNumber),
			row("NeighborType", 208, 8, asNodeType),
			row("ExpectedPort", 216, 8, asNumber),
			row("ExpectedType", 224, 8, asNodeType),
		),
		nvidiaTrap("LinkFlap", 1321, 1321,
			guid("NodeGUID1", 16), guid("NodeGUID2", 80),
			row("Port1", 144, 16, asNumber).brief(),
			row("Port2", 160, 16, asNumber).brief(),
		),
		// The header declares this GUID in the SM's own byte order.
		nvidiaTrap("RoutingAction", 1605, 1606, row("GUIDBytes", 0, 64, asBytes).brief()),
	}
}

func recoveryTraps() []*Field {
	return []*Field{
		nvidiaTrap("FastRecovery", 1314, 1314,
			row("PORTNO", 8, 8, asNumber).brief(),
			row("Trigger", 16, 8, asNumber).brief(),
			row("ThresholdType", 24, 8, asNumber).brief(),
			row("FieldsSelect", 32, 16, asHex),
			row("CounterOverflow", 64, 16, asHex),
			row("NumErrors", 80, 32, asNumber),
			row("NumWarnings", 112, 32, asNumber),
			row("NumNormals", 144, 32, asNumber),
			row("MinValue", 176, 32, asHex),
			row("MaxValue", 208, 32, asHex),
			row("ConsecutiveNormals", 240, 32, asNumber),
			row("LastValue", 272, 32, asHex).times(3),
		),
		nvidiaTrap("ContainAndDrainChange", 1317, 1317,
			row("LIDADDR", 0, 16, asLID).brief(),
			row("BlockMask", 48, 256, asBytes),
		),
		nvidiaTrap("UpgradeStateChange", 1319, 1319, row("UpgradeState", 8, 8, asNumber).brief()),
		nvidiaTrap("PortsRecovered", 1320, 1320,
			row("PortBlock", 0, 8, asNumber).brief(),
			row("RecoveredMask", 16, 256, asBytes),
		),
		nvidiaTrap("UpgradeAction", 1609, 1610,
			row("NodeGUID", 0, 64, asGUID).brief(),
			row("UpgradeState", 64, 8, asNumber).brief(),
		),
	}
}

// keyNotice is the Notice of class 0x0a or 0x0c, whose traps are all about a key.
func keyNotice(class Class, traps names) *Attribute {
	number := enum(traps).withNumber()
	// The header's struct is two bytes short of its place, and its twin in the CC class has two more after
	// AttributeID. So only the rows before that are certain, and the key is hidden at both places.
	violation := nest("KeyViolation", 80, layout("KeyViolation", nvidiaDetailsSize,
		row("SourceLID", 0, 16, asLID).brief(),
		row("Method", 16, 8, asMethod).brief(),
		row("AttributeID", 32, 16, asHex).brief(),
		row("RequestBytes", 48, 64, asBytes),
		row("KeyBytes", 112, 80, asBytes).secret(),
		row("SourceBytes", 192, 224, asBytes),
	)).brief().when(anyOf(
		allOf(isGenericNotice, bitsAt(32, 16).between(0, uint64(len(traps)-1))),
		allOf(isVendorNotice, bitsAt(nvidiaTrapOffset, 16).between(0, uint64(len(traps)-1))),
	))
	vendorNumber := row("VendorTrapNumber", nvidiaTrapOffset, 16, number).brief().
		when(allOf(isVendorNotice, violation.condition))
	return attribute(class, 0x0002, layout("Notice", 64, noticeRows(number, vendorNumber, violation)...)).
		about("a node's report of a wrong key in this class")
}
