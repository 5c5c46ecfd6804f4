package textdump_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/textdump"
	"madsh/internal/test/simtest"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

var (
	nodeInfo   = decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	pathRecord = decode.MustAttribute(decode.ClassSA, "PathRecord")
)

// sampleMADs has a Get whose header reads the same with its bytes swapped, a
// name that looks like hex in a text column, and an adapter's NodeInfo, which
// starts as a MAD does.
func sampleMADs() []decode.MAD {
	description := decode.NewMAD(decode.ClassDirectedSMP, decode.MethodGet, 0x10, 0).Reply(0)
	copy(description.Data(), "ab cd ef 01 2345 dead beef  cafe |00| 0x11 # ff")
	info := nodeInfo.NewMAD(decode.MethodGetResp, 0)
	copy(info.Data(), "\x01\x01\x01\x02\x00\x02\xc9\x03\x00\x00\xa6\x23\x00\x02\xc9\x03\x00\x00\xa6\x20\x00\x02\xc9\x03\x00\x00\xa6\x21\x00\x80\x10\x1b")
	path := pathRecord.NewMAD(decode.MethodGetResp, 0)
	pathRecord.View(path).SetUint(pathRecord.MustField("DLID"), 24)
	return []decode.MAD{nodeInfo.NewMAD(decode.MethodGet, 0), description, info, path}
}

func read(text string, as *decode.Attribute) (dumps []textdump.Dump, notices []string, err error) {
	dumps, err = readAll(strings.NewReader(text), textdump.Options{As: as, Notice: func(s string) { notices = append(notices, s) }})
	return dumps, notices, err
}

func readAll(text io.Reader, options textdump.Options) (dumps []textdump.Dump, _ error) {
	r, err := textdump.NewReader(text, options)
	for err == nil {
		var d *textdump.Dump
		if d, err = r.Next(); err == nil {
			dumps = append(dumps, *d)
		}
	}
	if errors.Is(err, io.EOF) {
		return dumps, nil
	}
	return nil, err
}

func expect(t *testing.T, what, text string, want ...decode.MAD) []textdump.Dump {
	t.Helper()
	dumps, _, err := read(text, nil)
	if err != nil || !slices.EqualFunc(dumps, want, func(d textdump.Dump, m decode.MAD) bool { return d.Err == nil && bytes.Equal(d.Packet.MAD, m) }) {
		t.Fatalf("%s: %d MADs, want %d; error %v; from\n%.1500s", what, len(dumps), len(want), err, text)
	}
	return dumps
}

func pipe(t *testing.T, input []byte, command ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, command[0]), command[1:]...)
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(command, err)
	}
	return string(out)
}

// savedAs gives a text as editors, mail and terminals leave it.
func savedAs(text string) map[string]string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	eachLine := func(before, after string) string {
		return before + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", after+"\n"+before) + after
	}
	return map[string]string{
		"clean": text, "BOM and CRLF": "\ufeff" + eachLine("", "\r"), "UTF-16": string(wide), "double spaced": eachLine("", "\n"),
		"quoted": eachLine("> ", " "), "indented": eachLine("\t", ""), "coloured": eachLine("\x1b[1;32m", "\x1b[0m"),
		"no-break spaces": strings.ReplaceAll(text, " ", "\u00a0"), "dmesg": eachLine("[  812.004711] ", ""),
		"titled": "Dump of 2026-01-05\n2026-01-05 10:00:00\n2026\n```\n" + text + "```\nroot@host:~# \n",
	}
}

func TestRealDumpers(t *testing.T) {
	mads := sampleMADs()
	for _, command := range []string{
		"xxd", "xxd -a", "xxd -g1", "xxd -g4 -u", "xxd -e", "xxd -c 32", "xxd -c 12", "xxd -o 4096", "xxd -p", "xxd -p -c 256", "xxd -i",
		"hexdump", "hexdump -C", "hexdump -Cv", "hexdump -x", "od", "od -x", "od -tx1", "od -tx4", "od -Ax -tx1z", "od -Ad -tx1", "od -An -v -tx1", "od -tx2 --endian=big",
	} {
		t.Run(command, func(t *testing.T) {
			var each string
			for _, m := range mads {
				if strings.HasSuffix(command, "big") && m.Class() == decode.ClassDirectedSMP {
					continue
				}
				text := pipe(t, m, strings.Fields(command)...)
				for how, saved := range savedAs(text) {
					expect(t, how, saved, m)
				}
				each += text
			}
			if !strings.HasSuffix(command, "big") {
				expect(t, "one dump after another", each, mads...)
			}
			expect(t, "one dump of them all", pipe(t, slices.Concat(mads...), strings.Fields(command)...), mads...)
		})
	}
}

func TestTypedForms(t *testing.T) {
	for _, m := range sampleMADs() {
		each := func(format string) string {
			var text strings.Builder
			for _, b := range m {
				fmt.Fprintf(&text, format, b)
			}
			return text.String()
		}
		stream := hex.EncodeToString(m)
		for _, text := range []string{
			stream, "0x" + strings.ToUpper(stream), "mad=" + stream, each("%02x "), each("%x "), each("%02x:"), each("%02x-"), each("%02x\n"),
			`"` + each(`\x%02x`) + `"`, "[" + each("%#x, ") + "]", "uint8_t mad[256] = {" + each("0x%02x,") + "};",
			stream[:100] + "\n" + stream[100:128] + "\n" + stream[128:],
		} {
			expect(t, "typed", text, m)
		}
	}
}

func madsOf(t *testing.T, path string) (mads []decode.MAD, frames []*capture.Frame) {
	source, err := capture.OpenFile(path)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	for f := new(capture.Frame); source.Next(f) == nil; {
		frames = append(frames, f.Clone())
		mads = append(mads, frames[len(frames)-1].MAD)
	}
	return mads, frames
}

func TestFramesFromWiresharkAndTcpdump(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, command string }{
		{"public-ib-2008", "tshark -x -P"}, {"public-ib-rping", "tshark -x"}, {"kernel-cm-any-sll2", "tshark -x -V"},
		{"kernel-cm-vlan", "tcpdump -n -xx"}, {"kernel-cm-ipv6", "tcpdump -n -X"}, {"kernel-cm-ipv4", "tcpdump -n -XX"},
	} {
		path := testenv.Data(t, "captures/"+c.name+".pcap")
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		mads, frames := madsOf(t, path)
		var streams string
		for i, d := range expect(t, c.command, pipe(t, file, append(strings.Fields(c.command), "-r", "-")...), mads...) {
			if d.Packet.Src != frames[i].Src || d.Packet.Dst != frames[i].Dst || d.Record.Data == nil || d.Record.CheckCRC() != nil {
				t.Errorf("%s: MAD %d is from %v to %v, in %x", c.command, i+1, d.Packet.Src, d.Packet.Dst, d.Record.Data)
			}
			streams += hex.EncodeToString(frames[i].Record.Data) + "\n"
		}
		expect(t, "hex streams", streams, mads...)
	}
}

func TestPublicDump(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "dumps/public-ndr-portinfo.hex"))
	if err != nil {
		t.Fatal(err)
	}
	for how, saved := range savedAs(string(text)) {
		dumps, notices, err := read(saved, nil)
		if err != nil || len(dumps) != 1 || notices != nil {
			t.Fatalf("%s: %d MADs, %q, %v", how, len(dumps), notices, err)
		}
		m, portInfo := dumps[0].Packet.MAD, decode.MustAttribute(decode.ClassSMP, "PortInfo")
		if m.Route().String() != "0,1,54" || portInfo.View(m).Uint(portInfo.MustField("LID")) != 27251 {
			t.Errorf("%s: %x", how, m)
		}
	}
}

func TestDebugOutputOfTheDiags(t *testing.T) {
	t.Parallel()
	sim := simtest.Start(t, simtest.Options{})
	dumpsOf := func(as *decode.Attribute, program string, args ...string) []textdump.Dump {
		stdout, stderr, _ := simtest.Run(t, sim.At("host-a").Diag(program, args...))
		dumps, notices, err := read(stderr+stdout, as)
		if err != nil || len(notices) > 1 || slices.ContainsFunc(dumps, func(d textdump.Dump) bool { return d.Err != nil }) {
			t.Fatalf("%s: %v, %q, %+v in\n%s%s", program, err, notices, dumps, stderr, stdout)
		}
		return dumps
	}
	lid := strings.Fields(simtest.Output(t, sim.At("host-a").Diag("sminfo")))[3]

	smp := dumpsOf(nil, "smpquery", "-ddd", "nodeinfo", lid)
	if len(smp) != 2 || fmt.Sprint(smp[0].Packet.Dst.LID) != lid || smp[0].Packet.Direction != decode.Sent || smp[1].Packet.Src != smp[0].Packet.Dst ||
		smp[0].Packet.MAD.TID() != smp[1].Packet.MAD.TID() {
		t.Fatalf("smpquery: %+v", smp)
	}
	guid := nodeInfo.View(smp[1].Packet.MAD).Get(nodeInfo.MustField("NodeGUID")).String()
	if said := simtest.Output(t, sim.At("host-a").Diag("smpquery", "nodeinfo", lid)); !strings.Contains(said, "."+guid) {
		t.Errorf("the GUID is %s, and smpquery said\n%s", guid, said)
	}
	if alone := dumpsOf(nodeInfo, "smpdump", lid, "0x11"); len(alone) != 1 || !bytes.Equal(alone[0].Packet.MAD.Data()[:40], smp[1].Packet.MAD.Data()[:40]) {
		t.Errorf("smpdump: %+v", alone)
	}
	if pma := dumpsOf(nil, "perfquery", "-dd", lid, "1"); len(pma) != 4 || pma[2].Packet.QKey != decode.ManagementQKey || pma[3].Packet.MAD.AttrID() != 0x12 {
		t.Errorf("perfquery: %+v", pma)
	}
	sa := dumpsOf(nil, "saquery", "-dd", "--src-to-dst", lid+":"+lid)
	if paths := pathRecord.Records(sa[len(sa)-1].Packet.MAD); len(sa) != 2 || paths.Len() != 1 || paths.At(0).Get(pathRecord.MustField("DLID")).String() != lid {
		t.Errorf("saquery: %+v", sa)
	}
}

func TestAttributeAlone(t *testing.T) {
	info := sampleMADs()[2]
	for _, command := range []string{"xxd", "xxd -p", "xxd -p -c 64", "hexdump", "hexdump -C"} {
		for _, size := range []int{40, 64} {
			one := pipe(t, info.Data()[:size], strings.Fields(command)...)
			for how, text := range savedAs(one) {
				if dumps, _, err := read(text, nodeInfo); err != nil || len(dumps) != 1 || dumps[0].Err != nil || !bytes.Equal(dumps[0].Packet.MAD, info) {
					t.Errorf("%s of %d bytes, %s: %v, %+v", command, size, how, err, dumps)
				}
			}
			if dumps, _, err := read(one+"\n"+one, nodeInfo); err != nil || len(dumps) != 2 || !bytes.Equal(dumps[1].Packet.MAD, info) {
				t.Errorf("%s of %d bytes, twice: %v, %+v", command, size, err, dumps)
			}
			if _, _, err := read(one, nil); err == nil || !strings.Contains(err.Error(), "--as") {
				t.Errorf("%s of %d bytes without --as: %v", command, size, err)
			}
		}
	}
	if dumps, _, err := read("686f7374", decode.MustAttribute(decode.ClassSMP, "NodeDescription")); err != nil || dumps[0].Err != nil || string(dumps[0].Packet.MAD.Data()[:5]) != "host\x00" {
		t.Errorf("a name with no padding: %v, %+v", err, dumps)
	}
	record := sampleMADs()[3].Data()[:64]
	dumps, _, err := read(pipe(t, bytes.Repeat(record, 5), "xxd"), pathRecord)
	if err != nil || len(dumps) != 1 || pathRecord.Records(dumps[0].Packet.MAD).Len() != 5 {
		t.Errorf("five records: %v, %+v", err, dumps)
	}
	if dumps, _, err = read(hex.EncodeToString(record[:42]), pathRecord); err != nil || !strings.Contains(fmt.Sprint(dumps[0].Err), "only 42 of") {
		t.Errorf("part of a record: %v, %+v", err, dumps)
	}
}

// madeyeLog prints as the module's source does; the module builds on no current kernel.
func madeyeLog(event string, m decode.MAD, data bool, afterByte string) string {
	text := fmt.Sprintf("Madeye:%s\nMAD version....0x%x\nClass..........0x%x (Some class.)\nClass version..0x%x\nMethod.........0x%x (Get)\nStatus.........0x%02x\n",
		event, m[0], m[1], m[2], m[3], int(m[4])<<8|int(m[5]))
	middle := fmt.Sprintf("Trans ID.......0x%x\nAttr ID........0x%02x (node info)\nAttr modifier..0x%04x\n", uint64(m.TID()), uint16(m.AttrID()), m.Modifier())
	list := func(label string, bytes []byte) {
		for i, b := range bytes {
			if i%16 == 0 && data {
				text += "\n" + label
			}
			if data {
				text += fmt.Sprintf("%x %s", b, afterByte)
			}
		}
	}
	if !m.Class().IsSMP() {
		text += "Class specific.0x00\n" + middle
		list("Data...........", m[map[bool]int{true: 56, false: 24}[m.Class() == decode.ClassSA]:])
		return text + "\n"
	}
	text += fmt.Sprintf("               busy\nHop pointer....0x%x\nHop counter....0x%x\n%sMkey...........0x%x\nDR SLID........0x%x\nDR DLID........0x%x", m[6], m[7], middle, m[24:32], m[32:34], m[34:36])
	list("SMP Data.......", m[64:128])
	list("Initial path...", m[128:192])
	list("Return path....", m[192:])
	return text + "\n"
}

func TestMadeyeLog(t *testing.T) {
	smp, cm, path := sampleMADs()[1], decode.NewMAD(decode.ClassCM, decode.MethodSend, 0x14, 0), sampleMADs()[3]
	smp.SetRoute(decode.Route{1, 17})
	smp.SetKey(0x1234)
	smp.SetTID(0x10000abcd)
	cm[24], cm[255] = 0xa, 0xfe
	for _, afterByte := range []string{"", "\n"} {
		log := madeyeLog("sent SMP", smp, true, afterByte) + "mlx4_core: something else\n" + madeyeLog("recv GMP", cm, true, afterByte)
		forms := savedAs(log)
		forms["syslog"] = strings.ReplaceAll("\n"+log, "\n", "\nJan  5 10:00:00 host-a kernel: [  812.004711] ")
		for how, text := range forms {
			if dumps := expect(t, how, text, smp, cm); dumps[0].Packet.Direction != decode.Sent || dumps[1].Packet.Direction != decode.Received {
				t.Errorf("%s: %+v", how, dumps)
			}
		}
	}
	dumps, _, err := read(madeyeLog("sent SMP", smp, false, "")+madeyeLog("sent GMP", path, false, ""), nil)
	if err != nil || len(dumps) != 2 || !bytes.Equal(dumps[0].Packet.MAD, smp[:36]) || !bytes.Equal(dumps[1].Packet.MAD, path[:24]) || dumps[1].Err == nil {
		t.Errorf("with no data: %v, %+v", err, dumps)
	}
	dumps, notices, err := read(madeyeLog("recv GMP", path, true, ""), nil)
	if err != nil || !bytes.Equal(dumps[0].Packet.MAD.Data(), path.Data()) || len(notices) != 1 {
		t.Errorf("SA data: %v, %q, %+v", err, notices, dumps)
	}
}

func TestSlipsAreNamed(t *testing.T) {
	m := sampleMADs()[2]
	var bare, offsets []string
	for i := 0; i < len(m); i += 16 {
		bare = append(bare, fmt.Sprintf("% x\n", m[i:i+16]))
		offsets = append(offsets, fmt.Sprintf("%08x: % x\n", i, m[i:i+16]))
	}
	with := func(lines []string, at int, line string) string {
		return strings.Join(lines[:at], "") + line + strings.Join(lines[at+1:], "")
	}
	for text, want := range map[string]string{
		with(bare, 4, "O"+bare[4][1:]):                        `line 5: 'O' is not a hex digit`,
		with(bare, 4, ""):                                     "only 240 of the MAD's 256 bytes",
		with(bare, 4, "*\n"):                                  "line 5: * stands for repeated lines",
		with(offsets, 4, ""):                                  "line 5: its offset does not follow",
		with(offsets, 4, offsets[4][:30]+"\n"):                "line 6: its offset does not follow",
		hex.EncodeToString(m)[1:]:                             "odd number of hex digits",
		offsets[0] + "*\nfffffff0: 00\n":                      "past the limit",
		"hello\nworld\n":                                      textdump.ErrNoHex.Error(),
		hex.EncodeToString(m[2:]):                             "do not start as a MAD",
		"0181 0181\x00":                                       "not text",
		strings.Repeat("\n", 400_001):                         "past the limit",
		strings.Repeat(fmt.Sprintf("%x\n\n", m[:24]), 30_009): "past the limit",
	} {
		dumps, _, err := read(text, nil)
		if err == nil {
			err = dumps[0].Err
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q, from\n%.300s", err, want, text)
		}
	}
	if _, notices, err := read(strings.Join(bare, "")+"and then\n"+bare[5], nil); err != nil || !slices.Equal(notices, []string{"the 16 bytes of hex at line 18 hold no MAD"}) {
		t.Errorf("stray hex: %q, %v", notices, err)
	}
	if _, err := readAll(io.MultiReader(strings.NewReader(bare[0]), failing{}), textdump.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read: %v", err)
	}
}

type failing struct{}

func (failing) Read([]byte) (int, error) { return 0, io.ErrClosedPipe }

func FuzzRead(f *testing.F) {
	for _, m := range sampleMADs() {
		f.Add(hex.Dump(m), false)
		f.Add(hex.EncodeToString(m.Data()), true)
		f.Add(madeyeLog("recv SMP", m, true, ""), false)
		f.Add(fmt.Sprintf("% x", pcap.Frame(&decode.Packet{MAD: m})[0].Data), false)
	}
	f.Add("0000000 0101 0101 0000\n*\n0000400\n", false)
	f.Fuzz(func(t *testing.T, text string, alone bool) {
		dumps, _, err := read(text, map[bool]*decode.Attribute{true: pathRecord}[alone])
		if (err == nil) != (len(dumps) > 0) {
			t.Fatalf("%d MADs with error %v", len(dumps), err)
		}
		for _, d := range dumps {
			if len(d.Packet.MAD) == 0 || len(d.Packet.MAD) < decode.HeaderSize && d.Err == nil {
				t.Fatalf("%x passes for a MAD", d.Packet.MAD)
			}
		}
	})
}
