package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

// Compare returns the differences in configuration between two values of an attribute of a port, or of its node.
// It leaves out what a topology holds (links, rates, LIDs and names), counters, and keys.
func Compare(p *topology.Port, key Key, before, after []byte) []Change {
	if key.Class != decode.ClassSMP || len(before) != len(after) || string(before) == string(after) {
		return nil
	}
	var changes []Change
	switch key.Attr {
	case PortInfoID:
		changes = comparePorts(p, before, after)
	case SwitchInfoID:
		info := smp.SwitchInfo()
		changes = compareFields(Setting, info.Over(before), info.Over(after), settings().ofSwitch...)
	case ForwardingID:
		changes = compareRoutes(key.Index, before, after)
	case PortGroupsID:
		changes = comparePortGroups(key.Index, before, after)
	case AdaptiveRoutesID:
		changes = compareGroupNumbers(key.Index, before, after)
	case MulticastID:
		changes = compareTrees(key.Index, before, after)
	case PKeyTableID:
		changes = comparePKeys(key.Index, before, after)
	case SLToVLID:
		changes = []Change{{Kind: QoS, What: slToVLName(p, key), Before: laneList(before), After: laneList(after)}}
	case VLArbitrationID:
		changes = compareWeights(key.Index, before, after)
	}
	for i := range changes {
		changes[i].Port = p
		changes[i].OfNode = key.Port == AllPorts || key.Port == 0 && !key.is(PKeyTableID) && !key.is(SLToVLID)
	}
	return changes
}

type settingFields struct {
	ofSwitch, ofEndPort, ofLink, ofQoS []*decode.Field
	// enabled are valid on a port that is down. Zero in them means "no change", and is no value.
	enabled []*decode.Field
}

var settings = sync.OnceValue(func() settingFields {
	port := smp.PortInfo().Attribute
	return settingFields{
		ofSwitch: fieldsNamed(smp.SwitchInfo().Attribute, "LifeTimeValue", "DefaultPort",
			"DefaultMulticastPrimaryPort", "DefaultMulticastNotPrimaryPort"),
		ofEndPort: fieldsNamed(port, "GIDPrefix", "MasterSMLID", "MasterSMSL", "SubnetTimeOut", "M_KeyProtectBits",
			"M_KeyLeasePeriod"),
		ofLink: fieldsNamed(port, "NeighborMTU", "VLStallCount", "HOQLife", "PartitionEnforcementInbound",
			"PartitionEnforcementOutbound", "FilterRawInbound", "FilterRawOutbound", "LocalPhyErrors", "OverrunErrors"),
		ofQoS: fieldsNamed(port, "OperationalVLs", "VLHighLimit"),
		enabled: fieldsNamed(port, "LinkWidthEnabled", "LinkSpeedEnabled", "LinkSpeedExtEnabled",
			"LinkSpeedExtEnabled2", "LinkDownDefaultState"),
	}
})

func fieldsNamed(a *decode.Attribute, names ...string) []*decode.Field {
	fields := make([]*decode.Field, len(names))
	for i, name := range names {
		fields[i] = a.MustField(name)
	}
	return fields
}

func compareFields(kind Kind, before, after decode.View, fields ...*decode.Field) (changes []Change) {
	for _, f := range fields {
		if number(before.Bytes(), f) != number(after.Bytes(), f) {
			change := Change{Kind: kind, What: f.Name(), Before: before.Get(f).String(), After: after.Get(f).String()}
			changes = append(changes, change)
		}
	}
	return changes
}

func comparePorts(p *topology.Port, before, after []byte) (changes []Change) {
	fields := settings()
	compare := func(kind Kind, fields ...*decode.Field) {
		info := smp.PortInfo()
		changes = append(changes, compareFields(kind, info.Over(before), info.Over(after), fields...)...)
	}
	if p.Number == 0 {
		compare(Setting, fields.ofEndPort...)
		return changes
	}
	was := PortInfo{data: before}
	is := PortInfo{data: after}
	if (was.Physical() == Disabled) != (is.Physical() == Disabled) {
		compare(Setting, smp.PortInfo().PortPhysicalState)
	}
	for _, f := range fields.enabled {
		if was.Field(f) != 0 && is.Field(f) != 0 {
			compare(Setting, f)
		}
	}
	if !was.IsUp() || !is.IsUp() {
		return changes
	}
	if p.Node.Type != topology.Switch {
		compare(Setting, fields.ofEndPort...)
	}
	compare(Setting, fields.ofLink...)
	compare(QoS, fields.ofQoS...)
	return changes
}

func compareRoutes(block uint32, before, after []byte) []Change {
	change := Change{Kind: Route}
	for i := range after {
		if before[i] != after[i] {
			lid := decode.LID(block*LIDsInBlock) + decode.LID(i)
			change.Routes = append(change.Routes, RouteChange{LID: lid, Before: before[i], After: after[i]})
		}
	}
	return []Change{change}
}

func compareTrees(modifier uint32, before, after []byte) (changes []Change) {
	firstPort := int(modifier>>PositionShift) * PortsInPosition
	for i := range len(after) / 2 {
		was := binary.BigEndian.Uint16(before[2*i:])
		is := binary.BigEndian.Uint16(after[2*i:])
		if was != is {
			mlid := FirstMLID + int(modifier&multicastBlockMask)*MLIDsInBlock + i
			changes = append(changes, Change{
				Kind: Multicast, What: fmt.Sprintf("ports for MLID %#x", mlid),
				Before: portList(firstPort, was), After: portList(firstPort, is),
			})
		}
	}
	return changes
}

func portList(first int, mask uint16) string {
	var ports []string
	for bit := range PortsInPosition {
		if mask>>bit&1 != 0 {
			ports = append(ports, strconv.Itoa(first+bit))
		}
	}
	return strings.Join(ports, ",")
}

func comparePKeys(block uint32, before, after []byte) []Change {
	change := Change{Kind: PKey, What: "P_Key table", Before: pkeyList(before), After: pkeyList(after)}
	if change.Before == change.After {
		// Only the keys' indexes differ, which matters to a program that has looked one up.
		attr := decode.MustAttribute(decode.ClassSMP, "P_KeyTable")
		change.Before = attr.Over(before).Get(attr.Fields()[0]).String()
		change.After = attr.Over(after).Get(attr.Fields()[0]).String()
	}
	if block != 0 {
		change.What += fmt.Sprintf(" block %d", block)
	}
	return []Change{change}
}

func pkeyList(block []byte) string {
	return strings.Join(text.Each(PKeysIn(block), decode.PKey.String), ",")
}

// fromPort comes before the input port in the name of a switch's SL to VL table.
const fromPort = " from port "

func slToVLName(p *topology.Port, key Key) string {
	if p.Node.Type != topology.Switch || key.Index == AllPorts {
		return "SL to VL"
	}
	return fmt.Sprint("SL to VL", fromPort, key.Index)
}

// laneList gives the VL of each SL, as OpenSM's configuration does.
func laneList(table []byte) string {
	var lanes []string
	for _, pair := range table {
		lanes = append(lanes, fmt.Sprintf("%d,%d", pair>>4, pair&0xf))
	}
	return strings.Join(lanes, ",")
}

func compareWeights(block uint32, before, after []byte) []Change {
	change := Change{Kind: QoS, What: "low-priority VL weights", Before: weightList(before), After: weightList(after)}
	if block >= firstHighBlock {
		change.What = "high-priority VL weights"
	}
	if change.Before == change.After {
		return nil
	}
	return []Change{change}
}

// weightList gives VL:weight for each entry that has a weight.
func weightList(table []byte) string {
	var entries []string
	for i := 0; i+1 < len(table); i += 2 {
		if table[i+1] != 0 {
			entries = append(entries, fmt.Sprintf("%d:%d", table[i]&0xf, table[i+1]))
		}
	}
	return cmp.Or(strings.Join(entries, ","), "none")
}
