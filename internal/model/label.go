package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/internal/model/topology"
)

// MaxLocalPort is the highest number that a switch's chip can have for a port. It need not be the InfiniBand one.
const MaxLocalPort = 1023

// IBPortKey is the key of which InfiniBand port a local port is.
func IBPortKey(local uint32) Key { return hardwareKey(plib, 0, local<<localShift) }

// LabelKey is the key of where a local port is on the front panel.
func LabelKey(local uint32) Key { return hardwareKey(pllp, 0, local<<localShift) }

// MapLocalPort is called when a key of a local port has been learnt, so that [Node.LocalPort] can look the other way.
// It returns the InfiniBand port, or 0, and whether that had no local port before. Of several local ports that claim
// one port, the lowest has it, as in mlxlink.
func (n *Node) MapLocalPort(key Key) (port uint8, isNew bool) {
	local := key.Index >> localShift
	port = n.claimedPort(local)
	if port == 0 {
		return 0, false
	}
	old := n.LocalPort(port)
	if local <= old || n.claimedPort(old) != port {
		n.Learn(hardwareKey(plib, port, 0), n.Fact(IBPortKey(local)))
	}
	return port, old == 0
}

// claimedPort returns the InfiniBand port that a local port says it is, or 0.
func (n *Node) claimedPort(local uint32) uint8 {
	number := over(plib, n.Fact(IBPortKey(local))).get("IBPort").Uint()
	if number >= AllPorts || !n.IsAnonymous() && number > uint64(n.NumPorts()) {
		return 0
	}
	return uint8(number)
}

// LocalPort returns the chip's own number for a port, or 0.
func (n *Node) LocalPort(port uint8) uint32 {
	if mapping := n.Fact(hardwareKey(plib, port, 0)); mapping.Known() {
		return over(plib, mapping).port()
	}
	return 0
}

// LabelPort gives a port the label in the node's PLLP, if that is known: the cage, the port in a cage of several, and
// the part of a split port. Each counts from 1, as in NVIDIA's tools.
func (n *Node) LabelPort(p *topology.Port) {
	const unsaid, frontPanel = 0, 2
	r := over(pllp, n.Fact(LabelKey(n.LocalPort(p.Number))))
	wiring := r.get("ConnType")
	cage := r.get("LabelPort").Uint()
	inCage := r.get("IpilNum").Uint()
	isShared := r.get("IpilStat").Uint() != 0
	switch {
	case wiring.State() != decode.Present:
	case wiring.Uint() != unsaid && wiring.Uint() != frontPanel:
		p.SetLabel("")
	case cage == 0, isShared && inCage == 0: // no place on a panel
	default:
		label := fmt.Sprint(cage)
		if isShared {
			label += fmt.Sprint("/", inCage)
		}
		if r.get("SplitStat").Uint() != 0 {
			label += fmt.Sprint("/", r.get("SplitNum").Uint()+1)
		}
		p.SetLabel(label)
	}
}

// takePanel is given the key of a PLIB or a PLLP, which may come in either order.
func (t *Tracker) takePanel(n *Node, key Key) {
	if number, _ := n.MapLocalPort(key); number != 0 {
		if p := t.port(n, number); p != nil {
			n.LabelPort(p.Port)
		}
	}
}

func (k Key) isPanel() bool { return k.isHardware() && (k.Attr == plib || k.Attr == pllp) }

// HierarchyInfoID is the attribute that says where a port is in its chassis.
const HierarchyInfoID decode.AttrID = 0x001e

var hierarchyRows = sync.OnceValue(func() []*decode.Field {
	return fieldsNamed(SMPKey(HierarchyInfoID, 0, 0).Attribute(), "ActiveLevels", "Level")
})

// HasHierarchy reports whether the port says that it answers HierarchyInfo.
func (i *PortInfo) HasHierarchy() bool {
	const isHierarchyInfoSupported = 1 << 31
	return i.have.Mask&isHierarchyInfoSupported != 0
}

// LabelIn guesses a label from a HierarchyInfo's active levels, such as "17/2", with the highest level first. What
// each level means is up to a template that is not published, so levels that are no plain numbers give no label.
func LabelIn(info []byte) string {
	attr := SMPKey(HierarchyInfoID, 0, 0).Attribute()
	if len(info) < attr.Size() {
		return ""
	}
	count := hierarchyRows()[0]
	levels := hierarchyRows()[1]
	var parts []string
	for i := min(int(number(info, count)), levels.Count()) - 1; i >= 0; i-- {
		switch level := attr.Over(info).Get(levels).Index(i).Wire(); {
		case level == math.MaxUint32: // not in use
		case level > math.MaxUint16:
			return ""
		default:
			parts = append(parts, strconv.FormatUint(level, 10))
		}
	}
	return strings.Join(parts, "/")
}

// takeLabel is given a HierarchyInfo, of which only a switch's first block is a label.
func (t *Tracker) takeLabel(n *Node, key Key, info []byte) {
	if !n.isSwitch() || key.Index == 0 || key.Index > math.MaxUint8 {
		return
	}
	if p := t.port(n, uint8(key.Index)); p != nil {
		p.GuessLabel(LabelIn(info))
	}
}
