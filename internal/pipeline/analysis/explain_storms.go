package analysis

import (
	"fmt"
	"hash/crc32"
	"time"

	"madsh/decode"
	"madsh/internal/render/frame"
)

// A storm is so many requests within a second: the very same one from one
// asker, SA queries from one asker, or SA queries from all together.
const (
	stormOfOneQuestion = 50
	stormOfOneAsker    = 200
	stormOfAll         = 2000
)

// window counts events in the second since the first of them.
type window struct {
	start int64
	count int32
	// frame is the first event's.
	frame int
}

func (w *window) add(f *frame.Frame) int {
	now := f.Time.UnixNano()
	if w.count == 0 || now < w.start || now-w.start >= int64(time.Second) {
		*w = window{start: now, frame: f.Number}
	}
	w.count++
	return int(w.count)
}

type storms struct {
	// questions is indexed by a hash. A storm soon takes its slot back from any question that shares it.
	questions [4096]struct {
		hash uint32
		window
	}
	all      window
	hasRaged bool
	table    *crc32.Table
}

// question counts a request towards storms. Sweeps and pings are quick by design, so only repeats count against them.
func (v *Explain) question(f *frame.Frame, from, to *peer) {
	const attributeOffset = 16
	class := f.MAD.Class()
	s := &v.storms
	if f.Time.IsZero() || class == decode.ClassPing || class == decode.ClassCM || f.MAD.Method() == decode.MethodTrap || f.MAD.Method() == decode.MethodReport {
		return
	}
	if s.table == nil {
		s.table = crc32.MakeTable(crc32.Castagnoli)
	}
	storm := func(key fold, tell teller, w *window, threshold int) {
		t := v.lone(f, from, to)
		if int(w.count) == threshold {
			v.note(key, tell, t, w.frame).count += threshold - 2
		}
		found := v.note(key, tell, t, f.Number)
		found.amount = max(found.amount, uint64(w.count))
		s.hasRaged = s.hasRaged || class == decode.ClassSA
	}
	hash := crc32.Update(uint32(from.index*65599+to.index)<<8|uint32(class), s.table, f.MAD[attributeOffset:])
	same := &s.questions[hash%uint32(len(s.questions))]
	if same.hash != hash {
		same.hash = hash
		same.count = 0
	}
	// A snapped request may differ from the others in what is missing.
	isRepeated := len(f.MAD) >= decode.Size && same.add(f) >= stormOfOneQuestion
	if isRepeated {
		storm(fold{kind: kindQueryStorm, who: from, about: topicOf(f.MAD)}, tellOneQuestion, &same.window, stormOfOneQuestion)
	}
	if class != decode.ClassSA || isRepeated {
		return
	}
	if own := &v.history.of(from).asking; own.add(f) >= stormOfOneAsker {
		storm(fold{kind: kindQueryStorm, who: from, a: 1}, tellOneAsker, own, stormOfOneAsker)
	} else if s.all.add(f) >= stormOfAll {
		storm(fold{kind: kindQueryStorm, a: 2}, tellAllAskers, &s.all, stormOfAll)
	}
}

func tellOneQuestion(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.request
	return fmt.Sprintf("%s sent %s the same %s%s over and over, up to %s times in a second", f.who.prose(v.Names), f.answerers.prose(v.Names),
			subject(r), v.about(r), grouped(int(f.amount))),
		"a program there asks in a loop, with no cache, or with no pause after an answer that it does not like"
}

const pathCaches = "a job is setting up its connections, and asks for a path for each; a path cache such as ibacm spares the SA"

func tellOneAsker(v *Explain, f *finding) (summary, cause string) {
	cause = "a program there walks the fabric one record at a time, or retries with no pause; `stats` shows what it asks"
	if f.sample.request.Attribute == known().path.Attribute {
		cause = pathCaches
	}
	return fmt.Sprintf("%s sent the SA up to %s queries in a second, such as %s", f.who.prose(v.Names), grouped(int(f.amount)), subject(f.sample.request)), cause
}

func tellAllAskers(v *Explain, f *finding) (summary, cause string) {
	cause = "the SM has told all ports to register again, as after a restart or a handover, or many nodes booted at once"
	if f.sample.request.Attribute == known().path.Attribute {
		cause = pathCaches
	}
	return fmt.Sprintf("the SA at %s got up to %s queries in a second from many nodes, such as %s", f.answerers.prose(v.Names), grouped(int(f.amount)), subject(f.sample.request)), cause
}
