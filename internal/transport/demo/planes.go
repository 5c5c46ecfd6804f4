package demo

// planes returns the planes of an end port, or else the port alone.
func (p *port) planes() []*port {
	all := p.Planes()
	if all == nil {
		return []*port{p}
	}
	planes := make([]*port, len(all))
	for i, plane := range all {
		planes[i] = p.node.ports[plane.Number]
	}
	return planes
}

// planeAt returns the plane of an end port that is cabled to a switch, or else the port itself.
func (p *port) planeAt(sw *node) *port {
	if !p.node.MayHavePlanes() {
		return p
	}
	for _, plane := range p.planes() {
		if plane.isUp() && plane.peer.node == sw {
			return plane
		}
	}
	return p
}

// agents returns the plane that holds the agents above the SMA, which all planes of a port share.
func (p *port) agents() *port {
	if !p.node.MayHavePlanes() {
		return p
	}
	for _, plane := range p.planes() {
		if plane.manager != nil || plane.listeners != nil || plane.pong != "" {
			return plane
		}
	}
	return p
}
