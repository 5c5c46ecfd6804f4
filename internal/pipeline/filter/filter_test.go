package filter

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/test/testenv"
)

func load(t testing.TB, name string) []*capture.Frame {
	t.Helper()
	file, err := capture.OpenFile(testenv.Data(t, "captures/"+name))
	if err != nil {
		t.Fatal(err)
	}
	stream := capture.NewStream(file, capture.Options{Unanswered: true, LookAhead: true})
	defer stream.Close()
	var frames []*capture.Frame
	for f := new(capture.Frame); ; frames = append(frames, f.Clone()) {
		if err := stream.Next(f); errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func selected(t testing.TB, text string, options Options, frames []*capture.Frame) []int {
	t.Helper()
	f, err := Compile(text, options)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	var numbers []int
	for _, frame := range frames {
		if f.Match(frame) {
			numbers = append(numbers, frame.Number)
		}
	}
	return numbers
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       []int
	}{
		{"public-ib-2008.pcap", "attr == PathRecord && DLID == 2 && response", []int{33}},
		{"public-ib-2008.pcap", "PR.MTU == 2048 and Rate == 10 Gb/s", []int{33}},
		{"public-ib-2008.pcap", "Rate > 5G && Rate < 14", []int{33}},
		{"public-ib-2008.pcap", "SMState == master && SMInfo.GUID == 0002:c902:0020:b4dd && frame < 3", []int{2}},
		{"public-ib-2008.pcap", "request == 32", []int{33}},
		{"public-ib-rping.pcap", "SourceIP == 172.16.242.47 && ServiceID == TCP port 7174", []int{3}},
		{"public-ib-rping.pcap", "DestinationIP == 172.16.242.0/24 && PathPacketPayloadMTU >= 4096", []int{3}},
		{"public-ib-rping.pcap", "DestinationIP == 172.16.243.0/24", nil},
		{"kernel-cm-reject.pcap", `Reason == "invalid service ID"`, []int{2}},
		{"kernel-cm-reject.pcap", "REJ && latency > 1us", []int{2}},
		{"kernel-cm-reject.pcap", "unanswered || latency > 1h", nil},
	} {
		if got := selected(t, c.text, Options{}, load(t, c.file)); !slices.Equal(got, c.want) {
			t.Errorf("%s in %s selects %v, not %v", c.text, c.file, got, c.want)
		}
	}
}

// made builds a frame of an attribute, with Field=value settings. In an SA request they set the mask.
func made(t testing.TB, class decode.Class, name string, method decode.Method, settings ...string) *capture.Frame {
	t.Helper()
	a := decode.MustAttribute(class, name)
	m := a.NewMAD(method, 0)
	for _, setting := range settings {
		field, value, _ := strings.Cut(setting, "=")
		if class == decode.ClassSA {
			m.SetComponentMask(m.ComponentMask() | a.MustField(field).Mask())
		}
		if err := a.View(m).Get(a.MustField(field)).Set(value); err != nil {
			t.Fatal(err)
		}
	}
	return &capture.Frame{
		Number: 1, Attribute: a, Message: m,
		Packet: decode.Packet{MAD: m, Src: decode.Address{LID: 22}, Dst: decode.Address{LID: 3}},
	}
}

func pathTable(t testing.TB, records ...[]string) *capture.Frame {
	f := made(t, decode.ClassSA, "PathRecord", decode.MethodGetTableResp)
	f.MAD.SetRecordStride(64)
	f.Message = slices.Clone(f.MAD[:56])
	for _, settings := range records {
		f.Message = append(f.Message, made(t, decode.ClassSA, "PathRecord", decode.MethodGetResp, settings...).MAD[56:120]...)
	}
	return f
}

func check(t *testing.T, options Options, f *capture.Frame, holds, fails []string) {
	t.Helper()
	for _, text := range slices.Concat(holds, fails) {
		if got := selected(t, text, options, []*capture.Frame{f}) != nil; got != slices.Contains(holds, text) {
			t.Errorf("%s is %v", text, got)
		}
	}
}

func TestOperators(t *testing.T) {
	check(t, Options{}, made(t, decode.ClassSA, "PathRecord", decode.MethodGetResp, "DLID=24", "Rate=5", "MTU=1024", "DGID=fe80::2:c903:0:a5b5", "P_Key=0x8001"),
		[]string{
			"", "DLID == 24", "DLID = 0x18", "dLiD eq 024", "sa.pr.dlid ne 25", "DLID ge 24 and DLID le 24", "DLID in {1,2,24}", "DLID in {1 20..30}",
			"DLID not in {1..23, 25}", "Rate < 10", "Rate > 2.5", "Rate == 0x5", "Rate in {3..9}", "MTU == 1024 bytes", "MTU < 2000",
			"P_Key & 0x8000", "P_Key & 0x7fff == 1", "DGID == fe80::/64", "DGID == 0x0002c9030000a5b5", "lid == 3", "lid != 4", "dlid == 3", "slid == 22",
			"not DLID == 25", "!(lid == 4 || lid == 5)", "lid == 22 || lid == 4 && lid == 5", "SA", "PathRecord", "DLID", "response == yes",
			"node in {22, fe80::1}", "status == ok", "method == GetResp", "attr == 0x35", "attr == “PathRecord”",
		},
		[]string{
			"dlid == 24", "lid != 22", "(lid == 22 || lid == 4) && lid == 5", "Rate >= 10", "Rate == 20", "DLID not in {24}", "P_Key & 0x4000",
			"NodeGUID != 1", "NodeGUID", "CM", "request", "status", "gid == fe80::2:c903:0:a5b5", "latency >= 0", "records",
		})
}

func TestRequestMatchesOnlyWhatItAsks(t *testing.T) {
	check(t, Options{}, made(t, decode.ClassSA, "PathRecord", decode.MethodGet, "DLID=24"),
		[]string{"DLID == 24", "!SLID", "ComponentMask == 0x10"}, []string{"SLID == 0", "SLID != 5", "SL < 3", "SLID"})
}

func TestTableMatchesRecordByRecord(t *testing.T) {
	check(t, Options{}, pathTable(t, []string{"DLID=1", "MTU=2048"}, []string{"DLID=2", "MTU=4096"}),
		[]string{"DLID == 2", "DLID != 2", "DLID == 2 && MTU == 4096", "records == 2 && MTU < 4096"},
		[]string{"DLID == 3", "DLID == 1 && MTU == 4096"})
	check(t, Options{}, pathTable(t), []string{"records == 0", "!DLID"}, []string{"DLID == 0", "DLID != 0"})
}

func TestSMPs(t *testing.T) {
	f := made(t, decode.ClassSMP, "PortInfo", decode.MethodGetResp, "CapabilityMask=IsSM", "LinkWidthActive=2X", "LinkSpeedActive=QDR")
	check(t, Options{}, f, []string{"class == SMP", "class == 1"}, []string{"class == SMP-DR", "route"})
	f.MAD.SetRoute(decode.Route{1, 3})
	f.MAD.SetModifier(7)
	check(t, Options{}, f,
		[]string{
			"class == SMP", "class == smp-dr", "route == 0,1,3", "route contains 0,1", `route in {"0,1,3"}`, "HopCount == 2", "mod == 7",
			"CapabilityMask & IsSM", "CapabilityMask contains IsSM", "LinkWidthActive < 4X", "LinkSpeedActive > DDR",
		},
		[]string{"class != SMP", "class == 1", "route == 0,1", "route contains 0,3", "LinkWidthActive > 4"})
	check(t, Options{}, made(t, decode.ClassSMP, "P_KeyTable", decode.MethodGetResp, "P_Key=0xffff,0x8001"),
		[]string{"P_Key == 0x8001"}, []string{"P_Key == 0x8002", "P_Key != 0x8001"})
	check(t, Options{}, made(t, decode.ClassSMP, "NodeDescription", decode.MethodGetResp, "NodeString=host-a HCA-1"),
		[]string{`NodeDescription == "host-a HCA-1"`, "NodeString contains host", `NodeDescription ~ "^HOST-\w "`, "data contains 68:6f"},
		[]string{"NodeString == host-a", "NodeString contains Host"})
}

func TestNodes(t *testing.T) {
	d := names.New(nil)
	d.AddNode(0x0002c9030000a620, "host-a mlx5_0")
	d.AddPort(0x0002c9030000a620, 0x0002c9030000a621, 22, 0)
	d.AddRole(decode.Address{LID: 3}, names.SM)
	check(t, Options{Names: func() *names.Directory { return d }},
		made(t, decode.ClassSA, "PathRecord", decode.MethodGet, "SGID=fe80::2:c903:0:a621", "DLID=24"),
		[]string{
			"lid == host-a", `src == "HOST-A mlx5_0"`, "SGID == host-a", "dst == sm", "node == 0x0002c9030000a620", "slid == fe80::2:c903:0:a621",
			"node contains mlx5", "lid != host-b",
		},
		[]string{"lid == host", "dst == host-a", "DLID == host-a", "src == sm", "node == self"})
}

func TestKeysCannotBeProbed(t *testing.T) {
	f := made(t, decode.ClassSMP, "PortInfo", decode.MethodGetResp, "M_Key=0x1122334455667788")
	for _, text := range []string{"M_Key == 0x1122334455667788", "M_Key", "M_Key & 0x1122334455667788", "SMInfo.SM_Key > 0x1122334455667788", "MKeyy.M_Key in {0x1122334455667788"} {
		if _, err := Compile(text, Options{}); err == nil || strings.Contains(err.Error(), "1122") {
			t.Errorf("%s: %v", text, err)
		}
	}
	check(t, Options{}, f, nil, []string{"data contains 0x1122"})
	check(t, Options{ShowKeys: true}, f, []string{"data contains 0x1122", "M_Key == 0x1122334455667788"}, nil)
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"DLDI == 24":                       "no field is called DLDI; did you mean dlid or DLID?\n  DLDI == 24\n  ^^^^",
		"attr == PathRecrod":               "did you mean PathRecord?\n  attr == PathRecrod\n          ^^^^^^^^^^",
		"PathRecord.MUT == 1":              "PathRecord has no field MUT; did you mean MTU?",
		"PathRecrod.MTU == 1":              "no attribute is called PathRecrod; did you mean PathRecord?",
		"PathRecord == 1":                  "name one, such as PathRecord.ServiceID",
		"MTU == 2000":                      "choose from 256 bytes, 512 bytes",
		"PortState == Actve":               "did you mean Active?",
		"class == XYZZY":                   "choose from SMP, SA",
		"latency > 5":                      "with its unit",
		"lid == 70000":                     "the maximum is 65535",
		"lid == 1.2.3":                     "write a LID",
		"DGID == 24":                       "write a GID",
		"DGID == fe80::g":                  "write a GID",
		"DGID > fe80::1":                   "has no order",
		"SLID in {DLID}":                   "DLID is a field",
		"SL contains 3":                    "is for text",
		"NodeString & 1":                   "takes the bits of a number",
		"lid ==":                           "expected a value here\n  lid ==\n        ^",
		"lid 22":                           "expected an operator",
		"lid == 22 class == SA":            "expected && or || before this",
		"(lid == 22":                       "never closed",
		"lid == 22)":                       "has no (",
		"lid in {}":                        "expected a value",
		"lid in {1":                        "never closed",
		`NodeString == "a`:                 "never closed",
		"22 == lid":                        "the field comes first",
		"infiniband.pathrecord.dlid":       "Wireshark's name",
		"\x1b[2J":                          `\x1b`,
		strings.Repeat("(", 60000):         "nested more than 200 deep",
		strings.Repeat("!", 60000) + "lid": "nested more than 200 deep",
		strings.Repeat("lid || ", 60000):   "longer than 64 KiB",
	} {
		_, err := Compile(text, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 600 {
			t.Errorf("%.40s: want %q, got %v", text, want, err)
		}
	}
}

func TestNeeds(t *testing.T) {
	for text, want := range map[string]bool{
		"request && DLID == 2": false, "latency > 5ms": false, "request == 7": false, "retry || !unanswered": true,
	} {
		if f, err := Compile(text, Options{}); err != nil || f.NeedsUnanswered() != want {
			t.Errorf("%s: %v, %v", text, f, err)
		}
	}
}

func TestComplete(t *testing.T) {
	for before, want := range map[string]string{
		"lat": "latency ", "lid == 2 && (PathRecord.DL": "PathRecord.DLID ", "attr == pathrec": "PathRecord ", "PathRe": "PathRecord.",
		"PortState in {Down, Ac": "Active ", `status == "no rec`: `"no records" `, "NodeString con": "contains ", "lid == 2 an": "and ", "lid == se": "self ",
	} {
		if typed, got := Complete(before, Options{}); !slices.Contains(got, want) || len(got) > 2 || !strings.HasSuffix(before, typed) {
			t.Errorf("%s: %q completes to %q, not %q", before, typed, got, want)
		}
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	frame := pathTable(t, []string{"DLID=1"}, []string{"DLID=2"})
	f, _ := Compile("class == SA && (DLID == 5 || Rate > 10 || DGID == fe80::1 || lid == host-a)", Options{})
	if n := testing.AllocsPerRun(10, func() { f.Match(frame) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkMatch(b *testing.B) {
	frames := load(b, "opensm-diags.pcap")
	f, _ := Compile("attr == PathRecord && DLID == 2", Options{})
	for i := 0; b.Loop(); i++ {
		f.Match(frames[i%len(frames)])
	}
}

func FuzzFilter(f *testing.F) {
	for _, text := range []string{
		"attr == PathRecord && DLID in {1, 2..5}", `!(NodeString contains "a\x00" or Rate >= 10G)`, "status & 0xff00 == no records",
		"Port[73] == 0 || data[1:2] == de:ad", "SLID != DLID && time > 10:00:00", "summary ~ x || name[0-1] < list[1]",
		"route == 0,1 || gid == 10.0.0.0/8", "latency > 5ms && node not in {host-a 22}", "P_Key != 1 || data contains de:ad || VL ~ x",
	} {
		f.Add(text, []byte(decode.NewMAD(decode.ClassSA, decode.MethodGetTableResp, 0x35, 0)))
	}
	f.Fuzz(func(t *testing.T, text string, mad []byte) {
		if typed, _ := Complete(text, Options{}); !strings.HasSuffix(text, typed) {
			t.Fatalf("completes %q", typed)
		}
		if listing, err := NewListing([]string{text}, nil, []string{"-name"}, Options{}); err == nil {
			row := render.Result{Object: render.Object{
				render.Key("name", render.String(mad)), render.Key("lid", render.Int(len(mad))),
				render.Key("list", render.List{render.Float(1.5), render.Null{}}),
			}}
			if rows, _, _ := listing.Apply([]render.Item{row, row}); len(rows) == 1 {
				t.Fatal("only one of two equal rows is selected")
			}
		}
		frame := &capture.Frame{Packet: decode.Packet{MAD: mad}, Message: mad, Attribute: decode.Builtin().Of(mad)}
		compiled, err := Compile(text, Options{})
		if err != nil {
			if strings.ContainsFunc(err.Error(), func(r rune) bool { return r < ' ' && r != '\n' }) {
				t.Fatalf("unprintable error %q", err)
			}
			return
		}
		matches := compiled.Match(frame)
		if opposite, err := Compile("!("+text+")", Options{}); err == nil && recordCount(frame) <= 1 && opposite.Match(frame) == matches {
			t.Fatalf("it and its opposite are both %v", matches)
		}
	})
}
