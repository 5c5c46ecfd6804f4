package decode

func smpNoticeAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSMP, 0x0002, layout("Notice", 64, subnetNoticeRows()...)).aka("Trap").
			about("an event that a node reports to the SM"),
	}
}

func saNoticeAttributes() []*Attribute {
	subscription := informInfo()
	return []*Attribute{
		attribute(ClassSA, 0x0002,
			layout("Notice", 80, append(subnetNoticeRows(), row("IssuerGID", 512, 128, asGID))...)).
			about("an event that the SA reports to a subscriber"),
		attribute(ClassSA, 0x0003, subscription).about("a subscription to notices"),
		attribute(ClassSA, 0x00f3, layout("InformInfoRecord", 60,
			row("SubscriberGID", 0, 128, asGID).brief(),
			row("Enum", 128, 16, asNumber),
			nest("InformInfo", 192, subscription).brief(),
		)).aka("IIR").about("a subscription that the SA holds").components(`
		SubscriberGID Enum - GID LIDRangeBegin LIDRangeEnd - IsGeneric Subscribe Type TrapNumber QPN - RespTimeValue -
		ProducerType`).sharing("DeviceID", "TrapNumber").sharing("VendorID", "ProducerType"),
	}
}

var (
	asTrapNumber = enum(names{
		64: "GID in service", 65: "GID out of service", 66: "multicast group created", 67: "multicast group deleted",
		68: "path no longer valid", 69: "path recomputed",
		128: "link state change", 129: "link integrity threshold reached", 130: "buffer overrun threshold reached",
		131: "flow control watchdog expired", 144: "local changes", 145: "system image GUID changed",
		256: "bad M_Key", 257: "bad P_Key", 258: "bad Q_Key", 259: "bad P_Key at a switch port",
	}).withNumber()

	asNoticeType   = enum(names{0: "fatal", 1: "urgent", 2: "security", 3: "subnet management", 4: "informational"})
	asProducerType = enum(names{1: "CA", 2: "Switch", 3: "Router", 4: "class manager"})
)

var (
	isGenericNotice = bitsAt(0, 1).is(1)
	isVendorNotice  = bitsAt(0, 1).is(0)
)

// trapDetails is the group that generic traps from first to last have for their details.
func trapDetails(details *Layout, first, last uint64) *Field {
	return nest(details.name, 80, details).brief().when(allOf(bitsAt(32, 16).between(first, last), isGenericNotice))
}

// noticeRows gives bytes for the details of any trap that is not among the known ones.
func noticeRows(trapNumber *format, known ...*Field) []*Field {
	rows := []*Field{
		row("IsGeneric", 0, 1, asBool),
		row("Type", 1, 7, asNoticeType.also(0x7f, "empty")),
		row("ProducerType", 8, 24, asProducerType).when(isGenericNotice),
		row("VendorID", 8, 24, asHex).when(isVendorNotice).brief(),
		row("TrapNumber", 32, 16, trapNumber).when(isGenericNotice).brief(),
		row("DeviceID", 32, 16, asHex).when(isVendorNotice).brief(),
		row("IssuerLID", 48, 16, asLID).brief(),
		row("NoticeToggle", 64, 1, asNumber),
		row("NoticeCount", 65, 15, asNumber),
	}
	return append(append(rows, known...), row("DataDetails", 80, 432, asBytes).when(otherThan(known)))
}

func subnetNoticeRows() []*Field {
	standard := []*Field{
		trapDetails(gidEvent(), 64, 67),
		trapDetails(pathEvent(), 68, 69),
		trapDetails(linkStateChange(), 128, 128),
		trapDetails(portError(), 129, 131),
		trapDetails(localChanges(), 144, 144),
		trapDetails(systemImageChange(), 145, 145),
		trapDetails(badMKey(), 256, 256),
		trapDetails(layout("BadKey", detailsSize, badKeyRows("Key")...), 257, 258),
		trapDetails(badSwitchKey(), 259, 259),
	}
	return noticeRows(asTrapNumber, append(standard, nvidiaNoticeRows()...)...)
}

const detailsSize = 54

func gidEvent() *Layout {
	return layout("GIDEvent", detailsSize, row("GIDADDR", 48, 128, asGID).brief())
}

func pathEvent() *Layout {
	return layout("PathEvent", detailsSize,
		row("COMP_MASK", 0, 64, asID),
		row("WAIT_FOR_REPATH", 64, 1, asBool),
		row("PathDetails", 72, 360, asBytes),
	)
}

func linkStateChange() *Layout {
	return layout("LinkStateChange", detailsSize, row("LIDADDR", 0, 16, asLID).brief())
}

func portError() *Layout {
	return layout("PortError", detailsSize,
		row("LIDADDR", 16, 16, asLID).brief(),
		row("PORTNO", 32, 8, asNumber).brief(),
	)
}

func localChanges() *Layout {
	return layout("LocalChanges", detailsSize,
		row("LIDADDR", 16, 16, asLID).brief(),
		row("OtherLocalChanges", 47, 1, asBool),
		row("CapabilityMask", 48, 32, asPortCapabilities),
		row("ChangeFlags", 80, 16, flags(names{
			"NodeDescription", "LinkWidthEnabled", "LinkSpeedEnabled", "SMPriority", "HierarchyInfo", "CapabilityMask2",
		})).brief(),
		row("CapabilityMask2", 96, 16, asPortCapabilities2),
	)
}

func systemImageChange() *Layout {
	return layout("SystemImageChange", detailsSize,
		row("LIDADDR", 16, 16, asLID).brief(),
		row("SystemImageGUID", 48, 64, asGUID).brief(),
	)
}

func badMKey() *Layout {
	return layout("BadM_Key", detailsSize,
		row("LIDADDR", 16, 16, asLID).brief(),
		row("DRSLID", 32, 16, asLID),
		row("Method", 48, 8, asMethod).brief(),
		row("AttributeID", 64, 16, asHex).brief(),
		row("AttributeModifier", 80, 32, asHex),
		row("M_Key", 112, 64, asID).secret(),
		row("DRNotice", 184, 1, asBool),
		row("DRPathTruncated", 185, 1, asBool),
		row("DRHopCount", 186, 6, asNumber),
		row("DRNoticeReturnPath", 192, 240, asBytes),
	)
}

// badKeyRows are the details of a packet that had the wrong P_Key or Q_Key.
func badKeyRows(key string) []*Field {
	return []*Field{
		row("LIDADDR1", 16, 16, asLID).brief(),
		row("LIDADDR2", 32, 16, asLID).brief(),
		row(key, 48, 32, asHex).brief(),
		row("SL", 80, 4, asNumber),
		row("QP1", 88, 24, asHex),
		row("QP2", 120, 24, asHex),
		row("GIDADDR1", 144, 128, asGID),
		row("GIDADDR2", 272, 128, asGID),
	}
}

func badSwitchKey() *Layout {
	return layout("BadSwitchP_Key", detailsSize,
		row("DataValid", 0, 16, asHex),
		row("LIDADDR1", 16, 16, asLID).brief(),
		row("LIDADDR2", 32, 16, asLID).brief(),
		row("P_Key", 48, 16, asHex).brief(),
		row("SL", 64, 4, asNumber),
		row("QP1", 72, 24, asHex),
		row("QP2", 104, 24, asHex),
		row("GIDADDR1", 128, 128, asGID),
		row("GIDADDR2", 256, 128, asGID),
		row("SWLIDADDR", 384, 16, asLID).brief(),
		row("PORTNO", 400, 8, asNumber).brief(),
	)
}

func badCCKey() *Layout {
	return layout("BadCC_Key", detailsSize,
		row("SourceLID", 0, 16, asLID).brief(),
		row("Method", 16, 8, asMethod).brief(),
		row("AttributeID", 32, 16, asHex).brief(),
		row("AttributeModifier", 64, 32, asHex),
		row("QP", 104, 24, asHex),
		row("CC_Key", 128, 64, asID).secret(),
		row("SourceGID", 192, 128, asGID),
	)
}

// isGenericSubscription is also true of a query that does not say which kind it wants.
var isGenericSubscription = anyOf(bitsAt(176, 8).between(1, 0xff), notAsked(7))

var isVendorSubscription = noneOf(isGenericSubscription)

func informInfo() *Layout {
	return layout("InformInfo", 36,
		row("GID", 0, 128, asGID),
		row("LIDRangeBegin", 128, 16, asLID.also(0xffff, "all")).brief(),
		row("LIDRangeEnd", 144, 16, asLID),
		row("IsGeneric", 176, 8, asBool),
		row("Subscribe", 184, 8, asBool).brief(),
		row("Type", 192, 16, asNoticeType.also(0xffff, "all")),
		row("TrapNumber", 208, 16, asTrapNumber.also(0xffff, "all")).when(isGenericSubscription).brief(),
		row("DeviceID", 208, 16, asHex).when(isVendorSubscription).brief(),
		row("QPN", 224, 24, asHex),
		row("RespTimeValue", 251, 5, asTimeout),
		row("ProducerType", 264, 24, asProducerType.also(0xffffff, "all")).when(isGenericSubscription),
		row("VendorID", 264, 24, asHex).when(isVendorSubscription),
	)
}
