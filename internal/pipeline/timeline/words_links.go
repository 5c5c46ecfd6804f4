package timeline

import (
	"fmt"

	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

func cable(e *event) string {
	if e.Peer == nil {
		return e.at.withPort()
	}
	return e.at.withPort() + " to " + e.peer.brief()
}

func linkWords(e *event) string {
	switch e.Kind {
	case model.LinkLost:
		return cable(e) + " went down"
	case model.LinkNew:
		return cable(e) + " came up"
	case model.Silent:
		return fmt.Sprintf("%v stopped answering behind %s, whose link was up", e.peer, e.at.withPort())
	}
	return cable(e) + " went down and came up again"
}

func (l *line) bounceWords() string {
	links := l.ofKind(model.LinkBounced)
	peers := few(links, func(e *entry) string {
		if e.at.node() == l.common.node() {
			return e.peer.String()
		}
		return e.at.String()
	})
	return fmt.Sprintf("%s of %v, to %s, went down and came up again",
		render.Count(len(links), "link"), l.common, peers)
}

func (l *line) flapWords() string {
	downs := 0
	var last *entry
	for _, e := range l.entries {
		if isLink(e.Kind) {
			last = e
		}
		if isLink(e.Kind) && e.Kind != model.LinkNew {
			downs++
		}
	}
	state := "up"
	if isLoss(last.Kind) {
		state = "down"
	}
	return fmt.Sprintf("%s kept changing: it went down %s and was last seen %s",
		cable(l.entries[0].event), render.Count(downs, "more time"), state)
}

func nodeVerb(e *event) string {
	switch {
	case e.Kind == model.NodeLost:
		return "is out of reach"
	case e.Again:
		return "is back"
	}
	return "is new"
}

// nodeWords tells of a node that a link brought for the first time. A known host goes and returns with its link.
func (l *line) nodeWords() (words []string) {
	for _, e := range l.ofKind(model.NodeNew) {
		if !e.Again {
			words = append(words, e.at.String()+" is new")
		}
	}
	return words
}

func (l *line) switchWords() string {
	var others []*entry
	nodes := map[*topology.Node]bool{}
	links := 0
	for _, e := range l.entries {
		if e.Kind == l.ofSwitch.Kind && e != l.ofSwitch {
			others = append(others, e)
			nodes[e.at.node()] = true
		} else if isLink(e.Kind) {
			links++
		}
	}
	sentence := fmt.Sprintf("switch %v %s", l.ofSwitch.at, nodeVerb(l.ofSwitch.event))
	if len(others) > 0 {
		sentence += fmt.Sprintf(", with %s (%s)", census(nodes, 0), few(others, func(e *entry) string {
			return e.at.String()
		}))
	}
	switch {
	case links == 0:
		return sentence
	case links == 1 && isLink(l.entries[0].Kind):
		return sentence + ": " + linkWords(l.entries[0].event)
	case l.ofSwitch.Kind == model.NodeNew:
		return fmt.Sprintf("%s: %s came up", sentence, render.Count(links, "link"))
	case len(l.ofKind(model.Silent)) > 0:
		return fmt.Sprintf("%s: it stopped answering on %s", sentence, render.Count(links, "link"))
	}
	return fmt.Sprintf("%s: %s to it went down", sentence, render.Count(links, "link"))
}
