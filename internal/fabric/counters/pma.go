package counters

import (
	"context"
	"fmt"
	"sync"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// AllPorts is the PortSelect that asks for the sum over a node's ports.
const AllPorts = model.AllPorts

// ErrNoAllPortSelect refuses port 255 where its meaning is undefined.
var ErrNoAllPortSelect = umad.ErrNoAllPortSelect

// Agent is a performance agent and what it offers.
type Agent struct {
	query.Dest
	decode.Capabilities
	// Narrow are the counters that PortCounters has, and Wide those of PortCountersExtended.
	Narrow, Wide CounterSet
}

// AllPortSelect reports whether the agent takes port 255.
func (a Agent) AllPortSelect() bool { return a.Mask&(1<<8) != 0 }

func offered(attr *decode.Attribute, fields *[NumCounters]*decode.Field, have decode.Capabilities) (set CounterSet) {
	var blank [decode.Size]byte
	view := attr.Over(blank[:]).WithCapabilities(have)
	for c, field := range fields {
		if field != nil && view.Get(field).State() == decode.Present {
			set |= Counter(c).Set()
		}
	}
	return set
}

// PMA reads counters, and remembers what each agent offers. It is safe for concurrent use.
type PMA struct {
	// Paths gives the service level on which each agent is asked.
	Paths *query.Paths

	client *umad.Client
	mu     sync.Mutex
	agents map[agentKey]Agent
}

// maxAgents bounds the cache. A subnet has fewer LIDs.
const maxAgents = 1 << 17

type agentKey struct {
	node decode.GUID
	lid  decode.LID
}

// NewPMA returns a reader that knows no agent yet.
func NewPMA(c *umad.Client) *PMA {
	return &PMA{Paths: query.NewPaths(c), client: c, agents: map[agentKey]Agent{}}
}

// AgentOf returns where a port's counters are asked for: at its switch's LID,
// or at an adapter port's own.
func AgentOf(p *topology.Port) query.Dest { return query.Dest{LID: p.EndPort().LID, Node: p.Node.GUID} }

// Agent asks a destination for its ClassPortInfo. The answer is remembered if
// the node's GUID is given, since a LID alone can pass to another node.
func (p *PMA) Agent(ctx context.Context, d query.Dest) (Agent, error) {
	if !d.LID.IsUnicast() {
		return Agent{Dest: d}, fabric.ErrNoLID
	}
	d = p.Paths.WithSL(ctx, d)
	key := agentKey{d.Node, d.LID}
	p.mu.Lock()
	agent, known := p.agents[key]
	p.mu.Unlock()
	if known {
		agent.Dest = d
		return agent, nil
	}
	have, err := query.AgentCapabilities(ctx, p.client, d, decode.ClassPMA)
	if err != nil {
		return Agent{Dest: d}, err
	}
	f := layouts()
	agent = Agent{d, have, offered(f.narrow, &f.narrowFields, have), offered(f.wide, &f.wideFields, have)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.Node != 0 && len(p.agents) < maxAgents {
		p.agents[key] = agent
	}
	return agent, nil
}

// Read reads the wanted counters of one port, or with port 255 their sums. It
// asks only for the attributes that it needs: one or two.
func (p *PMA) Read(ctx context.Context, agent Agent, port uint8, want CounterSet) (counters Counters, _ error) {
	if port == AllPorts && !agent.AllPortSelect() {
		return counters, ErrNoAllPortSelect
	}
	f := layouts()
	wide := want & agent.Wide
	if wide != 0 {
		data, err := p.get(ctx, agent.Dest, f.wide, port)
		switch status := query.StatusOf(err); {
		case status == decode.StatusUnsupportedAttribute || status == decode.StatusUnsupportedMethod:
			wide = 0 // the agent claimed more than it has
		case err != nil:
			return counters, err
		}
		counters.take(data, &f.wideFields, wide)
	}
	if narrow := want & agent.Narrow &^ wide; narrow != 0 {
		data, err := p.get(ctx, agent.Dest, f.narrow, port)
		if err != nil {
			return Counters{}, err
		}
		counters.take(data, &f.narrowFields, narrow)
	}
	return counters, nil
}

func (p *PMA) get(ctx context.Context, d query.Dest, attr *decode.Attribute, port uint8) ([]byte, error) {
	m := attr.NewMAD(decode.MethodGet, 0)
	selector := attr.MustField("PortSelect")
	attr.View(m).SetUint(selector, uint64(port))
	resp, err := p.client.Do(ctx, d.Request(m))
	if err != nil {
		return nil, err
	}
	data := resp.MAD.Data()
	// Some agents leave PortSelect zero in their answer.
	if got, _ := selector.Uint(data); got != uint64(port) && got != 0 {
		return nil, fmt.Errorf("%s was asked for the %s of port %d, and answered for port %d",
			d, attr.Name(), port, got)
	}
	return data, nil
}
