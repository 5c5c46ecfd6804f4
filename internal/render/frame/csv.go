package frame

import (
	"net/netip"

	"madsh/decode"
	"madsh/internal/render"
)

// csvHeader is the same for every frame, so that a capture is one table.
const csvHeader = "frame,time,slid,dlid,sgid,dgid,route,class,method,attr,mod,tid,status," +
	"request,latency_us,summary,error\n"

func (f *Frame) csv(p *printer) {
	m := f.MAD
	b := append(appendUint(p.Buf, f.Number), ',')
	if !f.Time.IsZero() {
		b = p.appendTimestamp(b, f.Time)
	}
	b = appendUint(append(b, ','), f.Src.LID)
	b = appendUint(append(b, ','), f.Dst.LID)
	for _, gid := range [...]decode.GID{f.Src.GID, f.Dst.GID} {
		b = append(b, ',')
		if !gid.IsZero() {
			b = netip.AddrFrom16(gid).AppendTo(b)
		}
	}
	b = append(b, ',')
	if m.Route() != nil {
		b = append(m.Route().AppendTo(append(b, '"')), '"')
	}
	b = append(append(b, ','), m.Class().String()...)
	b = append(append(b, ','), m.Method().String()...)
	b = f.appendAttr(append(b, ','))
	b = appendUint(append(b, ','), m.Modifier())
	b = appendHex(append(b, ','), uint64(m.TID()), 16)
	b = append(appendUint(append(b, ','), m.Status()), ',')
	if f.Request != 0 {
		b = appendUint(b, f.Request)
	}
	b = append(b, ',')
	if f.Request != 0 && !f.Time.IsZero() {
		b = appendMicroseconds(b, f.Latency)
	}
	p.Buf = append(b, ',')
	start := len(p.Buf)
	if len(m) >= decode.HeaderSize {
		f.details(&phrases{p: p}, m.RMPP())
	}
	cells := []string{render.CSVText(string(p.Buf[start:])), ""}
	if f.Err != nil {
		cells[1] = render.CSVText(f.Err.Error())
	}
	p.Buf = render.AppendCSVRow(p.Buf[:start], cells)
}
