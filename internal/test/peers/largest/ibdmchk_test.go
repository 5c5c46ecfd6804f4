package largest

import (
	"flag"
	"testing"

	"madsh/internal/model/topology"
	"madsh/internal/test/routetest"
)

var (
	slowEngines = flag.Bool("slow-engines", false, "also route with dfsssp and lash, which takes ten minutes")
	allSLs      = flag.Bool("all-sls", false, "with -slow-engines, give ibdmchk the SL of every pair, which takes longer")
)

func fabric(t *testing.T) *topology.Fabric {
	t.Helper()
	if testing.Short() {
		t.Skip("5,007 nodes take minutes")
	}
	return routetest.Public(t, "hdr-5007-nodes.topo.gz")
}

func TestRoutingVerdictsAreIbdmchks(t *testing.T) {
	if *slowEngines {
		t.Run("lash", func(t *testing.T) { compareWithSLs(t, "lash") })
		t.Run("dfsssp", func(t *testing.T) { compareWithSLs(t, "dfsssp") })
	}
	for _, c := range []struct {
		engine         string
		loops, hasGaps bool
	}{
		{engine: "minhop", loops: true},
		{engine: "updn"},
		{engine: "ftree", hasGaps: true},
	} {
		t.Run(c.engine, func(t *testing.T) {
			t.Parallel()
			r := routetest.Route(t, fabric(t), c.engine)
			ours, findings := r.Ours()
			theirs := r.Theirs()
			t.Logf("ibdmchk has %+v, and madsh the findings %v", theirs, findings)
			routetest.WantSameVerdict(t, ours, theirs)
			if theirs.HasLoop != c.loops || (theirs.Missing > 0) != c.hasGaps {
				t.Errorf("this case is meant to have %+v", c)
			}
			if !c.loops && !c.hasGaps {
				routetest.WantSoundRoutes(t, ours, findings)
			}
		})
	}
}

// compareWithSLs judges an engine that breaks cycles with SLs, which ibdmchk needs for all 18,839,940 pairs. Without
// them it finds the cycles, and that they make no loop rests on the engine's own guarantee.
func compareWithSLs(t *testing.T, engine string) {
	t.Parallel()
	r := routetest.Route(t, fabric(t), engine)
	ours, findings := r.Ours()
	theirs := r.Theirs()
	if !theirs.HasCycle {
		t.Error("this case is meant to have cycles for SLs to break")
	}
	theirs.HasLoop = *allSLs && r.HasLoopWithSLs()
	t.Logf("ibdmchk has %+v, and madsh the findings %v", theirs, findings)
	routetest.WantSameVerdict(t, ours, theirs)
	routetest.WantSoundRoutes(t, ours, findings)
}

func TestTheDemosRoutesGiveNoRoutingFinding(t *testing.T) { routetest.WantSoundDemo(t, fabric(t)) }
