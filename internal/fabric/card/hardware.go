package card

import (
	"context"
	"errors"

	"madsh/internal/fabric"
	"madsh/internal/fabric/hardware"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
)

// noRegistersError is a node that has not said that it has registers, which is no failure.
type noRegistersError struct{ error }

// readHardware leaves no gap for a node that has no registers.
func (r *Reader) readHardware(ctx context.Context, card *Card) {
	card.Hardware = &model.Node{Node: card.Node}
	if hardware.MayAsk(card.Node, card.End.Info) != nil {
		return
	}
	var ports []hardware.Port
	for _, p := range card.Ports {
		if p.Number > 0 && p.Info.Known() && p.HasCage() {
			ports = append(ports, hardware.Port{Port: p.Port, IsUp: p.Info.IsUp()})
		}
	}
	if r.checkAgent(ctx, card.End, card.Ports) != nil {
		card.End.miss(Registers, noRegistersError{hardware.ErrNoActiveLID})
		return
	}
	agent := hardware.Agent{Client: r.Walker.Client, Node: card.Hardware, LID: card.End.LID, Probes: &r.probes}
	switch err := agent.Read(ctx, hardware.OfNode|hardware.OfPorts|hardware.Labels, ports); {
	case err == nil, hardware.IsUnsupported(err):
	case errors.Is(err, hardware.ErrSilent), errors.Is(err, parallel.ErrIgnored), errors.Is(err, query.ErrNotRecorded):
		card.End.miss(Registers, noRegistersError{errors.New(fabric.HardwareReason(err))})
	default:
		card.End.miss(Registers, err)
	}
}
