package decode

import "slices"

func connectionAttributes() []*Attribute {
	return []*Attribute{
		classPortInfo(ClassCM, asCMCapabilities, asHex),
		attribute(ClassCM, 0x0010, connectRequest()).aka("ConnectRequest").about("asks for a connection"),
		attribute(ClassCM, 0x0011, layout("MRA", cmSize, localCommID(), remoteCommID(),
			row("MessageMRAed", 64, 2, enum(names{0: "REQ", 1: "REP", 2: "LAP"})).brief(),
			row("ServiceTimeout", 72, 5, asTimeout).brief(),
			privateData(80),
		)).aka("MsgRcptAck").about("asks for more time to answer a message"),
		attribute(ClassCM, 0x0012, layout("REJ", cmSize, append([]*Field{
			localCommID(), remoteCommID(),
			row("MessageRejected", 64, 2, enum(names{0: "REQ", 1: "REP", 2: "no message"})),
			row("RejectInfoLength", 72, 7, asNumber),
			row("Reason", 80, 16, asRejectReason).brief(),
			row("ARI", 96, 576, asBytes),
		}, rejectData()...)...)).aka("ConnectReject").about("refuses a connection, and says why"),
		attribute(ClassCM, 0x0013, connectReply()).aka("ConnectReply").about("accepts a connection"),
		attribute(ClassCM, 0x0014, layout("RTU", cmSize, localCommID(), remoteCommID(), privateData(64))).
			aka("ReadyToUse").about("confirms that a connection is ready to use"),
		attribute(ClassCM, 0x0015, layout("DREQ", cmSize, localCommID(), remoteCommID(),
			row("RemoteQPN", 64, 24, asHex).brief(),
			privateData(96),
		)).aka("DisconnectRequest").about("asks to end a connection"),
		attribute(ClassCM, 0x0016, layout("DREP", cmSize, localCommID(), remoteCommID(), privateData(64))).
			aka("DisconnectReply").about("confirms that a connection has ended"),
		attribute(ClassCM, 0x0017, layout("SIDR_REQ", cmSize, append([]*Field{
			row("RequestID", 0, 32, asHex).brief(),
			row("P_Key", 32, 16, asHex),
			row("ServiceID", 64, 64, asServiceID).brief(),
		}, addressedPrivateData(128)...)...)).aka("ServiceIDResReq").about("asks which datagram QP offers a service"),
		attribute(ClassCM, 0x0018, serviceResolution()).aka("ServiceIDResReqResp").
			about("names the datagram QP that offers a service"),
		attribute(ClassCM, 0x0019, loadAlternatePath()).aka("LoadAlternatePath").
			about("offers a connection a path to fail over to"),
		attribute(ClassCM, 0x001a, layout("APR", cmSize, localCommID(), remoteCommID(),
			row("AdditionalInformationLength", 64, 8, asNumber),
			row("APStatus", 72, 8, asAlternatePathStatus).brief(),
			row("AdditionalInformation", 96, 576, asBytes),
			privateData(672),
		)).aka("AlternatePathResponse").about("accepts or refuses an alternate path"),
	}
}

const cmSize = Size - HeaderSize

func localCommID() *Field  { return row("LocalCommID", 0, 32, asHex).brief() }
func remoteCommID() *Field { return row("RemoteCommID", 32, 32, asHex).brief() }

// privateData fills the rest of a message.
func privateData(offset int) *Field { return row("PrivateData", offset, cmSize*8-offset, asBytes) }

var (
	asRejectReason = enum(names{
		1: "no QP available", 2: "no EEC available", 3: "no resources", 4: "timeout", 5: "unsupported request",
		6: "invalid communication ID", 7: "invalid communication instance", 8: "invalid service ID",
		9: "invalid transport type", 10: "stale connection", 11: "RDC does not exist",
		12: "invalid GID", 13: "invalid LID", 14: "invalid SL", 15: "invalid traffic class", 16: "invalid hop limit",
		17: "invalid packet rate", 18: "invalid alternate GID", 19: "invalid alternate LID", 20: "invalid alternate SL",
		21: "invalid alternate traffic class", 22: "invalid alternate hop limit", 23: "invalid alternate packet rate",
		24: "port and CM redirect", 25: "port redirect", 26: "invalid MTU", 27: "insufficient responder resources",
		28: "consumer defined", 29: "invalid RNR retry count", 30: "duplicate local communication ID",
		31: "invalid class version", 32: "invalid flow label", 33: "invalid alternate flow label",
		35: "vendor option not supported",
	}).withNumber()

	asAlternatePathStatus = enum(names{
		"success", "invalid communication ID", "unsupported", "rejected", "redirect", "is the current path",
		"invalid QPN or EECN", "invalid LID", "invalid GID", "invalid flow label", "invalid traffic class",
		"invalid hop limit",
		"invalid packet rate", "invalid SL",
	})

	asRNRRetries = asNumber.also(7, "infinite")
	// asAckTimeout is a QP's timeout, which zero turns off.
	asAckTimeout = asTimeout.also(0, "infinite")
)

func connectRequest() *Layout {
	return layout("REQ", cmSize, slices.Concat(
		[]*Field{
			localCommID(),
			row("VendorID", 40, 24, asHex),
			row("ServiceID", 64, 64, asServiceID).brief(),
			row("LocalCAGUID", 128, 64, asGUID),
			row("LocalQ_Key", 224, 32, asHex),
			row("LocalQPN", 256, 24, asHex).brief(),
			row("ResponderResources", 280, 8, asNumber),
			row("LocalEECN", 288, 24, asHex),
			row("InitiatorDepth", 312, 8, asNumber),
			row("RemoteEECN", 320, 24, asHex),
			row("RemoteCMResponseTimeout", 344, 5, asTimeout),
			row("TransportServiceType", 349, 2, enum(names{0: "RC", 1: "UC", 2: "RD", 3: "extended"})),
			row("EndToEndFlowControl", 351, 1, asBool),
			row("StartingPSN", 352, 24, asHex),
			row("LocalCMResponseTimeout", 376, 5, asTimeout),
			row("RetryCount", 381, 3, asNumber),
			row("P_Key", 384, 16, asHex),
			row("PathPacketPayloadMTU", 400, 4, asMTU).brief(),
			row("RDCExists", 404, 1, asBool),
			row("RNRRetryCount", 405, 3, asRNRRetries),
			row("MaxCMRetries", 408, 4, asNumber),
			row("SRQ", 412, 1, asBool),
			row("ExtendedTransportType", 413, 3, enum(names{0: "none", 1: "XRC"})),
		},
		connectionPath("Primary", 416),
		connectionPath("Alternate", 768),
		[]*Field{row("SAPSupported", 1117, 1, asBool)},
		addressedPrivateData(1120),
	)...)
}

func connectionPath(which string, at int) []*Field {
	return []*Field{
		row(which+"LocalPortLID", at, 16, asLID),
		row(which+"RemotePortLID", at+16, 16, asLID),
		row(which+"LocalPortGID", at+32, 128, asGID),
		row(which+"RemotePortGID", at+160, 128, asGID),
		row(which+"FlowLabel", at+288, 20, asHex),
		row(which+"PacketRate", at+314, 6, asPacketRate),
		row(which+"TrafficClass", at+320, 8, asNumber),
		row(which+"HopLimit", at+328, 8, asNumber),
		row(which+"SL", at+336, 4, asNumber),
		row(which+"SubnetLocal", at+340, 1, asBool),
		row(which+"LocalACKTimeout", at+344, 5, asAckTimeout),
	}
}

// asPacketRate is a QP's limit, of which zero sets none.
var asPacketRate = asRate.also(0, "port rate")

func connectReply() *Layout {
	return layout("REP", cmSize, localCommID(), remoteCommID(),
		row("LocalQ_Key", 64, 32, asHex),
		row("LocalQPN", 96, 24, asHex).brief(),
		row("VendorIDHigh", 120, 8, asHex),
		row("LocalEECN", 128, 24, asHex),
		row("VendorIDMiddle", 152, 8, asHex),
		row("StartingPSN", 160, 24, asHex),
		row("VendorIDLow", 184, 8, asHex),
		row("ResponderResources", 192, 8, asNumber),
		row("InitiatorDepth", 200, 8, asNumber),
		row("TargetACKDelay", 208, 5, asTimeout),
		row("FailoverAccepted", 213, 2, enum(names{0: "accepted", 1: "not supported", 2: "rejected"})),
		row("EndToEndFlowControl", 215, 1, asBool),
		row("RNRRetryCount", 216, 3, asRNRRetries),
		row("SRQ", 219, 1, asBool),
		row("LocalCAGUID", 224, 64, asGUID),
		privateData(288),
	)
}

func serviceResolution() *Layout {
	return layout("SIDR_REP", cmSize,
		row("RequestID", 0, 32, asHex).brief(),
		row("Status", 32, 8, enum(names{"success", "unsupported service ID", "rejected", "no QP available", "redirect",
			"unsupported version"})).brief(),
		row("AdditionalInformationLength", 40, 8, asNumber),
		row("VendorIDHigh", 48, 16, asHex),
		row("QPN", 64, 24, asHex).brief(),
		row("VendorIDLow", 88, 8, asHex),
		row("ServiceID", 96, 64, asServiceID).brief(),
		row("Q_Key", 160, 32, asHex),
		row("AdditionalInformation", 192, 576, asBytes),
		privateData(768),
	)
}

func loadAlternatePath() *Layout {
	return layout("LAP", cmSize, localCommID(), remoteCommID(),
		row("RemoteQPN", 96, 24, asHex).brief(),
		row("RemoteCMResponseTimeout", 120, 5, asTimeout),
		row("AlternateLocalPortLID", 160, 16, asLID).brief(),
		row("AlternateRemotePortLID", 176, 16, asLID).brief(),
		row("AlternateLocalPortGID", 192, 128, asGID),
		row("AlternateRemotePortGID", 320, 128, asGID),
		row("AlternateFlowLabel", 448, 20, asHex),
		row("AlternateTrafficClass", 472, 8, asNumber),
		row("AlternateHopLimit", 480, 8, asNumber),
		row("AlternatePacketRate", 490, 6, asPacketRate),
		row("AlternateSL", 496, 4, asNumber),
		row("AlternateSubnetLocal", 500, 1, asBool),
		row("AlternateLocalACKTimeout", 504, 5, asAckTimeout),
		privateData(512),
	)
}
