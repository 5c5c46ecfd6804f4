package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/pcap"
	"madsh/umad"
)

const (
	maxVantages = 256
	maxNotices  = 100
)

// loader builds a Capture. It is also the source of the capture's frames, so that it sees the notes in order.
type loader struct {
	*Capture
	reader   *pcap.Reader
	deframer pcap.Deframer
	// indexBytes estimates the memory of everything but the messages.
	held, limit int

	// current is the port that the notes named last, and nil in other people's captures.
	current *vantage
	byPort  map[string]*vantage
	byTID   map[uint32]tryID
	witness map[*vantage]*witness
	snapped int
	// dropped counts the notes that were too long to record.
	dropped int
}

func load(stream io.Reader, name string, limit int) (*Capture, error) {
	reader, err := pcap.NewReader(stream)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Capture: &Capture{
			name: name, tries: make([]try, 1), scripts: make([]script, 1), fates: map[tryID]fate{},
			byKey: map[digest]scriptID{}, byAttribute: map[attribute][]scriptID{},
			places: map[digest]place{}, said: map[digest]tryID{},
			records: map[decode.AttrID]*records{}, smpsPass: map[decode.LID]bool{},
		},
		reader: reader, limit: limit,
		byPort: map[string]*vantage{}, byTID: map[uint32]tryID{}, witness: map[*vantage]*witness{},
	}
	frames := capture.NewStream(l, capture.Options{Abandoned: l.take})
	for f := new(capture.Frame); ; {
		if err = frames.Next(f); err != nil {
			break
		}
		if !l.hasRoomFor(f.Message) {
			return nil, l.errFull(fmt.Sprintf("by frame %d its answers take", f.Number))
		}
		l.take(f)
		if len(l.vantages) > maxVantages {
			return nil, fmt.Errorf("it was made at more than the limit of %d ports", maxVantages)
		}
	}
	_, isCut := errors.AsType[*pcap.FileError](err)
	switch {
	case isCut && !l.isEmpty():
		l.noticef("%s: %v; what comes before is replayed", name, err)
	case !errors.Is(err, io.EOF):
		return nil, err
	case l.isEmpty() && l.snapped > 0:
		return nil, errors.New("its MADs were captured without their data, so it has no answers to give")
	case l.isEmpty():
		return nil, errors.New("it holds no queries or answers to replay; `decode FILE` shows what it has")
	case l.snapped > 0:
		l.noticef("%s: %d MADs were captured without all their data, and are left out", name, l.snapped)
	}
	if count := l.deframer.Unfollowed(); count > 0 {
		l.noticef("%s: past the limit on redirected queue pairs, %d of its redirections were "+
			"not followed, and a request that needs one fails as not recorded", name, count)
	}
	if l.dropped > 0 {
		l.noticef("%s: %v", name, errDropped(l.dropped))
	}
	if l.missing != "" {
		l.noticef("%s is an incomplete snapshot: %s", name, l.missing)
	}
	l.index()
	if l.isFull() {
		return nil, l.errFull("with their index, its answers take")
	}
	return l.Capture, nil
}

func (l *loader) noticef(format string, args ...any) {
	l.notices = append(l.notices, fmt.Sprintf(format, args...))
}

func (l *loader) vantageOf(port string) *vantage {
	v := l.byPort[port]
	if v == nil {
		v = &vantage{number: len(l.vantages), seenAs: port}
		v.layout = layout{
			switches: map[decode.GUID]*node{}, byLID: map[decode.LID]arrival{}, bases: map[decode.LID]decode.LID{},
		}
		l.byPort[port] = v
		l.vantages = append(l.vantages, v)
	}
	return v
}

func (l *loader) take(f *capture.Frame) {
	m := f.Message
	switch isForeign := l.current == nil; {
	case len(m) < decode.HeaderSize || f.Duplicate && !f.IsResponse() || m.Method() == decode.MethodSend:
		return
	case isForeign && errors.Is(f.Err, capture.ErrSnapped):
		l.snapped++
		return
	case m.Class() == decode.ClassDirectedSMP && f.Direction != 0 && m.IsResponse() == (f.Direction == decode.Sent):
		return // another port's SMP, whose route starts elsewhere
	}
	v := l.current
	if v == nil {
		v = l.guessVantage(f)
	}
	switch {
	case v == nil:
	case f.IsRequest():
		to := f.Dst
		// An unprivileged sniffer does not see a request's destination. It is then taken from the answer.
		if to.LID != 0 || !to.GID.IsZero() || m.Class() == decode.ClassDirectedSMP {
			l.ask(request{v, to, m}, f)
		}
	case f.IsResponse():
		l.answer(v, f)
	}
}

func (l *loader) ask(r request, f *capture.Frame) tryID {
	id := l.lastTry() + 1
	key := r.key()
	s := l.byKey[key]
	if s == 0 {
		s = l.addScript(r)
		l.byKey[key] = s
		l.scripts[s].first = id
	} else {
		l.tries[l.scripts[s].last].next = id
	}
	l.scripts[s].last = id
	if first := l.tryAt(f.Retry); first != 0 {
		l.tries[first].repeat = id
	}
	if l.current != nil {
		l.byTID[uint32(r.mad.TID())] = id
	}
	// A frame can complete late. max keeps the attempts sorted by frame, for the search in attemptAt.
	l.tries = append(l.tries, try{script: s, frame: max(int32(f.Number), l.tries[id-1].frame)})
	return id
}

func (l *loader) addScript(r request) scriptID {
	s := scriptID(len(l.scripts))
	l.scripts = append(l.scripts, script{asked: l.messages.put(r.to, r.mad), vantage: uint16(r.vantage.number)})
	kind := attributeOf(r.mad)
	key := r.place()
	l.byAttribute[kind] = append(l.byAttribute[kind], s)
	p := l.places[key]
	if p.last != 0 {
		l.scripts[p.last].nextAtPlace = s
	}
	l.places[key] = place{first: cmp.Or(p.first, s), last: s}
	return s
}

// tryAt returns the try that a frame began, or 0.
func (l *loader) tryAt(frame int) tryID {
	if frame == 0 {
		return 0
	}
	i, found := slices.BinarySearchFunc(l.tries, int32(frame), func(t try, frame int32) int {
		return cmp.Compare(t.frame, frame)
	})
	if !found {
		return 0
	}
	return tryID(i)
}

func (l *loader) answer(v *vantage, f *capture.Frame) {
	id := l.tryAt(f.Request)
	reply := f.Message
	// A reply that is too short to show its route can still be matched by its TID.
	id = cmp.Or(l.tries[id].repeat, id, l.byTID[uint32(reply.TID())])
	switch {
	case l.tries[id].fits:
		return
	case id != 0:
	case f.Duplicate || errors.Is(f.Err, capture.ErrSnapped):
		return
	case len(f.Asked) >= decode.Size:
		id = l.ask(request{v, f.Src, f.Asked}, f)
	case reply.Class() == decode.ClassSA:
		l.keepRecords(0, reply)
		return
	case reply.Method() == decode.MethodGetResp && reply.Status() == 0:
		// The request was not captured, but a node's answer repeats the question.
		asked := slices.Clone(reply)
		asked.SetMethod(decode.MethodGet)
		id = l.ask(request{v, f.Src, asked}, f)
	default:
		return
	}
	if fate := l.fates[id]; fate.cut != "" && f.MAD.RMPP().Version == 0 && len(f.MAD) > len(reply) {
		reply = f.MAD // as ibsim delivered it
	} else if fate.cut == "" && errors.Is(f.Err, capture.ErrIncomplete) {
		reason := strings.TrimPrefix(f.Err.Error(), "incomplete table: ")
		fate.cut = umad.ErrIncomplete.Error() + " in the capture: " + reason
		l.fates[id] = fate
		l.held += 2*entryCost + len(fate.cut)
	}
	t := &l.tries[id]
	if t.late {
		return
	}
	if key := f.Asked.Key(); decode.IsStandIn(key) && reply.Class() != decode.ClassSA && reply.Key() != key {
		// An agent need not echo the key, and only its answer can tell a replay which one the session had.
		reply = slices.Clone(reply)
		reply.SetKey(key)
	}
	t.reply = l.messages.put(f.Src, reply)
	t.fits = isValidReply(l.requestOf(t.script).mad, reply)
	t.isFinal = t.fits && reply.Status()&(decode.StatusBusy|decode.StatusRedirect) == 0
	t.isSA = reply.Class() == decode.ClassSA
}

// isValidReply reports whether a client would accept a reply as a request's answer.
func isValidReply(asked, reply decode.MAD) bool {
	if reply.Status() != 0 || reply.IsTable() || reply.Method() == decode.MethodTrapRepress {
		return true
	}
	need := reply.Class().DataOffset()
	if attr := decode.Builtin().Of(reply); attr != nil {
		need = min(attr.Start()+attr.Size(), decode.Size)
	}
	return len(reply) >= need && reply.Method() == asked.Method().Response() && reply.AttrID() == asked.AttrID() &&
		(!asked.Class().IsSMP() || reply.Modifier() == asked.Modifier())
}
