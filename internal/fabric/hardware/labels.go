package hardware

import (
	"context"
	"errors"

	"madsh/internal/model"
	"madsh/internal/model/topology"
)

// maxGap is how many local ports in a row may bring no new port before the search ends. No register lists them.
const maxGap = 64

var errNoLabels = errors.New("the switch lacks a register for labels")

// labelSearch is how far a switch's local ports have been asked which InfiniBand ports they are.
type labelSearch struct {
	local, lastUseful uint32
	err               error
}

// ReadLabel gives a port of the agent's switch its front-panel label, and goes on from where an earlier call stopped.
// A failure only leaves labels out, and nothing more is asked after it.
func (a *Agent) ReadLabel(ctx context.Context, p *topology.Port) {
	if a.search.err == nil {
		a.search.err = a.findLabel(ctx, p.Number)
	}
	a.Node.LabelPort(p)
}

func (a *Agent) findLabel(ctx context.Context, port uint8) error {
	if err := a.checkSupport(ctx); err != nil {
		return err
	}
	search := &a.search
	for a.Node.LocalPort(port) == 0 {
		if search.local >= min(search.lastUseful+maxGap, model.MaxLocalPort) {
			return nil
		}
		search.local++
		key := model.IBPortKey(search.local)
		if err := a.getForLabel(ctx, key); err != nil {
			return err
		}
		if _, isNew := a.Node.MapLocalPort(key); isNew {
			search.lastUseful = search.local
		}
	}
	return a.getForLabel(ctx, model.LabelKey(a.Node.LocalPort(port)))
}

func (a *Agent) getForLabel(ctx context.Context, key model.Key) error {
	if err := a.get(ctx, key); err != nil {
		return err
	}
	if a.Node.LacksRegister(key) {
		return errNoLabels
	}
	return nil
}
