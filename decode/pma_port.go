package decode

func pmaPortAttributes() []*Attribute {
	return []*Attribute{
		classPortInfo(ClassPMA, asPMACapabilities, asPMACapabilities2),
		attribute(ClassPMA, 0x0012, portCounters()).aka("PC").
			about("a port's errors and traffic, in counters of up to 32 bits"),
		attribute(ClassPMA, 0x001d, portCountersExtended()).aka("PCE", "PortCountersExt").
			about("a port's traffic and errors, in 64-bit counters"),
	}
}

var (
	hasIETFCounters = inMask(asPMACapabilities, "IsExtendedWidthSupported")
	hasWideCounters = hasIETFCounters.or(inMask(asPMACapabilities, "IsExtendedWidthSupportedNoIETF"))
	hasXmitWait     = inMask(asPMACapabilities, "IsPortXmitWaitSupported")
	hasQP1Dropped   = inMask(asPMACapabilities, "IsQP1DropSupported")
	hasWideErrors   = inMask2(asPMACapabilities2, "IsAdditionalPortCountersExtendedSupported")
)

var asPortSelect = asNumber.also(255, "all ports")

func portSelect() *Field { return row("PortSelect", 8, 8, asPortSelect).brief() }

// counterSelect says which counters a Set writes. Its bits are named after them.
func counterSelect(counters names) *Field {
	return row("CounterSelect", 16, 16, flags(counters)).zeroIsNoOp()
}

func portCounters() *Layout {
	return layout("PortCounters", 44,
		portSelect(),
		counterSelect(names{
			"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
			"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
			"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
			"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts",
		}),
		row("SymbolErrorCounter", 32, 16, asCounter).brief(),
		row("LinkErrorRecoveryCounter", 48, 8, asCounter).brief(),
		row("LinkDownedCounter", 56, 8, asCounter).brief(),
		row("PortRcvErrors", 64, 16, asCounter).brief(),
		row("PortRcvRemotePhysicalErrors", 80, 16, asCounter),
		row("PortRcvSwitchRelayErrors", 96, 16, asCounter),
		row("PortXmitDiscards", 112, 16, asCounter).brief(),
		row("PortXmitConstraintErrors", 128, 8, asCounter),
		row("PortRcvConstraintErrors", 136, 8, asCounter),
		row("CounterSelect2", 144, 8, flags(names{"PortXmitWait", "QP1Dropped"})).zeroIsNoOp(),
		row("LocalLinkIntegrityErrors", 152, 4, asCounter),
		row("ExcessiveBufferOverrunErrors", 156, 4, asCounter),
		row("QP1Dropped", 160, 16, asCounter).needs(hasQP1Dropped),
		row("VL15Dropped", 176, 16, asCounter),
		row("PortXmitData", 192, 32, asDataCounter).brief(),
		row("PortRcvData", 224, 32, asDataCounter).brief(),
		row("PortXmitPkts", 256, 32, asCounter),
		row("PortRcvPkts", 288, 32, asCounter),
		row("PortXmitWait", 320, 32, asCounter).needs(hasXmitWait),
	)
}

func portCountersExtended() *Layout {
	return layout("PortCountersExtended", 184,
		portSelect(),
		counterSelect(names{
			"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts", "PortUnicastRcvPkts",
			"PortMulticastXmitPkts", "PortMulticastRcvPkts",
		}),
		row("CounterSelect2", 32, 32, flags(names{
			"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
			"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
			"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
			"PortXmitWait", "QP1Dropped",
		})).zeroIsNoOp().needs(hasWideErrors),
		row("PortXmitData", 64, 64, asDataCounter).needs(hasWideCounters).brief(),
		row("PortRcvData", 128, 64, asDataCounter).needs(hasWideCounters).brief(),
		row("PortXmitPkts", 192, 64, asCounter).needs(hasWideCounters),
		row("PortRcvPkts", 256, 64, asCounter).needs(hasWideCounters),
		row("PortUnicastXmitPkts", 320, 64, asCounter).needs(hasIETFCounters),
		row("PortUnicastRcvPkts", 384, 64, asCounter).needs(hasIETFCounters),
		row("PortMulticastXmitPkts", 448, 64, asCounter).needs(hasIETFCounters),
		row("PortMulticastRcvPkts", 512, 64, asCounter).needs(hasIETFCounters),
		row("SymbolErrorCounter", 576, 64, asCounter).needs(hasWideErrors),
		row("LinkErrorRecoveryCounter", 640, 64, asCounter).needs(hasWideErrors),
		row("LinkDownedCounter", 704, 64, asCounter).needs(hasWideErrors),
		row("PortRcvErrors", 768, 64, asCounter).needs(hasWideErrors),
		row("PortRcvRemotePhysicalErrors", 832, 64, asCounter).needs(hasWideErrors),
		row("PortRcvSwitchRelayErrors", 896, 64, asCounter).needs(hasWideErrors),
		row("PortXmitDiscards", 960, 64, asCounter).needs(hasWideErrors),
		row("PortXmitConstraintErrors", 1024, 64, asCounter).needs(hasWideErrors),
		row("PortRcvConstraintErrors", 1088, 64, asCounter).needs(hasWideErrors),
		row("LocalLinkIntegrityErrors", 1152, 64, asCounter).needs(hasWideErrors),
		row("ExcessiveBufferOverrunErrors", 1216, 64, asCounter).needs(hasWideErrors),
		row("VL15Dropped", 1280, 64, asCounter).needs(hasWideErrors),
		row("PortXmitWait", 1344, 64, asCounter).needs(hasXmitWait.and(hasWideErrors)),
		row("QP1Dropped", 1408, 64, asCounter).needs(hasQP1Dropped.and(hasWideErrors)),
	)
}
