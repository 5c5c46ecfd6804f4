package capture

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// generated is a source of so many packets, a millisecond apart unless they have times.
type generated struct {
	count, number int
	packet        func(i int) decode.Packet
}

func (g *generated) Close() error { return nil }

func (g *generated) Next(f *Frame) error {
	if g.number == g.count {
		return io.EOF
	}
	f.Packet = g.packet(g.number)
	if g.number++; f.Time.IsZero() {
		f.Time = epoch.Add(time.Duration(g.number) * time.Millisecond)
	}
	f.Number = g.number
	return nil
}

func sourceOf(packets ...decode.Packet) Source {
	return &generated{count: len(packets), packet: func(i int) decode.Packet { return packets[i] }}
}

type failer interface{ Fatal(args ...any) }

func readAll(t failer, source Source, options Options) []*Frame {
	var frames []*Frame
	for stream, f := NewStream(source, options), new(Frame); ; {
		if err := stream.Next(f); errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, f.Clone())
	}
}

func mad(class decode.Class, method decode.Method, attr decode.AttrID, tid decode.TID) decode.MAD {
	m := decode.NewMAD(class, method, attr, 0)
	m.SetTID(tid)
	return m
}

func from(src, dst decode.LID, m decode.MAD) decode.Packet {
	return decode.Packet{Src: decode.Address{LID: src}, Dst: decode.Address{LID: dst}, MAD: m}
}

func seen(port string, direction decode.Direction, p decode.Packet) decode.Packet {
	p.Port, p.Direction = port, direction
	return p
}

func at(offset time.Duration, p decode.Packet) decode.Packet {
	p.Time = epoch.Add(offset)
	return p
}

const pathRecord = 0x35

func column[T any](frames []*Frame, get func(*Frame) T) []T {
	var values []T
	for _, f := range frames {
		values = append(values, get(f))
	}
	return values
}

func TestPairing(t *testing.T) {
	const any = decode.PermissiveLID
	get := mad(decode.ClassSA, decode.MethodGet, pathRecord, 7)
	reply, pma := get.Reply(0), mad(decode.ClassPMA, decode.MethodGet, 0x12, 7)
	routed := func(route ...uint8) decode.MAD {
		m := mad(decode.ClassSMP, decode.MethodGet, 0x11, 7)
		m.SetRoute(route)
		return m
	}
	message := func(attr decode.AttrID) decode.MAD { return mad(decode.ClassCM, decode.MethodSend, attr, 7) }
	trap, report := mad(decode.ClassSMP, decode.MethodTrap, 2, 0), mad(decode.ClassSA, decode.MethodReport, 2, 9)
	table := mad(decode.ClassSA, decode.MethodGetTable, pathRecord, 7)
	ack := table.Reply(0)
	ack.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPAck, Active: true, Segment: 1})

	for name, c := range map[string]struct {
		packets           []decode.Packet
		requests, retries []int
	}{
		"two hosts use one TID": {[]decode.Packet{from(4, 1, get), from(5, 1, get), from(1, 5, reply), from(1, 4, reply)}, []int{0, 0, 2, 1}, nil},
		"another host's answer": {[]decode.Packet{from(4, 1, get), from(1, 5, reply), from(2, 4, reply)}, []int{0, 0, 0}, nil},
		"another class":         {[]decode.Packet{from(4, 1, get), from(1, 4, pma.Reply(0))}, []int{0, 0}, nil},
		"unknown destination":   {[]decode.Packet{from(4, 0, get), from(1, 4, reply)}, []int{0, 1}, nil},
		"directed routes": {[]decode.Packet{
			from(any, any, routed(1)), from(any, any, routed(1, 2)), from(any, any, routed(1).Reply(0)), from(2, 3, routed(1, 2).Reply(0)),
		}, []int{0, 0, 1, 2}, nil},
		"retries, each answered": {[]decode.Packet{from(4, 1, get), from(4, 1, get), from(1, 4, reply), from(1, 4, reply)}, []int{0, 0, 1, 1}, []int{0, 1, 0, 0}},
		"a TID used again":       {[]decode.Packet{from(4, 1, get), from(1, 4, reply), from(4, 1, get), from(1, 4, reply)}, []int{0, 1, 0, 3}, nil},
		"trap":                   {[]decode.Packet{from(2, 1, trap), from(1, 2, trap.Reply(0))}, []int{0, 1}, nil},
		"report":                 {[]decode.Packet{from(1, 4, report), from(4, 1, report.Reply(0))}, []int{0, 1}, nil},
		"an ACK answers nothing": {[]decode.Packet{from(4, 1, table), from(1, 4, ack), from(1, 4, table.Reply(0))}, []int{0, 0, 1}, nil},
		"connection": {[]decode.Packet{
			from(4, 5, message(cm.REQ)), from(5, 4, message(cm.MRA)), from(5, 4, message(cm.REP)), from(5, 4, message(cm.REP)), from(4, 5, message(cm.RTU)),
		}, []int{0, 1, 1, 0, 3}, []int{0, 0, 0, 3, 0}},
		"a DREP answers no REQ": {[]decode.Packet{from(4, 5, message(cm.REQ)), from(5, 4, message(cm.DREP))}, []int{0, 0}, nil},
		"seen at both ends": {[]decode.Packet{
			seen("a", decode.Sent, from(4, 1, get)), seen("b", decode.Received, from(4, 1, get)),
			seen("b", decode.Sent, from(1, 4, reply)), seen("a", decode.Received, from(1, 4, reply)),
		}, []int{0, 0, 1, 0}, nil},
	} {
		frames := readAll(t, sourceOf(c.packets...), Options{})
		if got := column(frames, func(f *Frame) int { return f.Request }); !slices.Equal(got, c.requests) {
			t.Errorf("%s: requests %v, want %v", name, got, c.requests)
		}
		if c.retries == nil {
			c.retries = make([]int, len(frames))
		}
		if got := column(frames, func(f *Frame) int { return f.Retry }); !slices.Equal(got, c.retries) {
			t.Errorf("%s: retries %v, want %v", name, got, c.retries)
		}
		for _, f := range frames {
			if f.Request != 0 && (f.Latency != time.Duration(f.Number-f.Request)*time.Millisecond || !slices.Equal(f.Asked, frames[f.Request-1].MAD)) {
				t.Errorf("%s: frame %d has latency %v, or the wrong request's bytes", name, f.Number, f.Latency)
			}
		}
	}
}

func TestRedirect(t *testing.T) {
	first, second := mad(decode.ClassPMA, decode.MethodGet, 0x12, 1), mad(decode.ClassPMA, decode.MethodGet, 0x12, 2)
	frames := readAll(t, sourceOf(from(4, 2, first), from(2, 4, first.Reply(decode.StatusRedirect)), from(4, 7, second), from(7, 4, second.Reply(0))), Options{})
	if frames[1].Attribute.Name() != "ClassPortInfo" || frames[2].Redirect != 2 || frames[3].Request != 3 {
		t.Errorf("the redirect carries %s, and the next frames are %+v and %+v", frames[1].Attribute.Name(), frames[2], frames[3])
	}
}

func TestFates(t *testing.T) {
	get := func(tid decode.TID) decode.MAD { return mad(decode.ClassSA, decode.MethodGet, pathRecord, tid) }
	frames := readAll(t, sourceOf(
		at(0, from(4, 1, get(1))),
		at(time.Second, from(4, 1, get(2))), at(2*time.Second, from(4, 1, get(2))), at(2*time.Second, from(1, 4, get(2).Reply(0))),
		at(8*time.Second, from(4, 1, get(3))), at(9*time.Second, from(4, 1, get(3))),
		at(9*time.Second, from(4, 1, get(4))),
	), Options{Unanswered: true})
	got := column(frames, func(f *Frame) [2]bool { return [2]bool{f.Unanswered, f.CutOff} })
	if want := [][2]bool{{true, false}, {}, {}, {}, {true, false}, {true, false}, {true, true}}; !slices.Equal(got, want) {
		t.Errorf("unanswered and cut off: %v, want %v", got, want)
	}
}

// quiet is a live source that gives one request, and then nothing until it is closed.
type quiet struct {
	Source
	closed chan struct{}
}

func (q quiet) Close() error { close(q.closed); return nil }

func (q quiet) Next(f *Frame) error {
	err := q.Source.Next(f)
	if err != nil {
		<-q.closed
	}
	return err
}

func TestALiveRequestIsLetGoInSilence(t *testing.T) {
	source := quiet{sourceOf(from(4, 1, mad(decode.ClassSA, decode.MethodGet, pathRecord, 1))), make(chan struct{})}
	stream := NewStream(source, Options{Unanswered: true, Live: true, Timeout: 60 * time.Millisecond})
	defer stream.Close()
	var f Frame
	if err := stream.Next(&f); err != nil || !f.Unanswered || f.CutOff {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestFloodsAreBounded(t *testing.T) {
	segment := wholeTable(1, 64, 100).Segments()[0]
	for name, m := range map[string]decode.MAD{"requests": mad(decode.ClassSA, decode.MethodGet, pathRecord, 0), "tables": segment} {
		const count, maxBytes = 100_000, 40 << 20
		marked := 0
		stream := NewStream(&generated{count: count, packet: func(i int) decode.Packet {
			m.SetTID(decode.TID(i / 100)) // so that TIDs collide too
			return at(0, from(decode.LID(2+i%100), 1, m))
		}}, Options{Unanswered: true, LookAhead: true, Abandoned: func(*Frame) { marked++ }})
		for f := new(Frame); stream.Next(f) == nil; {
			if f.Unanswered || errors.Is(f.Err, ErrIncomplete) {
				marked++
			}
			if f.Number == count*3/4 {
				var memory runtime.MemStats
				runtime.GC()
				if runtime.ReadMemStats(&memory); memory.HeapAlloc > maxBytes {
					t.Errorf("%s: %d bytes in use", name, memory.HeapAlloc)
				}
			}
		}
		if marked != count {
			t.Errorf("%s: %d of %d are marked", name, marked, count)
		}
	}
}

func TestTheCommonPathAllocatesNothing(t *testing.T) {
	get := mad(decode.ClassSA, decode.MethodGetTable, pathRecord, 1)
	mads := append([]decode.MAD{get}, wholeTable(1, 64, 10).Segments()...)
	stream := NewStream(&generated{count: -1, packet: func(i int) decode.Packet {
		m := mads[i%len(mads)]
		if m.SetTID(decode.TID(i / len(mads))); m.IsResponse() {
			return from(1, 4, m)
		}
		return from(4, 1, m)
	}}, Options{Unanswered: true, LookAhead: true})
	var f Frame
	read := func() {
		for range 10 * maxFinished {
			_ = stream.Next(&f)
		}
	}
	read()
	if allocations := testing.AllocsPerRun(2, read); allocations > 10 {
		t.Errorf("%v allocations for %d MADs", allocations, 10*maxFinished)
	}
}

func TestMergeOrdersByTime(t *testing.T) {
	send := func(ms time.Duration) decode.Packet {
		return at(ms*time.Millisecond, from(1, 2, mad(9, decode.MethodSend, 1, decode.TID(ms))))
	}
	frames := readAll(t, Merge(sourceOf(send(1), send(4)), sourceOf(), sourceOf(send(2), send(3), send(5))), Options{})
	for i, f := range frames {
		if f.Number != i+1 || f.MAD.TID() != decode.TID(i+1) || len(frames) != 5 {
			t.Errorf("frame %d of %d is number %d, from time %d", i+1, len(frames), f.Number, f.MAD.TID())
		}
	}
}
