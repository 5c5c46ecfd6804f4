package frame

import (
	"math"
	"net/netip"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/text"
)

// Data returns the frame for programs.
func (f *Frame) Data() render.Object {
	w := members{p: &printer{Printer: new(render.Printer)}, building: true}
	f.members(&w)
	return w.object
}

// json prints what [Frame.Data] would give, without building it.
func (f *Frame) json(p *printer) {
	p.Buf = append(p.Buf, '{')
	f.members(&members{p: p})
	p.Buf = append(text.CloseJSON(p.Buf, '}'), '\n')
}

func (f *Frame) members(w *members) {
	p := w.p
	m := f.MAD
	w.number("frame", uint64(f.Number))
	if f.Time.IsZero() {
		w.value("time", render.Null{})
	} else {
		w.close(p.appendTimestamp(w.open("time"), f.Time))
	}
	w.number("slid", uint64(f.Src.LID))
	w.number("dlid", uint64(f.Dst.LID))
	w.close(append(w.open("class"), m.Class().String()...))
	w.close(append(w.open("method"), m.Method().String()...))
	w.close(f.appendAttr(w.open("attr")))
	w.number("mod", uint64(m.Modifier()))
	w.close(appendHex(w.open("tid"), uint64(m.TID()), 16))
	w.number("status", uint64(m.Status()))
	w.frame("request", f.Request)
	f.transaction(w)
	f.addressing(w)
	switch {
	case f.Message == nil:
	case f.Attribute == nil:
		start, end := dataRange(f.Message)
		w.close(f.newGutter(p, f.Message).appendAll(w.open("data"), start, end))
	case f.IsTable():
		w.records(f)
	default:
		view := f.view(f.Attribute.RawView(f.Message))
		if view.IsRequest() {
			w.close(appendHex(w.open("mask"), f.Message.ComponentMask(), 16))
		}
		w.view(view)
	}
	if f.Style.Hex {
		w.close(f.newGutter(p, m).appendAll(w.open("bytes"), 0, len(m)))
	}
	if f.Err != nil {
		w.value("error", render.String(f.Err.Error()))
	}
}

func (f *Frame) transaction(w *members) {
	if m := f.MAD; m.Status() != 0 {
		w.close(append(w.open("status_text"), m.Status().Words(m.Class())...))
	}
	if f.Request != 0 && !f.Time.IsZero() {
		w.microseconds("latency_us", f.Latency)
	}
	w.frame("retry_of", f.Retry)
	w.frame("redirected_by", f.Redirect)
	w.frame("same_as", f.SameAs)
	w.flag("duplicate", f.IsResent())
	w.flag("unanswered", f.Unanswered && !f.CutOff)
	w.flag("cut_off", f.CutOff)
	w.flag("not_judged", f.NotJudged)
	w.flag("late", f.Late)
	if h := f.MAD.RMPP(); h.Version == 1 && h.Type >= decode.RMPPData && h.Type <= decode.RMPPAbort {
		w.close(append(w.open("rmpp"), h.Type.String()...))
		w.number("segment", uint64(h.Segment))
		w.frame("transfer", f.Transfer)
	}
}

func (f *Frame) addressing(w *members) {
	if !f.Src.GID.IsZero() {
		w.close(netip.AddrFrom16(f.Src.GID).AppendTo(w.open("sgid")))
	}
	if !f.Dst.GID.IsZero() {
		w.close(netip.AddrFrom16(f.Dst.GID).AppendTo(w.open("dgid")))
	}
	if route := f.MAD.Route(); route != nil {
		w.close(route.AppendTo(w.open("route")))
	}
	if f.Port != "" {
		w.value("interface", render.String(f.Port))
	}
	if f.Direction == decode.Sent || f.Direction == decode.Received {
		w.close(append(w.open("direction"), f.Direction.String()...))
	}
}

// members takes a frame's keys and values, and either prints them as JSON or builds a [render.Object].
type members struct {
	p        *printer
	building bool
	object   render.Object
	key      string
}

func (w *members) appendKey(key string) []byte {
	return append(append(append(w.p.Buf, '"'), key...), '"', ':')
}

func (w *members) value(key string, v render.Value) {
	if w.building {
		w.object = append(w.object, render.Key(key, v))
	} else {
		w.p.Buf = append(render.AppendJSON(w.appendKey(key), v), ',')
	}
}

func (w *members) number(key string, n uint64) {
	if w.building {
		w.value(key, render.Uint(n))
	} else {
		w.p.Buf = append(appendUint(w.appendKey(key), n), ',')
	}
}

func (w *members) microseconds(key string, d time.Duration) {
	if w.building {
		w.value(key, render.Float(float64(d)/1e3))
	} else {
		w.p.Buf = append(appendMicroseconds(w.appendKey(key), d), ',')
	}
}

// frame gives another frame's number, if there is one.
func (w *members) frame(key string, number int) {
	if number != 0 {
		w.number(key, uint64(number))
	}
}

func (w *members) flag(key string, set bool) {
	if set {
		w.value(key, render.Bool(true))
	}
}

// open starts a string that needs no escaping. Append to its result, and give that to close.
func (w *members) open(key string) []byte {
	if w.building {
		w.key = key
		return w.p.Buf[:0]
	}
	return append(w.appendKey(key), '"')
}

func (w *members) close(b []byte) {
	if w.building {
		w.p.Buf = b
		w.value(w.key, render.String(b))
	} else {
		w.p.Buf = append(b, '"', ',')
	}
}

func (w *members) view(v decode.View) {
	if w.building {
		w.object = append(w.object, viewObject(v)...)
		return
	}
	w.viewMember("fields", &v, formFields)
	w.viewMember("meaning", &v, formMeaning)
}

func (w *members) viewMember(key string, v *decode.View, form form) {
	p := w.p
	start := len(p.Buf)
	p.Buf = append(w.appendKey(key), '{')
	if p.useTemplate(v, form, 0) {
		p.Buf = append(text.CloseJSON(p.Buf, '}'), ',')
		return
	}
	p.Buf = p.Buf[:start]
	if form == formFields {
		w.value(key, render.Fields{View: *v})
	} else {
		w.value(key, render.Meaning{View: *v})
	}
}

func (w *members) records(f *Frame) {
	p := w.p
	if w.building {
		w.value("records", f.Contents(math.MaxInt))
		return
	}
	p.Buf = append(w.appendKey("records"), '[')
	for _, record := range f.records() {
		p.Buf = append(p.Buf, '{')
		w.view(record)
		p.Buf = append(text.CloseJSON(p.Buf, '}'), ',')
		p.flushIfLong()
	}
	p.Buf = append(text.CloseJSON(p.Buf, ']'), ',')
}
