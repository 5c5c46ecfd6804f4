package demo

import (
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/umad"
)

const maxSubscriptions = 10_000

// subscription is a port's InformInfo, with the QPN from which it came.
type subscription struct {
	port *port
	info record
}

// subscribe serves a Set of InformInfo. As in OpenSM, only the same fields from the same port end a subscription.
func (f *Network) subscribe(q *query) decode.Status {
	const firstKeyTrap, lastKeyTrap = 256, 259
	info := record{q.attribute.Over(slices.Clone(q.want.Bytes()))}
	isWanted := info.get("Subscribe") != 0
	trap := info.get("TrapNumber")
	if !q.trusted && info.get("IsGeneric") != 0 && trap >= firstKeyTrap && trap <= lastKeyTrap {
		return decode.StatusRequestInvalid
	}
	q.add(info)
	info.set("Subscribe", 1)
	if isWanted {
		info.set("QPN", 1)
	}
	i := slices.IndexFunc(f.subscriptions, func(s subscription) bool {
		return s.port == q.from && slices.Equal(s.info.Bytes(), info.Bytes())
	})
	switch {
	case !isWanted && i < 0:
		return decode.StatusRequestInvalid
	case !isWanted:
		f.subscriptions = slices.Delete(f.subscriptions, i, i+1)
	case i < 0 && len(f.subscriptions) == maxSubscriptions:
		return decode.StatusNoResources
	case i < 0:
		f.subscriptions = append(f.subscriptions, subscription{q.from, info})
	}
	return 0
}

func (f *Network) findSubscriptions(q *query) {
	for _, s := range f.subscriptions {
		if !q.sees(s.port) || q.want.asks("SubscriberGID") && q.want.gid("SubscriberGID") != s.port.gid() {
			continue
		}
		r := q.blank()
		r.setGID("SubscriberGID", s.port.gid())
		copy(r.nested("InformInfo").Bytes(), s.info.Bytes())
		if !q.trusted {
			r.set("QPN", 0)
		}
		q.add(r)
	}
}

// sweepAndReport sweeps, and tells subscribers of the switches whose links changed and the ports that came or went.
func (f *Network) sweepAndReport() {
	type before struct{ known, changed bool }
	was := map[*port]before{}
	for _, p := range f.ends {
		was[p] = before{p.known, p.node.stateChanged}
	}
	f.sweep()
	for _, p := range f.ends {
		switch {
		case p.known && !was[p].known:
			f.report(model.TrapInService, p)
		case !p.known && was[p].known:
			f.report(model.TrapOutOfService, p)
		case p.known && was[p].changed && p.node.isSwitch():
			f.report(model.TrapLinkState, p)
		}
	}
}

// report sends a trap about a port to those who have subscribed to it. It sends once, whatever they answer.
func (f *Network) report(trap uint64, about *port) {
	const urgent, subnetManagement, bySwitch, byManager, all = 1, 3, 2, 4, 0xffff
	sm := f.master()
	if sm == nil {
		return
	}
	a := decode.MustAttribute(decode.ClassSA, "Notice")
	m := a.NewMAD(decode.MethodReport, 0)
	notice := record{a.Over(m[a.Start():][:a.Size()])}
	notice.set("IsGeneric", 1)
	notice.set("TrapNumber", trap)
	issuer := sm
	if trap == model.TrapLinkState {
		issuer = about
		notice.set("Type", urgent)
		notice.set("ProducerType", bySwitch)
		notice.set("LinkStateChange.LIDADDR", uint64(about.LID))
	} else {
		notice.set("Type", subnetManagement)
		notice.set("ProducerType", byManager)
		notice.setGID("GIDEvent.GIDADDR", about.gid())
	}
	notice.set("IssuerLID", uint64(issuer.LID))
	notice.setGID("IssuerGID", issuer.gid())
	for _, s := range f.subscriptions {
		taker := s.port.listenerFor(decode.ClassSA, 0, decode.MethodReport)
		wanted := s.info.get("TrapNumber")
		if taker == nil || !s.port.known || s.info.get("IsGeneric") == 0 || wanted != trap && wanted != all {
			continue
		}
		f.lastReport++
		m.SetTID(decode.TID(f.lastReport))
		taker.deliver(received(sm, s.port, umad.Message{MAD: slices.Clone(m)}))
	}
}
