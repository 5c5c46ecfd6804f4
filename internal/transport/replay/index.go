package replay

// index derives the SA's records, the cabling and each node's answers from the attempts. It stops early at the
// memory limit.
func (l *loader) index() {
	l.byTID = nil
	for id := attemptID(1); id <= l.lastTry() && !l.isFull(); id++ {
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
	for key, p := range l.targets {
		for s := p.first; s != 0; s = l.histories[s].nextForTarget {
			if l.histories[s].hasResult {
				p.answered = true
			} else {
				p.silences++
			}
		}
		l.targets[key] = p
	}
	l.mapCables()
	l.mapLIDs()
	for s := 1; s < len(l.histories) && !l.isFull(); s++ {
		l.noteWhatWasSaid(historyID(s))
	}
	for v, w := range l.portClues {
		v.states = []portState{{Port: l.inferPort(v, w)}}
	}
}
