// Package hardware reads one NVIDIA node's registers into the model: what the node is, how hot it is, and its cables.
//
// It sends only Gets of the vendor class, one at a time, and asks for registers only if the node's GeneralInfo offers
// them. The other way to a register sends a read as a Set, so it is never used.
package hardware

import (
	"context"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Parts is a set of things to read.
type Parts uint8

// MaxNodes is how many nodes are asked for a register at once. Their firmware answers, and it has other work.
const MaxNodes = 16

// The parts. The last four are read for each port.
const (
	Firmware Parts = 1 << iota
	Temperature
	// FanAlarms is which fans a switch has, and which of them it finds too slow.
	FanAlarms
	// Chassis is the serial and part numbers, the supply rails, and a switch's fan speeds and power supplies.
	Chassis
	Modules
	ErrorRates
	LinkDowns
	// Labels are those of a switch's front panel.
	Labels

	OfNode  = Firmware | Temperature | FanAlarms | Chassis
	OfPorts = Modules | ErrorRates | LinkDowns
)

// These say that a node has nothing to give, which is no failure.
var (
	ErrOtherVendor = errors.New("not an NVIDIA device")
	ErrTooOld      = errors.New("the chip is too old to have registers")
	ErrNoAgent     = errors.New("the node does not offer NVIDIA's vendor class")
	ErrNoRegisters = errors.New("the node does not offer its registers to a Get")
)

// ErrSilent is a node that declares the vendor class and does not answer in it.
var ErrSilent = errors.New("no answer in NVIDIA's vendor class, which may need --vs-key or --key-dir")

var errNoPortInfo = errors.New("its PortInfo is not known")

// ErrNoActiveLID is a node that no request by LID can reach.
var ErrNoActiveLID = errors.New("registers are asked for by LID, over Active links")

// IsUnsupported reports whether an error says only that a node has no registers to read.
func IsUnsupported(err error) bool {
	return slices.ContainsFunc([]error{ErrOtherVendor, ErrTooOld, ErrNoAgent, ErrNoRegisters}, func(reason error) bool {
		return errors.Is(err, reason)
	})
}

// oldChips are the InfiniHost adapters, and the InfiniScale switches before the fourth.
var oldChips = []uint16{0x5a44, 0x6274, 0x6278, 0x6282, 0xa87c, 0xb924}

// MayAsk returns why a node must not be asked at all, given the PortInfo of one of its end ports. Another vendor may
// give the same attribute IDs other meanings.
func MayAsk(n *topology.Node, end *model.PortInfo) error {
	const isVendorClassSupported = 1 << 20
	switch {
	case n.VendorID != model.MellanoxID:
		return ErrOtherVendor
	case slices.Contains(oldChips, n.DeviceID):
		return ErrTooOld
	case n.IsAggregationNode():
		return ErrNoAgent // it is part of a switch's chip, which answers for itself
	case !end.Known():
		return errNoPortInfo
	case end.Field(smp.PortInfo().CapabilityMask)&isVendorClassSupported == 0:
		return ErrNoAgent
	}
	return nil
}

// Port is a port to read. One whose link is down has no error rates.
type Port struct {
	*topology.Port
	IsUp bool
}

// Question is a register, or GeneralInfo, of one model of chip.
type Question struct {
	device uint16
	attr   decode.AttrID
}

// Agent reads a node that [MayAsk] allows. What the model has already is not asked for again.
type Agent struct {
	Client *umad.Client
	Node   *model.Node
	LID    decode.LID
	// Probes is shared by the agents of one sweep, and nil for a node that is asked alone.
	Probes *parallel.Probes[Question]

	breaker parallel.Breaker
	search  labelSearch
}

// checkSupport reads GeneralInfo, and returns why no register can be read, or nil.
func (a *Agent) checkSupport(ctx context.Context) error {
	err := a.get(ctx, model.GeneralInfoKey)
	switch {
	case errors.Is(err, umad.ErrTimeout):
		return ErrSilent
	case err != nil:
		return err
	case !a.Node.Fact(model.GeneralInfoKey).Known():
		return ErrNoAgent
	case !a.Node.OffersRegisters():
		return ErrNoRegisters
	}
	return nil
}

// Read returns the first failure. A register that the node refuses stays unknown, and is no failure.
func (a *Agent) Read(ctx context.Context, parts Parts, ports []Port) error {
	if err := a.checkSupport(ctx); err != nil {
		return err
	}
	read := func(part Parts, keys ...model.Key) {
		for _, key := range keys {
			if parts&part == 0 || ctx.Err() != nil {
				return
			}
			// A second timeout on the fans or the rails would give up the node, and with it the cables.
			if err := a.breaker.Do(func() error { return a.get(ctx, key) }); errors.Is(err, umad.ErrTimeout) {
				return
			}
		}
	}
	read(Firmware, model.FirmwareKey)
	read(Temperature, model.TemperatureKey)
	read(Chassis, model.SystemKey)
	if a.Node.Type == topology.Switch {
		read(FanAlarms|Chassis, model.FanListKey, model.FanAlarmKey)
		read(Chassis, model.PowerKey)
		read(Chassis, a.Node.FanKeys()...)
	}
	read(Chassis, model.RailListKey)
	read(Chassis, a.Node.RailKeys()...)
	for _, p := range ports {
		read(Modules, model.ModuleKey(p.Number))
		if p.IsUp {
			read(ErrorRates, model.ErrorRatesKey(p.Number))
		}
		read(LinkDowns, model.LinkDownKey(p.Number))
	}
	if parts&Labels != 0 && a.Node.Type == topology.Switch && a.breaker.Err() == nil {
		for _, p := range ports {
			a.ReadLabel(ctx, p.Port)
		}
	}
	return a.breaker.Err()
}

func (a *Agent) get(ctx context.Context, key model.Key) error {
	if fact := a.Node.Fact(key); fact.Known() || fact.Refused != 0 {
		return nil
	}
	dest := query.Dest{LID: a.LID, Node: a.Node.GUID}
	var answer decode.MAD
	err := a.Probes.Do(ctx, Question{a.Node.DeviceID, key.Attr}, a.Node.GUID, func() error {
		resp, err := a.Client.Do(ctx, dest.Request(a.Node.HardwareRequest(key)))
		answer = resp.MAD
		return err
	})
	switch status := query.StatusOf(err); {
	case err == nil:
		return a.learn(key, answer)
	case errors.Is(err, query.ErrNotRecorded) && key == model.RailListKey:
		return nil // a snapshot is whole without it, as earlier ones are
	case errors.Is(err, query.ErrNotRecorded):
		return query.ErrNotRecorded
	case status == 0, status&(decode.StatusBusy|decode.StatusRedirect) != 0:
		return err
	default:
		a.Node.Learn(key, model.Fact{Refused: status})
		return nil
	}
}

var errOtherAnswer = errors.New("it answered about another register, port or page than was asked for")

// learn keeps an answer only if it is about what was asked, so that one port's cable is never shown as another's.
func (a *Agent) learn(asked model.Key, answer decode.MAD) error {
	key, data, ok := a.Node.HardwareKey(answer)
	if !ok || key != asked {
		return errOtherAnswer
	}
	a.Node.Learn(key, model.Fact{Data: append([]byte{}, data...)})
	return nil
}
