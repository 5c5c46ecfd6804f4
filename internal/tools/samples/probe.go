package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"madsh/decode"
	"madsh/umad"
)

// noteAsked keeps the requests that madsh's own commands have made of a performance agent.
func (w *writer) noteAsked(p decode.Packet) {
	if p.MAD.Class() == decode.ClassPMA && p.Port == w.ports[0].Name() {
		w.agents[p.Dst.LID] = true
		w.asked[question(p.Dst.LID, p.MAD)] = true
	}
}

func question(lid decode.LID, m decode.MAD) string {
	const portSelect = 1
	return fmt.Sprint(uint16(lid), uint8(m.Class()), uint16(m.AttrID()), m.Data()[portSelect])
}

// probes are what a program may ask of any node. madsh reads capabilities first, so it never meets their refusals.
func probes() []decode.MAD {
	all := []decode.MAD{decode.MustAttribute(decode.ClassSMP, "SwitchInfo").NewMAD(decode.MethodGet, 0)}
	for _, name := range []string{"PortCounters", "PortCountersExtended"} {
		attr := decode.MustAttribute(decode.ClassPMA, name)
		// The scenarios' switches have eight ports.
		for _, port := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 255} {
			m := attr.NewMAD(decode.MethodGet, 0)
			attr.View(m).SetUint(attr.MustField("PortSelect"), port)
			all = append(all, m)
		}
	}
	return all
}

// addProbes records the answers, at a time, to the probes that no command has sent.
func (w *writer) addProbes(now time.Time) error {
	stopClock(w.fabric, now)
	host, err := w.fabric.Attach("", 0)
	if err != nil {
		return err
	}
	var exchanges []*exchange
	observe := func(p decode.Packet) {
		if p.Direction == decode.Sent {
			exchanges = append(exchanges, newExchange(p))
		}
		p.MAD = slices.Clone(p.MAD)
		exchanges[len(exchanges)-1].add(p)
	}
	client := umad.NewClient(host, umad.Options{Timeout: time.Minute, Observe: observe})
	defer client.Close()
	for _, lid := range slices.Sorted(maps.Keys(w.agents)) {
		for _, m := range probes() {
			if w.asked[question(lid, m)] {
				continue
			}
			response, err := client.Do(context.Background(), umad.Request{To: decode.Address{LID: lid}, MAD: m})
			if response.MAD == nil {
				return errors.Join(errors.New("a probe got no answer"), err)
			}
		}
	}
	return w.write(exchanges, now)
}
