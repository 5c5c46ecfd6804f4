package pcap_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"
	"pgregory.net/rapid"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

var update = flag.Bool("update", false, "write the samples in testdata; a released version's must never change")

var epoch = time.Unix(1767261600, 412_345_678)

// samplePackets are a path query and its answer, an SMP, and a packet with GIDs.
func samplePackets() []decode.Packet {
	path := decode.MustAttribute(decode.ClassSA, "PathRecord")
	ask := path.NewMAD(decode.MethodGet, 0)
	ask.SetTID(7)
	ask.SetComponentMask(0x30)
	path.View(ask).SetUint(path.MustField("SLID"), 22)
	path.View(ask).SetUint(path.MustField("DLID"), 24)
	answer := ask.Reply(0)
	path.View(answer).SetUint(path.MustField("MTUSelector"), decode.SelectExactly)
	path.View(answer).SetUint(path.MustField("MTU"), 4)
	host, sm, anyPort := decode.Address{LID: 22, QP: 1}, decode.Address{LID: 3, QP: 1}, decode.Address{LID: decode.PermissiveLID}
	packets := []decode.Packet{
		{Src: host, Dst: sm, MAD: ask, QKey: decode.ManagementQKey, SL: 2, Direction: decode.Sent, Port: "mlx5_0/1"},
		{Src: sm, Dst: host, MAD: answer, QKey: decode.ManagementQKey, Direction: decode.Received, Port: "mlx5_0/1"},
		{Src: anyPort, Dst: anyPort, MAD: decode.NewMAD(decode.ClassDirectedSMP, decode.MethodGet, 0x11, 0), Port: "mlx5_1/1"},
		{Src: host, Dst: sm, MAD: ask, QKey: decode.ManagementQKey},
	}
	packets[3].Src.GID, packets[3].Dst.GID = decode.NewGID(0xfe80<<48, 0x22), decode.NewGID(0xfe80<<48, 3)
	for i := range packets {
		packets[i].Time, packets[i].PKey = epoch.Add(time.Duration(i)*time.Millisecond), decode.DefaultPKey
	}
	return packets
}

func sampleRecords() (records []pcap.Record) {
	for _, p := range samplePackets() {
		records = append(records, pcap.Frame(&p)...)
	}
	records[1].Comment = []byte("the answer")
	return records
}

func write(tb testing.TB, format pcap.Format, records []pcap.Record) []byte {
	tb.Helper()
	var file bytes.Buffer
	w := pcap.NewWriter(&file, format)
	for i := range records {
		if err := w.Write(&records[i]); err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Start(); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func save(t *testing.T, file []byte) string {
	path := filepath.Join(t.TempDir(), "capture")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(testenv.Program(t, program), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return out
}

func tsharkFields(t *testing.T, path string, fields ...string) []string {
	t.Helper()
	args := []string{"-r", path, "-T", "fields", "-E", "separator=|"}
	for _, field := range fields {
		args = append(args, "-e", field)
	}
	return strings.Split(strings.TrimSuffix(string(run(t, "tshark", args...)), "\n"), "\n")
}

func TestKeptSamples(t *testing.T) {
	for name, format := range map[string]pcap.Format{"v1.pcap": pcap.FormatPcap, "v1.pcapng": pcap.FormatPcapng} {
		path, now := filepath.Join("testdata", name), write(t, format, sampleRecords())
		if *update {
			if err := os.WriteFile(path, now, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		kept, want := readFile(t, path), samplePackets()
		for i := range want {
			if format == pcap.FormatPcap {
				want[i].Direction, want[i].Port = 0, ""
			}
		}
		if got := madsOf(mustRead(t, kept)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as\n%+v, want\n%+v", name, got, want)
		}
		if !bytes.Equal(now, kept) {
			t.Errorf("%s is no longer what is written", name)
		}
	}
}

func TestTsharkReadsWhatIsWritten(t *testing.T) {
	t.Parallel()
	records := sampleRecords()
	roce := sharedRecords(t, "kernel-cm-ipv4")[0]
	roce.Time, roce.Port = epoch, "eth0"
	native := pcap.Record{Link: pcap.LinkInfiniBand, Time: epoch, Data: records[1].Data[16:]}
	fields := []string{"frame.time_epoch", "frame.interface_name", "frame.packet_flags_direction", "frame.comment", "infiniband.lrh.vl",
		"infiniband.lrh.slid", "infiniband.grh.sgid", "infiniband.mad.attributeid", "infiniband.pathrecord.mtu", "_ws.malformed"}
	got := tsharkFields(t, save(t, write(t, pcap.FormatPcapng, append(records, roce, native))), fields...)
	want := []string{
		"1767261600.412345678|mlx5_0/1|0x00000002||0x00|22||0x0035|0x00|",
		"1767261600.413345678|mlx5_0/1|0x00000001|the answer|0x00|3||0x0035|0x04|",
		"1767261600.414345678|mlx5_1/1|||0x0f|65535||0x0011||",
		"1767261600.415345678|unknown|||0x00|22|fe80::22|0x0035|0x00|",
		"1767261600.412345678|eth0||||||0x0010||",
		"1767261600.412345678|unknown|||0x00|3||0x0035|0x04|",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("tshark read the pcapng as\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	got = tsharkFields(t, save(t, write(t, pcap.FormatPcap, records[:2])), "frame.time_epoch", "frame.len", "infiniband.lrh.sl", "infiniband.pathrecord.dlid")
	if want := []string{"1767261600.412345678|290|2|0x0018", "1767261600.413345678|290|0|0x0018"}; !reflect.DeepEqual(got, want) {
		t.Errorf("tshark read the pcap as %q, want %q", got, want)
	}
}

func TestLibpcapReadsWhatIsWritten(t *testing.T) {
	records := sharedRecords(t, "kernel-cm-ipv4")
	for _, format := range []pcap.Format{pcap.FormatPcap, pcap.FormatPcapng} {
		cmd := exec.Command(testenv.Program(t, "tcpdump"), "-nr", "-", "udp port 4791")
		cmd.Stdin = bytes.NewReader(write(t, format, records))
		if out, err := cmd.Output(); err != nil || bytes.Count(out, []byte("\n")) != len(records) {
			t.Errorf("tcpdump read format %d as %s, %v", format, out, err)
		}
	}
}

func TestPcapgoReadsWhatIsWritten(t *testing.T) {
	records := sampleRecords()
	reader, err := pcapgo.NewNgReader(bytes.NewReader(write(t, pcap.FormatPcapng, records)), pcapgo.DefaultNgReaderOptions)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range records {
		data, info, err := reader.ReadPacketData()
		port, _ := reader.Interface(info.InterfaceIndex)
		if err != nil || !bytes.Equal(data, want.Data) || !info.Timestamp.Equal(want.Time) || port.Name != want.Port {
			t.Errorf("pcapgo read %x at %v on %q, %v; want %+v", data, info.Timestamp, port.Name, err, want)
		}
	}
}

// A real adapter's frames differ from ours only in what a MAD's receiver is not told.
func TestFramingMatchesAnAdapter(t *testing.T) {
	for _, record := range sharedRecords(t, "public-ib-2008") {
		for _, p := range madsOf([]pcap.Record{record}) {
			const flags, rlen, psn = 9, 10, 16 + 8 + 9
			made := pcap.Frame(&p)[0]
			copy(made.Data[flags:rlen+2], record.Data[flags:])
			copy(made.Data[psn:psn+3], record.Data[psn:])
			made.Seal()
			if !bytes.Equal(made.Data[8:], record.Data[8:]) {
				t.Errorf("frame %d is framed as\n%x, want\n%x", record.Number, made.Data, record.Data)
			}
		}
	}
}

func TestWholeMessageBecomesSegments(t *testing.T) {
	for size, want := range map[int]int{0: 1, 64: 1, 200: 1, 208: 2, 2240: 12} {
		p := samplePackets()[1]
		p.MAD = append(p.MAD[:56:56], bytes.Repeat([]byte{0xaa}, size)...)
		p.MAD.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Last: true, Segment: 1, Length: uint32(size + 20)})
		var file bytes.Buffer
		if err := pcap.NewWriter(&file, pcap.FormatPcap).WritePacket(&p); err != nil {
			t.Fatal(err)
		}
		segments := madsOf(mustRead(t, file.Bytes()))
		if len(segments) != want || int(segments[0].MAD.RMPP().Length) != size+20*want || len(segments[want-1].MAD) != decode.Size {
			t.Errorf("%d bytes became %d segments, the first %+v", size, len(segments), segments[0].MAD.RMPP())
		}
	}
}

func TestPcapHoldsOneLinkType(t *testing.T) {
	w := pcap.NewWriter(new(bytes.Buffer), pcap.FormatPcap)
	if err := w.Write(&sampleRecords()[0]); err != nil {
		t.Fatal(err)
	}
	if err := w.Write(&pcap.Record{Link: pcap.LinkEthernet}); !errors.Is(err, pcap.ErrMixedLinks) {
		t.Errorf("got %v", err)
	}
}

func TestEmptyCapturesAreReadable(t *testing.T) {
	for _, format := range []pcap.Format{pcap.FormatPcap, pcap.FormatPcapng} {
		file := write(t, format, nil)
		if count := run(t, "capinfos", "-c", "-T", "-r", save(t, file)); !bytes.HasSuffix(count, []byte("\t0\n")) || len(mustRead(t, file)) != 0 {
			t.Errorf("format %d: capinfos says %s", format, count)
		}
	}
}

func TestAnyPacketSurvivesAFile(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(rt *rapid.T) {
		address := func(name string, qps uint32) decode.Address {
			return decode.Address{
				LID: decode.LID(rapid.Uint16().Draw(rt, name+" LID")), QP: decode.QPN(rapid.Uint32Range(0, qps).Draw(rt, name+" QP")),
				GID: decode.NewGID(0, decode.GUID(rapid.Uint64Range(0, 2).Draw(rt, name+" GID"))),
			}
		}
		p := decode.Packet{
			Time: time.Unix(rapid.Int64Range(1, 1<<32-1).Draw(rt, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(rt, "nanoseconds")),
			Src:  address("source", 1<<24-1), Dst: address("destination", 1), SL: rapid.Uint8Range(0, 15).Draw(rt, "SL"),
			PKey: decode.PKey(rapid.Uint16().Draw(rt, "P_Key")), QKey: decode.QKey(rapid.Uint32().Draw(rt, "Q_Key")),
			MAD: rapid.SliceOfN(rapid.Byte(), decode.Size, decode.Size).Draw(rt, "MAD"),
		}
		p.MAD = p.MAD[:rapid.SampledFrom([]int{24, 35, 256}).Draw(rt, "size")]
		records := mustRead(t, write(t, pcap.Format(rapid.IntRange(0, 1).Draw(rt, "format")), pcap.Frame(&p)))
		if got := madsOf(records); len(got) != 1 || !reflect.DeepEqual(got[0], p) || records[0].CheckCRC() != nil {
			rt.Fatalf("got %+v, want %+v", got, p)
		}
	})
}
