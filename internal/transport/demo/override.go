package demo

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/internal/transport/override"
	"madsh/umad"
)

// Target finds a node for an override, by a LID or as [Network.Attach] does.
func (f *Network) Target(name string) (override.Target, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.findByLIDOrName(name)
	if err != nil {
		return override.Target{}, err
	}
	return override.Target{Node: n.Node}, nil
}

// FindPort is [Network.Node] and [Node.Port] for names that a user gives. The node may be given by a LID.
func (f *Network) FindPort(name string, number int) (Port, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.findByLIDOrName(name)
	if err != nil {
		return Port{}, err
	}
	if n.port(number) == nil {
		return Port{}, fmt.Errorf("%s has no port %d: its last is %d", n.name(), number, n.NumPorts())
	}
	return Port{f, n.port(number)}, nil
}

func (f *Network) findByLIDOrName(name string) (*node, error) {
	lid, err := text.ParseUint(name)
	if err != nil || lid > uint64(decode.PermissiveLID) {
		return f.findNode(name)
	}
	for _, p := range f.ends {
		if p.HasLID(decode.LID(lid)) {
			return p.node, nil
		}
	}
	return nil, fmt.Errorf("no port of the demo fabric has LID %d", lid)
}

// Destination returns the port by which a request would enter its node.
func (t *Transport) Destination(m umad.Message) (at *topology.Port, isLost bool) {
	t.fabric.mu.Lock()
	defer t.fabric.mu.Unlock()
	p := t.fabric.route(t.port, m, func(*node) {})
	if p == nil || p.node.mute || !p.takes(t.port, m) {
		return nil, true
	}
	return p.Port, false
}
