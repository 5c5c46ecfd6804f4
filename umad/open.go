package umad

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"madsh/internal/text"
)

// ErrNoAdapter means that this host has no InfiniBand port at all.
var ErrNoAdapter = errors.New("this host has no InfiniBand adapter")

// Open opens a port of this host, through the kernel's umad device. An empty
// adapter name, or port 0, leaves that choice to Open, which takes the first
// active InfiniBand port. A port that is named is taken even if it is down.
//
// The transport is also a [Listener]. The kernel sends every MAD with its queue
// pair's own Q_Key, whatever the message asks for.
func Open(adapter string, port int) (Transport, error) {
	t, err := thisHost.openPort(adapter, port)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (h host) openPort(adapter string, number int) (*kernelTransport, error) {
	ports, err := h.scan()
	if err != nil {
		return nil, err
	}
	chosen, err := h.choose(ports, adapter, number)
	if err != nil {
		return nil, err
	}
	gsi := chosen
	smi := chosen
	if chosen.SMPOnly {
		gsi = ports[slices.IndexFunc(ports, chosen.carriesSMPsOf)]
	} else if planes := where(ports, func(p localPort) bool { return p.carriesSMPsOf(chosen) }); len(planes) > 0 {
		smi = h.best(planes)
	}
	gsi.PKeys = gsi.readPKeys()

	t := newKernelTransport(chosen.Port, gsi)
	if t.gsi, err = h.openDevice(gsi); err != nil {
		return nil, err
	}
	t.smi = t.gsi
	if smi.Name() != gsi.Name() {
		// Without its SMI device, the port can still ask the SA and the PMAs.
		t.smi, t.smiErr = h.openDevice(smi)
		if t.smiErr == nil {
			go t.pump(t.smi)
		}
	} else if gsi.smDisabled && !gsi.Ethernet && !gsi.isVirtualFunction() {
		t.gsi.addSMI = addSMICommand(gsi, ports)
	}
	go t.pump(t.gsi)
	return t, nil
}

// addSMICommand returns the command that gives an adapter an SMI device, under a name that is free.
func addSMICommand(parent localPort, ports []localPort) string {
	for n := 0; ; n++ {
		name := fmt.Sprint("smi", n)
		if !slices.ContainsFunc(ports, func(p localPort) bool { return p.Adapter == name }) {
			return fmt.Sprintf("sudo rdma dev add %s type SMI parent %s", name, shellWord(parent.Adapter))
		}
	}
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

// shellWord quotes an adapter's name if need be: it can be renamed to almost anything.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func (h host) choose(ports []localPort, adapter string, number int) (localPort, error) {
	if len(ports) == 0 {
		return localPort{}, ErrNoAdapter
	}
	if adapter != "" {
		named := where(ports, func(p localPort) bool { return p.Adapter == adapter })
		if len(named) == 0 {
			return localPort{}, fmt.Errorf("this host has no adapter %q; its ports are %s", adapter, portNames(ports))
		}
		ports = named
	}
	if number != 0 {
		numbered := where(ports, func(p localPort) bool { return p.Number == number })
		if len(numbered) == 0 {
			return localPort{}, fmt.Errorf("there is no local port %d; choose from %s", number, portNames(ports))
		}
		ports = numbered
	}
	best := h.best(ports)
	if best.Ethernet && adapter == "" {
		if number != 0 {
			return localPort{}, fmt.Errorf("port %d is Ethernet on every adapter that has one (%s); "+
				"name an InfiniBand port", number, portNames(ports))
		}
		return localPort{}, fmt.Errorf("%w, only Ethernet ports (%s), and RoCE has no subnet manager to ask",
			ErrNoAdapter, portNames(ports))
	}
	return best, nil
}

// best returns the first of the most useful ports.
func (h host) best(ports []localPort) localPort {
	rank := func(p localPort) (rank int) {
		_, err := os.Stat(h.devicePath(p))
		for _, criterion := range []bool{ // the most important first
			!p.Ethernet,
			p.umad != "" && err == nil, // a container sees every adapter, but is given few
			p.GID.GUID() != 0,          // a virtual function that nobody has set up
			!p.SMPOnly,
			p.State == PortActive,
			p.State > PortDown,
			p.PhysicalState != "Disabled",
		} {
			rank *= 2
			if criterion {
				rank++
			}
		}
		return rank
	}
	return slices.MaxFunc(ports, func(a, b localPort) int { return rank(a) - rank(b) })
}

func (h host) devicePath(p localPort) string {
	return filepath.Join(h.root, "dev", "infiniband", p.umad)
}

func (h host) openDevice(p localPort) (*device, error) {
	const abiVersion = "5"
	switch abi := h.madClass().text("abi_version"); {
	case abi == "":
		return nil, fmt.Errorf("cannot open %s: the kernel module ib_umad is not loaded; run: sudo modprobe ib_umad",
			p.Name())
	case abi != abiVersion:
		return nil, fmt.Errorf("cannot open %s: the kernel's umad interface has version %q, and only %s is known",
			p.Name(), abi, abiVersion)
	case p.umad == "":
		return nil, fmt.Errorf("cannot open %s: the kernel gives it no umad device, so it carries no MADs; "+
			"choose another port", p.Name())
	}
	path := h.devicePath(p)
	file, err := h.open(path)
	switch {
	case err == nil:
		return &device{
			file: file, port: p.Name(), number: p.Number,
			senders: map[registration]agentID{}, listeners: map[claim]agentID{},
		}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot open %s: sysfs shows it, but %s is missing; in a container, pass it in "+
			"(--device=/dev/infiniband), and elsewhere check udev", p.Name(), path)
	case errors.Is(err, syscall.EPERM):
		return nil, fmt.Errorf("cannot open %s: this container or network namespace may not use %s; "+
			"pass it in with --device=/dev/infiniband, and see: rdma system", p.Name(), path)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot open %s: this user may not read and write %s; run with sudo, "+
			`or let a group in with the udev rule KERNEL=="umad*", GROUP="rdma", MODE="0660"`, p.Name(), path)
	}
	return nil, fmt.Errorf("cannot open %s: %w", p.Name(), err)
}

func where(ports []localPort, keep func(localPort) bool) []localPort {
	return slices.DeleteFunc(slices.Clone(ports), func(p localPort) bool { return !keep(p) })
}

func portNames(ports []localPort) string { return strings.Join(text.Each(ports, localPort.Name), ", ") }
