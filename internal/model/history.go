package model

import (
	"madsh/decode"
	"madsh/internal/model/topology"
)

// History remembers when each thing last changed in a capture. Its memory grows with the fabric, not the capture.
// A nil History is empty.
type History struct {
	last   map[historyKey]lastChange
	routes map[routeBlock]*[LIDsInBlock]*Moment
}

type historyKey struct {
	kind Kind
	node decode.GUID
	port uint8
	what string
}

type lastChange struct {
	Moment
	after string
}

type routeBlock struct {
	node  decode.GUID
	block decode.LID
}

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{last: map[historyKey]lastChange{}, routes: map[routeBlock]*[LIDsInBlock]*Moment{}}
}

func keyAt(kind Kind, p *topology.Port, what string) historyKey {
	key := historyKey{kind: kind, what: what}
	if p != nil {
		key.node = p.Node.GUID
	}
	if p != nil && kind != NodeLost && kind != NodeNew && kind != Name {
		key.port = p.Number
	}
	return key
}

// Add is for [Tracker.Changed].
func (h *History) Add(c Change) {
	switch c.Kind {
	case Route:
		h.addRoutes(c)
	case Silent:
		c.Kind = LinkLost
		h.Add(c)
	case LinkLost, LinkNew, Rate:
		if c.Peer != nil {
			h.last[keyAt(c.Kind, c.Peer, "")] = lastChange{c.Seen, c.After}
		}
		h.last[keyAt(c.Kind, c.Port, "")] = lastChange{c.Seen, c.After}
	case NodeLost, NodeNew, LID, Name, PKey, QoS, Multicast, SM, Setting:
		if len(h.last) < maxFacts {
			h.last[keyAt(c.Kind, c.Port, c.What)] = lastChange{c.Seen, c.After}
		}
	}
}

func (h *History) addRoutes(c Change) {
	seen := c.Seen
	for _, route := range c.Routes {
		key := routeBlock{c.Port.Node.GUID, route.LID / LIDsInBlock}
		if h.routes[key] == nil {
			h.routes[key] = new([LIDsInBlock]*Moment)
		}
		h.routes[key][route.LID%LIDsInBlock] = &seen
	}
}

// at returns when a change of a kind that has no words last happened at a port or its node.
func (h *History) at(kind Kind, p *topology.Port) Moment {
	if h == nil {
		return Moment{}
	}
	return h.last[keyAt(kind, p, "")].Moment
}

// moment returns when something took the value that a change gives it.
func (h *History) moment(c Change) Moment {
	if h == nil {
		return Moment{}
	}
	if last := h.last[keyAt(c.Kind, c.Port, c.What)]; last.after == c.After {
		return last.Moment
	}
	return Moment{}
}

func (h *History) routeMoment(n *topology.Node, lid decode.LID) Moment {
	if h == nil {
		return Moment{}
	}
	if block := h.routes[routeBlock{n.GUID, lid / LIDsInBlock}]; block != nil && block[lid%LIDsInBlock] != nil {
		return *block[lid%LIDsInBlock]
	}
	return Moment{}
}
