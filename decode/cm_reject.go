package decode

import "bytes"

// rejectDataOffset is the bit at which a REJ's private data starts.
const rejectDataOffset = 672

var (
	asNVMeStatus = enum(names{
		1: "invalid private data length", 2: "invalid record format", 3: "invalid queue ID",
		4: "invalid host send queue size", 5: "invalid host receive queue size", 6: "no resources",
		7: "invalid IRD", 8: "invalid ORD", 9: "invalid controller ID",
	}).withNumber()

	asSRPReason = (&format{kind: KindEnum, hex: true, both: true}).also(0x10000, "unable to establish the channel").
			also(0x10001, "insufficient resources").also(0x10002, "requested IU length too large").
			also(0x10003, "unable to associate the channel").also(0x10004, "unsupported descriptor format").
			also(0x10005, "multiple channels unsupported").also(0x10006, "channel limit reached")
)

// rejectData is a REJ's private data. A REJ does not name its service, so the data is read as NVMe over
// Fabrics' or SRP's only if it has exactly that form, with nothing after it. iSER's has no data.
func rejectData() []*Field {
	const at = rejectDataOffset
	return []*Field{
		privateData(at).when(func(v View) bool { return !isNVMeReject(v) && !isSRPReject(v) }),
		// The status is the low byte of a little-endian word, after a record format of 0.
		row("NVMeStatus", at+16, 8, asNVMeStatus).when(isNVMeReject).brief(),
		row("SRPReason", at+32, 32, asSRPReason).when(isSRPReject).brief(),
		row("SRPTag", at+64, 64, asID).when(isSRPReject),
		row("SRPBufferFormats", at+192, 16, flags(names{1: "direct", 2: "indirect"})).when(isSRPReject),
	}
}

// applicationData returns the private data of a REJ from an application, without the zeros at its end.
func applicationData(v View) []byte {
	const consumerDefined = 28
	if len(v.data) < cmSize || v.bits(80, 16) != consumerDefined {
		return nil
	}
	return bytes.TrimRight(v.data[rejectDataOffset/8:cmSize], "\x00")
}

func isNVMeReject(v View) bool {
	data := applicationData(v)
	return len(data) == 3 && data[0] == 0 && data[1] == 0 && data[2] <= 9
}

func isSRPReject(v View) bool {
	const size = 26
	data := applicationData(v)
	return len(data) <= size && bytes.HasPrefix(data, []byte{0xc2, 0, 0, 0, 0, 1})
}
