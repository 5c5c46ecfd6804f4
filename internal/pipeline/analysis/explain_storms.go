package analysis

import (
	"fmt"
	"hash/crc32"
	"time"

	"madsh/decode"
	"madsh/internal/render/frame"
)

// The requests per second that make a storm: identical requests from one
// requester, SA queries from one requester, and SA queries from all requesters.
const (
	stormOfOneRequest   = 50
	stormOfOneRequester = 200
	stormOfAll          = 2000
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
	// requests is indexed by a hash. A collision only restarts the count, which a real storm soon rebuilds.
	requests [4096]struct {
		hash uint32
		window
	}
	all         window
	hasOccurred bool
}

// checkStorms counts a request towards storms. Sweeps are fast by design, so outside the SA only repeats count.
func (v *Explain) checkStorms(f *frame.Frame, from, to *peer) {
	const attributeOffset = 16
	class := f.MAD.Class()
	s := &v.storms
	if f.Time.IsZero() || class == decode.ClassPing || class == decode.ClassCM || f.MAD.Method() == decode.MethodTrap ||
		f.MAD.Method() == decode.MethodReport {
		return
	}
	storm := func(key findingKey, describe describer, w *window, threshold int) {
		t := singleFrame(f, from, to)
		if int(w.count) == threshold {
			v.record(key, describe, t, w.frame).count += threshold - 2
		}
		found := v.record(key, describe, t, f.Number)
		found.amount = max(found.amount, uint64(w.count))
		s.hasOccurred = s.hasOccurred || class == decode.ClassSA
	}
	hash := crc32.Update(uint32(from.index*65599+to.index)<<8|uint32(class), crc32.IEEETable, f.MAD[attributeOffset:])
	same := &s.requests[hash%uint32(len(s.requests))]
	if same.hash != hash {
		same.hash = hash
		same.count = 0
	}
	// A snapped request may differ from the others in what is missing.
	isRepeated := len(f.MAD) >= decode.Size && same.add(f) >= stormOfOneRequest
	if isRepeated {
		storm(findingKey{kind: kindQueryStorm, who: from, about: topicOf(f.MAD)}, describeRepeatedRequest, &same.window,
			stormOfOneRequest)
	}
	if class != decode.ClassSA || isRepeated {
		return
	}
	if own := &v.history.of(from).saQueries; own.add(f) >= stormOfOneRequester {
		storm(findingKey{kind: kindQueryStorm, who: from, a: 1}, describeOneRequester, own, stormOfOneRequester)
	} else if s.all.add(f) >= stormOfAll {
		storm(findingKey{kind: kindQueryStorm, a: 2}, describeAllRequesters, &s.all, stormOfAll)
	}
}

func describeRepeatedRequest(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.request
	return fmt.Sprintf("%s sent %s the same %s%s over and over, up to %s times in a second",
			f.who.inSentence(v.Names), f.responders.inSentence(v.Names),
			subject(r), v.about(r), grouped(int(f.amount))),
		"a program there asks in a loop, with no cache, or with no pause after an answer that it does not like"
}

const pathCaches = "a job is setting up its connections, and asks for a path for each; " +
	"a path cache such as ibacm takes that load off the SA"

func describeOneRequester(v *Explain, f *finding) (summary, cause string) {
	cause = "a program there walks the fabric one record at a time, or retries with no pause; " +
		"`stats` shows what it asks"
	if f.sample.request.Attribute == known().path.Attribute {
		cause = pathCaches
	}
	return fmt.Sprintf("%s sent the SA up to %s queries in a second, such as %s",
		f.who.inSentence(v.Names), grouped(int(f.amount)), subject(f.sample.request)), cause
}

func describeAllRequesters(v *Explain, f *finding) (summary, cause string) {
	cause = "the SM has told all ports to register again, as after a restart or a handover, " +
		"or many nodes booted at once"
	if f.sample.request.Attribute == known().path.Attribute {
		cause = pathCaches
	}
	return fmt.Sprintf("the SA at %s got up to %s queries in a second from many nodes, such as %s",
		f.responders.inSentence(v.Names), grouped(int(f.amount)), subject(f.sample.request)), cause
}
