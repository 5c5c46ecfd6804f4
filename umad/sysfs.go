package umad

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
)

// A host is where adapters are found. Tests make one up.
type host struct {
	root string // holds sys and dev
	open func(path string) (charDevice, error)
}

var thisHost = host{root: "/", open: openCharDevice}

// Ports lists every port of this host's RDMA adapters, by the adapter's name
// and then by number. On a host that has none, the list is empty.
func Ports() ([]Port, error) { return thisHost.ports() }

func (h host) ports() ([]Port, error) {
	found, err := h.scan()
	var ports []Port
	for _, p := range found {
		p.PKeys = p.readPKeys()
		ports = append(ports, p.Port)
	}
	return ports, err
}

// A localPort is a port, and how the host reaches it.
type localPort struct {
	Port
	dir sysfsDir
	// umad names the port's device, such as umad0. It is empty until ib_umad is loaded.
	umad string
	// smDisabled marks a port that leaves its SMPs to an SMI device, if there is one.
	smDisabled bool
}

// scan reads all but the P_Key tables, each entry of which costs a firmware command.
func (h host) scan() ([]localPort, error) {
	class := sysfsDir(filepath.Join(h.root, "sys", "class", "infiniband"))
	adapters, err := os.ReadDir(string(class))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the adapters: %w", err)
	}
	umads := h.umadNames()
	var ports []localPort
	for _, entry := range adapters {
		adapter := class.sub(entry.Name())
		nodeGUID, _ := decode.ParseGUID(adapter.text("node_guid"))
		for _, number := range adapter.sub("ports").numbered() {
			p := localPort{dir: adapter.sub("ports").sub(strconv.Itoa(number))}
			p.Adapter = entry.Name()
			p.Number = number
			p.NodeGUID = nodeGUID
			p.umad = umads[p.Name()]
			layer := p.dir.text("link_layer")
			p.Ethernet = layer != "" && layer != "InfiniBand" && layer != "IB"
			const isSMDisabled = 1 << 10
			p.smDisabled = p.dir.number("cap_mask")&isSMDisabled != 0
			p.readStatus()
			ports = append(ports, p)
		}
	}
	for i, p := range ports {
		ports[i].SMPOnly = slices.ContainsFunc(ports, p.carriesSMPsOf)
	}
	return ports, nil
}

// carriesSMPsOf reports whether p is a plane of another port. Only their shared GUID says so.
func (p localPort) carriesSMPsOf(other localPort) bool {
	return !p.smDisabled && other.smDisabled && !p.Ethernet && !other.Ethernet &&
		p.Adapter != other.Adapter && p.GID.GUID() != 0 && p.GID.GUID() == other.GID.GUID()
}

func (p localPort) isVirtualFunction() bool {
	_, err := os.Lstat(filepath.Join(string(p.dir), "..", "..", "device", "physfn"))
	return err == nil
}

// umadNames maps each port's name to its umad device's.
func (h host) umadNames() map[string]string {
	class := h.madClass()
	entries, _ := os.ReadDir(string(class))
	names := map[string]string{}
	for _, entry := range entries {
		if dir := class.sub(entry.Name()); strings.HasPrefix(entry.Name(), "umad") {
			names[dir.text("ibdev")+"/"+dir.text("port")] = entry.Name()
		}
	}
	return names
}

func (h host) madClass() sysfsDir {
	return sysfsDir(filepath.Join(h.root, "sys", "class", "infiniband_mad"))
}

// readStatus reads what a link event or the SM can change.
func (p *localPort) readStatus() {
	p.State = PortState(p.dir.number("state"))
	_, p.PhysicalState, _ = strings.Cut(p.dir.text("phys_state"), ": ")
	p.Rate = p.dir.text("rate")
	p.LID = decode.LID(p.dir.number("lid"))
	p.LMC = uint8(p.dir.number("lid_mask_count"))
	p.SMLID = decode.LID(p.dir.number("sm_lid"))
	p.SMSL = uint8(p.dir.number("sm_sl"))
	p.GID, _ = decode.ParseGID(p.dir.sub("gids").text("0"))
}

// readPKeys keeps each key at its index.
func (p localPort) readPKeys() []decode.PKey {
	dir := p.dir.sub("pkeys")
	var pkeys []decode.PKey
	for _, index := range dir.numbered() {
		pkeys = append(pkeys, make([]decode.PKey, index+1-len(pkeys))...)
		pkeys[index] = decode.PKey(dir.number(strconv.Itoa(index)))
	}
	return pkeys
}

// sourceGIDIndex picks the local GID from which to reach a peer. RoCE has one
// for each IP address and protocol version: it takes the nearest address, in
// version 2 if it can.
func (p localPort) sourceGIDIndex(peer decode.GID) uint8 {
	if !p.Ethernet {
		return 0
	}
	best := 0
	bestScore := -1
	// The kernel fills the table from the front, and most of it is empty.
	const maxGap = 32
	lastUsed := 0
	for index := 0; index <= min(lastUsed+maxGap, math.MaxUint8); index++ {
		name := strconv.Itoa(index)
		gid, _ := decode.ParseGID(p.dir.sub("gids").text(name))
		if gid.IsZero() {
			continue
		}
		lastUsed = index
		score := 2 * sharedBits(gid, peer)
		if p.dir.sub("gid_attrs").sub("types").text(name) == "RoCE v2" {
			score++
		}
		if score > bestScore {
			best = index
			bestScore = score
		}
	}
	return uint8(best)
}

func sharedBits(a, b decode.GID) int {
	if differ := a.Prefix() ^ b.Prefix(); differ != 0 {
		return bits.LeadingZeros64(differ)
	}
	return 64 + bits.LeadingZeros64(uint64(a.GUID()^b.GUID()))
}

// A sysfsDir reads values that may be unreadable, as a port's rate is while it
// is down. Such a value reads as empty or zero, and costs no other.
type sysfsDir string

func (d sysfsDir) sub(name string) sysfsDir { return sysfsDir(filepath.Join(string(d), name)) }

func (d sysfsDir) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(string(d), name))
	return strings.TrimSpace(string(data))
}

// number reads "22", "0x16" or "4: ACTIVE".
func (d sysfsDir) number(name string) uint64 {
	digits, _, _ := strings.Cut(d.text(name), ":")
	n, _ := strconv.ParseUint(digits, 0, 64)
	return n
}

// numbered lists the entries whose names are numbers, in order.
func (d sysfsDir) numbered() []int {
	entries, _ := os.ReadDir(string(d))
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.ParseUint(entry.Name(), 10, 16); err == nil {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return numbers
}
