package render

func (f *Frame) Summary(p *Printer) string                         { return p.Summary(f) }
func (f *Frame) Details(p *Printer) string                         { return p.Details(f) }
func (f *Frame) RecordLines(p *Printer, limit int) ([]string, int) { return p.RecordWords(f, limit) }
func (f *Frame) Contents(limit int) List                           { return new(Printer).Contents(f, limit) }
