package top

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model/topology"
	"madsh/internal/shell/screen"
)

// row is a port in one round.
type row struct {
	*counters.Track
	id         counters.PortID
	name, peer string
	isSpare    bool
}

// snapshot is a round with all that is worked out for every port, which is done in the background.
type snapshot struct {
	*counters.Round
	byID map[counters.PortID]*row
	// sorted has the rows in each order, and notable counts those that stand out in it.
	sorted  [numOrders][]*row
	notable [numOrders]int
	// inUse leaves out the spare ports. Of those in use, unrated answer but give no rate of data.
	inUse, unrated                  int
	nameWidth, portWidth, peerWidth int
}

func newSnapshot(round *counters.Round, namer fabric.Namer) *snapshot {
	s := &snapshot{Round: round, byID: make(map[counters.PortID]*row, len(round.Tracks))}
	rows := make([]*row, len(round.Tracks))
	for i, t := range round.Tracks {
		r := &row{Track: t, id: counters.IDOf(t.Port), name: namer.Node(t.Port.Node), isSpare: t.IsIdleSpare()}
		if t.Port.Peer != nil {
			r.peer = namer.Node(t.Port.Peer.Node)
		}
		rows[i] = r
		s.byID[r.id] = r
		s.nameWidth = max(s.nameWidth, screen.Width(brief(r.name)))
		s.portWidth = max(s.portWidth, screen.Width(t.Port.ShortName()))
		s.peerWidth = max(s.peerWidth, screen.Width(brief(r.peer)+peerPort(t.Port)))
		if !r.isSpare {
			s.inUse++
		}
		if !r.isSpare && t.Change != nil && t.Change.LowerBound&counters.Data != 0 {
			s.unrated++
		}
	}
	for o := range numOrders {
		s.sorted[o], s.notable[o] = o.sort(rows)
	}
	return s
}

// graphWidth returns how many columns a graph fills so far. The first round has no rates.
func (s *snapshot) graphWidth(room int) int {
	return max(min(room, s.Number-1, counters.HistoryLength), 0)
}

// peerOf returns the row at the other end of a row's cable, or nil.
func (s *snapshot) peerOf(r *row) *row {
	if r.Port.Peer == nil {
		return nil
	}
	return s.byID[counters.IDOf(r.Port.Peer)]
}

func peerPort(p *topology.Port) string {
	if p.Peer == nil {
		return ""
	}
	return "/" + strconv.Itoa(int(p.Peer.Number))
}

// order is a way to sort the ports. Those that rank the same are in the order of their names.
type order int

const (
	bySent order = iota
	byWait
	byErrors
	byAge
	byReceived
	byName
	numOrders
)

var orders = [numOrders]struct{ title, help string }{
	bySent:     {"Busiest", "the share of its link that a port sends"},
	byWait:     {"Congested", "PortXmitWait: ticks a second in which a port had data and could not send"},
	byErrors:   {"Errors", "errors since top began (+N), and then those from before"},
	byAge:      {"Stale", "the ports that do not answer"},
	byReceived: {"Receiving", "the share of its link that a port receives"},
	byName:     {"Name", "name, switches first"},
}

// rank is greater for a row that comes earlier. Notable rows are counted in the order's tab.
func (o order) rank(r *row) (first, second float64, isNotable bool) {
	rate := o.rate(r.Latest())
	switch o {
	case bySent, byReceived:
		return rankedUse(r, rate), ranked(rate), false
	case byWait:
		if r.Err == nil && !r.Has.Has(counters.PortXmitWait) {
			return -1, 0, false
		}
		return ranked(rate), 0, rate > 0
	case byErrors:
		return float64(r.NewErrors()), float64(r.Errors()), r.NewErrors() > 0 || r.Errors() > 0
	case byAge:
		if r.Err != nil {
			return 1, float64(r.Time.Unix()), true
		}
	}
	return 0, 0, false
}

// rankedUse puts a switch's port 0 last, since it has no link to fill.
func rankedUse(r *row, rate float64) float64 {
	switch {
	case r.Port.Number == 0:
		return -1
	case rate == 0:
		return 0
	}
	return ranked(share(r.Track, rate))
}

// ranked puts what is unknown before what is known to be zero.
func ranked(rate float64) float64 {
	if math.IsNaN(rate) {
		return math.SmallestNonzeroFloat64
	}
	return rate
}

func (o order) sort(rows []*row) (sorted []*row, notable int) {
	type entry struct {
		first, second float64
		index         int
	}
	entries := make([]entry, len(rows))
	for i, r := range rows {
		first, second, isNotable := o.rank(r)
		if o != byName && o != byErrors && r.IsDown() && r.Err == nil {
			first = -2
		} else if o != byName && o != byErrors && o != byAge && r.Err != nil {
			first = -1.5 // stale ports have an order of their own
		}
		entries[i] = entry{first, second, i}
		if isNotable && !r.isSpare {
			notable++
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.first, a.first), cmp.Compare(b.second, a.second), a.index-b.index)
	})
	sorted = make([]*row, len(rows))
	for i, e := range entries {
		sorted[i] = rows[e.index]
	}
	return sorted, notable
}

// rate returns the one of a round's rates that an order goes by.
func (o order) rate(p counters.Point) float64 {
	switch o {
	case byWait:
		return float64(p.Wait)
	case byErrors:
		return float64(p.Errors)
	case byReceived:
		return float64(p.Received)
	}
	return float64(p.Sent)
}

// series returns a port's last rates.
func (o order) series(t *counters.Track, count int) (values []float64) {
	for _, p := range t.History[max(len(t.History)-count, 0):] {
		values = append(values, o.rate(p))
	}
	return values
}

// peak returns the highest rate in some rows' graphs, so that they can share a scale.
func (o order) peak(rows []*row, width int) (peak float64) {
	for _, r := range rows {
		for _, value := range o.series(r.Track, width) {
			if value > peak {
				peak = value
			}
		}
	}
	return peak
}

// graph is a sparkline of what an order goes by. A full block is the link's rate, or for waits and errors the peak.
func (o order) graph(t *counters.Track, width int, peak float64) screen.Span {
	if o != byWait && o != byErrors {
		peak = t.Capacity
	}
	values := o.series(t, width)
	span := screen.Accent.Span(screen.Sparkline(values, width, peak))
	switch {
	case !slices.ContainsFunc(values, func(value float64) bool { return value > 0 }):
		span.Style = screen.Faint
	case o == byWait:
		span.Style = screen.Warning
	case o == byErrors:
		span.Style = screen.Bad
	}
	return span
}
