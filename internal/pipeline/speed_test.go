package pipeline

import (
	"bytes"
	"context"
	"io"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/tools/bench"
)

func mixedCapture(tb testing.TB, mads int) []byte {
	var file bytes.Buffer
	if err := bench.WriteCapture(&file, mads); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

func pipelineOver(tb testing.TB, file []byte, style frame.Style) *Pipeline {
	source, err := capture.NewFile(bytes.NewReader(file))
	if err != nil {
		tb.Fatal(err)
	}
	return &Pipeline{Source: source, Catalog: decode.Builtin(), Names: names.New(nil), Style: style}
}

func BenchmarkDecode(b *testing.B) {
	const mads = 200_000
	file := mixedCapture(b, mads)
	for _, c := range []struct {
		name, filter string
		format       render.Format
		style        frame.Style
	}{
		{name: "lines"},
		{name: "trees", style: frame.Style{Verbose: true}},
		{name: "json", format: render.JSON},
		{name: "filter", filter: "PathRecord.DLID == 24"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p := pipelineOver(b, file, c.style)
				if c.filter != "" {
					selection, err := filter.Compile(c.filter, filter.Options{Catalog: p.Catalog})
					if err != nil {
						b.Fatal(err)
					}
					p.Match = selection.Match
				}
				if err := p.Run(context.Background(), Print(render.NewOutput(io.Discard, c.format, false, nil), p.Names)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/mads, "ns/MAD")
		})
	}
}
