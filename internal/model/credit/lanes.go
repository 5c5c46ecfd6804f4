package credit

// lane is one VL of a channel. With an [Unknown] VL it may be any of them.
type lane struct {
	*channel
	vl uint8
}

// laneGraph is a dependency graph whose vertices are lanes.
type laneGraph struct {
	edges digraph
	lanes []lane
	// byChannel has each channel's vertices.
	byChannel [][]int32
}

func (l *laneGraph) vertex(c *channel, vl uint8) int32 {
	for _, v := range l.byChannel[c.id] {
		if l.lanes[v].vl == vl {
			return v
		}
	}
	v := int32(len(l.lanes))
	l.lanes = append(l.lanes, lane{c, vl})
	l.edges = append(l.edges, nil)
	l.byChannel[c.id] = append(l.byChannel[c.id], v)
	return v
}

// cycle returns a cycle of the dependencies that are proved. With guess, a turn that is not settled may also join any
// VL to any other, so that nil means that there is no loop.
func (s *search) cycle(guess, shortest bool) []lane {
	l := &laneGraph{byChannel: make([][]int32, len(s.channels))}
	turns := s.begun
	if guess {
		turns = s.cyclic
	}
	s.work += len(turns)
	isOpen := func(t *progress) bool { return guess && !t.isSettled }
	for _, t := range turns {
		if isOpen(t) {
			l.vertex(t.out, Unknown)
			continue
		}
		for _, p := range t.proofs {
			l.vertex(t.out, p.VL)
		}
	}
	for _, t := range turns {
		for _, from := range l.byChannel[t.in.id] {
			if isOpen(t) {
				l.edges[from] = append(l.edges[from], l.vertex(t.out, Unknown))
				continue
			}
			for _, p := range t.proofs {
				if vl := l.lanes[from].vl; vl == Unknown || vl == p.inVL {
					l.edges[from] = append(l.edges[from], l.vertex(t.out, p.VL))
				}
			}
		}
	}
	var cycle []lane
	for _, v := range l.edges.cycle(shortest) {
		cycle = append(cycle, l.lanes[v])
	}
	return cycle
}
