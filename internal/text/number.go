package text

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

// ParseUint reads decimal, or 0x and hex. A leading zero does not mean octal.
func ParseUint(text string) (uint64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		return strconv.ParseUint(digits, 16, 64)
	}
	return strconv.ParseUint(text, 10, 64)
}

// ParseBytes reads hex, two digits a byte, in groups that spaces or colons may
// separate and that may each start with 0x.
func ParseBytes(text string) ([]byte, error) {
	groups := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ":", " "))
	for i := range groups {
		groups[i] = strings.TrimPrefix(groups[i], "0x")
	}
	return hex.DecodeString(strings.Join(groups, ""))
}

// AppendHex appends the last count hexadecimal digits of a number, up to 16, with no prefix.
func AppendHex(b []byte, n uint64, count int) []byte {
	b = append(b, "0000000000000000"[:count]...)
	for i := len(b) - 1; n != 0 && i >= len(b)-count; i-- {
		b[i] = hexDigits[n&15]
		n >>= 4
	}
	return b
}

// AppendPadded appends the last count decimal digits of a number, up to 9, with leading zeros.
func AppendPadded(b []byte, n uint64, count int) []byte {
	b = append(b, "000000000"[:count]...)
	for i := len(b) - 1; n != 0 && i >= len(b)-count; i-- {
		b[i] = '0' + byte(n%10)
		n /= 10
	}
	return b
}

// AppendGrouped appends a number with commas between thousands.
func AppendGrouped(b []byte, n uint64) []byte {
	if n < 1000 {
		return strconv.AppendUint(b, n, 10)
	}
	return AppendPadded(append(AppendGrouped(b, n/1000), ','), n, 3)
}

// TrimHexPrefix removes a 0x or 0X that something follows.
func TrimHexPrefix(s string) string {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		return s[2:]
	}
	return s
}

// IsZero reports whether every byte is zero.
func IsZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }
