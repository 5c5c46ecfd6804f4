package analysis

import (
	"fmt"
	"hash/crc32"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// The requests per second that make a storm: identical requests from one
// requester, SA queries from one requester, and SA queries from all requesters.
const (
	stormOfOneRequest   = 50
	stormOfOneRequester = 200
	stormOfAll          = 2000
)

// surveyInterval is how long a survey lasts, and how often a node may start one.
const surveyInterval = time.Minute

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
	all window
	// firstAtSA is the frame at which the first storm of SA queries starts, or 0.
	firstAtSA int
	surveys   map[decode.LID]*survey
}

// survey is a tool's reading of the whole fabric, such as a snapshot. It starts with the table of all nodes.
type survey struct {
	start time.Time
	// allowance is how many more queries it may make.
	allowance int
}

// noteSurvey looks at a table of NodeRecords. A survey may ask about each port twice, and about each pair of a
// small subnet's. One that asks more, or starts again at once, counts towards a storm.
func (s *storms) noteSurvey(f *frame.Frame, ports int) {
	const smallSubnet = 64
	if len(f.Asked) < decode.Size || f.Asked.Method() != decode.MethodGetTable || f.Asked.ComponentMask() != 0 {
		return
	}
	if last := s.surveys[f.Dst.LID]; last == nil || f.Time.Sub(last.start) >= surveyInterval {
		s.surveys[f.Dst.LID] = &survey{f.Time, 2*ports + smallSubnet*smallSubnet}
	}
}

// isSurvey counts a query against its sender's allowance, and reports whether it had one.
func (s *storms) isSurvey(f *frame.Frame) bool {
	own := s.surveys[f.Src.LID]
	if own == nil || own.allowance == 0 || f.Time.Sub(own.start) >= surveyInterval {
		return false
	}
	own.allowance--
	return true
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
		if class == decode.ClassSA && s.firstAtSA == 0 {
			s.firstAtSA = w.frame
		}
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
	if class != decode.ClassSA || isRepeated || s.isSurvey(f) {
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
			subject(r), v.about(r), render.Grouped(f.amount)),
		possibly("`transactions` shows the answers that it gets", "a program there has no cache",
			"it retries a refusal with no pause", "many processes there ask the same")
}

const (
	connecting = "a job asks for a path for each connection (a path cache such as ibacm takes that load off the SA)"
	seeStats   = "`stats` shows who asks what"
)

func describeOneRequester(v *Explain, f *finding) (summary, cause string) {
	const walking = "a program there walks the fabric one record at a time"
	cause = possibly(seeStats, walking, "it retries with no pause")
	if f.sample.request.Attribute == pathRecord().Attribute {
		cause = possibly(seeStats, connecting, walking)
	}
	return fmt.Sprintf("%s sent the SA up to %s queries in a second, such as %s",
		f.who.inSentence(v.Names), render.Grouped(f.amount), subject(f.sample.request)), cause
}

func describeAllRequesters(v *Explain, f *finding) (summary, cause string) {
	causes := []string{"the SM told all ports to register again, as after a restart", "many nodes booted at once"}
	if f.sample.request.Attribute == pathRecord().Attribute {
		causes = append(causes, connecting)
	}
	cause = possibly(seeStats, causes...)
	return fmt.Sprintf("the SA at %s got up to %s queries in a second from many nodes, such as %s",
		f.responders.inSentence(v.Names), render.Grouped(f.amount), subject(f.sample.request)), cause
}
