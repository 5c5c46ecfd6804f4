package fabric

import (
	"testing"

	"madsh/internal/test/fabrictest"
)

func TestRoutesPastTheLimitOfLossTestsAreCounted(t *testing.T) {
	onTopology(t, fabrictest.FatTree(4, 8), func(r rig) {
		w := &walk{Result: r.discover(), client: r.client}
		w.nodes[fabrictest.Named(w.Fabric, "host-2-4-4")].losses.Store(1)
		w.listLossy(r.Context())
		r.equal("problems after one loss", problems(w.Result), nil)
		for _, n := range w.nodes {
			n.losses.Store(1)
		}
		w.listLossy(r.Context())
		if len(w.Problems) != 1 || w.Problems[0].Kind != Untested {
			r.Errorf("after a loss at every node: %q", problems(w.Result))
		}
	})
}

func TestALossyRouteMayEndEarlyAtACableThatHasMoved(t *testing.T) {
	onTopology(t, fabrictest.FatTree(4, 8), func(r rig) {
		w := &walk{Result: r.discover(), client: r.client}
		far := fabrictest.Named(w.Fabric, "host-2-4-4")
		w.nodes[far].losses.Store(1)
		// The route's second cable now leads to an adapter, which lacks the port of the third.
		w.Origin.Peer.Node.Ports[w.nodes[far].route[1]].Peer = far.Port(1)
		w.listLossy(r.Context())
		r.equal("problems", problems(w.Result), nil)
	})
}
