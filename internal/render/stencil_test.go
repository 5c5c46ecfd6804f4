package render

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/names"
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

func TestStencilsPrintWhatThePlainWayDoes(t *testing.T) {
	random, rounds := rand.New(rand.NewPCG(1, 2)), 6
	if testing.Short() {
		rounds = 2
	}
	methods := []decode.Method{decode.MethodGetResp, decode.MethodGet, decode.MethodSet, decode.MethodGetTableResp, decode.MethodSend, decode.MethodGetResp}
	for _, a := range decode.Builtin().Attributes() {
		directory := names.New(nil)
		for _, format := range []Format{Text, JSON, CSV} {
			var got bytes.Buffer
			output := NewOutput(&got, format, format == Text && random.IntN(2) == 0, directory)
			output.hasFrameColumns = true
			writer := output.NewFrameWriter(directory)
			for round := range rounds {
				style := &FrameStyle{Verbose: true, ShowKeys: random.IntN(2) == 0}
				for _, f := range randomFrames(random, a, methods[round%len(methods)], style) {
					node := decode.GUID(1 + random.IntN(4))
					directory.AddPort(node, node+8, decode.LID(random.IntN(4)), 0)
					directory.AddNode(node, fmt.Sprintf("node\t%0*d", random.IntN(30), node))
					f.NamesVersion = directory.Version()

					plain := &FrameWriter{output: output, printer: Printer{Names: directory, Color: writer.printer.Color}}
					plain.printer.cache()
					plain.Add(&f)
					writer.printer.buf = writer.printer.buf[:0]
					if writer.Add(&f); !bytes.Equal(writer.printer.buf, plain.printer.buf) {
						t.Fatalf("%s, MAD %x:\n%s\nbut the plain way:\n%s", a.Name(), []byte(f.MAD), writer.printer.buf, plain.printer.buf)
					}
				}
			}
			if writer.printer.frames.stencils == 0 && format != CSV {
				t.Errorf("%s: no stencil was used", a.Name())
			}
		}
	}
}
