package render

import (
	"math"
	"net/netip"
	"strconv"
	"time"

	"madsh/decode"
)

// Data returns the frame for programs.
func (f *Frame) Data() Object {
	w := members{p: new(Printer), building: true}
	f.members(&w)
	return w.object
}

// json prints what [Frame.Data] would give, without building it.
func (f *Frame) json(p *Printer) {
	p.buf = append(p.buf, '{')
	f.members(&members{p: p})
	p.buf = append(closeJSON(p.buf, '}'), '\n')
}

var rmppTypeNames = [...]string{decode.RMPPData: "DATA", decode.RMPPAck: "ACK", decode.RMPPStop: "STOP", decode.RMPPAbort: "ABORT"}

func (f *Frame) members(w *members) {
	p := w.p
	m := f.MAD
	w.number("frame", uint64(f.Number))
	if f.Time.IsZero() {
		w.value("time", Null{})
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
		w.close(f.newGutter(f.Message).appendAll(w.open("data"), start, end))
	case f.IsTable():
		w.records(f)
	default:
		view := f.view(f.Attribute.View(f.Message))
		if view.IsRequest() {
			w.close(appendHex(w.open("mask"), f.Message.ComponentMask(), 16))
		}
		w.view(view)
	}
	if f.Style.Hex {
		w.close(f.newGutter(m).appendAll(w.open("bytes"), 0, len(m)))
	}
	if f.Err != nil {
		w.value("error", String(f.Err.Error()))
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
	w.flag("duplicate", f.Duplicate)
	w.flag("unanswered", f.Unanswered && !f.CutOff)
	w.flag("cut_off", f.CutOff)
	w.flag("not_judged", f.NotJudged)
	w.flag("late", f.Late)
	if h := f.MAD.RMPP(); h.Version == 1 && h.Type != 0 && int(h.Type) < len(rmppTypeNames) {
		w.close(append(w.open("rmpp"), rmppTypeNames[h.Type]...))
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
		w.close(appendRoute(w.open("route"), route))
	}
	if f.Port != "" {
		w.text("interface", f.Port)
	}
	if f.Direction == decode.Sent || f.Direction == decode.Received {
		w.close(append(w.open("direction"), directionWords[f.Direction]...))
	}
}

// members takes a frame's keys and values, and either prints them as JSON or builds an [Object].
type members struct {
	p        *Printer
	building bool
	object   Object
	key      string
}

func (w *members) appendKey(key string) []byte {
	return append(append(append(w.p.buf, '"'), key...), '"', ':')
}

func (w *members) value(key string, v Value) {
	if w.building {
		w.object = append(w.object, Member{key, v})
	} else {
		w.p.buf = append(v.appendJSON(w.appendKey(key)), ',')
	}
}

func (w *members) number(key string, n uint64) {
	if w.building {
		w.value(key, Uint(n))
	} else {
		w.p.buf = append(appendUint(w.appendKey(key), n), ',')
	}
}

func (w *members) text(key, text string) {
	if w.building {
		w.value(key, String(text))
	} else {
		w.p.buf = append(String(text).appendJSON(w.appendKey(key)), ',')
	}
}

func (w *members) microseconds(key string, d time.Duration) {
	if w.building || d%time.Microsecond != 0 {
		w.value(key, Float(float64(d)/1e3))
	} else {
		w.p.buf = append(strconv.AppendInt(w.appendKey(key), d.Microseconds(), 10), ',')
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
		w.value(key, Bool(true))
	}
}

// open starts a string that needs no escaping. Append to its result, and give that to close.
func (w *members) open(key string) []byte {
	if w.building {
		w.key = key
		return w.p.buf[:0]
	}
	return append(w.appendKey(key), '"')
}

func (w *members) close(b []byte) {
	if w.building {
		w.p.buf = b
		w.value(w.key, String(b))
	} else {
		w.p.buf = append(b, '"', ',')
	}
}

func (w *members) view(v decode.View) {
	if w.building {
		w.object = append(w.object, Member{"fields", Fields{v}}, Member{"meaning", Meaning{v}})
		return
	}
	p := w.p
	plan := w.p.plan(v.Layout())
	p.buf = append(p.buf, `"fields":{`...)
	if p.stenciled(&v, plan, formFields, 0) {
		p.buf = closeJSON(p.buf, '}')
	} else {
		p.buf = Fields{v}.appendJSON(p.buf[:len(p.buf)-1])
	}
	p.buf = append(p.buf, `,"meaning":{`...)
	if p.stenciled(&v, plan, formMeaning, 0) {
		p.buf = closeJSON(p.buf, '}')
	} else {
		p.buf = Meaning{v}.appendJSON(p.buf[:len(p.buf)-1])
	}
	p.buf = append(p.buf, ',')
}

func (w *members) records(f *Frame) {
	p := w.p
	if w.building {
		w.value("records", p.Contents(f, math.MaxInt))
		return
	}
	p.buf = append(w.appendKey("records"), '[')
	for _, record := range f.records(p) {
		p.buf = append(p.buf, '{')
		w.view(record)
		p.buf = append(closeJSON(p.buf, '}'), ',')
		p.spill()
	}
	p.buf = append(closeJSON(p.buf, ']'), ',')
}

// frameColumns are the same for every frame, so that a capture is one table.
const frameColumns = "frame,time,slid,dlid,sgid,dgid,route,class,method,attr,mod,tid,status,request,latency_us,summary,error\n"

func (f *Frame) csv(p *Printer) {
	m := f.MAD
	b := append(appendUint(p.buf, f.Number), ',')
	if !f.Time.IsZero() {
		b = p.appendTimestamp(b, f.Time)
	}
	b = appendUint(append(appendUint(append(b, ','), f.Src.LID), ','), f.Dst.LID)
	for _, gid := range [...]decode.GID{f.Src.GID, f.Dst.GID} {
		b = append(b, ',')
		if !gid.IsZero() {
			b = netip.AddrFrom16(gid).AppendTo(b)
		}
	}
	b = append(b, ',')
	if m.Route() != nil {
		b = append(appendRoute(append(b, '"'), m.Route()), '"')
	}
	b = append(append(append(append(append(b, ','), m.Class().String()...), ','), m.Method().String()...), ',')
	b = appendHex(append(appendUint(append(f.appendAttr(b), ','), m.Modifier()), ','), uint64(m.TID()), 16)
	b = append(appendUint(append(b, ','), m.Status()), ',')
	if f.Request != 0 {
		b = appendUint(b, f.Request)
	}
	b = append(b, ',')
	if f.Request != 0 && !f.Time.IsZero() {
		b = Float(float64(f.Latency) / 1e3).appendJSON(b)
	}
	p.buf = append(b, ',')
	start := len(p.buf)
	if len(m) >= decode.HeaderSize {
		f.details(&phrases{p: p}, m.RMPP())
	}
	cells := []string{csvText(string(p.buf[start:])), ""}
	if f.Err != nil {
		cells[1] = csvText(f.Err.Error())
	}
	p.buf = appendCSVRow(p.buf[:start], cells)
}
