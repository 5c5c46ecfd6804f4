package decode

import "madsh/internal/text"

func appendHex(b []byte, n uint64, count int) []byte {
	return text.AppendHex(append(b, "0x"...), n, count)
}
