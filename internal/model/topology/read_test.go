package topology

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"madsh/internal/test/testenv"
	"madsh/internal/text"
)

func mustRead(tb testing.TB, text string) *Fabric {
	tb.Helper()
	f, err := Read(strings.NewReader(text))
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func written(tb testing.TB, f *Fabric) string {
	tb.Helper()
	var text strings.Builder
	if err := f.Write(&text); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

func publicText(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(testenv.Data(tb, "topologies/"+name))
	if err != nil {
		tb.Fatal(err)
	}
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(unzipped); err != nil {
			tb.Fatal(err)
		}
	}
	return string(data)
}

// Writing what was read must give ibnetdiscover's own lines back.
func TestPublicTopologies(t *testing.T) {
	for name, want := range map[string][3]int{
		"public-hdr-5007-nodes.topo.gz": {666, 4341, 12852},
		"public-mixed-15-nodes.topo":    {2, 13, 16},
		"public-ndr-622-nodes.topo.gz":  {40, 582, 1114},
		"public-self-cabled.topo":       {2, 6, 10},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := ReadFile(testenv.Data(t, "topologies/"+name))
			if err != nil {
				t.Fatal(err)
			}
			if got := [3]int{f.Count(Switch), f.Count(Adapter), len(slices.Collect(f.Cables()))}; got != want || f.Notices != nil {
				t.Errorf("switches, adapters and cables: %v, want %v; notices %q", got, want, f.Notices)
			}
			_, theirs, _ := strings.Cut(publicText(t, name), "# Initiated")
			_, ours, _ := strings.Cut(written(t, f), "# Initiated")
			if name == "public-self-cabled.topo" { // It has lost its tabs.
				theirs, ours = strings.Join(strings.Fields(theirs), " "), strings.Join(strings.Fields(ours), " ")
			}
			if strings.TrimSpace(ours) != strings.TrimSpace(theirs) {
				t.Error("the written topology differs from ibnetdiscover's")
			}
		})
	}
}

// sample has a router, a split port, a chassis with external port numbers, a
// switch cabled to itself, and two adapters cabled back to back.
const sample = `#
# Initiated from node 0000000000000a00 port 0000000000000a02

Chassis 1 (guid 0x100)

# Line Nodes
vendid=0x2c9
devid=0xd2f0
sysimgguid=0x100		# Chassis 1
switchguid=0x101(101)	# ISR9096 Line 1 Chip 1
Switch	80 "S-0000000000000101"		# "core "A" # lid 9" enhanced port 0 lid 2 lmc 0
[1][ext 6]	"H-0000000000000a00"[2](a02) 		# "host-a" lid 22 2xHDR
[2]	"R-0000000000000b00"[1](b01) 		# "gateway" lid 5 4xFDR10 s=4 w=2 v=4
[79]	"S-0000000000000101"[80][ext 7]		# "core "A" # lid 9" lid 2 4xXDR
[80][ext 7]	"S-0000000000000101"[79]		# "core "A" # lid 9" lid 2 4xXDR

Non-Chassis Nodes

vendid=0x2c9
devid=0x101b
caguid=0xa00
Ca	2 "H-0000000000000a00"		# "host-a"
[1](a01) 	"H-0000000000000c00"[1] (c01) 		# lid 0 lmc 0 "direct" lid 0 ?????
[2](a02) 	"S-0000000000000101"[1][ext 6]		# lid 22 lmc 1 "core "A" # lid 9" lid 2 2xHDR

caguid=0xc00
Ca	1 "H-0000000000000c00"		# "direct"
[1](c01) 	"H-0000000000000a00"[1] (a01) 		# lid 0 lmc 0 "host-a" lid 0 ?????

rtguid=0xb00
Rt	1 "R-0000000000000b00"		# "gateway"
[1](b01) 	"S-0000000000000101"[2]		# lid 5 lmc 0 "core "A" # lid 9" lid 2 4xFDR10
`

func cableWords(f *Fabric) (cables []string) {
	end := func(p *Port) string {
		return fmt.Sprintf("%s %s[%d] %x LID %d/%d", p.Node.Type, p.Node.Description, p.Number, uint64(p.EndPort().GUID), p.EndPort().LID, p.LMC)
	}
	for p := range f.Cables() {
		cables = append(cables, end(p)+", "+p.String()+", "+end(p.Peer))
	}
	return cables
}

func TestReadGroupedOutput(t *testing.T) {
	f := mustRead(t, sample)
	const core = `switch core "A" # lid 9`
	want := []string{
		core + "[1] 101 LID 2/0, 2X HDR, adapter host-a[2] a02 LID 22/1",
		core + "[2] 101 LID 2/0, 4X FDR10, router gateway[1] b01 LID 5/0",
		core + "[79] 101 LID 2/0, 4X XDR, " + core + "[80] 101 LID 2/0",
		"adapter host-a[1] a01 LID 0/0, ?X ???, adapter direct[1] c01 LID 0/0",
	}
	if got := cableWords(f); !slices.Equal(got, want) || f.Notices != nil {
		t.Errorf("cables:\n%s\nnotices: %q", strings.Join(got, "\n"), f.Notices)
	}
	if n := f.Nodes[0]; f.Origin.GUID != 0xa02 || !n.EnhancedPort0 || n.SystemGUID != 0x100 || n.VendorID != 0x2c9 || n.DeviceID != 0xd2f0 {
		t.Errorf("origin %s, switch %+v", f.Origin.GUID, n)
	}
	if got := cableWords(mustRead(t, written(t, f))); !slices.Equal(got, want) {
		t.Errorf("written and read again:\n%s", strings.Join(got, "\n"))
	}
}

// The GUIDs and the 4X SDR are ibsim's defaults.
func TestReadIbsimNet(t *testing.T) {
	got := cableWords(mustRead(t, `Switch 8 "Switch1"
[1] "Hca1"
[2] "Hca2"[2] w=3 s=7
Hca 2 "Hca1"
speed=7
extspeed=3
Hca 2 "Hca2" # second host
[2] "Switch1"[2] w=1
`))
	want := []string{
		"switch Switch1[1] 200000 LID 0/0, 4X SDR, adapter Hca1[1] 100001 LID 0/0",
		"switch Switch1[2] 200000 LID 0/0, 1X QDR, adapter second host[2] 100005 LID 0/0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("cables:\n%s", strings.Join(got, "\n"))
	}
}

// sampleJSON is what the first release of `discover --json` gives, less the keys that are not read.
const sampleJSON = `{"type":"switch","node_guid":"0x0000000000000100","system_guid":"0x0000000000000101","description":"leaf","lid":2,"vendor_id":713,` +
	`"device_id":51000,"num_ports":8,"enhanced_port0":true,"route":"0,2","ports":[{"port":3,"port_guid":"0x0000000000000100","lid":2,"lmc":0,` +
	`"width":"4X","speed":"FDR10","peer_node_guid":"0x0000000000000200","peer_port":2}]}
{"type":"adapter","node_guid":"0x0000000000000200","description":"host","num_ports":2,"route":"0","ports":[{"port":2,` +
	`"port_guid":"0x0000000000000207","lid":4,"lmc":1,"width":null,"speed":null,"peer_node_guid":"0x0000000000000100","peer_port":3}]}
`

func TestReadJSON(t *testing.T) {
	text := written(t, mustRead(t, sampleJSON))
	for _, want := range []string{
		"node 0000000000000200 port 0000000000000207", "vendid=0x2c9\ndevid=0xc738\nsysimgguid=0x101", `"leaf" enhanced port 0 lid 2`,
		`[2](207) 	"S-0000000000000100"[3]		# lid 4 lmc 1 "leaf" lid 2 4xFDR10`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	first, _, _ := strings.Cut(sampleJSON, "\n")
	for text, want := range map[string]string{
		first: "is the file cut short?", first[:90]: "one whole node a line", "{\n}": "jq -c", `{"name":"a link"}`: "not from `discover --json`",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestReadAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	want := written(t, mustRead(t, sample))
	for name, text := range map[string]string{
		"banner":    "Last login: Mon\n[root@head ~]# ibnetdiscover\n[1] 4711\nSwitch maintenance tonight\n" + sample,
		"error":     "src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1 Attr 0x11:0) bad status 110\n" + sample,
		"prompt":    sample + "[root@head ~]# exit\n[1]+  Done  sleep 5\n",
		"CRLF":      strings.ReplaceAll(sample, "\n", "\r\n"),
		"no tabs":   strings.ReplaceAll(sample, "\t", " "),
		"web page":  strings.ReplaceAll(sample, "\t", "\u00a0"),
		"indented":  strings.ReplaceAll(sample, "\n", "\n\n    "),
		"LID 65535": strings.ReplaceAll(sample, "lid 0", "lid 65535"),
		"BOM":       "\ufeff" + sample,
		"UTF-16":    utf16,
		"gzip":      zipped(sample),
	} {
		if got := written(t, mustRead(t, text)); got != want {
			t.Errorf("%s gives another fabric:\n%s", name, got)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	edit := func(old, text string) string { return strings.Replace(sample, old, text, 1) }
	var huge strings.Builder
	for i := range maxPorts / 250 {
		fmt.Fprintf(&huge, "Switch 255 \"%d\"\n", i)
	}
	for want, text := range map[string]string{
		"no node found": "CA 'mlx5_0'\n\tNumber of ports: 1\n",
		`line 13: the cable leads to "R-0000000000000b00", which the file does not describe`: sample[:strings.Index(sample, "rtguid")],
		"is described twice":              sample + sample,
		"line 12: port 81 is not one of":  edit("[1][ext 6]", "[81]"),
		"line 13: port 1 is listed twice": edit("[2]\t\"R", "[1]\t\"R"),
		"whose ports are 1 to 1":          edit(`b00"[1]`, `b00"[2]`),
		"contradicts an earlier line":     edit(`"[80][ext 7]`, `"[78]`),
		"line 12: the description has no": edit(`"host-a" lid`, "\"host\n-a\" lid"),
		"line 12: the line ends before":   edit("lid 22 2xHDR", "lid\n22 2xHDR"),
		"line 32: the line ends before":   strings.TrimSuffix(sample, "DR10\n"),
		"line 11: the line ends before":   edit(" lid 2 lmc 0\n", "\n lid 2 lmc 0\n"),
		"straight quotes":                 edit(`"S-0000000000000101"`, "“S-0000000000000101”"),
		"1 to 255 ports, not 300":         edit("\t80 ", "\t300 "),
		"include, module and alias":       "include \"other.net\"\n" + sample,
		"gzip data is cut short":          zipped(sample)[:200],
		"larger than the limit":           huge.String(),
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

type endlessComments struct{}

func (endlessComments) Read(p []byte) (int, error) {
	return copy(p, "#"+strings.Repeat(" ", 4000)+"\n"), nil
}

func TestEndlessTextIsRefused(t *testing.T) {
	for want, lineLimit := range map[string]int{"limit of 1 MiB": maxLines, "limit of 10 lines": 10} {
		if err := eachLine(endlessComments{}, 1<<20, lineLimit, newReader().readLine); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func FuzzDescriptionStaysText(f *testing.F) {
	for _, seed := range []string{"", "\x1b[2J\xff", "a\"\nSwitch 8 \"b\"", " w=1 \\x22 ", "\u202e\x00", "enhanced port 0 lid 7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, description string) {
		fabric := mustRead(t, sample)
		fabric.Nodes[0].Description, fabric.Nodes[0].EnhancedPort0 = shortened(description), false
		str := written(t, fabric)
		if again := mustRead(t, str); !slices.Equal(cableWords(again), cableWords(fabric)) || again.Nodes[0].EnhancedPort0 {
			t.Errorf("read back differently:\n%s", str)
		}
		for line := range strings.Lines(str) {
			plain := strings.NewReplacer("\t", "", "\n", "").Replace(line)
			if len(line) > 254 || string(text.AppendPrintable(nil, plain)) != plain {
				t.Errorf("unsafe line %q", line)
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add(sampleJSON)
	for _, listing := range sampleListings {
		f.Add(listing)
	}
	f.Add("Hca 2 \"a\"\n[1] \"a\"[2] w=1\n")
	f.Fuzz(func(t *testing.T, text string) {
		fabric, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for p := range fabric.Cables() {
			if p.Peer.Peer != p || p.Link != p.Peer.Link || p.Peer == p {
				t.Errorf("the ends of a cable disagree: %+v and %+v", p, p.Peer)
			}
		}
		written(t, fabric)
	})
}

func BenchmarkRead5007Nodes(b *testing.B) {
	text := publicText(b, "public-hdr-5007-nodes.topo.gz")
	b.ReportAllocs()
	for b.Loop() {
		mustRead(b, text)
	}
}
