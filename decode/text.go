package decode

import "madsh/internal/digits"

const hexDigits = "0123456789abcdef"

func appendHex(b []byte, n uint64, count int) []byte {
	b = append(b, "0x0000000000000000"[:2+count]...)
	for i := len(b) - 1; n != 0 && count > 0; i, n, count = i-1, n>>4, count-1 {
		b[i] = hexDigits[n&15]
	}
	return b
}

// appendGrouped appends a number with commas between thousands.
func appendGrouped(b []byte, n uint64) []byte {
	if n < 1000 {
		return digits.Decimal(b, n)
	}
	return digits.Thousand(appendGrouped(b, n/1000), n%1000)
}

func trimHexPrefix(s string) string {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		return s[2:]
	}
	return s
}
