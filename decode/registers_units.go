package decode

import (
	"math"
	"strconv"
	"strings"
)

var (
	// asPaddedText is text that a device fills out with spaces or NULs, on either side.
	asPaddedText = &format{kind: KindText, isPadded: true}

	asChipTemperature   = measured(8, " C", true)
	asModuleTemperature = measured(256, " C", true)
	asVoltage           = measured(10000, " V", false)
	asRailVoltage       = measured(100, " V", false)
	asRailCurrent       = measured(100, " A", false)
	asRailPower         = measured(10, " W", false)
	asMicrowatts        = measured(1, " uW", false)
	asDBm               = measured(1, " dBm", true)

	// asErrorRate is the magnitude m of a rate of c × 10^-m. The coefficient c ends the next byte.
	asErrorRate = asNumber.withNumber().worded(Formula{Name: "rate"}, func(b []byte, v Value) []byte {
		coefficient := v.view.bits(v.Offset()+12, 4)
		if coefficient == 0 {
			return b
		}
		return strconv.AppendUint(append(strconv.AppendUint(b, coefficient, 10), "e-"...), v.wire(), 10)
	}).reading(anyContext)
)

// measured is a reading with so many steps to the unit. A signed one has 16 bits.
func measured(steps float64, unit string, isSigned bool) *format {
	amountOf := func(code uint64) float64 {
		if isSigned {
			return float64(int16(code)) / steps
		}
		return float64(code) / steps
	}
	words := func(b []byte, v Value) []byte {
		return append(strconv.AppendFloat(b, amountOf(v.wire()), 'f', -1, 64), unit...)
	}
	reads := func(text string) (uint64, bool) {
		digits, hasUnit := strings.CutSuffix(text, strings.TrimSpace(unit))
		amount, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		code := uint64(int64(math.Round(amount * steps)))
		if isSigned {
			code &= math.MaxUint16
		}
		return code, hasUnit && err == nil && math.Abs(amountOf(code)-amount) < 1/steps
	}
	return &format{kind: KindNumber, both: true, words: words, reads: reads,
		formula: Formula{Name: "measured", Scale: steps, Unit: unit, IsSigned: isSigned}}
}
