package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/pcap"
)

const (
	pcapHeader = 24
	pcapRecord = 322
)

// oneByOne hides an output from [Print], which then emits each frame as an item.
type oneByOne struct{ render.Sink }

func TestAllCoresPrintWhatOneDoes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	file := mixedCapture(t, 4000)
	// A gap leaves tables unfinished, and the end is cut.
	file = slices.Delete(file[:len(file)-100], pcapHeader+700*pcapRecord, pcapHeader+720*pcapRecord)
	for _, format := range []render.Format{render.Text, render.JSON} {
		var outputs [2]bytes.Buffer
		for i := range outputs {
			p := pipelineOver(t, file, frame.Style{Verbose: true, Clock: frame.Delta})
			p.Notice = func(notice string) { outputs[i].WriteString("notice: " + notice + "\n") }
			p.Unanswered = format == render.JSON
			output := render.NewOutput(&outputs[i], format, false, p.Names)
			sink := []render.Sink{output, oneByOne{output}}[i]
			if err := p.Run(t.Context(), Print(sink, p.Names)); !errors.Is(err, io.ErrUnexpectedEOF) || p.Selected != 3979 {
				t.Fatalf("%d frames, and %v", p.Selected, err)
			}
		}
		if !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) || !strings.Contains(outputs[0].String(), "notice: ") {
			t.Errorf("format %d: the outputs differ, or lack a notice", format)
		}
	}
}

func TestAllCoresShowEachNameFromItsFrameToItsReplacement(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var file bytes.Buffer
	var want []string
	w, known := pcap.NewWriter(&file, pcap.FormatPcap), map[decode.LID]string{}
	random, description := rand.New(rand.NewPCG(1, 2)), decode.MustAttribute(decode.ClassSMP, "NodeDescription")
	for i := range 20_000 {
		lid := decode.LID(2 + random.IntN(200))
		p := decode.Packet{Src: decode.Address{LID: lid}, Dst: decode.Address{LID: 1}, MAD: description.NewMAD(decode.MethodGet, 0)}
		// Most batches only add names, and a few replace one.
		if known[lid] == "" && random.IntN(40) == 0 || random.IntN(1500) == 0 {
			p.MAD, known[lid] = p.MAD.Reply(0), fmt.Sprintf(" (name%d)", i)
			copy(p.MAD.Data(), fmt.Sprintf("name%d", i))
		}
		if err := w.WritePacket(&p); err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf(" %d%s -> 1 ", lid, known[lid]))
	}
	var out strings.Builder
	p := pipelineOver(t, file.Bytes(), frame.Style{})
	if err := p.Run(t.Context(), Print(render.NewOutput(&out, render.Text, false, p.Names), p.Names)); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	for i, ends := range want {
		if i >= len(lines) || !strings.Contains(lines[i], ends) {
			t.Fatalf("line %d lacks %q:\n%s", i+1, ends, lines[min(i, len(lines)-1)])
		}
	}
}

// writerFunc calls a function for each write.
type writerFunc func() error

func (write writerFunc) Write(text []byte) (int, error) { return len(text), write() }

func TestAllCoresStopOnAFailedWriteOrWhenCancelled(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const mads = 6000
	file := mixedCapture(t, mads)
	ctx, cancel := context.WithCancel(t.Context())
	for want, write := range map[error]writerFunc{
		io.ErrClosedPipe: func() error { return io.ErrClosedPipe },
		context.Canceled: func() error { cancel(); return nil },
	} {
		p := pipelineOver(t, file, frame.Style{})
		runIn := map[error]context.Context{io.ErrClosedPipe: t.Context(), context.Canceled: ctx}[want]
		if err := p.Run(runIn, Print(render.NewOutput(write, render.Text, false, nil), nil)); !errors.Is(err, want) || p.Seen == mads {
			t.Errorf("wanted %v, got %v after %d frames", want, err, p.Seen)
		}
	}
}

func TestACutFileGivesAllBeforeTheCut(t *testing.T) {
	file := mixedCapture(t, 3)
	for size := pcapHeader; size < len(file); size++ {
		p := pipelineOver(t, file[:size], frame.Style{})
		err := p.Run(t.Context(), ConsumerFunc(func(*frame.Frame) error { return nil }))
		whole, rest := (size-pcapHeader)/pcapRecord, (size-pcapHeader)%pcapRecord
		cut, isCut := errors.AsType[*pcap.FileError](err)
		if p.Selected != whole || isCut != (rest > 0) || isCut && cut.Offset != int64(size-rest) {
			t.Fatalf("%d bytes gave %d MADs and %v", size, p.Selected, err)
		}
	}
}

type lineWriter chan string

func (w lineWriter) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		w <- line
	}
	return len(text), nil
}

func TestAPipeShowsEachMADAtOnceAndCanBeInterrupted(t *testing.T) {
	table := decode.MustAttribute(decode.ClassSA, "NodeRecord").NewMAD(decode.MethodGetTableResp, 0)
	table.SetRecordStride(112)
	segments := append(table, make([]byte, 920)...).Segments()[:2]

	reader, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	lines, done := make(lineWriter, 8), make(chan error)
	var notices []string
	go func() {
		input, err := Open(ctx, []string{"-"}, InputOptions{Stdin: reader})
		if err == nil {
			p := Pipeline{Source: input, Notice: func(notice string) { notices = append(notices, notice) }}
			err = p.Run(ctx, Print(render.NewOutput(lines, render.Text, false, nil), nil))
		}
		done <- err
	}()
	file := pcap.NewWriter(writer, pcap.FormatPcap)
	for _, m := range append(segments, decode.NewMAD(decode.ClassPMA, decode.MethodGet, 0x12, 0)) {
		if err := file.WritePacket(&decode.Packet{Dst: decode.Address{LID: 1, QP: 1}, MAD: m}); err != nil {
			t.Fatal(err)
		}
		select {
		case <-lines:
		case <-time.After(20 * time.Second):
			t.Fatal("a MAD was not shown until more came")
		}
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v; notices: %q", err, notices)
	}
}

func printed(t testing.TB, format render.Format, style frame.Style, packets ...decode.Packet) string {
	var file, output bytes.Buffer
	writer := pcap.NewWriter(&file, pcap.FormatPcap)
	for _, packet := range packets {
		if err := writer.WritePacket(&packet); err != nil {
			t.Fatal(err)
		}
	}
	p := pipelineOver(t, file.Bytes(), style)
	if err := p.Run(t.Context(), Print(render.NewOutput(&output, format, false, nil), p.Names)); err != nil {
		t.Fatal(err)
	}
	return output.String()
}

func sentBy(lid decode.LID, m decode.MAD) decode.Packet {
	return decode.Packet{Src: decode.Address{LID: lid}, Dst: decode.Address{LID: 1}, MAD: m}
}

func TestASwitchsPortsHaveTheCapabilitiesOfPort0(t *testing.T) {
	const extendedSpeeds = 1 << 14
	attribute := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	port := func(number uint32, mask uint64) decode.MAD {
		m := attribute.NewMAD(decode.MethodGetResp, number)
		for name, value := range map[string]uint64{"CapabilityMask": mask, "PortState": 4, "LinkSpeedActive": 4, "LinkSpeedExtActive": 4} {
			attribute.View(m).SetUint(attribute.MustField(name), value)
		}
		return m
	}
	lines := strings.Split(printed(t, render.Text, frame.Style{},
		sentBy(2, port(0, extendedSpeeds)), sentBy(3, port(0, 8)), sentBy(2, port(5, 0)), sentBy(3, port(5, 0))), "\n")
	if !strings.HasSuffix(lines[2], "LinkSpeedExtActive HDR") || !strings.HasSuffix(lines[3], "LinkSpeedActive QDR") {
		t.Errorf("got\n%s\n%s", lines[2], lines[3])
	}
}

func TestALongTableIsWrittenInPiecesAndIsStillJSON(t *testing.T) {
	const records = 5000
	table := decode.MustAttribute(decode.ClassSA, "PathRecord").NewMAD(decode.MethodGetTableResp, 0)[:56]
	table.SetRecordStride(64)
	table.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	text := strings.TrimSpace(printed(t, render.JSON, frame.Style{}, sentBy(2, append(table, make([]byte, 64*records)...))))
	var last struct{ Records []json.RawMessage }
	if err := json.Unmarshal([]byte(text[strings.LastIndex(text, "\n"):]), &last); err != nil || len(last.Records) != records {
		t.Errorf("%d records, %v", len(last.Records), err)
	}
}

// checkViews wants every view of a MAD to be printable, and its JSON to be JSON.
func checkViews(t testing.TB, m decode.MAD) {
	for _, style := range []frame.Style{{Verbose: true}, {Hex: true}} {
		text := printed(t, render.Text, style, sentBy(2, m)) + printed(t, render.CSV, style, sentBy(2, m))
		if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' || r >= 0x7f && r < 0xa0 }) {
			t.Fatalf("%q", text)
		}
		for line := range strings.Lines(printed(t, render.JSON, style, sentBy(2, m))) {
			if !json.Valid([]byte(line)) {
				t.Fatal(line)
			}
		}
	}
}

func TestEveryAttributeCanBeShownWholeOrSnapped(t *testing.T) {
	for i, attribute := range decode.Builtin().Attributes() {
		m := attribute.NewMAD([]decode.Method{decode.MethodGetResp, decode.MethodSet}[i%2], 0x1b1b1b1b)
		for j := attribute.Start(); j < len(m); j++ {
			m[j] = "\x1b\"\x9b\n\\"[(i+j)%5]
		}
		checkViews(t, m)
		checkViews(t, m[:decode.HeaderSize+i%80])
	}
}

func FuzzViews(f *testing.F) {
	for _, attribute := range decode.Builtin().Attributes()[:8] {
		f.Add([]byte(attribute.NewMAD(decode.MethodGetResp, 0)))
	}
	f.Add([]byte(decode.MustAttribute(decode.ClassSA, "NodeRecord").NewMAD(decode.MethodGetTableResp, 0)))
	f.Fuzz(func(t *testing.T, m []byte) { checkViews(t, m) })
}

func TestKeysStayHiddenInWhatIsLeftOfATable(t *testing.T) {
	const stride, key = 72, 0xabababababababab
	attribute := decode.MustAttribute(decode.ClassSA, "PortInfoRecord")
	table := attribute.NewMAD(decode.MethodGetTableResp, 0)[:attribute.Start()]
	table.SetRecordStride(stride)
	for range 8 {
		record := make([]byte, stride)
		attribute.Over(record).SetUint(attribute.MustField("M_Key"), key)
		table = append(table, record...)
	}
	for i, segment := range table.Segments() {
		for _, format := range []render.Format{render.Text, render.JSON} {
			if text := printed(t, format, frame.Style{Hex: true}, sentBy(2, segment)); strings.Contains(text, "ab ab") || strings.Contains(text, "abab") || !strings.Contains(text, "hidden") {
				t.Errorf("segment %d alone:\n%s", i+1, text)
			}
		}
	}
}
