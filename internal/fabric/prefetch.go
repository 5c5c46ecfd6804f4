package fabric

import (
	"context"
	"errors"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// The SA is not asked where probing two at a time is as quick as asking it.
const (
	fewProbes       = 16
	quickRoundTrip  = 400 * time.Microsecond
	linkQueriesToSA = 16
)

// cableEnd is the far end of a cable, as a LinkRecord gives it.
type cableEnd struct {
	lid  decode.LID
	port uint8
}

// prefetchLinks asks the SA where probes will arrive, so that those to different nodes
// can go together. It decides only when a probe is sent, never what is found.
//
// A record cannot be out of date for a link that is Active: a cable that is moved
// comes up in Init, and stays so until the subnet manager has followed it.
func (w *walk) prefetchLinks(ctx context.Context, probes []*probe) {
	if len(probes) <= fewProbes || w.roundTrip < quickRoundTrip || w.distrustsSA ||
		w.client.Options().Window <= parallel.SMPsPerNode {
		return
	}
	var bySwitch [][]*probe
	for _, p := range probes {
		last := len(bySwitch) - 1
		switch {
		case w.Info(p.port()).State() != umad.PortActive || p.port().EndPort().LID == 0:
		case last >= 0 && bySwitch[last][0].from == p.from:
			bySwitch[last] = append(bySwitch[last], p)
		default:
			bySwitch = append(bySwitch, []*probe{p})
		}
	}
	failures := parallel.Try(ctx, len(bySwitch), linkQueriesToSA, func(i int) error {
		return w.askLinks(ctx, bySwitch[i])
	})
	// ibsim carries only a table's first 25 records.
	var cutOff []*probe
	for i, err := range failures {
		for _, p := range bySwitch[i] {
			if errors.Is(err, umad.ErrIncomplete) && p.expected.lid == 0 {
				cutOff = append(cutOff, p)
			}
		}
	}
	parallel.Each(ctx, len(cutOff), linkQueriesToSA, func(i int) { _ = w.askLinks(ctx, cutOff[i:i+1]) })
}

// askLinks asks for the far ends of some probes from one node.
func (w *walk) askLinks(ctx context.Context, probes []*probe) error {
	return w.sa.Do(func() error {
		records, err := linksOf(ctx, w.client, probes[0].port(), len(probes) > 1, saTimeout)
		for _, p := range probes {
			p.expected = records[p.number]
		}
		return err
	})
}

// linksOf returns the SA's far end for a port, or for all of its switch's, by port number.
func linksOf(
	ctx context.Context, c *umad.Client, p *topology.Port, all bool, timeout time.Duration,
) (ends [256]cableEnd, _ error) {
	lid := uint64(p.EndPort().LID)
	q := query.Table("LinkRecord")
	if !all {
		q = query.Record("LinkRecord").Where("FromPort", uint64(p.Number))
	}
	resp, err := c.Do(ctx, umad.Request{MAD: q.Where("FromLID", lid).MAD, Timeout: timeout, Once: true})
	if err != nil && !errors.Is(err, umad.ErrIncomplete) {
		return ends, err
	}
	for _, record := range q.Attr.Records(resp.MAD).All() {
		read := func(name string) uint64 { return query.Value(record, name).Uint() }
		end := cableEnd{decode.LID(read("ToLID")), uint8(read("ToPort"))}
		if read("FromLID") == lid && end.lid.IsUnicast() && end.port != 0 {
			ends[read("FromPort")] = end
		}
	}
	return ends, err
}
