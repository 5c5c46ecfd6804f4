// Package ping holds both ends of the vendor class that ibping uses: a client, which also finds out
// why no answer comes, and a server.
package ping

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/umad"
)

func attribute() *decode.Attribute { return decode.MustAttribute(decode.ClassPing, "Ping") }

// Pinger pings one port, and keeps the totals.
type Pinger struct {
	Client *umad.Client
	Dest   query.Dest

	Sent, Received int
	// Min and Max are round trips.
	Min, Max time.Duration
	// Failure is why the latest ping got no answer, and is zero after an answer.
	Failure Failure

	total time.Duration
}

// Reply is the outcome of one ping.
type Reply struct {
	// Sequence counts from 1.
	Sequence  int
	Host      string
	RoundTrip time.Duration
	Failure   Failure
}

// Ping sends one ping, and never retries it. It returns an error only if pinging cannot go on.
func (p *Pinger) Ping(ctx context.Context) (Reply, error) {
	attr := attribute()
	req := p.Dest.Request(attr.NewMAD(decode.MethodGet, 0))
	req.Once = true
	response, err := p.Client.Do(ctx, req)
	reply := Reply{Sequence: p.Sent + 1}
	switch {
	case err == nil:
		// ibping adds a domain, even where the host has none.
		reply.Host = strings.TrimSuffix(attr.View(response.MAD).Get(attr.MustField("Host")).Text(), ".(none)")
		reply.RoundTrip = response.Latency
		p.add(response.Latency)
	case query.StatusOf(err) != 0:
		p.Failure = refusal(query.StatusOf(err))
	case !errors.Is(err, umad.ErrTimeout):
		return reply, err
	case p.Received > 0: // A server was there, so a probe would prove little.
		p.Failure = Failure{Kind: "lost", Cause: "lost"}
	case p.Failure.Kind == "":
		p.Failure = p.diagnose(ctx)
		if ctx.Err() != nil {
			return reply, ctx.Err()
		}
	}
	p.Sent++
	reply.Failure = p.Failure
	return reply, nil
}

func (p *Pinger) add(roundTrip time.Duration) {
	if p.Received == 0 || roundTrip < p.Min {
		p.Min = roundTrip
	}
	p.Max = max(p.Max, roundTrip)
	p.total += roundTrip
	p.Received++
	p.Failure = Failure{}
}

// Mean returns the mean round trip.
func (p *Pinger) Mean() time.Duration { return p.total / time.Duration(max(p.Received, 1)) }

// LossPercent returns the share of pings that got no answer.
func (p *Pinger) LossPercent() float64 { return 100 * float64(p.Sent-p.Received) / float64(p.Sent) }

// Err describes the pings that were lost, and is nil if none was.
func (p *Pinger) Err() error {
	switch p.Received {
	case p.Sent:
		return nil
	case 0:
		return fmt.Errorf("ping from %s to %s: %s\n%s",
			p.Client.Port().Name(), p.Dest, p.Failure.Cause, p.Failure.Advice)
	}
	return fmt.Errorf("%d of %d pings were lost: `trace self %d` shows the links on the way, "+
		"and `errors` their counters",
		p.Sent-p.Received, p.Sent, p.Dest.LID)
}
