//go:build linux

package peers

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
)

// disturbed is OpenSM on ibsim behind a tap, with our own record of what has been done to the fabric.
type disturbed struct {
	*testing.T
	random *rand.Rand
	sim    *simtest.Sim
	tap    simtest.Socket
	sniff  *simtest.Process
	file   string

	fabric *topology.Fabric
	cables []*cable
	// dead has the cables that went with each switch that was killed.
	dead map[*topology.Node][]*cable

	sm         *simtest.Process
	smLog      string
	smHost     *topology.Node
	priority   int
	partitions string
	keys       int
}

// cable starts at a switch.
type cable struct {
	a, b *topology.Port
	isUp bool
	// isMissed says that the SM has seen it go.
	isMissed bool
}

func linkEvent(kind string, ends ...string) string {
	slices.Sort(ends)
	return kind + " " + strings.Join(ends, " ")
}

func (c *cable) event(kind string) string {
	name := func(p *topology.Port) string { return fmt.Sprintf("%s/%d", p.Node.Description, p.Number) }
	return linkEvent(kind, name(c.a), name(c.b))
}

// twoTiers has two spines, and three leaves with three hosts and three spare ports each.
func twoTiers() *topology.Fabric {
	f := &topology.Fabric{}
	add := func(kind topology.NodeType, ports uint8, format string, args ...any) *topology.Node {
		return f.Add(kind, 0x0002c90300200000+decode.GUID(len(f.Nodes))<<4, fmt.Sprintf(format, args...), ports)
	}
	link := topology.Link{Width: 4, Speed: topology.QDR}
	spines := []*topology.Node{add(topology.Switch, 8, "spine-1"), add(topology.Switch, 8, "spine-2")}
	for l := 1; l <= 3; l++ {
		leaf := add(topology.Switch, 8, "leaf-%d", l)
		for h := 1; h <= 3; h++ {
			topology.Connect(leaf.Port(h), add(topology.Adapter, 1, "host-%d-%d", l, h).Port(1), link)
		}
		for s, spine := range spines {
			topology.Connect(leaf.Port(7+s), spine.Port(l), link)
		}
	}
	f.Origin = fabrictest.Named(f, "host-1-1").Port(1)
	return f
}

func startDisturbed(t *testing.T, seed uint64) *disturbed {
	simtest.NeedDiags(t)
	d := &disturbed{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), fabric: twoTiers(), dead: map[*topology.Node][]*cable{},
		partitions: "Default=0x7fff,ipoib : ALL=full;\n",
	}
	for p := range d.fabric.Cables() {
		d.cables = append(d.cables, &cable{a: p, b: p.Peer, isUp: true})
	}
	d.sim = simtest.Start(t, simtest.Options{Text: fabrictest.Text(d.fabric), NoSM: true})
	d.file = filepath.Join(d.sim.Dir, "tap.pcapng")
	d.tap, d.sniff = startTap(t, d.sim, "-w", d.file)
	d.writePartitions()
	d.startSM(d.fabric.Origin.Node)
	d.awaitSweepAfter(0)
	d.awaitSweep()
	return d
}

func (d *disturbed) writePartitions() {
	name := filepath.Join(d.sim.Dir, "partitions")
	must(d.T, os.WriteFile(name+".new", []byte(d.partitions), 0o600))
	must(d.T, os.Rename(name+".new", name))
}

func (d *disturbed) startSM(host *topology.Node, args ...string) {
	args = append(args, "-p", strconv.Itoa(d.priority), "-P", filepath.Join(d.sim.Dir, "partitions"))
	sm, log, err := d.tap.At(host.Description).SpawnOpenSM(false, args...)
	must(d.T, err)
	d.Cleanup(sm.Kill)
	d.sm = sm
	d.smLog = log
	d.smHost = host
}

// stopSM returns once ibsim knows that no manager is left.
func (d *disturbed) stopSM(sm *simtest.Process) {
	sm.Kill()
	must(d.T, d.sim.Simulator().Await("the SM's slot back", func() bool {
		list, err := d.sim.Console("Attached")
		return err == nil && !strings.Contains(list, " SM\n")
	}))
}

func (d *disturbed) sweeps() int { return d.logged("SUBNET UP") }

// logged counts some words in the manager's log.
func (d *disturbed) logged(words string) int {
	text, _ := os.ReadFile(d.smLog)
	return strings.Count(string(text), words)
}

func (d *disturbed) awaitSweepAfter(count int) {
	must(d.T, d.sm.Await("a sweep", func() bool { return d.sweeps() > count }))
}

// awaitSweep waits for two sweeps, since the first may have begun before the last event.
func (d *disturbed) awaitSweep() {
	for range 2 {
		before := d.sweeps()
		d.sm.Signal(syscall.SIGHUP)
		d.awaitSweepAfter(before)
	}
}

func (d *disturbed) stop() {
	d.sniff.Signal(os.Interrupt)
	if status := d.sniff.Wait(); status != 0 {
		d.Fatalf("the tap's exit status is %d\n%s", status, d.sniff.Stderr())
	}
}

func (d *disturbed) unlink(c *cable) {
	d.sim.Plant(d.T, fmt.Sprintf("Unlink %s[%d]", simName(c.a.Node), c.a.Number))
	c.isUp = false
}

func (d *disturbed) link(c *cable) {
	d.sim.Plant(d.T, fmt.Sprintf("Link %s[%d] %s[%d]", simName(c.a.Node), c.a.Number, simName(c.b.Node), c.b.Number))
	c.isUp = true
}

func (d *disturbed) reachable() map[*topology.Node]bool {
	found := map[*topology.Node]bool{d.smHost: true}
	for range d.cables {
		for _, c := range d.cables {
			if c.isUp && (found[c.a.Node] || found[c.b.Node]) {
				found[c.a.Node] = true
				found[c.b.Node] = true
			}
		}
	}
	return found
}

func pick[T any](d *disturbed, all []T, fits func(T) bool) (chosen T, ok bool) {
	all = slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !fits(each) })
	if len(all) == 0 {
		return chosen, false
	}
	return all[d.random.IntN(len(all))], true
}

// step does one thing, and returns what the SM can see of it.
func (d *disturbed) step(act func(near map[*topology.Node]bool) (string, []string)) (did string, events []string) {
	before := d.reachable()
	wasUp := map[*cable]bool{}
	for _, c := range d.cables {
		wasUp[c] = c.isUp
	}
	did, events = act(before)
	if did == "" {
		return "", nil
	}
	d.awaitSweep()
	after := d.reachable()
	for _, c := range d.cables {
		wasSeen := wasUp[c] && before[c.a.Node]
		isSeen := c.isUp && after[c.a.Node]
		switch {
		case wasSeen && !isSeen && (after[c.a.Node] || after[c.b.Node]):
			c.isMissed = true
			events = append(events, c.event("link-lost"))
		case !wasSeen && isSeen && (c.isMissed || before[c.a.Node] || before[c.b.Node]):
			c.isMissed = false
			events = append(events, c.event("link-new"))
		}
	}
	for _, n := range d.fabric.Nodes {
		if before[n] && !after[n] {
			events = append(events, "node-lost "+n.Description)
		} else if after[n] && !before[n] {
			events = append(events, "node-new "+n.Description)
		}
	}
	return did, events
}

func (d *disturbed) unlinkOne(near map[*topology.Node]bool) (string, []string) {
	c, ok := pick(d, d.cables, func(c *cable) bool { return c.isUp && near[c.a.Node] && c.b.Node != d.smHost })
	if !ok {
		return "", nil
	}
	d.unlink(c)
	return c.event("unlink"), nil
}

func (d *disturbed) relinkOne(near map[*topology.Node]bool) (string, []string) {
	c, ok := pick(d, d.cables, func(c *cable) bool {
		return !c.isUp && (near[c.a.Node] || near[c.b.Node]) && d.dead[c.a.Node] == nil && d.dead[c.b.Node] == nil
	})
	if !ok {
		return "", nil
	}
	d.link(c)
	return c.event("relink"), nil
}

func (d *disturbed) killSwitch(near map[*topology.Node]bool) (string, []string) {
	n, ok := pick(d, d.fabric.Nodes, func(n *topology.Node) bool {
		return n.Type == topology.Switch && near[n] && n != d.smHost.Port(1).Peer.Node
	})
	if !ok {
		return "", nil
	}
	d.sim.Plant(d.T, "Unlink "+simName(n))
	for _, c := range d.cables {
		if c.isUp && (c.a.Node == n || c.b.Node == n) {
			c.isUp = false
			d.dead[n] = append(d.dead[n], c)
		}
	}
	return "kill " + n.Description, nil
}

func (d *disturbed) reviveSwitch(near map[*topology.Node]bool) (string, []string) {
	n, ok := pick(d, d.fabric.Nodes, func(n *topology.Node) bool { return d.dead[n] != nil })
	if !ok {
		return "", nil
	}
	cables := d.dead[n]
	delete(d.dead, n)
	// The cables that the SM cannot see come first, so that it finds the switch whole.
	for _, isNear := range []bool{false, true} {
		for _, c := range cables {
			if (near[c.a.Node] || near[c.b.Node]) == isNear && d.dead[c.a.Node] == nil && d.dead[c.b.Node] == nil {
				d.link(c)
			}
		}
	}
	return "revive " + n.Description, nil
}

func (d *disturbed) restartSM(map[*topology.Node]bool) (string, []string) {
	d.stopSM(d.sm)
	d.startSM(d.smHost)
	d.awaitSweepAfter(0)
	return "restart the SM", []string{"master " + d.smHost.Description}
}

func (d *disturbed) nearHost(near map[*topology.Node]bool) (*topology.Node, bool) {
	return pick(d, d.fabric.Nodes, func(n *topology.Node) bool {
		return n.Type == topology.Adapter && near[n] && n != d.smHost
	})
}

// handOver starts a manager with a higher priority. On ibsim, an OpenSM that is given the fabric often hangs or stays a
// standby. So once the old master has stepped down, the new one is restarted alone.
func (d *disturbed) handOver(near map[*topology.Node]bool) (string, []string) {
	host, ok := d.nearHost(near)
	if !ok {
		return "", nil
	}
	old := d.sm
	oldHost := d.smHost
	d.priority++
	// OpenSM ignores SMInfo until it has found its own port, and on ibsim the old master would wait for good.
	old.Pause()
	d.startSM(host, "-v")
	must(d.T, d.sm.Await("a query to the master", func() bool { return d.logged("Detected another SM") > 0 }))
	old.Signal(syscall.SIGCONT)
	must(d.T, old.AwaitStdout("Entering STANDBY state"))
	diagOutput(d.T, d.tap.At(oldHost.Description), "sminfo -D 0")
	d.sm.Kill()
	d.stopSM(old)
	d.startSM(host)
	d.awaitSweepAfter(0)
	return "hand over to " + host.Description, []string{"standby " + oldHost.Description, "master " + host.Description}
}

func (d *disturbed) addPartition(near map[*topology.Node]bool) (string, []string) {
	host, ok := d.nearHost(near)
	if !ok {
		return "", nil
	}
	d.keys++
	// ibsim gives an adapter's port the GUID after its node's.
	d.partitions += fmt.Sprintf("p%d=%#x : %v=full;\n", d.keys, d.keys, host.GUID+1)
	d.writePartitions()
	return "partition " + host.Description, []string{fmt.Sprintf("pkey %#x", 0x8000+d.keys)}
}
