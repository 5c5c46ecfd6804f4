package replay

import (
	"cmp"

	"madsh/decode"
	"madsh/internal/model/smp"
)

// index derives the SA's records, the silences and the local ports from the attempts. It stops early at the memory
// limit.
func (l *loader) index() {
	l.byTID = nil
	for id := attemptID(1); id <= l.lastAttempt() && !l.isFull(); id++ {
		t := &l.attempts[id]
		s := &l.histories[t.history]
		s.hasResult = s.hasResult || t.reply != 0 || l.failures[id].failed != ""
		if t.isFinal {
			s.answer = id
		}
		if t.isFinal && t.isSA {
			l.keepRecords(id, l.outcomeOf(id).reply)
		}
	}
	for _, v := range l.localPorts {
		origin, subnet := l.tracker.Source(v.source)
		v.subnet = subnet
		v.origin = cmp.Or(v.origin, origin)
	}
	for _, s := range l.byAttribute[attributeOf(smp.NodeInfo().NewMAD(decode.MethodGet, 0))] {
		l.noteEntry(s)
	}
	for key, p := range l.targets {
		for s := p.first; s != 0; s = l.histories[s].nextForTarget {
			p.answered = p.answered || l.histories[s].hasResult
			if l.wasNeverAnswered(s) {
				p.silences++
				l.noteSilence(s)
			}
		}
		l.targets[key] = p
	}
	for v, w := range l.portClues {
		v.states = []portState{{Port: l.inferPort(v, w)}}
	}
}

// wasNeverAnswered is false of a request whose answer may lie beyond the capture's end.
func (c *Capture) wasNeverAnswered(id historyID) bool {
	s := &c.histories[id]
	return id != 0 && !s.hasResult && (c.isSession || c.attempts[s.first].timedOut || c.attempts[s.last].timedOut)
}
