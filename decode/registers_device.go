package decode

import "slices"

// The registers of a whole device. Fields have the names of mstflint's tables, without the underscores.

func deviceRegisters() []*Register {
	tachometer := func() *Field { return row("Tacho", 0, 8, asNumber).index() }
	return []*Register{
		// In the masks of MFCR and FORE, bit n is tachometer n.
		register(0x9001, layout("MFCR", 8,
			row("PWMFrequency", 25, 7, asHex),
			row("TachoActive", 32, 16, asHex).brief(),
			row("PWMActive", 59, 5, asHex),
		)),
		register(0x9003, layout("MFSM", 8, tachometer(), row("RPM", 48, 16, asNumber).brief())),
		register(0x9004, layout("MFSL", 12,
			tachometer(),
			row("TachMin", 48, 16, asNumber).brief(),
			row("TachMax", 80, 16, asNumber).brief(),
		)),
		register(0x9007, layout("FORE", 12,
			row("FanUnderLimit", 0, 16, asHex).brief(),
			row("FanOverLimit", 32, 16, asHex).brief(),
		)),
		register(0x9009, layout("MTCAP", 16,
			row("SlotIndex", 12, 4, asNumber),
			row("SensorCount", 25, 7, asNumber).brief(),
			row("InternalSensorCount", 56, 8, asNumber),
			row("SensorMap", 64, 64, asHex),
		)),
		register(0x900a, layout("MTMP", 32,
			row("SlotIndex", 12, 4, asNumber),
			row("SensorIndex", 20, 12, asNumber).index(),
			row("Temperature", 48, 16, asChipTemperature).brief(),
			row("MTE", 64, 1, asBool),
			row("MTR", 65, 1, asBool),
			row("MaxTemperature", 80, 16, asChipTemperature),
			row("TemperatureThresholdHi", 112, 16, asChipTemperature),
			row("TemperatureThresholdLo", 144, 16, asChipTemperature),
			row("SensorName", 192, 64, asPaddedText).brief(),
		), "MTR"),
		register(0x900c, layout("MVCR", 24,
			row("VoltCap", 1, 1, asBool),
			row("CurrCap", 2, 1, asBool),
			row("PwrCap", 3, 1, asBool),
			row("SlotIndex", 12, 4, asNumber),
			row("SensorIndex", 24, 8, asNumber).index(),
			row("VoltageSensorValue", 48, 16, asRailVoltage).brief(),
			row("CurrentSensorValue", 64, 32, asRailCurrent).brief(),
			row("PowerSensorValue", 112, 16, asRailPower),
			row("SensorName", 128, 64, asPaddedText).brief(),
		)),
		// The open tables do not say what the words of a power supply mean.
		register(0x900d, layout("MSPS", 160,
			row("PSU0", 0, 640, asBytes).brief(),
			row("PSU1", 640, 640, asBytes).brief(),
		)),
		register(0x9020, layout("MGIR", 160, slices.Insert(generalRows(), 2, row("HwDevID", 80, 16, asHex))...)),
		register(0x9021, layout("MSGI", 128,
			row("SerialNumber", 0, 192, asPaddedText).brief(),
			row("PartNumber", 256, 160, asPaddedText).brief(),
			row("ProductRevision", 448, 32, asPaddedText),
			row("ProductName", 512, 512, asPaddedText).brief(),
		)),
		register(0x902e, layout("MVCAP", 16,
			row("SensorMap", 0, 64, asHex).brief(),
			row("SensorMapType", 66, 2, asNumber),
			row("SlotIndex", 92, 4, asNumber),
		)),
	}
}

// generalRows are what GeneralInfo and MGIR share. The date and the hour are decimal digits, read in hex.
// Newer devices leave the short version zero.
func generalRows() []*Field {
	return []*Field{
		row("DeviceHwRevision", 0, 16, asHex),
		row("DeviceID", 16, 16, asHex).brief(),
		row("Uptime", 224, 32, scaled(1, " s")),
		row("Major", 264, 8, asNumber),
		row("Minor", 272, 8, asNumber),
		row("SubMinor", 280, 8, asNumber),
		row("BuildID", 288, 32, asHex),
		row("Month", 320, 8, asHex),
		row("Day", 328, 8, asHex),
		row("Year", 336, 16, asHex),
		row("Hour", 368, 16, asHex),
		row("PSID", 384, 128, asPaddedText).brief(),
		row("IniFileVersion", 512, 32, asNumber),
		row("ExtendedMajor", 544, 32, asNumber).brief(),
		row("ExtendedMinor", 576, 32, asNumber).brief(),
		row("ExtendedSubMinor", 608, 32, asNumber).brief(),
	}
}
