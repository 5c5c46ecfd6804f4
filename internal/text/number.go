package text

import (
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
// part and that may each start with 0x.
func ParseBytes(text string) ([]byte, error) {
	groups := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ":", " "))
	for i := range groups {
		groups[i] = strings.TrimPrefix(groups[i], "0x")
	}
	return hex.DecodeString(strings.Join(groups, ""))
}
