package change

import (
	"context"
	"fmt"

	"madsh/decode"
	"madsh/internal/fabric/query"
)

// lock is what a Get showed of the key that guards Sets. An agent drops a Set
// with the wrong key in silence, counts a violation and sends a trap, so the key
// is checked first. The zero lock lets every Set through.
type lock struct {
	// key and protection are the fields' names, and flag is how a user gives the key.
	key, protection, flag string
	shown, ours           uint64
	// hides says that the agent shows its key as zero to whoever lacks it.
	hides      bool
	isRecorded bool
}

func (a Agent) managementLock(portInfo decode.View) lock {
	return a.lockOf(portInfo, lock{
		key: "M_Key", protection: "M_KeyProtectBits", flag: "--m-key", ours: a.Client.Options().MKey,
	})
}

func (a Agent) congestionLock(keyInfo decode.View) lock {
	return a.lockOf(keyInfo, lock{
		key: "CC_Key", protection: "CC_KeyProtectBit", flag: "--cc-key", ours: a.Client.Options().CCKey,
	})
}

func (a Agent) lockOf(view decode.View, l lock) lock {
	l.isRecorded = a.IsRecording
	l.shown = view.Uint(view.Layout().MustField(l.key))
	l.hides = view.Uint(view.Layout().MustField(l.protection)) == 1
	return l
}

// readLock reads the key that guards an attribute other than PortInfo.
func (a Agent) readLock(ctx context.Context, d *Draft) (lock, error) {
	switch class := d.attr.Class(); {
	case class == decode.ClassSMP:
		view, err := query.Get(ctx, a.Client, a.Dest, decode.MustAttribute(class, "PortInfo"), 0)
		return a.managementLock(view), query.IfLost(ctx, err)
	case class == decode.ClassCC && d.attr.Name() == "CongestionKeyInfo":
		return a.congestionLock(d.attr.View(d.Before)), nil
	case class == decode.ClassCC:
		view, err := query.Get(ctx, a.Client, a.Dest, decode.MustAttribute(class, "CongestionKeyInfo"), 0)
		return a.congestionLock(view), query.IfLost(ctx, err)
	}
	return lock{}, nil
}

// asRecorded returns the lock as a recorded session met it, given the key that its Get carried. Only
// stand-ins can tell: zeros may have been scrubbed, and an agent need not echo a real key.
func (l lock) asRecorded(sent uint64) lock {
	l.ours = sent
	wasOther := decode.IsStandIn(l.shown) && decode.KeysDiffer(l.shown, sent)
	wasHidden := l.shown == 0 && decode.IsStandIn(sent)
	if wasOther || wasHidden {
		return l
	}
	return lock{}
}

func (l lock) check(named []decode.Value) error {
	// A hidden key looks like none. Naming either field is how to unlock a port that truly has none.
	isHidden := l.shown == 0 && l.hides && !isNamed(named, l.key, l.protection)
	isOther := l.shown != 0 && l.shown != l.ours
	switch {
	case isHidden:
		return fmt.Errorf("nothing was sent: the port hides its %s, as it does from whoever lacks it, "+
			"and would drop the change. Give its key with %s; if it has none, set %s=0 first", l.key, l.flag, l.protection)
	case isOther && l.ours == 0:
		return fmt.Errorf("nothing was sent: the port has its %s set, and would drop the change. Give the key with %s",
			l.key, l.flag)
	case isOther:
		return fmt.Errorf("nothing was sent: the port's %s is not the one given with %s, so it would drop the change",
			l.key, l.flag)
	}
	return nil
}
