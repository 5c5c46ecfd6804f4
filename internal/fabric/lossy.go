package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// A route that lost SMPs during a sweep is tested again, one SMP at a time.
const (
	lossTestSMPs   = 64
	lossTestLosses = 2
	// A good hop costs round trips, and a lossy one timeouts, so each has its own limit.
	maxTestedHops = 256
	maxLossyHops  = 16
)

// listLossy tries the routes that lost SMPs, a hop at a time, since the loss may
// have been anywhere along them. Hops behind a lossy one are not reported.
func (w *walk) listLossy(ctx context.Context) {
	var suspects []decode.Route
	for _, t := range w.Nodes {
		if n := w.nodes[t]; n.oldRoute != nil {
			suspects = append(suspects, n.oldRoute)
		} else if n.losses.Load() > 0 {
			suspects = append(suspects, n.route)
		}
	}
	slices.SortStableFunc(suspects, func(a, b decode.Route) int { return cmp.Compare(len(a), len(b)) })
	isLossy := map[string]bool{}
	lossyHops := 0
	var untried []decode.Route
	for _, suspect := range suspects {
		at := w.Origin
		for i, exit := range suspect {
			route := suspect[:i+1]
			lossy, tried := isLossy[string(route)]
			// A cable may have moved since the route was found.
			out := at.Node.Port(int(exit))
			if out == nil || out.Peer == nil || lossy {
				break
			}
			at = out.Peer
			if tried {
				continue
			}
			if len(isLossy) == maxTestedHops || lossyHops == maxLossyHops {
				untried = append(untried, suspect)
				break
			}
			sent, lost := w.testLoss(ctx, route)
			isLossy[string(route)] = lost == lossTestLosses
			if lost == lossTestLosses {
				lossyHops++
				w.Problems = append(w.Problems, Problem{
					Kind: Lossy, Ports: []*topology.Port{at}, Route: route,
					Err: fmt.Errorf("of %d SMPs sent one at a time along route %s, into its %s, %d got no answer",
						sent, route, at.Name(), lost),
				})
				break
			}
		}
	}
	if len(untried) > 0 {
		w.Problems = append(w.Problems, Problem{
			Kind: Untested, Route: untried[0],
			Err: fmt.Errorf("testing stopped after %d hops, which leaves out %d of the routes, such as %s",
				len(isLossy), len(untried), untried[0]),
		})
	}
}

func (w *walk) testLoss(ctx context.Context, route decode.Route) (sent, lost int) {
	for ; sent < lossTestSMPs && lost < lossTestLosses; sent++ {
		if _, err := w.client.Do(ctx, nodeInfoRequest(route)); errors.Is(err, umad.ErrTimeout) {
			lost++
		}
	}
	return sent, lost
}
