package counters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// sysfsNames are the files in a port's counters directory. The kernel has none for QP1Dropped.
var sysfsNames = [NumCounters]string{
	SymbolErrorCounter: "symbol_error", LinkErrorRecoveryCounter: "link_error_recovery",
	LinkDownedCounter: "link_downed", PortRcvErrors: "port_rcv_errors",
	PortRcvRemotePhysicalErrors: "port_rcv_remote_physical_errors",
	PortRcvSwitchRelayErrors:    "port_rcv_switch_relay_errors", PortXmitDiscards: "port_xmit_discards",
	PortXmitConstraintErrors: "port_xmit_constraint_errors", PortRcvConstraintErrors: "port_rcv_constraint_errors",
	LocalLinkIntegrityErrors:     "local_link_integrity_errors",
	ExcessiveBufferOverrunErrors: "excessive_buffer_overrun_errors", VL15Dropped: "VL15_dropped",
	PortXmitWait: "port_xmit_wait", PortXmitData: "port_xmit_data", PortRcvData: "port_rcv_data",
	PortXmitPkts: "port_xmit_packets", PortRcvPkts: "port_rcv_packets",
	PortUnicastXmitPkts: "unicast_xmit_packets", PortUnicastRcvPkts: "unicast_rcv_packets",
	PortMulticastXmitPkts: "multicast_xmit_packets", PortMulticastRcvPkts: "multicast_rcv_packets",
}

// Sysfs reads this host's ports from files that need no privilege.
type Sysfs struct {
	// Root is where sysfs is mounted.
	Root string
	// Adapter and Numbers, if set, choose among the ports.
	Adapter string
	Numbers []uint8
}

func (s Sysfs) class() string { return filepath.Join(s.Root, "class", "infiniband") }

// Read returns a sample of each port. A file that gives no number costs only its own counter.
func (s Sysfs) Read(want CounterSet) (samples []Sample, _ error) {
	adapters, err := os.ReadDir(s.class())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var all []string
	for _, adapter := range adapters {
		dir := filepath.Join(s.class(), adapter.Name())
		numbers, err := portNumbers(dir)
		if err != nil {
			return nil, err
		}
		if len(numbers) == 0 {
			continue
		}
		guid, _ := decode.ParseGUID(readLine(dir, "node_guid"))
		n := new(topology.Fabric).Add(topology.Adapter, guid, adapter.Name(), slices.Max(numbers))
		for _, number := range numbers {
			all = append(all, fmt.Sprintf("%s/%d", adapter.Name(), number))
			isChosen := len(s.Numbers) == 0 || slices.Contains(s.Numbers, number)
			if isChosen && (s.Adapter == "" || s.Adapter == adapter.Name()) {
				portDir := filepath.Join(dir, "ports", strconv.Itoa(int(number)))
				samples = append(samples, readLocalPort(portDir, &n.Ports[number], want))
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s shows no adapter", s.class())
	}
	lacks := func(number uint8) bool {
		return !slices.ContainsFunc(samples, func(s Sample) bool { return s.Port.Number == number })
	}
	if len(samples) == 0 || slices.ContainsFunc(s.Numbers, lacks) {
		return nil, ChoiceError{fmt.Errorf("this host has no such port: it has %s", strings.Join(all, ", "))}
	}
	return samples, nil
}

// FailTwins fails the samples of ports that have one GUID and number, as sysfs
// can give, since a baseline or a watch would take one for the other.
func FailTwins(samples []Sample) {
	first := map[PortID]*Sample{}
	for i := range samples {
		s := &samples[i]
		k := IDOf(s.Port)
		if twin := first[k]; twin != nil {
			s.Err = fmt.Errorf("another port has its GUID, %s, so it cannot be followed over time", k.GUID)
			twin.Err = s.Err
		}
		first[k] = s
	}
}

func portNumbers(adapter string) (numbers []uint8, _ error) {
	entries, err := os.ReadDir(filepath.Join(adapter, "ports"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if number, err := strconv.ParseUint(entry.Name(), 10, 8); err == nil && number < AllPorts {
			numbers = append(numbers, uint8(number))
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// stateCode reads "4: ACTIVE". Anything else is 0, which is unknown.
func stateCode(state string) uint8 {
	digits, _, _ := strings.Cut(state, ":")
	code, err := strconv.ParseUint(digits, 10, 4)
	if err != nil {
		return 0
	}
	return uint8(code)
}

// readLine gives "" for a file that cannot be read, which each caller takes for unknown.
func readLine(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(data))
}

func readLocalPort(dir string, p *topology.Port, want CounterSet) Sample {
	lid, _ := strconv.ParseUint(readLine(dir, "lid"), 0, 16)
	gid, _ := decode.ParseGID(readLine(dir, "gids", "0"))
	p.GUID = gid.GUID()
	p.Link = parseRate(readLine(dir, "rate"))
	if decode.LID(lid).IsUnicast() {
		p.LID = decode.LID(lid)
	}
	// The kernel does not say which width it gives. Only a port with wide counters
	// has the unicast ones, but some have wide counters without them.
	_, err := os.Stat(filepath.Join(dir, "counters", sysfsNames[PortUnicastXmitPkts]))
	r := Reading{Port: p}
	isWide := err == nil
	for counter := range want.All() {
		if value, err := strconv.ParseUint(readLine(dir, "counters", sysfsNames[counter]), 10, 64); err == nil {
			r.Values[counter] = value
			r.Has |= counter.Set()
			isWide = isWide || TrafficCounters.Has(counter) && value > math.MaxUint32
		}
	}
	for counter := range r.Has.All() {
		limit := layouts().narrowMax[counter]
		if isWide && TrafficCounters.Has(counter) || r.Values[counter] > limit {
			r.Wide |= counter.Set()
			limit = math.MaxUint64
		}
		if r.Values[counter] == limit {
			r.Saturated |= counter.Set()
		}
	}
	r.Time = time.Now()
	if r.Has == 0 {
		r.Err = fmt.Errorf("no counter in %s gives a number, so the port probably has no performance agent",
			filepath.Join(dir, "counters"))
	}
	s := newSample(r)
	s.fromSysfs = true
	s.State = umad.PortState(stateCode(readLine(dir, "state")))
	s.Physical = model.PhysicalState(stateCode(readLine(dir, "phys_state")))
	if !s.IsDown() { // a port that is down still shows a rate
		s.setRate(p.Link)
	}
	s.widthUnknown = !isWide && r.Saturated&TrafficCounters == 0
	return s
}

// parseRate reads "100 Gb/sec (4X EDR)". Old kernels leave SDR unnamed.
func parseRate(rate string) topology.Link {
	_, link, _ := strings.Cut(strings.TrimSuffix(rate, ")"), "(")
	lanes, speed, _ := strings.Cut(link, "X")
	width, err := strconv.ParseUint(lanes, 10, 8)
	if err != nil {
		return topology.Link{}
	}
	speed = strings.TrimSpace(cmp.Or(speed, "SDR"))
	return topology.Link{Width: topology.Width(width), Speed: topology.ParseSpeed(speed)}
}
