package render

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
)

// randomFrames returns a frame of an attribute, and others that differ from it in a few bits or in many.
func randomFrames(random *rand.Rand, a *decode.Attribute, method decode.Method, style *FrameStyle) []Frame {
	first := a.NewMAD(method, random.Uint32()>>random.IntN(33))
	if a.Class() == decode.ClassSMP && random.IntN(2) == 0 {
		first.SetRoute(decode.Route{1, 2})
	}
	for i, density := decode.HeaderSize, random.IntN(3); i < len(first); i++ {
		if random.IntN(2) < density {
			first[i] = byte(random.Uint32() >> random.IntN(33))
		}
	}
	if a.Class() == decode.ClassSA {
		first.SetRMPP(decode.RMPP{})
		first.SetRecordStride(a.Size())
	}
	if random.IntN(5) == 0 {
		first = first[:decode.HeaderSize+random.IntN(len(first)-decode.HeaderSize)]
	}
	frames := make([]Frame, 12)
	for i := range frames {
		m := slices.Clone(first)
		for range i * i {
			at := 4 + random.IntN(len(m)-4)
			if random.IntN(2) == 0 {
				at = min(a.Start()+random.IntN(a.Size()+1), len(m)-1)
			}
			m[at] ^= 1 << random.IntN(8)
		}
		f := &frames[i]
		f.Frame = new(capture.Frame)
		f.Number, f.Style, f.Attribute, f.MAD, f.Message = i+1, style, a, m, m
		f.Src.LID, f.Dst.LID = decode.LID(random.IntN(4)), decode.LID(random.Uint32())
		f.SL, f.PKey, f.QKey = uint8(random.IntN(2)), decode.PKey(random.IntN(2)), decode.QKey(random.IntN(3))<<30
		if random.IntN(4) == 0 {
			f.Capabilities = &decode.Capabilities{Mask: []uint32{0x200, 0xffffffff}[random.IntN(2)], Mask2: uint32(random.IntN(2) * 0xffff)}
		}
	}
	return frames
}

func compareWithPlain(t *testing.T, writer *FrameWriter, f *Frame) {
	t.Helper()
	plain := &FrameWriter{output: writer.output, printer: Printer{Names: writer.printer.Names, Color: writer.printer.Color}}
	plain.printer.cache()
	plain.Add(f)
	writer.printer.buf = writer.printer.buf[:0]
	if writer.Add(f); !bytes.Equal(writer.printer.buf, plain.printer.buf) {
		t.Fatalf("%s, MAD %x:\n%s\nbut the plain way:\n%s", f.Attribute.Name(), []byte(f.MAD), writer.printer.buf, plain.printer.buf)
	}
}

// rounds is how often to try. A short run is the race detector's, which makes each
// comparison ten times as slow and has only one goroutine to watch.
func rounds(full int) int {
	if testing.Short() {
		return max(full/10, 2)
	}
	return full
}

func TestStencilsPrintWhatThePlainWayDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	methods := []decode.Method{decode.MethodGetResp, decode.MethodGet, decode.MethodSet, decode.MethodGetTableResp, decode.MethodSend, decode.MethodGetResp}
	for _, a := range decode.Builtin().Attributes() {
		directory := names.New(nil)
		for _, format := range []Format{Text, JSON, CSV} {
			var got bytes.Buffer
			output := NewOutput(&got, format, format == Text && random.IntN(2) == 0, directory)
			output.hasFrameColumns = true
			writer := output.NewFrameWriter(directory)
			for round := range rounds(6) {
				style := &FrameStyle{Verbose: true, ShowKeys: random.IntN(2) == 0}
				for _, f := range randomFrames(random, a, methods[round%len(methods)], style) {
					node := decode.GUID(1 + random.IntN(4))
					directory.AddPort(node, node+8, decode.LID(random.IntN(4)), 0)
					directory.AddNode(node, fmt.Sprintf("node\t%0*d", random.IntN(30), node))
					f.NamesVersion = directory.Version()
					compareWithPlain(t, writer, &f)
				}
			}
			if writer.printer.frames.stencils == 0 && format != CSV {
				t.Errorf("%s: no stencil was used", a.Name())
			}
		}
	}
}

// changeField gives one of a record's fields a value that its text may treat apart.
func changeField(random *rand.Rand, view decode.View) {
	if leaves := view.Layout().Leaves(); len(leaves) > 0 {
		values := []uint64{0, 0, 1, 4, 0xff, 1<<64 - 1, random.Uint64(), random.Uint64() >> random.IntN(64)}
		view.SetUint(leaves[random.IntN(len(leaves))], values[random.IntN(len(values))])
	}
}

// Lines take their short cuts only for a run of frames that are much alike.
func TestLinesOfLikeFramesAreThoseOfThePlainWay(t *testing.T) {
	random, directory := rand.New(rand.NewPCG(1, 2)), names.New(nil)
	for lid := range decode.LID(5) {
		directory.AddLID(lid, strings.Repeat("node\t", 2*int(lid)))
	}
	capabilities := []*decode.Capabilities{nil, nil, {Mask: 0x200}, {Mask: 0xffffffff, Mask2: 0xffff}}
	byLayout, direct := map[*decode.Layout]*FrameWriter{}, 0
	for _, a := range decode.Builtin().Attributes() {
		inJSON := NewOutput(io.Discard, JSON, false, directory).NewFrameWriter(directory)
		if byLayout[a.Layout] == nil {
			byLayout[a.Layout] = NewOutput(io.Discard, Text, random.IntN(4) == 0, directory).NewFrameWriter(directory)
		}
		for _, method := range []decode.Method{decode.MethodGet, decode.MethodGetResp, decode.MethodSet, decode.MethodSend} {
			f := Frame{Frame: new(capture.Frame), Style: &FrameStyle{Verbose: method == decode.MethodSend}, NamesVersion: directory.Version()}
			first := a.NewMAD(method, 0)[:decode.Size]
			if a.Class() == decode.ClassSA {
				first.SetComponentMask(random.Uint64())
			}
			for range random.IntN(30) {
				changeField(random, a.View(first))
			}
			for f.Number = range rounds(100) {
				m := slices.Clone(first)
				f.Attribute, f.MAD, f.Message, f.Src.LID, f.Dst.LID = a, m, m, decode.LID(random.IntN(6)), 1
				for range random.IntN(4) {
					changeField(random, a.View(m))
				}
				switch random.IntN(40) {
				case 0:
					f.Capabilities = capabilities[random.IntN(len(capabilities))]
				case 1:
					f.Style.ShowKeys = !f.Style.ShowKeys
				case 2:
					m.SetModifier(random.Uint32() >> random.IntN(32))
				case 3, 4:
					m[random.IntN(64)] ^= 1 << random.IntN(8)
				case 5:
					clear(m[a.Start()+4:])
				}
				if compareWithPlain(t, byLayout[a.Layout], &f); method == decode.MethodGetResp {
					compareWithPlain(t, inJSON, &f)
				}
			}
		}
		for _, h := range byLayout[a.Layout].printer.frames.headings {
			if h.attribute == a && h.content != nil && len(h.content.steps) > 0 {
				direct++
			}
		}
	}
	if direct < 100 {
		t.Errorf("only %d headings have a direct stencil", direct)
	}
}

func TestStampsAreThoseOfThePlainWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	a := decode.MustAttribute(decode.ClassSMP, "NodeInfo")
	for _, color := range []bool{false, true} {
		writer := NewOutput(io.Discard, Text, color, nil).NewFrameWriter(nil)
		f := Frame{Frame: &capture.Frame{Attribute: a}, Style: new(FrameStyle)}
		f.MAD = a.NewMAD(decode.MethodGet, 0)
		for range rounds(20_000) {
			f.Number, f.Elapsed = f.Number+random.IntN(100), f.Elapsed+time.Duration(random.IntN(1e8)-1e7)
			switch random.IntN(150) {
			case 0:
				f.Number = []int{0, 900, 9_900, 99_900, 999_900, 1e9}[random.IntN(6)]
			case 1:
				f.Elapsed = []time.Duration{-2, 0, 9, 99, 999, 1e6}[random.IntN(6)] * time.Second
			case 2:
				f.Port = []string{"", "", "eth0", "a long name of a file.pcap:mlx5_0/1"}[random.IntN(4)]
			case 3:
				f.Style.Clock = []Clock{Relative, Relative, Delta, UTC}[random.IntN(4)]
			case 4:
				f.Time = []time.Time{{}, time.Unix(1e9, 0), time.Unix(1e9, 5)}[random.IntN(3)]
			}
			compareWithPlain(t, writer, &f)
		}
	}
}

func TestALIDThatHasWordsShowsThemInEveryForm(t *testing.T) {
	a := decode.MustAttribute(decode.ClassSA, "InformInfo")
	for _, format := range []Format{Text, JSON} {
		writer := NewOutput(io.Discard, format, false, nil).NewFrameWriter(nil)
		for _, lid := range []uint64{0xffff, 5, 0xffff} {
			m := a.NewMAD(decode.MethodGetResp, 0)
			a.View(m).SetUint(a.MustField("LIDRangeBegin"), lid)
			compareWithPlain(t, writer, &Frame{Frame: &capture.Frame{Packet: decode.Packet{MAD: m}, Message: m, Attribute: a}, Style: &FrameStyle{Verbose: true}})
			if text := writer.printer.buf; bytes.Contains(text, []byte("all")) != (lid == 0xffff) {
				t.Errorf("LID %#x gives %s", lid, text)
			}
		}
	}
}

func TestALineHeedsAPortsOwnCapabilities(t *testing.T) {
	const hasExtendedSpeeds = 1 << 14
	a, writer := decode.MustAttribute(decode.ClassSMP, "PortInfo"), NewOutput(io.Discard, Text, false, nil).NewFrameWriter(nil)
	for _, mask := range []uint64{hasExtendedSpeeds, hasExtendedSpeeds, 2, 2, hasExtendedSpeeds} {
		m := a.NewMAD(decode.MethodGetResp, 0)
		for name, value := range map[string]uint64{"CapabilityMask": mask, "PortState": 4, "LinkSpeedActive": 4, "LinkSpeedExtActive": 2} {
			a.View(m).SetUint(a.MustField(name), value)
		}
		writer.printer.buf = nil
		writer.Add(&Frame{Frame: &capture.Frame{Packet: decode.Packet{MAD: m}, Message: m, Attribute: a}, Style: new(FrameStyle)})
		if text := writer.printer.buf; bytes.Contains(text, []byte("EDR")) != (mask == hasExtendedSpeeds) {
			t.Errorf("mask %#x gives %s", mask, text)
		}
	}
}
