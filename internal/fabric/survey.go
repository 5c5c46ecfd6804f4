package fabric

import (
	"context"
	"sync"
)

// Plan says what a survey reads beside the nodes and cables.
type Plan struct {
	// BothWays probes each cable between switches from both ends. Only that finds
	// two switches with one GUID, at one distance, whose cables do not clash.
	BothWays bool
	// Errors, if set, finds the ports with error counters above these thresholds.
	Errors *Thresholds
	// Saturated also finds those with any counter that has stopped at its maximum.
	Saturated bool
	// Managers asks each subnet manager for its state.
	Managers bool
	// Forwarding reads every switch's entries for the LIDs in use.
	Forwarding bool
	// Routes finds the LIDs that cannot be reached, so that [PMA.Sweep] sends them nothing. Errors implies it.
	Routes bool
}

// Checkup is the plan that [Fabric.Findings] needs.
func Checkup(thresholds *Thresholds) Plan {
	return Plan{BothWays: true, Errors: thresholds, Saturated: true, Managers: true, Forwarding: true}
}

// Survey is [Discover] and the rest of a plan, in one sweep.
func Survey(ctx context.Context, pma *PMA, plan Plan, progress Progress) (*Fabric, error) {
	f, err := discover(ctx, pma.client, plan.BothWays, progress)
	if err != nil {
		return nil, err
	}
	var managers sync.WaitGroup
	if plan.Managers {
		managers.Go(func() { f.Managers = f.askManagers(ctx, pma.client) })
	}
	if plan.Forwarding {
		f.readForwarding(ctx, pma.client, progress)
	}
	if plan.Routes || plan.Errors != nil {
		f.checkRoutes(ctx, pma.client, progress)
	}
	if plan.Errors != nil {
		f.checkErrors(ctx, pma, plan, progress)
	}
	managers.Wait()
	return f, f.localFailure(ctx, pma.client)
}
