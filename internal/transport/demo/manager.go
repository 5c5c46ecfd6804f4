package demo

import (
	"cmp"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/umad"
)

// smState is coded as in SMInfo.
type smState uint8

const (
	standby smState = iota + 2
	master
)

type manager struct {
	state    smState
	priority uint8
}

func (f *Network) manage(p *port, state smState, priority uint8) {
	if p.manager == nil {
		f.managers = append(f.managers, p)
	}
	p.manager = &manager{state, priority}
}

// master returns the port of the subnet manager that sweeps, or nil.
func (f *Network) master() *port {
	i := slices.IndexFunc(f.managers, func(p *port) bool { return p.manager.state == master })
	if i < 0 {
		return nil
	}
	return f.managers[i]
}

// assignLIDs gives the lowest free LIDs to the linked ports that have none.
func (f *Network) assignLIDs() error {
	var taken [1 << 16]bool
	for _, p := range f.ends {
		for lid := p.LID; p.HasLID(lid); lid++ {
			taken[lid] = true
		}
	}
	next := decode.LID(1)
	for _, p := range f.ends {
		if p.LID != 0 || !p.isUp() {
			continue
		}
		for taken[next] {
			next++
		}
		if !next.IsUnicast() {
			return errors.New("the fabric needs more than a subnet's 49,151 LIDs")
		}
		for _, plane := range p.planes() {
			plane.LID = cmp.Or(plane.LID, next)
		}
		p.LMC = 0
		taken[next] = true
	}
	return nil
}

// bringUp is the master's first sweep.
func (f *Network) bringUp() {
	f.sweep()
	if f.groups == nil {
		f.groups = []*group{broadcastGroup()}
	}
}

// settle lets the master react to links that have changed.
func (f *Network) settle() {
	if f.linksChanged {
		f.sweepAndReport()
	}
}

// sweep activates every port that the master can reach, and routes between them.
func (f *Network) sweep() {
	f.linksChanged = false
	sm := f.master()
	if sm == nil {
		return
	}
	for _, p := range f.ends {
		p.known = false
	}
	sm.known = true
	for queue := []*port{sm}; len(queue) > 0; queue = queue[1:] {
		end := queue[0]
		end.smLID = sm.LID
		end.node.stateChanged = false
		if end.node.isSwitch() {
			end.state = umad.PortActive
		}
		for _, p := range end.physical() {
			if p.peer == nil || !p.isUp() {
				continue
			}
			if !p.stuck && !p.peer.stuck && p.state != umad.PortActive {
				p.state = umad.PortActive
				p.neighborMTU = min(p.mtuCap, p.peer.mtuCap)
			}
			if next := p.peer.end(); !next.known {
				next.known = true
				queue = append(queue, next)
			}
		}
	}
	f.routes = f.computeRoutes()
	for _, g := range f.groups {
		g.tree = nil
	}
}

func (f *Network) fillSMInfo(info record, p *port) {
	info.set("GUID", uint64(p.GUID))
	info.set("ActCount", 1000+uint64(f.elapsed().Seconds()))
	info.set("Priority", uint64(p.manager.priority))
	info.set("SMState", uint64(p.manager.state))
}
