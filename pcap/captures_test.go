package pcap_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

var sharedCaptures = []struct {
	name          string
	packets, mads int
	zeroCRCs      bool
}{
	{"public-ib-2008", 43, 17, false}, {"public-ib-rping", 127, 5, false},
	{"public-roce-nvme", 65, 5, false}, {"public-roce-two-connections", 96, 12, false},
	{"public-no-mad-dc", 29, 0, false}, {"public-no-mad-ud", 21, 0, false},
	{"kernel-cm-ipv4", 17, 5, false}, {"kernel-cm-ipv6", 17, 5, false},
	{"kernel-cm-vlan", 17, 5, false}, {"kernel-cm-any-sll2", 17, 5, false},
	{"kernel-cm-reject", 2, 2, false}, {"kernel-sa-rmpp-ipv6", 15, 15, false},
	{"opensm-bringup", 150, 150, true}, {"opensm-diags", 341, 341, true},
}

func sharedPath(tb testing.TB, name string) string {
	return testenv.Data(tb, "captures/"+name+".pcap")
}

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// readAll returns the records before the end or the first error.
func readAll(source io.Reader) ([]pcap.Record, error) {
	reader, err := pcap.NewReader(source)
	var records []pcap.Record
	for err == nil {
		var record pcap.Record
		if err = reader.Next(&record); err == nil {
			records = append(records, record.Clone())
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return records, err
}

func mustRead(tb testing.TB, file []byte) []pcap.Record {
	tb.Helper()
	records, err := readAll(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	return records
}

func sharedRecords(tb testing.TB, name string) []pcap.Record {
	return mustRead(tb, readFile(tb, sharedPath(tb, name)))
}

func madsOf(records []pcap.Record) []decode.Packet {
	var deframer pcap.Deframer
	var packets []decode.Packet
	for i := range records {
		var p decode.Packet
		if deframer.Deframe(&records[i], &p) == pcap.IsMAD {
			packets = append(packets, p)
		}
	}
	return packets
}

func TestCountsOfRealCaptures(t *testing.T) {
	for _, c := range sharedCaptures {
		records := sharedRecords(t, c.name)
		mads := madsOf(records)
		if len(records) != c.packets || len(mads) != c.mads {
			t.Errorf("%s: %d packets and %d MADs, want %d and %d", c.name, len(records), len(mads), c.packets, c.mads)
		}
		for _, p := range mads {
			if len(p.MAD) != decode.Size || p.MAD.BaseVersion() != 1 {
				t.Errorf("%s: not a whole MAD: %x", c.name, p.MAD)
			}
		}
	}
}

// Adapters and the kernel computed these CRCs, on InfiniBand with and without a
// global header, and on RoCE over IPv4 and IPv6.
func TestCRCsOfRealCaptures(t *testing.T) {
	for _, c := range sharedCaptures {
		for _, record := range sharedRecords(t, c.name) {
			if c.name == "public-no-mad-dc" {
				// Something on the way rewrote the UDP source port. This is the one that all 29 CRCs were made with.
				if record.CheckCRC() == nil {
					t.Errorf("%s, frame %d: a rewritten port passes", c.name, record.Number)
				}
				record.Data[34], record.Data[35] = 0xf0, 0x18
			}
			if err := record.CheckCRC(); (err != nil) != c.zeroCRCs {
				t.Errorf("%s, frame %d: CRC check gave %v", c.name, record.Number, err)
			}
			if c.zeroCRCs || len(madsOf([]pcap.Record{record})) == 0 {
				continue
			}
			changed := record.Clone()
			changed.Data[len(changed.Data)-20] ^= 1
			if changed.CheckCRC() == nil {
				t.Errorf("%s, frame %d: a changed bit passes", c.name, record.Number)
			}
			changed.Seal()
			changed.Data[len(changed.Data)-20] ^= 1
			changed.Seal()
			if !bytes.Equal(changed.Data, record.Data) {
				t.Errorf("%s, frame %d: sealed as\n%x, want\n%x", c.name, record.Number, changed.Data, record.Data)
			}
		}
	}
}
