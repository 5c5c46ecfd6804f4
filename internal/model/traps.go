package model

import (
	"sync"

	"madsh/decode"
)

// The generic traps that change the model.
const (
	trapGroupDeleted = 67
	trapLinkState    = 128
	trapLocalChanges = 144
)

type noticeFields struct {
	*decode.Attribute
	isGeneric, number, issuer, gid, switchLID, portLID, capabilities *decode.Field
}

var notice = sync.OnceValue(func() noticeFields {
	a := decode.MustAttribute(decode.ClassSMP, "Notice")
	return noticeFields{
		Attribute:    a,
		isGeneric:    a.MustField("IsGeneric"),
		number:       a.MustField("TrapNumber"),
		issuer:       a.MustField("IssuerLID"),
		gid:          a.MustField("GIDEvent.GIDADDR"),
		switchLID:    a.MustField("LinkStateChange.LIDADDR"),
		portLID:      a.MustField("LocalChanges.LIDADDR"),
		capabilities: a.MustField("LocalChanges.CapabilityMask"),
	}
})

// takeTrap is given the Notice that a node has sent to its subnet manager.
func (t *Tracker) takeTrap(data []byte) {
	f := notice()
	if number(data, f.isGeneric) == 0 || !t.Tables {
		return
	}
	trap := number(data, f.number)
	lid := number(data, f.issuer)
	switch trap {
	case trapLinkState:
		lid = number(data, f.switchLID)
	case trapLocalChanges:
		lid = number(data, f.portLID)
	}
	end := t.atLID(t.subnet(), decode.LID(lid), true)
	if end == nil {
		return
	}
	what := f.Over(data).Get(f.number).String()
	t.report(Change{Kind: Trap, Port: end.Port, OfNode: end.Number == 0, What: what, Trap: t.now})
	switch trap {
	case trapLinkState:
		// It does not say which port. The next reading of each will.
		for _, p := range end.node.ports {
			if p != nil && p.trap.Frame == 0 {
				p.trap = t.now
			}
		}
	case trapLocalChanges:
		const isSM = 2
		if mask := number(data, f.capabilities); mask != 0 {
			t.takeIsSM(end, mask&isSM != 0)
		}
	}
}

// takeReport is given a Notice that the SA passes on to a subscriber.
func (t *Tracker) takeReport(data []byte) {
	f := notice()
	if number(data, f.isGeneric) != 0 && number(data, f.number) == trapGroupDeleted {
		t.deleteGroup(gidIn(data, f.gid))
	}
}

func gidIn(data []byte, f *decode.Field) decode.GID { return decode.GID(data[f.Offset()/8:]) }
