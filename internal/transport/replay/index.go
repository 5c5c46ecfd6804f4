package replay

// index derives the SA's records, the cabling and each node's answers from the attempts. It stops early at the
// memory limit.
func (l *loader) index() {
	l.byTID = nil
	for id := tryID(1); id <= l.lastTry() && !l.isFull(); id++ {
		t := &l.tries[id]
		s := &l.scripts[t.script]
		s.heard = s.heard || t.reply != 0 || l.fates[id].failed != ""
		if t.isFinal {
			s.answer = id
		}
		if t.isFinal && t.isSA {
			l.keepRecords(id, l.outcomeOf(id).reply)
		}
	}
	for key, p := range l.places {
		for s := p.first; s != 0; s = l.scripts[s].nextAtPlace {
			if l.scripts[s].heard {
				p.answered = true
			} else {
				p.silences++
			}
		}
		l.places[key] = p
	}
	l.mapCables()
	l.mapLIDs()
	for s := 1; s < len(l.scripts) && !l.isFull(); s++ {
		l.noteWhatWasSaid(scriptID(s))
	}
	for v, w := range l.witness {
		v.states = []portState{{Port: l.infer(v, w)}}
	}
}
