package demo

import (
	"strings"

	"madsh/decode"
)

// congestionBlocks is the length of an adapter's CongestionControlTable.
const congestionBlocks = 2

// answerCC is a node's congestion control agent. It keeps what is set, and no traffic is ever congested.
func answerCC(_ *Network, c call, answer record) decode.Status {
	n := c.at.node
	name := c.attribute.Name()
	forSwitches := strings.HasPrefix(name, "Switch")
	forAdapters := strings.HasPrefix(name, "CA") || name == "CongestionControlTable"
	settable := forSwitches || forAdapters || name == "CongestionKeyInfo"
	switch {
	case name == "ClassPortInfo":
		fillClassPortInfo(answer, c, decode.Capabilities{})
	case name == "CongestionInfo" && !c.isSet() && !n.isSwitch():
		answer.set("ControlTableCap", congestionBlocks)
	case name == "CongestionLog" && !c.isSet():
		const switchLog, adapterLog = 1, 2
		answer.set("LogType", adapterLog)
		if n.isSwitch() {
			answer.set("LogType", switchLog)
		}
	case forSwitches && !n.isSwitch(), forAdapters && n.isSwitch(), c.isSet() && !settable:
		return decode.StatusUnsupportedAttribute
	case settable:
		key := storeKey{attribute: name, port: c.at.end().Number}
		if name == "CongestionControlTable" || name == "SwitchPortCongestionSetting" {
			key.block = c.mad.Modifier()
		}
		if name == "CongestionControlTable" && key.block >= congestionBlocks || key.block > 5 {
			return decode.StatusInvalidField
		}
		n.load(key, answer.Bytes())
		if c.isSet() {
			setCongestion(answer, c.request())
			n.store(key, answer.Bytes())
		}
	}
	return 0
}

// switchControls lists the fields that each bit of a switch's Control_Map enables.
var switchControls = [][]string{
	{"Victim_Mask"}, {"Credit_Mask"}, {"Threshold", "Packet_Size"}, {"CS_Threshold", "CS_ReturnDelay"},
	{"Marking_Rate"},
}

// setCongestion takes from a Set only the parts that it enables.
func setCongestion(kept, set record) {
	switch kept.Layout().Name() {
	case "SwitchCongestionSetting":
		for bit, names := range switchControls {
			if set.get("Control_Map")>>bit&1 == 0 {
				continue
			}
			for _, name := range names {
				copyValue(kept.value(name), set.value(name))
			}
		}
	case "CACongestionSetting":
		kept.copyFrom(set, "Port_Control")
		for sl := range 16 {
			if set.get("Control_Map")>>sl&1 != 0 {
				copyValue(kept.value("Entry").Index(sl), set.value("Entry").Index(sl))
			}
		}
	case "SwitchPortCongestionSetting":
		elements := set.value("Element")
		valid := set.Layout().MustField("Valid")
		for i := range elements.Field().Count() {
			if elements.Index(i).Member(valid).Wire() != 0 {
				copyValue(kept.value("Element").Index(i), elements.Index(i))
			}
		}
	case "CongestionKeyInfo":
		kept.copyFrom(set, "CC_Key", "CC_KeyProtectBit", "CC_KeyLeasePeriod")
		if set.get("CC_KeyViolations") == 0 {
			kept.set("CC_KeyViolations", 0)
		}
	default:
		copy(kept.Bytes(), set.Bytes())
	}
}

func copyValue(to, from decode.Value) {
	if from.Field().Width() > 64 {
		to.SetBytes(from.Bytes())
	} else {
		to.SetUint(from.Wire())
	}
}

// acceptsCCKey makes the CC_Key check. Without the protect bit, anybody may read.
func (p *port) acceptsCCKey(c call) bool {
	key := storeKey{attribute: "CongestionKeyInfo", port: p.Number}
	info := newRecord(decode.ClassCC, key.attribute)
	p.node.load(key, info.Bytes())
	own := info.get("CC_Key")
	if own == 0 || own == c.mad.Key() {
		return true
	}
	if !c.isSet() && info.get("CC_KeyProtectBit") == 0 {
		return true
	}
	info.set("CC_KeyViolations", min(info.get("CC_KeyViolations")+1, 0xffff))
	p.node.store(key, info.Bytes())
	return false
}
