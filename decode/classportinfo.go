package decode

// classCapabilities adds a class's own bits, from 8 up, to those that all classes share.
func classCapabilities(own names) *format {
	own[0], own[1], own[2] = "IsTrapSupported", "IsNoticeSupported", "IsCapabilityMask2Supported"
	return flags(own)
}

var (
	asSACapabilities = classCapabilities(names{
		8: "IsSubnetOptionalRecordsSupported", 9: "IsUDMulticastSupported", 10: "IsMultiPathSupported",
		11: "IsReinitSupported", 12: "IsGIDScopedMultiPathSupported", 13: "IsPortInfoCapMaskMatchSupported",
		14: "IsLinkSpeedWidthPairsRecordSupported", 15: "IsPAServicesSupported",
	})
	asSACapabilities2 = flags(names{
		0: "IsUnPathRePathSupported", 1: "IsQoSSupported", 2: "IsReversePathPKeyMemberBitSupported",
		3: "IsMulticastFDBTopSupported", 4: "IsHierarchyInfoSupported", 5: "IsAdditionalGUIDSupported",
		6: "IsFullPortInfoRecordSupported", 7: "IsExtendedSpeedsSupported", 8: "IsMulticastServiceRecordSupported",
		9: "IsCableInfoRecordSupported", 10: "IsPortInfoCapMask2MatchSupported",
		11: "IsPortInfoExtendedRecordSupported",
		12: "IsSendOnlyFullMemberSupported", 13: "IsLinkWidth2XSupported", 15: "IsLinkSpeedHDRSupported",
		17: "IsLinkSpeedNDRSupported",
	})

	asPMACapabilities = classCapabilities(names{
		8: "AllPortSelect", 9: "IsExtendedWidthSupported", 10: "IsExtendedWidthSupportedNoIETF",
		11: "IsSamplesOnlySupported", 12: "IsPortXmitWaitSupported", 13: "IsInhibitLimitedPKeyMCastConstraintErrors",
		14: "IsRSFECCountersSupported", 15: "IsQP1DropSupported",
	})
	asPMACapabilities2 = flags(names{0: "IsPMKeySupported", 1: "IsAdditionalPortCountersExtendedSupported"})

	asCMCapabilities = classCapabilities(names{
		9: "IsReliableConnectionCapable", 10: "IsReliableDatagramCapable", 11: "IsRawDatagramCapable",
		12: "IsUnreliableConnectionCapable", 13: "IsSIDRCapable",
	})
	asCCCapabilities = classCapabilities(names{8: "IsEnhancedPort0CCSupported"})
)

func classPortInfo(class Class, mask, mask2 *format) *Attribute {
	return attribute(class, 0x0001, layout("ClassPortInfo", 72,
		row("BaseVersion", 0, 8, asNumber),
		row("ClassVersion", 8, 8, asNumber),
		row("CapabilityMask", 16, 16, mask).brief(),
		row("CapabilityMask2", 32, 27, mask2),
		row("RespTimeValue", 59, 5, asTimeout).brief(),
		row("RedirectGID", 64, 128, asGID),
		row("RedirectTC", 192, 8, asNumber),
		row("RedirectSL", 200, 4, asNumber),
		row("RedirectFL", 204, 20, asHex),
		row("RedirectLID", 224, 16, asLID),
		row("RedirectP_Key", 240, 16, asHex),
		row("RedirectQP", 264, 24, asHex),
		row("RedirectQ_Key", 288, 32, asHex),
		row("TrapGID", 320, 128, asGID),
		row("TrapTC", 448, 8, asNumber),
		row("TrapSL", 456, 4, asNumber),
		row("TrapFL", 460, 20, asHex),
		row("TrapLID", 480, 16, asLID),
		row("TrapP_Key", 496, 16, asHex),
		row("TrapHL", 512, 8, asNumber),
		row("TrapQP", 520, 24, asHex),
		row("TrapQ_Key", 544, 32, asHex),
	)).aka("CPI", "CP").about("what the class's agent supports, and where it redirects requests and sends traps")
}
