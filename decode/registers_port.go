package decode

import "slices"

// The registers of one port. Fields have the names of mstflint's tables, without the underscores.

// The pages of PDDR, and the groups of PPCNT, that have rows.
const (
	pageOperation       = 0
	pageTroubleshooting = 1
	pageModule          = 3
	pageLinkDown        = 6

	groupPhysical   = 0x12
	groupStatistics = 0x16
)

var (
	asPhyWidths = flags(names{"1X", "2X", "4X"})
	asPhySpeeds = flags(names{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"})
)

func portRegisters() []*Register {
	return []*Register{
		register(0x5002, layout("PMLP", 64,
			row("LocalPort", 8, 8, asNumber).index(),
			row("LaneCount", 24, 8, asNumber).brief(),
			row("LaneModuleMapping", 32, 32, asHex).times(8).numbered("lane"),
		)),
		register(0x5004, layout("PTYS", 68,
			row("LocalPort", 8, 8, asNumber).index(),
			row("ProtoMask", 29, 3, flags(names{"InfiniBand", "NVLink", "Ethernet"})),
			row("IBLinkWidthCapability", 128, 16, asPhyWidths),
			row("IBProtoCapability", 144, 16, asPhySpeeds),
			row("IBLinkWidthAdmin", 224, 16, asPhyWidths),
			row("IBProtoAdmin", 240, 16, asPhySpeeds),
			row("IBLinkWidthOper", 320, 16, asPhyWidths).brief(),
			row("IBProtoOper", 336, 16, asPhySpeeds).brief(),
		)),
		register(0x5006, layout("PAOS", 16,
			row("LocalPort", 8, 8, asNumber).index(),
			row("AdminStatus", 20, 4, enum(names{1: "up", 2: "down", 3: "up once", 4: "disabled", 6: "sleep"})).brief(),
			row("OperStatus", 28, 4, enum(names{1: "up", 2: "down", 4: "failed"})).brief(),
		)),
		register(0x5008, portPerformanceCounters(), "Clr"),
		register(0x500a, layout("PLIB", 16,
			row("LocalPort", 8, 8, asNumber).index(),
			row("LpMsb", 18, 2, asNumber),
			row("IBPort", 22, 10, asNumber).brief(),
		)),
		register(0x5012, layout("PMAOS", 16,
			row("Rst", 0, 1, asBool),
			row("Module", 8, 8, asNumber).index(),
			row("ModuleStatus", 28, 4, enum(names{"initializing", "plugged in", "unplugged", "faulty"})).brief(),
		), "Rst"),
		register(0x5027, layout("SLTP", 76,
			row("SerDesVersion", 4, 4, enum(names{0: "40 nm", 1: "28 nm", 3: "16 nm", 4: "7 nm", 5: "5 nm"})).brief(),
			row("LocalPort", 8, 8, asNumber).index(),
			row("Lane", 20, 4, asNumber).index(),
			row("CDb", 31, 1, asBool),
		), "CDb"),
		register(0x5031, portDiagnostics()),
		register(0x504a, layout("PLLP", 24,
			row("LocalPort", 8, 8, asNumber).index(),
			row("LpMsb", 18, 2, asNumber),
			row("LabelPort", 22, 10, asNumber).brief(),
			row("IpilStat", 36, 4, enum(names{"1 port", "2 ports", "4 ports", "8 ports"})),
			row("SplitStat", 44, 4, enum(names{"not split", "in 2", "in 4", "in 8"})),
			row("IpilNum", 52, 4, asNumber).brief(),
			row("SplitNum", 60, 4, asNumber).brief(),
			row("ConnType", 125, 3, enum(names{"not given", "not wired", "front panel", "switch", "GPU", "NIC"})),
		)),
	}
}

// portIndexRows name a port. By default the number is the chip's own, which on a switch is not InfiniBand's.
func portIndexRows() []*Field {
	return []*Field{
		row("LocalPort", 8, 8, asNumber).index(),
		row("PNAT", 16, 2, enum(names{0: "local port", 1: "IB port"})).index(),
		row("LpMsb", 18, 2, asNumber),
	}
}

// pages lays out a port's register from byte 8, where the rows depend on a field of its index.
type pages struct {
	selector *Field
	known    []uint64
	rows     []*Field
}

func (p *pages) selected() Bits { return bitsAt(p.selector.offset, p.selector.width) }

// add takes rows whose offsets count from the start of the page.
func (p *pages) add(page uint64, rows ...*Field) {
	p.known = append(p.known, page)
	for _, f := range rows {
		f.offset += 64
		isChosen := p.selected().is(page)
		if f.condition != nil {
			isChosen = allOf(isChosen, f.condition)
		}
		p.rows = append(p.rows, f.when(isChosen))
	}
}

// all returns the rows, with bytes for any other page.
func (p *pages) all() []*Field {
	data := row("PageData", 64, 248*8, asBytes).when(noneOf(p.selected().isOneOf(p.known...)))
	data.isOpen = true
	return append(p.rows, data)
}

func portDiagnostics() *Layout {
	p := &pages{selector: row("PageSelect", 56, 8, enum(names{
		pageOperation: "operation", pageTroubleshooting: "troubleshooting", 2: "phy", pageModule: "module",
		pageLinkDown: "link down", 8: "link up", 9: "module flags",
	})).index()}
	p.add(pageOperation, operationRows()...)
	p.add(pageTroubleshooting, troubleshootingRows()...)
	p.add(pageModule, moduleRows()...)
	p.add(pageLinkDown, linkDownRows()...)
	return layout("PDDR", 256, slices.Concat(portIndexRows(), []*Field{
		row("PlaneInd", 20, 4, asNumber),
		row("ModuleInfoExt", 33, 2, enum(names{0: "dBm", 1: "uW"})),
		p.selector,
	}, p.all())...)
}

func operationRows() []*Field {
	const infiniBand = 1
	ifInfiniBand := func(name string, offset int, format *format) *Field {
		return row(name, offset, 16, format).when(bitsAt(72, 4).is(infiniBand))
	}
	return []*Field{
		row("ProtoActive", 8, 4, enum(names{infiniBand: "InfiniBand", 4: "Ethernet", 8: "NVLink"})),
		row("NegModeActive", 12, 4, enum(names{
			"forced", "MLPN", "Ethernet clause 73", "parallel detection", "InfiniBand",
		})),
		row("PhyMngrFsmState", 32, 8, enum(names{
			"disabled", "opening", "polling", "active", "closing", "physical link up", "sleep", "receiver disabled",
			"signal detect", "receiver detect", "syncing with the peer", "negotiation", "training",
		})).brief(),
		row("IbPhyFsmState", 48, 8, enum(names{
			"disabled", "initial", "receiver configuration", "test", "waiting for the remote test",
			"waiting for enhanced configuration", "idle", "link up", "polling",
		})),
		ifInfiniBand("PhyManagerLinkWidthEnabled", 64, asPhyWidths),
		ifInfiniBand("PhyManagerLinkProtoEnabled", 80, asPhySpeeds),
		ifInfiniBand("CoreToPhyLinkWidthEnabled", 96, asPhyWidths),
		ifInfiniBand("CoreToPhyLinkProtoEnabled", 112, asPhySpeeds),
		ifInfiniBand("CableLinkWidthCap", 128, asPhyWidths),
		ifInfiniBand("CableLinkSpeedCap", 144, asPhySpeeds),
		ifInfiniBand("PhyWidthActive", 160, asPhyWidths).brief(),
		ifInfiniBand("PhySpeedActive", 176, asPhySpeeds).brief(),
		row("LoopbackMode", 212, 12, enum(names{0: "none", 1: "remote", 2: "local", 4: "external"})),
		row("PhyFECActive", 224, 16, enum(names{
			0: "none", 1: "Firecode", 2: "RS(528,514)", 3: "RS(271,257)", 6: "interleaved RS(544,514)",
			7: "RS(544,514)", 9: "RS(272,258)", 10: "interleaved RS(272,258)", 11: "interleaved RS(544,514) with PLR",
			12: "RS(544,514) with PLR", 13: "RS(271,257) with PLR", 14: "RS(272,258) with PLR",
			15: "interleaved RS(272,258) with PLR",
		})),
	}
}

func troubleshootingRows() []*Field {
	opcodes := enum(names{0: "no issue", 1: "closed by command", 14: "remote fault", 15: "bad signal integrity",
		57: "no signal", 128: "still troubleshooting"}).
		also(1023, "not available").also(1024, "cable unplugged").also(1027, "bad EEPROM").
		also(1029, "unsupported cable").also(1030, "module too hot").also(1031, "shorted cable").
		also(1032, "power budget exceeded").withNumber()
	message := row("StatusMessage", 96, 1888, asText).brief()
	message.isOpen = true // It is readable from the first block alone.
	return []*Field{row("GroupOpcode", 16, 16, asNumber), row("MonitorOpcode", 48, 16, opcodes).brief(), message}
}

func moduleRows() []*Field {
	inMicrowatts := bitsAt(33, 2).is(1)
	inDBm := noneOf(inMicrowatts)
	lanes := func(name string, offset int, format *format) *Field {
		return row(name, offset, 16, format).times(8).numbered("lane")
	}
	return []*Field{
		row("CableTechnology", 0, 8, asHex),
		row("CableType", 32, 4, enum(names{
			"unidentified", "active cable", "optical module", "passive copper", "unplugged", "twisted pair",
		})).brief(),
		row("CableVendor", 36, 4, enum(names{"other", "Mellanox", "known OUI", "NVIDIA"})),
		// Metres, except on a CMIS module (identifiers 5 to 8 and 10): there the top two bits choose a unit of
		// 0.1, 1, 10 or 100 m for the rest.
		row("CableLength", 40, 8, asHex),
		row("CableIdentifier", 48, 8, enum(names{
			"QSFP28", "QSFP+", "SFP", "QSA", "backplane", "SFP-DD", "QSFP-DD", "QSFP CMIS", "OSFP", "chip to chip",
			"DSFP", "split QSFP",
		})),
		row("CablePowerClass", 56, 8, asNumber),
		row("VendorName", 160, 128, asPaddedText).brief(),
		row("VendorPN", 288, 128, asPaddedText).brief(),
		row("VendorRev", 416, 32, asPaddedText),
		row("FwVersion", 448, 32, asHex),
		row("VendorSN", 480, 128, asPaddedText).brief(),
		row("ModuleTemperature", 608, 16, asModuleTemperature),
		row("Voltage", 624, 16, asVoltage),
		lanes("RxPower", 640, asMicrowatts).when(inMicrowatts),
		lanes("RxPowerDBm", 640, asDBm).when(inDBm),
		lanes("TxPower", 768, asMicrowatts).when(inMicrowatts),
		lanes("TxPowerDBm", 768, asDBm).when(inDBm),
		lanes("TxBias", 896, asNumber),
		row("TemperatureHighTh", 1024, 16, asModuleTemperature),
		row("TemperatureLowTh", 1040, 16, asModuleTemperature),
		row("VoltageHighTh", 1056, 16, asVoltage),
		row("VoltageLowTh", 1072, 16, asVoltage),
		// These four have the unit of the lanes' power.
		row("RxPowerHighTh", 1088, 16, asNumber),
		row("RxPowerLowTh", 1104, 16, asNumber),
		row("TxPowerHighTh", 1120, 16, asNumber),
		row("TxPowerLowTh", 1136, 16, asNumber),
		row("ModuleSt", 1184, 3, enum(names{
			1: "low power", 2: "powering up", 3: "ready", 4: "powering down", 5: "fault",
		})),
		row("Wavelength", 1200, 16, scaled(1, " nm")),
		row("DateCode", 1408, 64, asPaddedText),
	}
}

func linkDownRows() []*Field {
	reasons := enum(names{
		0: "none", 1: "unknown", 2: "high bit error rate", 3: "block lock lost", 4: "alignment lost",
		5: "FEC sync lost", 6: "PLL lock lost", 7: "FIFO overflow", 8: "false SKIP", 9: "too many minor errors",
		10: "retransmission timeout", 11: "heartbeat errors", 12: "credit watchdog", 13: "link integrity threshold",
		14: "buffer overrun", 15: "out-of-band command", 16: "out-of-band command, with a high error rate",
		17: "in-band command", 18: "in-band command, with a high error rate", 19: "verification gateway",
		20: "remote fault", 21: "the peer retrained", 22: "management command", 23: "cable unplugged",
		24: "cable not readable", 25: "cable too hot", 26: "current fault", 27: "power budget",
		28: "fast recovery on raw errors", 29: "fast recovery on effective errors",
		30: "fast recovery on symbol errors", 31: "fast recovery on the credit watchdog",
		32: "the peer went to sleep", 33: "the peer was disabled",
		34: "the peer was disabled and locked", 35: "the peer was too hot", 36: "the peer was forced down",
		37: "the peer was reset", 38: "reset without a power cycle",
	})
	return []*Field{
		row("DownIntent", 24, 4, enum(names{"unknown", "intentional", "unintentional"})),
		row("DownBlame", 28, 4, enum(names{"unknown", "this end", "the other end"})).brief(),
		row("LocalReasonOpcode", 56, 8, reasons).brief(),
		row("RemoteReasonOpcode", 88, 8, reasons).brief(),
		row("E2EReasonOpcode", 120, 8, asNumber),
	}
}

func portPerformanceCounters() *Layout {
	p := &pages{selector: row("Grp", 26, 6, enum(names{
		groupPhysical: "physical layer", groupStatistics: "physical statistics", 0x20: "InfiniBand",
		0x21: "InfiniBand extended", 0x22: "retransmission", 0x23: "FEC histogram",
	}).inHex()).index()}
	count := func(name string, offset int) *Field { return row(name, offset, 64, asNumber) }
	p.add(groupPhysical,
		count("SymbolErrors", 64).brief(),
		count("SyncHeadersErrors", 128),
		count("EdplBipErrors", 192).times(4).numbered("lane"),
		count("FcFecCorrectedBlocks", 448).times(4).numbered("lane"),
		count("FcFecUncorrectableBlocks", 704).times(4).numbered("lane"),
		count("RsFecCorrectedBlocks", 960),
		count("RsFecUncorrectableBlocks", 1024).brief(),
		count("RsFecNoErrorsBlocks", 1088),
		count("RsFecCorrectedSymbolsTotal", 1216),
		count("RsFecCorrectedSymbols", 1280).times(4).numbered("lane"),
		row("LinkDownEvents", 1536, 32, asNumber).brief(),
		row("SuccessfulRecoveryEvents", 1568, 32, asNumber),
		row("UnintentionalLinkDownEvents", 1920, 32, asNumber),
		row("IntentionalLinkDownEvents", 1952, 32, asNumber),
	)
	p.add(groupStatistics,
		count("PhyReceivedBits", 64),
		count("PhySymbolErrors", 128),
		count("PhyCorrectedBits", 192),
		count("PhyRawErrors", 256).times(8).numbered("lane"),
		row("RawBERMagnitude", 784, 8, asErrorRate).brief(),
		row("RawBERCoef", 796, 4, asNumber),
		row("EffectiveBERMagnitude", 816, 8, asErrorRate).brief(),
		row("EffectiveBERCoef", 828, 4, asNumber),
		row("SymbolBERMagnitude", 848, 8, asErrorRate).brief(),
		row("SymbolBERCoef", 860, 4, asNumber),
		count("PhyEffectiveErrors", 992),
	)
	return layout("PPCNT", 256, slices.Concat(portIndexRows(), []*Field{
		p.selector,
		row("Clr", 32, 1, asBool),
		row("PlaneInd", 52, 4, asNumber),
		row("TimeSinceLastClear", 64, 64, scaled(1, " ms")).when(p.selected().isOneOf(p.known...)),
	}, p.all())...)
}
