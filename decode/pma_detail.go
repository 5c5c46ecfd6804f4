package decode

func pmaDetailAttributes() []*Attribute {
	rsFEC := rsFECCounters()
	return []*Attribute{
		counterSet(0x0015, "PortRcvErrorDetails", 16, "PortLocalPhysicalErrors", "PortMalformedPacketErrors",
			"PortBufferOverrunErrors", "PortDLIDMappingErrors", "PortVLMappingErrors", "PortLoopingErrors").
			aka("RcvErr").about("why received packets were in error"),
		counterSet(0x0016, "PortXmitDiscardDetails", 16, "PortInactiveDiscards", "PortNeighborMTUDiscards",
			"PortSwLifetimeLimitDiscards", "PortSwHOQLifetimeLimitDiscards").aka("XmtDisc").
			about("why outbound packets were discarded"),
		attribute(ClassPMA, 0x0017, layout("PortOpRcvCounters", 12, opCode(), portSelect(),
			counterSelect(names{"PortOpRcvPkts", "PortOpRcvData"}),
			row("PortOpRcvPkts", 32, 32, asCounter).brief(),
			row("PortOpRcvData", 64, 32, asDataCounter).brief(),
		)).aka("OpRcvCounters").about("the traffic received with one opcode"),
		counterSet(0x0018, "PortFlowCtlCounters", 32, "PortXmitFlowPkts", "PortRcvFlowPkts").
			aka("FlowCtlCounters").about("flow control packets sent and received"),
		perVL(0x0019, "PortVLOpPackets", row("PortVLOpPackets", 32, 16, asCounter).times(16), opCode()).
			aka("VLOpPackets").about("the packets received with one opcode on each VL"),
		perVL(0x001a, "PortVLOpData", row("PortVLOpData", 32, 32, asDataCounter).times(16), opCode()).
			aka("VLOpData").about("the data received with one opcode on each VL"),
		perVL(0x001b, "PortVLXmitFlowCtlUpdateErrors",
			row("PortVLXmitFlowCtlUpdateErrors", 32, 2, asCounter).times(16)).
			aka("VLXmitFlowCtlErrors").about("flow control update errors on each VL"),
		perVL(0x001c, "PortVLXmitWaitCounters", row("PortVLXmitWait", 32, 16, asCounter).times(16)).
			aka("VLXmitCounters").about("the ticks for which each VL had data to send and could not"),

		attribute(ClassPMA, 0x001f, layout("PortExtendedSpeedsCounters", 140, append(extendedSpeedsRows(),
			row("ErrorDetectionCounterLane", 160, 16, asCounter).times(12).numbered("lane"),
			row("FECCorrectableBlockCounterLane", 352, 32, asCounter).times(12).numbered("lane"),
			row("FECUncorrectableBlockCounterLane", 736, 32, asCounter).times(12).numbered("lane"),
		)...)).aka("ExtendedSpeeds", "PESC").about("each lane's errors at FDR and above, on a link without RS-FEC").
			unless(hasRSFECTotals(), rsFEC),
		rsFEC,

		perVL(0x0030, "SwPortVLCongestion", row("SwPortVLCongestion", 32, 16, asCounter).times(16)).
			aka("SwPortVLCong").about("the packets that a switch port discarded on each VL through congestion"),
		counterSet(0x0031, "PortRcvConCtrl", 32, "PortPktRcvFECN", "PortPktRcvBECN").
			aka("RcvCC").about("packets received with a congestion mark"),
		perSL(0x0032, "PortSLRcvFECN", asCounter).aka("SLRcvFECN").
			about("packets received with a forward congestion mark on each SL"),
		perSL(0x0033, "PortSLRcvBECN", asCounter).aka("SLRcvBECN").
			about("packets received with a backward congestion mark on each SL"),
		counterSet(0x0034, "PortXmitConCtrl", 32, "PortXmitTimeCong").aka("XmitCC").
			about("the time that a port spent congested"),
		perVL(0x0035, "PortVLXmitTimeCong", row("PortVLXmitTimeCong", 32, 32, asCounter).times(15)).
			aka("VLXmitTimeCC").about("the time that each VL spent congested"),
		perSL(0x0036, "PortXmitDataSL", asDataCounter).aka("XmtSL").about("the data sent on each SL"),
		perSL(0x0037, "PortRcvDataSL", asDataCounter).aka("RcvSL").about("the data received on each SL"),
	}
}

func opCode() *Field { return row("OpCode", 0, 8, asHex) }

// counterSet is an attribute of counters that have one width and lie end to end.
func counterSet(id AttrID, name string, width int, counters ...string) *Attribute {
	rows := []*Field{portSelect(), counterSelect(counters)}
	for i, counter := range counters {
		rows = append(rows, row(counter, 32+i*width, width, asCounter).brief())
	}
	return attribute(ClassPMA, id, layout(name, 4+len(counters)*width/8, rows...))
}

var (
	asVLSelect = flags(names{"VL0", "VL1", "VL2", "VL3", "VL4", "VL5", "VL6", "VL7", "VL8", "VL9", "VL10", "VL11",
		"VL12", "VL13", "VL14", "VL15"})
	asSLSelect = flags(names{"SL0", "SL1", "SL2", "SL3", "SL4", "SL5", "SL6", "SL7", "SL8", "SL9", "SL10", "SL11",
		"SL12", "SL13", "SL14", "SL15"})
)

func perVL(id AttrID, name string, counters *Field, first ...*Field) *Attribute {
	return counterList(id, name, asVLSelect, counters.numbered("VL"), first)
}

func perSL(id AttrID, name string, format *format) *Attribute {
	return counterList(id, name, asSLSelect, row(name, 32, 32, format).times(16).numbered("SL"), nil)
}

func counterList(id AttrID, name string, selection *format, counters *Field, first []*Field) *Attribute {
	//nolint:gocritic // first is the caller's own list
	rows := append(first, portSelect(), row("CounterSelect", 16, 16, selection).zeroIsNoOp(), counters)
	return attribute(ClassPMA, id, layout(name, 4+counters.span()/8, rows...))
}

func extendedSpeedsRows() []*Field {
	return []*Field{
		portSelect(),
		row("CounterSelect", 64, 64, asID).zeroIsNoOp(),
		row("SyncHeaderErrorCounter", 128, 16, asCounter).brief(),
		row("UnknownBlockCounter", 144, 16, asCounter).brief(),
	}
}

// The link's FEC mode decides which layout attribute 0x001f has, and the MAD
// does not give the mode. Only RS-FEC has totals, where the other has no field.
func rsFECCounters() *Attribute {
	return attribute(ClassPMA, 0x001f, layout("PortExtendedSpeedsCountersRSFEC", 152, append(extendedSpeedsRows(),
		row("FECCorrectableSymbolCounterLane", 352, 32, asCounter).times(12).numbered("lane"),
		row("PortFECCorrectableBlockCounter", 1120, 32, asCounter).brief(),
		row("PortFECUncorrectableBlockCounter", 1152, 32, asCounter).brief(),
		row("PortFECCorrectedSymbolCounter", 1184, 32, asCounter),
	)...)).aka("RSFEC").about("the same attribute on a link with RS-FEC, as PortInfoExtended shows")
}

func hasRSFECTotals() *Condition {
	const totals = 64*8 + 1120
	return noneOf(allOf(bitsAt(totals, 32).is(0), bitsAt(totals+32, 32).is(0), bitsAt(totals+64, 32).is(0)))
}
