package decode

func saMulticastAttributes() []*Attribute {
	return []*Attribute{
		attribute(ClassSA, 0x0038, mcMemberRecord()).aka("MCMR").
			about("a multicast group, or a port's membership of one").components(`
		MGID PortGID Q_Key MLID MTUSelector MTU TClass P_Key RateSelector Rate PacketLifeTimeSelector PacketLifeTime
		SL FlowLabel HopLimit Scope JoinState ProxyJoin`).matchedBy("P_Key", samePartition),
	}
}

func mcMemberRecord() *Layout {
	return layout("MCMemberRecord", 52,
		row("MGID", 0, 128, asGID).brief(),
		row("PortGID", 128, 128, asGID),
		row("Q_Key", 256, 32, asHex),
		row("MLID", 288, 16, asLID).brief(),
		row("MTUSelector", 304, 2, asSelector),
		row("MTU", 306, 6, asMTU).brief(),
		row("TClass", 312, 8, asNumber),
		row("P_Key", 320, 16, asHex).brief(),
		row("RateSelector", 336, 2, asSelector),
		row("Rate", 338, 6, asRate).brief(),
		row("PacketLifeTimeSelector", 344, 2, asSelector),
		row("PacketLifeTime", 346, 6, asLifetime),
		row("SL", 352, 4, asNumber),
		row("FlowLabel", 356, 20, asHex),
		row("HopLimit", 376, 8, asNumber),
		row("Scope", 384, 4, enum(names{2: "link-local", 5: "site-local", 8: "organization-local", 14: "global"})),
		row("JoinState", 388, 4,
			flags(names{0: "FullMember", 1: "NonMember", 2: "SendOnlyNonMember", 3: "SendOnlyFullMember"})).brief(),
		row("ProxyJoin", 392, 1, asBool),
	)
}
