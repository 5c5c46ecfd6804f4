package frame

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/render"
)

// randomFrames returns a frame of an attribute, and others that differ from it in a few bits or in many.
func randomFrames(random *rand.Rand, a *decode.Attribute, method decode.Method, style *Style) []Frame {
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

var plainBuffer = make([]byte, 4*commitAt)

func compareWithPlain(t *testing.T, writer *Writer, f *Frame) {
	t.Helper()
	plain := NewWriter(writer.output, writer.printer.Names)
	plain.printer.templates = nil
	plain.printer.Buf = plainBuffer[:0]
	plain.Add(f)
	writer.printer.Buf = writer.printer.Buf[:0]
	writer.Add(f)
	if !bytes.Equal(writer.printer.Buf, plain.printer.Buf) {
		t.Fatalf("%s, MAD %x:\n%s\nbut the plain way:\n%s", f.Attribute.Name(), []byte(f.MAD), writer.printer.Buf, plain.printer.Buf)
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

func TestTemplatesPrintWhatThePlainWayDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	methods := []decode.Method{decode.MethodGetResp, decode.MethodGet, decode.MethodSet, decode.MethodGetTableResp, decode.MethodSend, decode.MethodGetResp}
	for _, a := range decode.Builtin().Attributes() {
		directory := names.New(nil)
		for _, format := range []render.Format{render.Text, render.JSON, render.CSV} {
			var got bytes.Buffer
			output := render.NewOutput(&got, format, format == render.Text && random.IntN(2) == 0, directory)
			writer := NewWriter(output, directory)
			for round := range rounds(6) {
				style := &Style{Verbose: true, ShowKeys: random.IntN(2) == 0}
				for _, f := range randomFrames(random, a, methods[round%len(methods)], style) {
					node := decode.GUID(1 + random.IntN(4))
					directory.AddPort(node, node+8, decode.LID(random.IntN(4)), 0)
					directory.AddNode(node, fmt.Sprintf("node\t%0*d", random.IntN(30), node))
					f.NamesVersion = directory.Version()
					compareWithPlain(t, writer, &f)
				}
			}
			if writer.printer.templates.count == 0 && format != render.CSV {
				t.Errorf("%s: no template was used", a.Name())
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

// A template is reused most in a run of frames that are much alike.
func TestLinesOfLikeFramesAreThoseOfThePlainWay(t *testing.T) {
	random, directory := rand.New(rand.NewPCG(1, 2)), names.New(nil)
	for lid := range decode.LID(5) {
		directory.AddLID(lid, strings.Repeat("node\t", 2*int(lid)))
	}
	capabilities := []*decode.Capabilities{nil, nil, {Mask: 0x200}, {Mask: 0xffffffff, Mask2: 0xffff}}
	byLayout := map[*decode.Layout]*Writer{}
	for _, a := range decode.Builtin().Attributes() {
		inJSON := NewWriter(render.NewOutput(io.Discard, render.JSON, false, directory), directory)
		if byLayout[a.Layout] == nil {
			byLayout[a.Layout] = NewWriter(render.NewOutput(io.Discard, render.Text, random.IntN(4) == 0, directory), directory)
		}
		for _, method := range []decode.Method{decode.MethodGet, decode.MethodGetResp, decode.MethodSet, decode.MethodSend} {
			f := Frame{Frame: new(capture.Frame), Style: &Style{Verbose: method == decode.MethodSend}, NamesVersion: directory.Version()}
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
	}
}

func TestALIDThatHasWordsShowsThemInEveryForm(t *testing.T) {
	a := decode.MustAttribute(decode.ClassSA, "InformInfo")
	for _, format := range []render.Format{render.Text, render.JSON} {
		writer := NewWriter(render.NewOutput(io.Discard, format, false, nil), nil)
		for _, lid := range []uint64{0xffff, 5, 0xffff} {
			m := a.NewMAD(decode.MethodGetResp, 0)
			a.View(m).SetUint(a.MustField("LIDRangeBegin"), lid)
			compareWithPlain(t, writer, &Frame{Frame: &capture.Frame{Packet: decode.Packet{MAD: m}, Message: m, Attribute: a}, Style: &Style{Verbose: true}})
			if text := writer.printer.Buf; bytes.Contains(text, []byte("all")) != (lid == 0xffff) {
				t.Errorf("LID %#x gives %s", lid, text)
			}
		}
	}
}

func TestALineUsesAPortsOwnCapabilities(t *testing.T) {
	const hasExtendedSpeeds = 1 << 14
	a, writer := decode.MustAttribute(decode.ClassSMP, "PortInfo"), NewWriter(render.NewOutput(io.Discard, render.Text, false, nil), nil)
	for _, mask := range []uint64{hasExtendedSpeeds, hasExtendedSpeeds, 2, 2, hasExtendedSpeeds} {
		m := a.NewMAD(decode.MethodGetResp, 0)
		for name, value := range map[string]uint64{"CapabilityMask": mask, "PortState": 4, "LinkSpeedActive": 4, "LinkSpeedExtActive": 2} {
			a.View(m).SetUint(a.MustField(name), value)
		}
		writer.printer.Buf = nil
		writer.Add(&Frame{Frame: &capture.Frame{Packet: decode.Packet{MAD: m}, Message: m, Attribute: a}, Style: new(Style)})
		if text := writer.printer.Buf; bytes.Contains(text, []byte("EDR")) != (mask == hasExtendedSpeeds) {
			t.Errorf("mask %#x gives %s", mask, text)
		}
	}
}
