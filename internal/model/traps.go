package model

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/model/smp"
)

// The generic traps that the model interprets.
const (
	TrapInService    = 64
	TrapOutOfService = 65
	TrapGroupCreated = 66
	TrapGroupDeleted = 67
	TrapLinkState    = 128
	TrapIntegrity    = 129
	TrapOverrun      = 130
	TrapWatchdog     = 131
	TrapLocalChanges = 144
	TrapBadMKey      = 256
	TrapBadPKey      = 257
	TrapBadQKey      = 258
	TrapSwitchPKey   = 259
)

var notice = smp.Handles[struct {
	*decode.Attribute
	IsGeneric, TrapNumber, IssuerLID *decode.Field

	GID          *decode.Field `field:"GIDEvent.GIDADDR"`
	SwitchLID    *decode.Field `field:"LinkStateChange.LIDADDR"`
	PortLID      *decode.Field `field:"LocalChanges.LIDADDR"`
	Capabilities *decode.Field `field:"LocalChanges.CapabilityMask"`
}](decode.ClassSMP, "Notice")

// takeTrap is given the Notice that a node has sent to its subnet manager.
func (t *Tracker) takeTrap(data []byte) {
	f := notice()
	if !t.Tables {
		return
	}
	if number(data, f.IsGeneric) == 0 {
		t.takeVendorTrap(data)
		return
	}
	trap := number(data, f.TrapNumber)
	lid := number(data, f.IssuerLID)
	switch trap {
	case TrapLinkState:
		lid = number(data, f.SwitchLID)
	case TrapLocalChanges:
		lid = number(data, f.PortLID)
	}
	end := t.atLID(t.subnet(), decode.LID(lid), true)
	if end == nil {
		return
	}
	t.report(t.trapChange(end, data))
	switch trap {
	case TrapLinkState:
		// It does not say which port. The next reading of each will.
		for _, p := range end.node.ports {
			if p != nil && p.trap.Frame == 0 {
				p.trap = t.now
			}
		}
	case TrapLocalChanges:
		if mask := number(data, f.Capabilities); mask != 0 {
			t.takeIsSM(end, mask&isSM != 0)
		}
	}
}

func (t *Tracker) takeVendorTrap(data []byte) {
	f := notice()
	if end := t.atLID(t.subnet(), decode.LID(number(data, f.IssuerLID)), true); end != nil {
		what := fmt.Sprintf("a notice of vendor %#06x", number(data, f.MustField("VendorID")))
		if trap := f.Over(data).Get(f.MustField("VendorTrapNumber")); trap.State() == decode.Present {
			what = "NVIDIA's " + trap.String()
		}
		t.report(Change{Kind: Trap, Port: end.Port, OfNode: end.Number == 0, What: what, Trap: t.now})
	}
}

// trapChange describes a generic trap from an end port. It never gives an M_Key.
func (t *Tracker) trapChange(end *Port, data []byte) Change {
	f := notice()
	detail := func(name string) uint64 { return number(data, f.MustField(name)) }
	c := Change{
		Kind: Trap, Port: end.Port, OfNode: end.Number == 0, Trap: t.now,
		What: f.Over(data).Get(f.TrapNumber).String(), TrapNumber: uint16(number(data, f.TrapNumber)),
	}
	const badKey = "a packet with key %#x from LID %d to LID %d"
	var port, sender uint64
	switch c.TrapNumber {
	case TrapLocalChanges:
		if number(data, f.Capabilities)&isSM != 0 {
			c.After = "a port that runs an SM"
		}
	case TrapIntegrity, TrapOverrun, TrapWatchdog:
		port = detail("PortError.PORTNO")
	case TrapBadMKey:
		sender = detail("BadM_Key.LIDADDR")
		c.After = fmt.Sprintf("an SMP from LID %d", sender)
	case TrapBadPKey, TrapBadQKey:
		sender = detail("BadKey.LIDADDR1")
		c.After = fmt.Sprintf(badKey, detail("BadKey.Key"), sender, detail("BadKey.LIDADDR2"))
	case TrapSwitchPKey:
		port = detail("BadSwitchP_Key.PORTNO")
		sender = detail("BadSwitchP_Key.LIDADDR1")
		c.After = fmt.Sprintf(badKey, detail("BadSwitchP_Key.P_Key"), sender, detail("BadSwitchP_Key.LIDADDR2"))
	}
	if p := t.port(end.node, uint8(port)); port != 0 && p != nil {
		c.Port = p.Port
		c.OfNode = false
	}
	if from := t.subnet().Port(decode.LID(sender)); from != nil {
		c.Peer = from.Port
	}
	return c
}

// takeReport is given a Notice that the SA passes on to a subscriber.
func (t *Tracker) takeReport(data []byte) {
	f := notice()
	trap := uint16(number(data, f.TrapNumber))
	if number(data, f.IsGeneric) == 0 || trap < TrapInService || trap > TrapGroupDeleted {
		return
	}
	gid := gidIn(data, f.GID)
	if trap == TrapGroupDeleted {
		t.deleteGroup(gid)
	}
	c := Change{Kind: Report, What: f.Over(data).Get(f.TrapNumber).String(), TrapNumber: trap}
	if p := t.byPortGUID[gid.GUID()]; p != nil && trap < TrapGroupCreated {
		c.Port = p.Port
		c.OfNode = p.Number == 0
	} else {
		c.After = gid.String()
	}
	t.report(c)
}

func gidIn(data []byte, f *decode.Field) decode.GID { return decode.GID(data[f.Offset()/8:]) }
