package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// trapDelay is how soon a trap must follow an SMP to an unknown LID, to be taken as being about it.
const trapDelay = 100 * time.Millisecond

// keyFaults ties traps for bad keys to the requests that raised them.
type keyFaults struct {
	// recent has the frames of the last SMPs.
	recent []int
	// traps has the last finding for each port and violation counter.
	traps map[violation]*finding
}

type violation struct {
	port    *peer
	counter string
}

// violationCounters are the counters that rise with each trap.
var violationCounters = map[uint64]string{
	model.TrapBadMKey: "M_KeyViolations", model.TrapBadPKey: "P_KeyViolations",
	model.TrapSwitchPKey: "P_KeyViolations", model.TrapBadQKey: "Q_KeyViolations",
}

// droppedSMP is what a trap for a bad M_Key was about.
type droppedSMP struct {
	cause *finding
	// request is the SMP's frame, and key its M_Key. Both are zero if the capture lacks it.
	request int
	key     uint64
	method  decode.Method
}

func (v *Explain) noteSMP(f *frame.Frame, to *peer) {
	if w := v.wayTo(f, to); w.end != nil && f.MAD.AttrID() == model.NodeInfoID {
		w.end.lastTried = f.Number
	}
	const kept = 32
	k := &v.fabric.keys
	k.recent = append(k.recent[max(0, len(k.recent)+1-kept):], cmp.Or(f.Retry, f.Number))
}

// noteBadMKey finds the waiting SMP that a trap is about: its method and attribute, on its way to the trap's sender.
func (v *Explain) noteBadMKey(trap *frame.Frame, issuer *peer, cause *finding) {
	dropped := &droppedSMP{cause: cause, method: decode.Method(fieldNumber(trap, "Method"))}
	attr := decode.AttrID(fieldNumber(trap, "AttributeID"))
	for _, request := range slices.Backward(v.fabric.keys.recent) {
		t := v.waiting.get(request)
		if t == nil || t.request.MAD.Method() != dropped.method || t.request.MAD.AttrID() != attr ||
			len(t.request.MAD) < decode.Size {
			continue
		}
		lid := t.responder.lid
		if w := v.wayOf(t.request, t.responder); lid == 0 && w != nil {
			lid = w.end.port.LID
		}
		if lid == issuer.lid || lid == 0 && trap.Time.Sub(t.lastSent) < trapDelay {
			dropped.request = t.request.Number
			dropped.key = t.request.MAD.Key()
			v.history.of(t.responder).dropped = dropped
			v.history.of(issuer).dropped = dropped
			cause.dropped = cmp.Or(cause.dropped, dropped)
			return
		}
	}
}

// badKeyOf returns the finding of the trap that explains why an SMP was dropped, or nil. w may be nil.
func (v *Explain) badKeyOf(t *transaction, w *way) *incident {
	m := t.request.MAD
	if !m.Class().IsSMP() || len(m) < decode.Size || m.Method() > decode.MethodSet {
		return nil
	}
	dropped := v.history.of(t.responder).dropped
	if dropped == nil && w != nil && w.end.port.LID != 0 {
		dropped = v.history.of(v.peers.atLID(t.request, w.end.port.LID)).dropped
	}
	// A port that drops Sets may still answer Gets.
	if dropped == nil || m.Key() != dropped.key || m.Method() < dropped.method {
		return nil
	}
	return &dropped.cause.incident
}

func (v *Explain) whyBadMKey(f *finding) string {
	const advice = "; its sender lacks the fabric's M_Key, which madsh takes with --m-key"
	trap := f.sample.request.Number
	if f.dropped == nil {
		return fmt.Sprintf("the trap (%s) says so%s", v.cite(trap), advice)
	}
	return fmt.Sprintf("the %s in %s had the wrong M_Key, as the trap (%s) says%s",
		f.dropped.method, v.cite(f.dropped.request), v.cite(trap), advice)
}

// takeViolations is given a rise in a port's count of bad keys.
func (v *Explain) takeViolations(c *model.Change, t *transaction, by uint64) {
	port := t.responder
	if c.LID != 0 {
		port = v.peers.atLID(t.request, c.LID)
	}
	if trap := v.fabric.keys.traps[violation{port, c.What}]; trap != nil {
		trap.explain(risenCounters, c.Seen.Frame)
		return
	}
	counter := c.What
	describe := func(v *Explain, f *finding) (summary, cause string) {
		return fmt.Sprintf("%s of %s grew by %s", counter, v.nodeInSentence(f.at), render.Grouped(f.total)),
			possibly("the port's trap names the sender, in the subnet manager's log", map[string]string{
				"M_KeyViolations": "a tool or a second subnet manager sends it SMPs without the fabric's M_Key",
				"P_KeyViolations": "something sends to it in a partition that it is not in",
				"Q_KeyViolations": "something sends it datagrams with a stale queue pair number or Q_Key",
			}[counter])
	}
	key := findingKey{kind: kindKey, at: v.siteOf(c.Port), a: uint64(counter[0])}
	v.record(key, describe, t, c.Seen.Frame).total += by
}
