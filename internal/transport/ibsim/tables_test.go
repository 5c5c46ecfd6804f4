package ibsim

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"madsh/decode"
	"madsh/umad"
)

func wholeTable(tid decode.TID, stride int, data []byte) decode.MAD {
	table := decode.NewMAD(decode.ClassSA, decode.MethodGetTableResp, 0x20, 0)
	table.SetTID(tid)
	table.SetRecordStride(stride)
	table.SetRMPP(decode.RMPP{Active: true})
	return append(table[:decode.ClassSA.DataOffset()], data...)
}

func feed(r *reassembler, mads ...decode.MAD) (messages []umad.Message) {
	for _, mad := range mads {
		var p packet
		p.fill(decode.Address{LID: 3, QP: 1}, decode.Address{LID: 22, QP: 1}, mad)
		if m, ok := r.message(&p); ok {
			messages = append(messages, m)
		}
	}
	return messages
}

func TestCutTablesAreToldFromShortOnes(t *testing.T) {
	for _, c := range []struct {
		stride, records int
		says            string
	}{
		{64, 0, ""}, {64, 3, ""}, {64, 4, "incomplete: "}, {112, 1, ""}, {112, 2, "incomplete: "},
		{8, 24, ""}, {8, 25, "possibly incomplete"}, {8, 26, "possibly incomplete"},
	} {
		err := feed(new(reassembler), wholeTable(1, c.stride, make([]byte, c.stride*c.records)))[0].Err
		if (c.says == "") != (err == nil) || err != nil && (!errors.Is(err, umad.ErrIncomplete) || !strings.HasPrefix(err.Error(), c.says)) {
			t.Errorf("%d records of %d bytes: %v", c.records, c.stride, err)
		}
	}
}

func TestBytesPastTheLengthAreNotShown(t *testing.T) {
	var p packet
	p.fill(decode.Address{}, decode.Address{}, decode.NewMAD(decode.ClassSA, decode.MethodGetResp, 0x35, 0)[:120])
	p[len(p)-1] = 0xaa
	if m, _ := new(reassembler).message(&p); len(m.MAD) != decode.Size || m.MAD[decode.Size-1] != 0 {
		t.Errorf("%x", m.MAD)
	}
}

// Two interleaved transfers, with segments repeated and lost, each end whole,
// or as a marked prefix, or not at all.
func TestReassemblyIsNeverSilentlyWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var data [2][]byte
		var left [2][]decode.MAD
		for i := range data {
			data[i] = bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 7, 7).Draw(t, "pattern"), rapid.IntRange(0, 200).Draw(t, "length"))
			left[i] = wholeTable(decode.TID(i), 8, data[i]).Segments()
		}
		var wire []decode.MAD
		var lost, whole [2]bool
		for len(left[0])+len(left[1]) > 0 {
			i := rapid.IntRange(0, 1).Draw(t, "transfer")
			if len(left[i]) == 0 {
				i = 1 - i
			}
			copies := rapid.SampledFrom([]int{1, 1, 1, 1, 2, 0}).Draw(t, "copies")
			for range copies {
				wire = append(wire, left[i][0])
			}
			left[i], lost[i] = left[i][1:], lost[i] || copies == 0
		}
		for _, m := range feed(new(reassembler), wire...) {
			i := m.MAD.TID()
			whole[i] = m.Err == nil
			if !bytes.HasPrefix(data[i], m.MAD.Data()) || whole[i] && len(m.MAD.Data()) != len(data[i]) {
				t.Fatalf("transfer %d gave %d bytes of %d, error %v", i, len(m.MAD.Data()), len(data[i]), m.Err)
			}
		}
		if whole[0] == lost[0] || whole[1] == lost[1] {
			t.Fatalf("whole %v, lost %v", whole, lost)
		}
	})
}

func TestUnfinishedTransfersAreBounded(t *testing.T) {
	var r reassembler
	for tid := range decode.TID(1000) {
		feed(&r, wholeTable(tid, 8, make([]byte, 400)).Segments()[0])
	}
	if len(r.open) != maxTransfers {
		t.Errorf("%d transfers are open", len(r.open))
	}
}

func FuzzPackets(f *testing.F) {
	var seed []byte
	for _, mad := range append(wholeTable(1, 8, make([]byte, 300)).Segments(), wholeTable(2, 64, make([]byte, 64))) {
		var p packet
		p.fill(decode.Address{LID: 3}, decode.Address{}, mad)
		seed = append(seed, p[:]...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stream []byte) {
		var r reassembler
		w := observer{observe: func(p decode.Packet) {
			if len(p.MAD) != decode.Size {
				t.Errorf("a MAD of %d bytes was shown", len(p.MAD))
			}
		}}
		for len(stream) > 0 {
			var p packet
			stream = stream[copy(p[:], stream):]
			if m, ok := r.message(&p); ok && len(m.MAD) < decode.HeaderSize {
				t.Errorf("a message of %d bytes", len(m.MAD))
			}
			w.sent(&p, "")
			w.received(&p, "")
		}
	})
}
