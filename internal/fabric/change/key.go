package change

import (
	"context"
	"fmt"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model/smp"
)

// keyCheck is what a Get showed of the key that guards Sets. An agent drops a Set
// with the wrong key in silence, counts a violation and sends a trap, so the key
// is checked first. The zero keyCheck lets every Set through.
type keyCheck struct {
	// key and protection are the fields' names, and flag is how a user gives the key.
	key, protection, flag string
	shown, ours           uint64
	// hides says that the agent shows its key as zero to whoever lacks it.
	hides      bool
	isRecorded bool
}

func (a Agent) managementKey(portInfo decode.View) keyCheck {
	return a.keyCheckOf(portInfo, keyCheck{
		key: "M_Key", protection: "M_KeyProtectBits", flag: "--m-key",
		ours: a.Client.Key(decode.ClassSMP, a.Dest.LID, a.Dest.Route),
	})
}

func (a Agent) congestionKey(keyInfo decode.View) keyCheck {
	return a.keyCheckOf(keyInfo, keyCheck{
		key: "CC_Key", protection: "CC_KeyProtectBit", flag: "--cc-key",
		ours: a.Client.Key(decode.ClassCC, a.Dest.LID, nil),
	})
}

func (a Agent) keyCheckOf(view decode.View, l keyCheck) keyCheck {
	if a.Client.Options().PortKeys != nil {
		l.flag = "--key-dir or " + l.flag
	}
	l.isRecorded = a.IsRecording
	l.shown = query.Value(view, l.key).Uint()
	l.hides = query.Value(view, l.protection).Uint() == 1
	return l
}

// readKey reads the key that guards an attribute other than PortInfo.
func (a Agent) readKey(ctx context.Context, d *Draft) (keyCheck, error) {
	switch class := d.attr.Class(); {
	case class == decode.ClassSMP:
		view, err := query.Get(ctx, a.Client, a.Dest, smp.PortInfo().Attribute, 0)
		return a.managementKey(view), query.IfLost(ctx, err)
	case class == decode.ClassCC && d.attr.Name() == "CongestionKeyInfo":
		return a.congestionKey(d.attr.View(d.Before)), nil
	case class == decode.ClassCC:
		view, err := query.Get(ctx, a.Client, a.Dest, decode.MustAttribute(class, "CongestionKeyInfo"), 0)
		return a.congestionKey(view), query.IfLost(ctx, err)
	}
	return keyCheck{}, nil
}

// asRecorded returns the keyCheck as a recorded session met it, given the key that its Get carried. Only
// stand-ins can tell: zeros may have been scrubbed, and an agent need not echo a real key.
func (l keyCheck) asRecorded(sent uint64) keyCheck {
	l.ours = sent
	wasOther := decode.IsStandIn(l.shown) && decode.KeysDiffer(l.shown, sent)
	wasHidden := l.shown == 0 && decode.IsStandIn(sent)
	if wasOther || wasHidden {
		return l
	}
	return keyCheck{}
}

func (l keyCheck) check(named []decode.Value) error {
	// A hidden key looks like none. Naming either field is how to unlock a port that truly has none.
	isHidden := l.shown == 0 && l.hides && !isNamed(named, l.key, l.protection)
	isOther := l.shown != 0 && l.shown != l.ours
	switch {
	case isHidden:
		return fmt.Errorf("nothing was sent: the port hides its %s, as it does from whoever lacks it, "+
			"and would drop the change. Give its key with %s; if it has none, set %s=0 first",
			l.key, l.flag, l.protection)
	case isOther && l.ours == 0:
		return fmt.Errorf("nothing was sent: the port has its %s set, and would drop the change. Give the key with %s",
			l.key, l.flag)
	case isOther:
		return fmt.Errorf("nothing was sent: the port's %s is not the one given with %s, so it would drop the change",
			l.key, l.flag)
	}
	return nil
}
