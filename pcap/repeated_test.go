package pcap_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"madsh/decode"
	"madsh/pcap"
)

// No capture of MADs shrinks more than one that repeats a single frame.
func TestTheMostCompressibleCaptureIsNoBomb(t *testing.T) {
	const members, perMember = 60, 4000
	var file bytes.Buffer
	w := pcap.NewWriter(&file, pcap.FormatPcap)
	record := pcap.Frame(&decode.Packet{MAD: decode.NewMAD(decode.ClassPMA, decode.MethodGet, 0x12, 0)})[0]
	for range perMember {
		if err := w.Write(&record); err != nil {
			t.Fatal(err)
		}
	}
	const headerSize = 24
	packed := append(gzipped(file.Bytes()[:headerSize]), bytes.Repeat(gzipped(file.Bytes()[headerSize:]), members)...)
	reader, err := pcap.NewReader(bytes.NewReader(packed))
	count := -1
	for ; err == nil; count++ {
		err = reader.Next(&record)
	}
	if ratio := members * file.Len() / len(packed); !errors.Is(err, io.EOF) || count != members*perMember || ratio < 150 {
		t.Errorf("%d records, shrunk %d times: %v", count, ratio, err)
	}
}
