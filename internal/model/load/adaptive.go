package load

import (
	"madsh/decode"
	"madsh/internal/model"
)

// liveOthers returns the ports beside the static one that a LID may take. A switch does not choose a link that is down.
func liveOthers(v *model.Switch, lid decode.LID, static uint8) model.PortSet {
	others := v.Groups.Others(lid, static)
	for i := range others {
		others[i] &= v.Live[i]
	}
	return others
}

// followGroup adds a switch's other ports to what its static port gave. A route arrives only if every choice does,
// and is as long as the longest.
func (c *counter) followGroup(v *model.Switch, to destination, how outcome, hops int) (outcome, int) {
	for port := range liveOthers(v, to.lid, c.steps[v.Index].exit).All() {
		other, length := c.leave(v, port, to)
		hops = max(hops, length)
		if how != broken && other != arrives {
			how = other
		}
	}
	return how, hops
}

// spread shares what passes a switch evenly among its choices.
func (c *counter) spread(v *model.Switch, to destination) {
	at := &c.steps[v.Index]
	ports := liveOthers(v, to.lid, at.exit)
	ports.Add(at.exit)
	share := at.passing
	share.pairs /= float64(ports.Len())
	share.offered /= float64(ports.Len())
	for port := range ports.All() {
		c.send(v, port, share)
	}
}

// dealOut counts some LIDs by port as [exits] does, but gives one with a group to the port that has had fewest.
func (l *leaf) dealOut(lids []decode.LID) (counts [model.NoRoute + 1]int, known bool) {
	if l.Groups == nil {
		return exits(l.Switch, lids)
	}
	if l.dealt == nil {
		l.dealt = make([]int, len(counts))
	}
	for _, lid := range lids {
		exit, known := l.Table.Route(lid)
		_, why := l.Groups.Group(lid, exit)
		if !known || why != "" || l.Groups.Unfollowed.IsInUse() {
			return counts, false
		}
		for port := range liveOthers(l.Switch, lid, exit).All() {
			if l.dealt[port] < l.dealt[exit] {
				exit = port
			}
		}
		l.dealt[exit]++
		counts[exit]++
	}
	return counts, true
}
