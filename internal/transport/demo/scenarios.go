package demo

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

// Scenario is a built-in fabric.
type Scenario struct {
	Name, Summary string
	build         func() *Network
}

// Scenarios lists the built-in fabrics, the default first.
func Scenarios() []Scenario {
	return []Scenario{
		{"default", "two dual-port hosts on one switch, with one link at 1X and old counts", defaultFabric},
		{"slow-path", "a middle switch limits a path's MTU and rate", slowPath},
		{"loopback", "one adapter's two ports cabled together, with ping served on the first only", loopback},
		{"saturated", "32-bit counters that fill within seconds under traffic", saturated},
		{"two-ports", "the default fabric, with traffic flowing over its slow link", twoPorts},
		{"no-all-ports", "a switch without AllPortSelect and with an enhanced port 0", noAllPorts},
		{"fat-tree", "a healthy HDR fat tree with LMC 1, a standby SM and a multicast group", healthyTree},
		{"sick", "a fat tree with one of each fault that doctor and trace find", sickTree},
		{"flapping", "the fat tree, with a host's link that goes down or comes up every 3 s", flappingTree},
		{"no-sm", "the default cabling before any subnet manager has run", noSM},
		{"nvidia", "a healthy NDR fat tree of Quantum-2 switches and ConnectX-7 adapters", nvidiaTree},
		{"nvidia-sick", "the NDR fat tree, with the faults of modern fabrics", sickNvidiaTree},
		{"busy", "the NDR fat tree under traffic, with congestion and a bad cable", busyTree},
	}
}

// Open builds a scenario by its name, or else the fabric of a topology file. The empty name is the default.
func Open(nameOrFile string) (*Network, error) {
	var names []string
	for _, s := range Scenarios() {
		if nameOrFile == "" || text.SameName(nameOrFile, s.Name) {
			f := s.build()
			f.running = true
			return f, nil
		}
		names = append(names, s.Name)
	}
	t, err := topology.ReadFile(nameOrFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is %w: the scenarios are %s", nameOrFile, ErrUnknown, strings.Join(names, ", "))
	} else if err != nil {
		return nil, err
	}
	f, err := New(t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrFile, err)
	}
	return f, nil
}

// ErrUnknown is the error for a name that [Open] cannot find.
var ErrUnknown = errors.New("neither a demo scenario nor a file")

// plan lays out a scenario's nodes and cables. The first host is the local node.
type plan struct {
	topology.Fabric
	link topology.Link
}

func newPlan(speed topology.Speed) *plan { return &plan{link: topology.Link{Width: 4, Speed: speed}} }

// devices are the device IDs of an adapter and a switch of each generation.
var devices = [...]struct{ adapter, switchChip uint16 }{
	topology.SDR: {0x5a44, 0xb924}, topology.QDR: {0x673c, 0xbd36}, topology.HDR: {0x101b, 0xd2f0},
	topology.NDR: {0x1021, 0xd2f2},
}

// host adds an adapter with a port for each LID.
func (p *plan) host(name string, guid decode.GUID, lids ...decode.LID) *topology.Node {
	n := p.Add(topology.Adapter, guid, name, uint8(len(lids)))
	n.VendorID = model.MellanoxID
	n.DeviceID = devices[p.link.Speed].adapter
	for i, lid := range lids {
		n.Ports[i+1].LID = lid
	}
	if p.Origin == nil {
		p.Origin = &n.Ports[1]
	}
	return n
}

func (p *plan) addSwitch(name string, lid decode.LID) *topology.Node {
	n := p.Add(topology.Switch, 0x0002c90200400000+decode.GUID(lid)<<8, name, 8)
	n.VendorID = model.MellanoxID
	n.DeviceID = devices[p.link.Speed].switchChip
	n.Ports[0].LID = lid
	return n
}

func (p *plan) cable(a *topology.Node, aPort int, b *topology.Node, bPort int) {
	topology.Connect(a.Port(aPort), b.Port(bPort), p.link)
}

// start brings the fabric up under a master on a host's first port.
func (p *plan) start(smHost string, mtuBytes int) *Network {
	f := build(&p.Fabric)
	for _, n := range f.nodes {
		Node{f, n}.SetMTU(mtuBytes)
	}
	f.Node(smHost).Port(1).StartSM(true, 14)
	return f
}

const (
	hostAGUID  = 0x0002c9030000a620
	hostBGUID  = 0x0002c9030000a5b4
	smHostGUID = 0x0002c9030000a700
)

// oldCounters is an agent with 32-bit counters alone.
var oldCounters = decode.Capabilities{}

func oneSwitch(speed topology.Speed) *plan {
	p := newPlan(speed)
	a := p.host("host-a", hostAGUID, 22, 23)
	b := p.host("host-b", hostBGUID, 24, 25)
	sm := p.host("sm-host", smHostGUID, 3)
	sw := p.addSwitch("switch", 2)
	p.cable(a, 1, sw, 2)
	p.cable(a, 2, sw, 3)
	p.cable(b, 1, sw, 4)
	p.cable(b, 2, sw, 1)
	p.cable(sm, 1, sw, 5)
	sw.EnhancedPort0 = true
	return p
}

func defaultFabric() *Network {
	f := oneSwitch(topology.SDR).start("sm-host", 2048)
	a := f.Node("host-a")
	b := f.Node("host-b")
	sw := f.Node("switch")
	a.Port(1).Degrade(1, topology.SDR).Sent(24, 40e9)
	a.Port(2).Sent(25, 6e9).JoinBroadcast()
	b.SetCounterCapabilities(oldCounters)
	b.Port(1).Sent(22, 80e6).JoinBroadcast().ServePing("host-b")
	b.Port(2).Sent(23, 12e6).JoinBroadcast()
	f.Node("sm-host").Port(1).Sent(2, 2e6).JoinBroadcast().ServePing("sm-host")
	sw.SetCounterCapabilities(decode.Capabilities{Mask: wideCounters | countsWaits})
	sw.Port(0).SetCounter("PortRcvData", 500_000).SetCounter("PortRcvPkts", 976)
	sw.Port(2).SetCounter("SymbolErrorCounter", 65535).SetCounter("LinkErrorRecoveryCounter", 3)
	sw.Port(2).SetCounter("PortRcvErrors", 12)
	return f
}

func twoPorts() *Network {
	f := defaultFabric()
	// Counting from a fixed day lets one run's baseline serve the next run.
	f.start = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	f.Node("host-a").Port(1).Sends(24, 235e6)
	return f
}

func saturated() *Network {
	f := oneSwitch(topology.QDR).start("sm-host", 4096)
	a := f.Node("host-a")
	b := f.Node("host-b").SetCounterCapabilities(oldCounters)
	a.Port(1).Sent(24, 900e9).Sends(24, 3e9)
	a.Port(2).Sends(25, 1e9)
	b.Port(1).Sends(22, 6e6)
	return f
}

func noSM() *Network {
	p := oneSwitch(topology.SDR)
	for _, n := range p.Nodes {
		for i := range n.Ports {
			n.Ports[i].LID = 0
		}
	}
	return build(&p.Fabric)
}

func loopback() *Network {
	p := newPlan(topology.QDR)
	a := p.host("host-a", hostAGUID, 3, 1)
	p.cable(a, 1, a, 2)
	f := p.start("host-a", 2048)
	f.Node("host-a").Port(1).ServePing("host-a")
	return f
}

// chain puts host-a and the SM on the first of a row of switches, and host-b on the last.
func chain(switches ...string) *plan {
	p := newPlan(topology.QDR)
	a := p.host("host-a", hostAGUID, 22)
	b := p.host("host-b", hostBGUID, 24)
	sm := p.host("sm-host", smHostGUID, 3)
	last := p.addSwitch(switches[0], 2)
	p.cable(a, 1, last, 1)
	p.cable(sm, 1, last, 2)
	for i, name := range switches[1:] {
		next := p.addSwitch(name, decode.LID(4+i))
		p.cable(last, 8, next, 7)
		last = next
	}
	p.cable(b, 1, last, 1)
	return p
}

func slowPath() *Network {
	f := chain("edge-1", "old-core", "edge-2").start("sm-host", 4096)
	f.Node("old-core").SetMTU(1024).Port(8).Degrade(1, topology.SDR)
	return f
}

func noAllPorts() *Network {
	f := chain("old-switch", "new-switch").start("sm-host", 4096)
	old := f.Node("old-switch").SetCounterCapabilities(decode.Capabilities{Mask: wideCounters})
	old.node.EnhancedPort0 = true
	old.Port(0).SetCounter("PortXmitData", 250_000).SetCounter("PortXmitPkts", 3_472)
	f.Node("host-a").Port(1).Sent(24, 8e9)
	f.Node("host-b").Port(1).Sent(22, 4e9)
	return f
}

func nodeName(number int) string { return fmt.Sprintf("node-%02d", number) }

func nodeGUID(number int) decode.GUID { return 0x0002c90300100000 + decode.GUID(number)<<4 }

// fatTree has two spines, which each leaf reaches by ports 7 and 8, and three hosts on a leaf.
func fatTree(speed topology.Speed, leaves int, lmc uint8) *Network {
	p := newPlan(speed)
	spines := []*topology.Node{p.addSwitch("spine-1", 1), p.addSwitch("spine-2", 2)}
	for i := 1; i <= leaves; i++ {
		leaf := p.addSwitch(fmt.Sprintf("leaf-%d", i), decode.LID(10+i))
		p.cable(leaf, 7, spines[0], i)
		p.cable(leaf, 8, spines[1], i)
		for port := 1; port <= 3; port++ {
			number := 3*(i-1) + port
			host := p.host(nodeName(number), nodeGUID(number), decode.LID(100+number<<lmc))
			host.Ports[1].LMC = lmc
			p.cable(host, 1, leaf, port)
		}
	}
	f := p.start(nodeName(1), 4096)
	for number := 1; number <= 3*leaves; number++ {
		f.Node(nodeName(number)).Port(1).ServePing(nodeName(number))
	}
	return f
}

func healthyTree() *Network {
	f := fatTree(topology.HDR, 4, 1)
	f.Node("node-12").Port(1).StartSM(false, 1)
	for _, number := range []int{1, 2, 5, 12} {
		f.Node(nodeName(number)).Port(1).JoinBroadcast()
	}
	f.Node("node-01").Port(1).Sent(110, 8e9)
	f.Node("node-05").Port(1).Sent(102, 2e9)
	return f
}

func flappingTree() *Network {
	f := healthyTree()
	f.flapping = f.Node("leaf-2").Port(1).port
	return f
}

func sickTree() *Network {
	f := fatTree(topology.HDR, 6, 0)
	host := func(number int) Port { return f.Node(nodeName(number)).Port(1) }
	host(2).Degrade(1, topology.HDR)
	f.Node("leaf-2").Port(7).Degrade(4, topology.FDR)
	host(3).HoldInInit()
	host(4).StartSM(true, 1)
	host(6).SetLID(105)
	f.Node("node-08").SetGUID(nodeGUID(7))
	host(9).SetNeighborMTU(2048)
	f.Node("leaf-1").Port(2).SetCounter("SymbolErrorCounter", 65535).SetCounter("LinkErrorRecoveryCounter", 7)
	f.Node("spine-1").Port(2).SetCounter("PortRcvErrors", 241).SetCounter("LinkDownedCounter", 4)
	f.Node("spine-1").SetRoute(110, 2)
	f.Node("spine-2").SetRoute(110, 2)
	f.Node("leaf-2").SetRoute(110, 7)
	f.Node("leaf-4").SetRoute(111, model.NoRoute)
	host(13).SetPKeys(0x7fff, 0x8001)
	host(14).SetPKeys(0x7fff, 0x8002)
	f.Node("leaf-6").SetDead(true)
	return f
}
