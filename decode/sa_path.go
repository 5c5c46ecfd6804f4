package decode

func saPathAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSA, 0x0035, pathRecord()).aka("PR").about("how to reach one port from another").components(`
		ServiceID ServiceID DGID SGID DLID SLID RawTraffic - FlowLabel HopLimit TClass Reversible NumbPath P_Key
		QoSClass SL MTUSelector MTU RateSelector Rate PacketLifeTimeSelector PacketLifeTime Preference`).
			matchedBy("NumbPath", anyValue).matchedBy("Reversible", hasBits).matchedBy("P_Key", samePartition),

		attribute(ClassSA, 0x0039, traceRecord()).aka("TR").about("one node on a path, in answer to GetTraceTable"),

		attribute(ClassSA, 0x003a, multiPathRecord()).aka("MPR").
			about("asks by GetMulti for the paths between sets of ports").components(`
		RawTraffic - FlowLabel HopLimit TClass Reversible NumbPath P_Key QoSClass SL MTUSelector MTU RateSelector Rate
		PacketLifeTimeSelector PacketLifeTime ServiceID8MSB IndependenceSelector GIDScope SGIDCount
		DGIDCount ServiceID56LSB`).
			sharing("SDGID", "SGIDCount", "DGIDCount"),
	}
}

func pathRecord() *Layout {
	return layout("PathRecord", 64,
		row("ServiceID", 0, 64, asServiceID),
		row("DGID", 64, 128, asGID),
		row("SGID", 192, 128, asGID),
		row("DLID", 320, 16, asLID).brief(),
		row("SLID", 336, 16, asLID).brief(),
		row("RawTraffic", 352, 1, asBool),
		row("FlowLabel", 356, 20, asHex),
		row("HopLimit", 376, 8, asNumber),
		row("TClass", 384, 8, asNumber),
		row("Reversible", 392, 1, asBool),
		row("NumbPath", 393, 7, asNumber),
		row("P_Key", 400, 16, asHex).brief(),
		row("QoSClass", 416, 12, asNumber),
		row("SL", 428, 4, asNumber).brief(),
		row("MTUSelector", 432, 2, asSelector),
		row("MTU", 434, 6, asMTU).brief(),
		row("RateSelector", 440, 2, asSelector),
		row("Rate", 442, 6, asRate).brief(),
		row("PacketLifeTimeSelector", 448, 2, asSelector),
		row("PacketLifeTime", 450, 6, asLifetime),
		row("Preference", 456, 8, asNumber),
	)
}

func traceRecord() *Layout {
	return layout("TraceRecord", 46,
		row("GIDPrefix", 0, 64, asID),
		row("IDGeneration", 64, 16, asNumber),
		row("NodeType", 88, 8, asNodeType).brief(),
		row("NodeID", 96, 64, asID).brief(),
		row("ChassisID", 160, 64, asID),
		row("EntryPortID", 224, 64, asID),
		row("ExitPortID", 288, 64, asID),
		row("EntryPort", 352, 8, asNumber).brief(),
		row("ExitPort", 360, 8, asNumber).brief(),
	)
}

// SDGID holds the sources and then the destinations, as many as one MAD has room for.
func multiPathRecord() *Layout {
	return layout("MultiPathRecord", 200,
		row("RawTraffic", 0, 1, asBool),
		row("FlowLabel", 4, 20, asHex),
		row("HopLimit", 24, 8, asNumber),
		row("TClass", 32, 8, asNumber),
		row("Reversible", 40, 1, asBool),
		row("NumbPath", 41, 7, asNumber).brief(),
		row("P_Key", 48, 16, asHex),
		row("QoSClass", 64, 12, asNumber),
		row("SL", 76, 4, asNumber),
		row("MTUSelector", 80, 2, asSelector),
		row("MTU", 82, 6, asMTU),
		row("RateSelector", 88, 2, asSelector),
		row("Rate", 90, 6, asRate),
		row("PacketLifeTimeSelector", 96, 2, asSelector),
		row("PacketLifeTime", 98, 6, asLifetime),
		row("ServiceID8MSB", 104, 8, asHex),
		row("IndependenceSelector", 112, 2, enum(names{1: "as independent as possible"})),
		row("GIDScope", 114, 6, asNumber),
		row("SGIDCount", 120, 8, asNumber).brief(),
		row("DGIDCount", 128, 8, asNumber).brief(),
		row("ServiceID56LSB", 136, 56, asID),
		row("SDGID", 192, 128, asGID).times(11),
	)
}
