package decode

import "madsh/internal/text"

func appendHex(b []byte, n uint64, count int) []byte {
	return text.AppendHex(append(b, "0x"...), n, count)
}

func trimHexPrefix(s string) string {
	if len(s) > 2 && s[0] == '0' && s[1]|0x20 == 'x' {
		return s[2:]
	}
	return s
}
