package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/pcap"
	"madsh/umad"
)

const (
	maxLocalPorts = 256
	maxNotices    = 100
)

// loader builds a Capture.
type loader struct {
	*Capture
	tracker model.Tracker
	cutoff  model.Cutoff
	// file is empty if the frames come from elsewhere.
	file *notedFile
	// indexBytes estimates the memory of everything but the messages.
	indexBytes, limit int

	// current is the port that the notes named last, and nil in other people's captures.
	current   *localPort
	byPort    map[string]*localPort
	byTID     map[uint32]attemptID
	portClues map[*localPort]*portClues
	snapped   int
	// dropped counts the notes that were too long to record.
	dropped int
}

func newLoader(name string, limit int, at model.At) *loader {
	return &loader{
		Capture: &Capture{
			name: name, attempts: make([]attempt, 1), histories: make([]history, 1), failures: map[attemptID]failure{},
			byKey: map[digest]historyID{}, byAttribute: map[attribute][]historyID{}, targets: map[digest]target{},
			unanswered: map[question]bool{}, deadEnds: map[*model.Port]bool{},
			records: map[decode.AttrID]*records{}, smpsPass: map[decode.LID]bool{}, isCut: !at.IsEnd(),
		},
		tracker: model.Tracker{Tables: true}, cutoff: model.Cutoff{At: at}, file: new(notedFile), limit: limit,
		byPort: map[string]*localPort{}, byTID: map[uint32]attemptID{}, portClues: map[*localPort]*portClues{},
	}
}

func load(stream io.Reader, name string, limit int, at model.At) (*Capture, error) {
	reader, err := pcap.NewReader(stream)
	if err != nil {
		return nil, err
	}
	l := newLoader(name, limit, at)
	l.file = openNoted(reader, limit)
	if err := l.readAll(l.file); err != nil {
		return nil, err
	}
	return l.Capture, nil
}

// readFrames takes the frames up to the cutoff. It returns io.EOF if nothing went wrong.
func (l *loader) readFrames(source capture.Source) error {
	// A recording's requests that have no answer timed out. Of others, only the frames that follow can tell.
	judges := l.isCut || !l.file.isRecording
	options := capture.Options{Abandoned: l.take, PortsApart: true, Unanswered: judges}
	frames := capture.NewStream(source, options)
	defer frames.Close()
	for f := new(capture.Frame); !l.cutoff.IsFound(); {
		if err := frames.Next(f); err != nil {
			return err
		}
		if len(f.MAD) > 0 && l.cutoff.IsPast(f.Number, f.Time) {
			continue
		}
		if err := l.applyNotes(f.Number); err != nil {
			return err
		}
		if !l.hasRoomFor(f.Message) {
			return errFull(fmt.Sprintf("by frame %d its answers take", f.Number), l.limit)
		}
		l.take(f)
		if len(l.localPorts) > maxLocalPorts {
			return fmt.Errorf("it was made at more than the limit of %d ports", maxLocalPorts)
		}
	}
	return io.EOF
}

// track shows a frame to the model. Counters are left out, since their readings are played in turn.
func (l *loader) track(f *capture.Frame) {
	if len(f.MAD) < decode.HeaderSize || f.MAD.Class() == decode.ClassPMA {
		return
	}
	if l.current != nil {
		f.Port = l.current.source // classic pcap has no field for it
	}
	l.tracker.Take(f)
}

func (l *loader) readAll(source capture.Source) error {
	err := l.readFrames(source)
	if !l.cutoff.IsFound() {
		err = cmp.Or(l.applyNotes(math.MaxInt), err)
	}
	_, isCut := errors.AsType[*pcap.FileError](err)
	switch outside := l.cutoff.Err(); {
	case outside != nil && (isCut || errors.Is(err, io.EOF)):
		return outside
	case isCut && !l.isEmpty():
		l.noticef("%s: %v; what comes before is replayed", l.name, err)
	case !errors.Is(err, io.EOF):
		return err
	case l.isEmpty() && l.snapped > 0:
		return errors.New("its MADs were captured without their data, so it has no answers to give")
	case l.isEmpty():
		return errors.New("it holds no queries or answers to replay; `decode FILE` shows what it has")
	case l.snapped > 0:
		l.noticef("%s: %d MADs were captured without all their data, and are left out", l.name, l.snapped)
	}
	if count := l.file.deframer.Unfollowed(); count > 0 {
		l.noticef("%s: past the limit on redirected queue pairs, %d of its redirections were "+
			"not followed, and a request that needs one fails as not recorded", l.name, count)
	}
	if l.dropped > 0 {
		l.noticef("%s: %v", l.name, errDropped(l.dropped))
	}
	if l.missing != "" {
		l.noticef("%s is an incomplete snapshot: %s", l.name, l.missing)
	}
	if l.tracker.Full {
		l.noticef("%s: it shows more of a fabric than the model's limits allow, and the rest is not recorded", l.name)
	}
	l.tracker.Finish()
	l.isSession = l.current != nil && !l.isCut
	l.index()
	if l.isFull() {
		return errFull("with their index, its answers take", l.limit)
	}
	return nil
}

func (l *loader) noticef(format string, args ...any) {
	l.notices = append(l.notices, fmt.Sprintf(format, args...))
}

func (l *loader) localPortOf(port string) *localPort {
	v := l.byPort[port]
	if v == nil {
		v = &localPort{number: len(l.localPorts), seenAs: port, source: port, entries: map[decode.LID]uint8{}}
		l.byPort[port] = v
		l.localPorts = append(l.localPorts, v)
	}
	return v
}

func (l *loader) take(f *capture.Frame) {
	l.track(f)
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
		v = l.guessLocalPort(f)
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

func (l *loader) ask(r request, f *capture.Frame) attemptID {
	id := l.lastAttempt() + 1
	key := r.key()
	s := l.byKey[key]
	if s == 0 {
		s = l.addHistory(r)
		l.byKey[key] = s
		l.histories[s].first = id
	} else {
		l.attempts[l.histories[s].last].next = id
	}
	l.histories[s].last = id
	if first := l.attemptAt(f.Retry); first != 0 {
		l.attempts[first].retry = id
	}
	if l.current != nil {
		l.byTID[uint32(r.mad.TID())] = id
	}
	// A frame can complete late. max keeps the attempts sorted by frame, for the search in attemptAt.
	l.attempts = append(l.attempts, attempt{
		history: s, frame: max(int32(f.Number), l.attempts[id-1].frame),
		timedOut: f.IsRequest() && f.Outcome() == capture.Unanswered,
	})
	return id
}

func (l *loader) addHistory(r request) historyID {
	s := historyID(len(l.histories))
	asked := l.messages.put(r.to, r.mad)
	l.histories = append(l.histories, history{asked: asked, localPort: uint16(r.localPort.number)})
	kind := attributeOf(r.mad)
	key := r.target()
	l.byAttribute[kind] = append(l.byAttribute[kind], s)
	p := l.targets[key]
	if p.last != 0 {
		l.histories[p.last].nextForTarget = s
	}
	l.targets[key] = target{first: cmp.Or(p.first, s), last: s}
	return s
}

// attemptAt returns the attempt that a frame began, or 0.
func (l *loader) attemptAt(frame int) attemptID {
	if frame == 0 {
		return 0
	}
	i, found := slices.BinarySearchFunc(l.attempts, int32(frame), func(t attempt, frame int32) int {
		return cmp.Compare(t.frame, frame)
	})
	if !found {
		return 0
	}
	return attemptID(i)
}

func (l *loader) answer(v *localPort, f *capture.Frame) {
	id := l.attemptAt(f.Request)
	isPaired := id != 0
	reply := f.Message
	// A reply that is too short to show its route can still be matched by its TID.
	id = cmp.Or(l.attempts[id].retry, id, l.byTID[uint32(reply.TID())])
	switch {
	case l.attempts[id].isValid:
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
	if failure := l.failures[id]; failure.cut != "" && f.MAD.RMPP().Version == 0 && len(f.MAD) > len(reply) {
		reply = f.MAD // as ibsim delivered it
	} else if failure.cut == "" && errors.Is(f.Err, capture.ErrIncomplete) {
		reason := strings.TrimPrefix(f.Err.Error(), "incomplete table: ")
		failure.cut = umad.ErrIncomplete.Error() + " in the capture: " + reason
		l.failures[id] = failure
		l.indexBytes += 2*entryCost + len(failure.cut)
	}
	t := &l.attempts[id]
	if t.late {
		return
	}
	if key := f.Asked.Key(); decode.IsStandIn(key) && reply.Class() != decode.ClassSA && reply.Key() != key {
		// An agent need not echo the key, and only its answer can tell a replay which one the session had.
		reply = slices.Clone(reply)
		reply.SetKey(key)
	}
	t.reply = l.messages.put(f.Src, reply)
	asked := f.Asked
	if !isPaired || len(asked) < decode.HeaderSize {
		asked = l.requestOf(t.history).mad
	}
	t.isValid = isValidReply(asked, reply)
	t.isFinal = t.isValid && reply.Status()&(decode.StatusBusy|decode.StatusRedirect) == 0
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
