package analysis

import (
	"errors"
	"fmt"
	"slices"

	"madsh/internal/pipeline/cm"
	"madsh/internal/render"
)

// gap is something that a view left out at one of its limits.
type gap struct {
	count int
	// noun is what is counted, and why the limit that was passed.
	noun, why string
}

func (g gap) String() string { return fmt.Sprintf("%s, %s", render.Count(g.count, g.noun), g.why) }

// gapsError returns an error that names the gaps, or nil if all their counts are zero.
func gapsError(gaps []gap) error {
	var errs []error
	for _, g := range gaps {
		if g.count > 0 {
			errs = append(errs,
				fmt.Errorf("not judged: %s; cut the capture into parts with `decode FILE -Y FILTER -w OUT`", g))
		}
	}
	return errors.Join(errs...)
}

// Gaps implements [View].
func (tr *tracker) Gaps() error { return gapsError(tr.connectionGaps()) }

func (tr *tracker) connectionGaps() []gap {
	why := fmt.Sprintf("whose connection began before the last %s communication IDs, or before the capture",
		render.Grouped(cm.MaxCommIDs))
	return []gap{{tr.connections.Untraced, "CM message", why}}
}

// Gaps implements [View]. There are none: what does not get its own row is counted under "others".
func (*Stats) Gaps() error { return nil }

// Gaps implements [View].
func (v *Explain) Gaps() error { return gapsError(v.gaps()) }

// allGaps returns the gaps that there are, with those of the stream.
func (v *Explain) allGaps() []gap {
	all := append([]gap{
		{v.notJudged, "request", "past a limit on how many may wait"},
		{v.tablesNotJudged, "table", "past a limit on how many may be under way"},
	}, v.gaps()...)
	return slices.DeleteFunc(all, func(g gap) bool { return g.count == 0 })
}

func (v *Explain) gaps() []gap {
	full := 0
	if v.model.Full {
		full = 1
	}
	return append(v.connectionGaps(),
		gap{v.unfollowed, "change", "past the " + render.Grouped(maxManagers) + " subnet managers that are followed"},
		gap{full, "fabric", "which is larger than the model can hold"},
		gap{v.unrecorded, "record", fmt.Sprintf("past the %s multicast groups or switches that are remembered",
			render.Grouped(maxRecords))},
		gap{v.ofOthers, "MAD", fmt.Sprintf("past the %s GIDs or routes that are told apart", render.Grouped(maxPeers))},
		gap{v.peers.withoutOrigin, "directed-route MAD", fmt.Sprintf("past the %s capturing ports that are told apart",
			render.Grouped(maxOrigins))},
	)
}

// Gaps implements [View].
func (v *Flow) Gaps() error {
	if v.truncated > 0 {
		return fmt.Errorf("the diagram lacks the start of %s, more than %s MADs before the one selected: "+
			"draw it whole with --frame %d",
			render.Count(v.truncated, "exchange"), render.Grouped(lookBack), v.firstTruncated)
	}
	return nil
}

// Gaps implements [View].
func (v *Transactions) Gaps() error {
	if v.outOfOrder > 0 {
		return errors.Join(v.tracker.Gaps(), fmt.Errorf("out of order: %s, because the 4 GiB reorder queue was full",
			render.Count(v.outOfOrder, "transaction")))
	}
	return v.tracker.Gaps()
}
