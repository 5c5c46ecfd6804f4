package card

import (
	"context"

	"madsh/decode"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/ordered"
)

// readPeerLabels asks the switches at the far ends of a card's cables. Many cards lead to one switch, so its agent
// is kept.
func (r *Reader) readPeerLabels(ctx context.Context, card *Card) {
	var bySwitch ordered.Groups[decode.GUID, *Port]
	for _, p := range card.Ports {
		if p.peerEnd == nil || p.Peer.Node.Type != topology.Switch || hardware.MayAsk(p.Peer.Node, p.peerEnd) != nil {
			continue
		}
		bySwitch.Add(p.Peer.Node.GUID, p)
	}
	parallel.Each(ctx, len(bySwitch.Keys), hardware.MaxNodes, func(i int) {
		own := bySwitch.Values[bySwitch.Keys[i]]
		if agent := r.peerAgent(ctx, own); agent != nil {
			for _, p := range own {
				agent.ReadLabel(ctx, p.Peer)
			}
		}
	})
}

// peerAgent returns nil if the switch that some cables lead to cannot be asked at its LID.
func (r *Reader) peerAgent(ctx context.Context, cables []*Port) *hardware.Agent {
	end := &Port{Port: cables[0].Peer.EndPort(), Info: cables[0].peerEnd, isReached: true}
	r.mu.Lock()
	agent, isKnown := r.peers[end.Node.GUID]
	r.mu.Unlock()
	if isKnown {
		return agent
	}
	if r.checkAgent(ctx, end, cables) == nil {
		agent = &hardware.Agent{Client: r.Walker.Client, Node: &model.Node{Node: end.Node}, LID: end.LID, Probes: &r.probes}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.peers == nil {
		r.peers = map[decode.GUID]*hardware.Agent{}
	}
	r.peers[end.Node.GUID] = agent
	return agent
}
