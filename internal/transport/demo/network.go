// Package demo is a fabric in memory. Its agents answer encoded MADs from its
// cables, forwarding tables and counters, and a Set changes what later
// requests find.
//
// [Open] gives a scenario or a topology file's fabric, and [Network.Attach] a
// transport on any of its ports. Tests inject faults through [Network.Node] and
// [Network.SetFaults].
package demo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// Network is a subnet. It is safe for concurrent use.
type Network struct {
	mu    sync.Mutex
	nodes []*node
	local *port
	// ends are the ports that can have a LID.
	ends    []*port
	notices []string

	managers []*port // the ports that run a subnet manager
	routes   *routes
	groups   []*group
	services []record
	// linksChanged means that the master has yet to sweep.
	linksChanged bool

	subscriptions []subscription
	lastReport    uint32
	// flapping is a port whose link goes down and comes up by itself, or nil.
	flapping  *port
	isFlapDue bool

	clock func() time.Time
	start time.Time
	// running is false while a scenario is being built.
	running bool

	transports    map[uint32]*Transport
	lastTransport uint32
	faultState    faultState
	smKey         uint64 // makes a request to the SA a trusted one
}

type node struct {
	*topology.Node
	ports []*port
	// fastest is the best speed that any port supports.
	fastest topology.Speed
	// index is a switch's index in the routes, or -1.
	index int
	// entries are the forwarding entries that were set or injected, and hide the computed ones.
	entries map[decode.LID]uint8
	// stored holds the attributes that Sets have stored and that have no other effect.
	stored map[storeKey][]byte
	// offered holds the agents for a vendor's attributes.
	offered map[offerKey]agent
	// hardware is nil unless the node has NVIDIA's registers.
	hardware *hardware
	// features are what it lists in the GeneralInfo SMP.
	features []decode.Feature

	counting     decode.Capabilities
	dead, mute   bool
	stateChanged bool
	smps         smpLoad
}

// New builds a fabric on a topology, which it then owns. A subnet manager
// runs on the origin, keeps the LIDs that ports have, and gives out the rest.
func New(t *topology.Fabric) (*Network, error) {
	if switches := t.Count(topology.Switch); switches > maxSwitches {
		return nil, fmt.Errorf("the fabric has %d switches, and the demo's limit is %d", switches, maxSwitches)
	}
	f := build(t)
	f.manage(f.local, master, 0)
	if err := f.assignLIDs(); err != nil {
		return nil, err
	}
	f.bringUp()
	f.running = true
	return f, nil
}

// build cables the nodes and trains their links, with no subnet manager.
func build(t *topology.Fabric) *Network {
	f := &Network{
		notices: t.Notices, routes: &routes{}, transports: map[uint32]*Transport{},
		clock: time.Now, start: time.Now(), smKey: defaultSMKey,
	}
	made := make(map[*topology.Node]*node, len(t.Nodes))
	for _, n := range t.Nodes {
		made[n] = newNode(n)
		f.nodes = append(f.nodes, made[n])
		f.ends = append(f.ends, made[n].endPorts()...)
	}
	for _, n := range f.nodes {
		for p := range n.Cabled() {
			n.ports[p.Number].peer = made[p.Peer.Node].ports[p.Peer.Number]
		}
	}
	for p := range t.Cables() {
		made[p.Node].ports[p.Number].train()
	}
	f.numberHosts()
	origin := cmp.Or(t.Origin, &t.Nodes[0].Ports[1]).EndPort()
	f.local = made[origin.Node].ports[origin.Number]
	return f
}

func newNode(t *topology.Node) *node {
	n := &node{Node: t, ports: make([]*port, len(t.Ports)), fastest: topology.SDR, index: -1, counting: modernCounters}
	for p := range t.Cabled() {
		n.fastest = max(n.fastest, p.Speed)
	}
	if n.isSwitch() {
		n.counting.Mask |= allPortSelect
	}
	for i := range n.ports {
		n.ports[i] = newPort(n, &t.Ports[i])
	}
	return n
}

func (n *node) isSwitch() bool { return n.Type == topology.Switch }

// port returns nil if the node has no such port.
func (n *node) port(number int) *port {
	if n.Port(number) == nil {
		return nil
	}
	return n.ports[number]
}

// endPorts returns the ports that can have a LID.
func (n *node) endPorts() []*port {
	if n.isSwitch() {
		return n.ports[:1]
	}
	return n.ports[1:]
}

func (n *node) name() string { return text.Printable(n.Description) }

// Notices returns what the topology's file held that was not understood.
func (f *Network) Notices() []string { return f.notices }

// Ports describes the ports of a node, which is named as for [Network.Attach].
func (f *Network) Ports(node string) ([]umad.Port, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.findNode(node)
	if err != nil {
		return nil, err
	}
	var ports []umad.Port
	for _, end := range n.endPorts() {
		ports = append(ports, end.describe())
	}
	return ports, nil
}

// findNode takes a description, a unique part of one, or a GUID, bare or as a topology file writes it.
func (f *Network) findNode(name string) (*node, error) {
	if name == "" || name == f.local.node.name() {
		return f.local.node, nil
	}
	guid, err := decode.ParseGUID(name[strings.IndexByte(name, '-')+1:])
	for _, n := range f.nodes {
		if n.name() == name || err == nil && n.GUID == guid {
			return n, nil
		}
	}
	found, _ := names.Best(f.nodes, func(n *node) names.Fit { return names.Match(name, n.Description) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("the demo fabric has no node %q: it has %s", name, someNames(f.nodes))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%q could be %s", name, someNames(found))
}

func someNames(nodes []*node) string {
	const most = 6
	names := strings.Join(text.Each(nodes[:min(len(nodes), most)], (*node).name), ", ")
	if len(nodes) > most {
		return fmt.Sprintf("%s and %d more", names, len(nodes)-most)
	}
	return names
}

// findLocalPort chooses as the kernel's transport does: number 0 means the first port that is up.
func (f *Network) findLocalPort(name string, number int) (*port, error) {
	n, err := f.findNode(name)
	switch {
	case err != nil:
		return nil, err
	case n.isSwitch() && number != 0:
		return nil, errors.New(n.name() + " is a switch, which sends from port 0 only")
	case number != 0 && n.port(number) == nil:
		return nil, fmt.Errorf("%s has no port %d: its ports are 1 to %d", n.name(), number, n.NumPorts())
	case number != 0:
		return n.port(number), nil
	case n == f.local.node && f.local.state == umad.PortActive:
		return f.local, nil
	}
	return slices.MaxFunc(n.endPorts(), func(a, b *port) int { return cmp.Compare(a.state, b.state) }), nil
}
