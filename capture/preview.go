package capture

// preview is the source of a stream that has [Options.Preview]. It reads that to its end first, and so knows each
// request's outcome in advance. Reading twice costs less than packing every frame into a temporary file.
type preview struct {
	source Source
	first  *Stream
	isRead bool
	// frames is how many more the first reading had. A file may have grown since.
	frames int
	// outcomes has two bits for each frame, in words. Those whose requests were all answered are left out.
	outcomes map[int]uint64
}

const outcomesPerWord = 32

func newPreview(source Source, options Options) *preview {
	p := &preview{source: source, outcomes: map[int]uint64{}}
	p.first = NewStream(options.Preview, Options{
		Catalog: options.Catalog, Timeout: options.Timeout, Limits: options.Limits, PortsApart: options.PortsApart,
		Settled: func(request int, outcome Outcome) {
			p.outcomes[request/outcomesPerWord] |= uint64(outcome) << (request % outcomesPerWord * 2)
		},
	})
	return p
}

// outcome returns what became of a request, by the number of its first frame.
func (p *preview) outcome(request int) Outcome {
	return Outcome(p.outcomes[request/outcomesPerWord] >> (request % outcomesPerWord * 2) & 3)
}

func (p *preview) Next(f *Frame) error {
	if !p.isRead {
		p.isRead = true
		if err := p.read(); err != nil {
			return err
		}
	}
	if err := p.source.Next(f); err != nil {
		return err
	}
	if p.frames == 0 {
		return p.first.err // what ended the first reading: io.EOF, as a rule
	}
	p.frames--
	return nil
}

func (p *preview) read() error {
	defer p.first.Release()
	for f := new(Frame); p.first.Next(f) == nil; {
		p.frames++
	}
	return p.first.failure()
}

func (p *preview) Close() error {
	_ = p.first.Close() // it was only read
	return p.source.Close()
}
