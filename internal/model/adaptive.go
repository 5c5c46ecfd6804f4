package model

import (
	"encoding/binary"
	"slices"

	"madsh/decode"
)

// NVIDIA's SMP attributes for adaptive routing.
const (
	PrivateTablesID  decode.AttrID = 0xff10
	GeneralInfoID    decode.AttrID = 0xff17
	AdaptiveInfoID   decode.AttrID = 0xff20
	PortGroupsID     decode.AttrID = 0xff21
	AdaptiveRoutesID decode.AttrID = 0xff23
	CopyPortGroupID  decode.AttrID = 0xffbd
)

// How their tables are laid out.
const (
	AdaptiveLIDsInBlock = 16
	PortGroupsInBlock   = 2

	adaptiveEntrySize = 4
	adaptiveBlockSize = 64
	maxPortGroups     = 1 << 12
)

// AllLevels has a bit for every SL.
const AllLevels = 0xffff

// Unfollowed is why routes may take ports that are not known. It is empty if they cannot.
type Unfollowed string

// The reasons. Each can follow "adaptive routing at a switch was not followed:".
const (
	SettingsUnknown Unfollowed = "whether it is on was not answered or not recorded"
	PrivateUnknown  Unfollowed = "whether private forwarding tables are in use was not answered or not recorded"
	PrivateTables   Unfollowed = "private forwarding tables are in use, and madsh follows only the linear one"
	OtherMode       Unfollowed = "it uses subgroups or the InfiniScale IV mode, which madsh cannot follow"
	GroupsUnknown   Unfollowed = "its tables were not answered or not recorded in full"
	StrangeGroup    Unfollowed = "a LID's group does not fit the linear table, so madsh may have misread it"
)

// IsInUse reports whether the linear table is known not to be the whole route.
func (u Unfollowed) IsInUse() bool { return u != "" && u != SettingsUnknown && u != PrivateUnknown }

// FeaturesKey is the key of the GeneralInfo that lists a node's capabilities.
func FeaturesKey() Key { return SMPKey(GeneralInfoID, 0, decode.FeaturesModifier) }

// Supports reports whether an NVIDIA switch says that it has a feature. One that refuses the question has none.
func (n *Node) Supports(feature decode.Feature) (has, known bool) {
	fact := n.Fact(FeaturesKey())
	has, known = feature.In(fact.Data)
	return has, known || fact.Refused != 0
}

// MayRouteAdaptively is true of NVIDIA's switches from SwitchX on. To another device, the numbers of these
// attributes could mean anything.
func (n *Node) MayRouteAdaptively() bool {
	const switchX = 0xc738
	return n.isSwitch() && n.VendorID == MellanoxID && n.DeviceID >= switchX
}

// featureSetting returns a reader of a feature's attribute. All its fields are zero if the switch lacks the feature.
func (n *Node) featureSetting(feature decode.Feature, id decode.AttrID) (field func(string) uint64, known bool) {
	key := SMPKey(id, 0, 0)
	fact := n.Fact(key)
	has, isListed := n.Supports(feature)
	field = func(name string) uint64 { return number(fact.Data, key.Attribute().MustField(name)) }
	return field, fact.Known() || isListed && !has || fact.Refused == decode.StatusUnsupportedAttribute
}

// Adaptive is what was known of a switch's adaptive routing at one time. It is nil for a switch that has none.
type Adaptive struct {
	// Levels has a bit for each SL that may take a group. It is 0 if the groups are not followed.
	Levels uint16
	// Unfollowed is about the whole switch.
	Unfollowed Unfollowed

	blocks [][]byte
	groups []*PortSet
}

// PortGroup is the ports among which a switch may choose for a LID.
type PortGroup struct {
	Number uint16
	// Ports has the static port too. It is empty if the LID has no group.
	Ports PortSet
}

// Exists is false for a LID that is routed statically.
func (g PortGroup) Exists() bool { return g.Ports != PortSet{} }

func (n *Node) adaptiveSettings() (levels uint16, why Unfollowed) {
	if !n.MayRouteAdaptively() {
		return 0, ""
	}
	info, isKnown := n.featureSetting(decode.FeatureAdaptiveRouting, AdaptiveInfoID)
	private, isPrivateKnown := n.featureSetting(decode.FeaturePrivateLFT, PrivateTablesID)
	switch {
	case info("AREnabled") == 0:
	case info("BySLEnabled") != 0:
		levels = uint16(info("EnableBySLMask"))
	default:
		levels = AllLevels
	}
	// Hash-based forwarding picks from the same groups.
	if info("BySLHBFEnabled") != 0 {
		levels |= uint16(info("EnableBySLMaskHBF"))
	}
	switch {
	case private("ActiveMode") != 0:
		return 0, PrivateTables
	case !isKnown:
		return 0, SettingsUnknown
	case levels != 0 && info("SubGroupsActive")|info("IS4Mode") != 0:
		return 0, OtherMode
	case !isPrivateKnown:
		return levels, PrivateUnknown
	}
	return levels, ""
}

// Adaptive returns a switch's adaptive routing, or nil.
func (n *Node) Adaptive() *Adaptive {
	levels, why := n.adaptiveSettings()
	if levels == 0 && why == "" {
		return nil
	}
	a := &Adaptive{Levels: levels, Unfollowed: why}
	n.mu.Lock()
	defer n.mu.Unlock()
	for key, fact := range n.facts {
		switch index := int(key.Index); {
		case levels == 0 || len(fact.Data) < adaptiveBlockSize:
		case key.is(AdaptiveRoutesID) && key.Index < FirstMLID/AdaptiveLIDsInBlock:
			a.blocks = setAt(a.blocks, index, fact.Data)
		case key.is(PortGroupsID) && key.Index < maxPortGroups/PortGroupsInBlock:
			for i := range PortGroupsInBlock {
				a.groups = setAt(a.groups, PortGroupsInBlock*index+i, new(portSetIn(fact.Data[i*portMapSize:])))
			}
		}
	}
	return a
}

func setAt[T any](list []T, i int, value T) []T {
	list = append(list, make([]T, max(0, i+1-len(list)))...)
	list[i] = value
	return list
}

// IsFollowed reports whether the switch has groups that can be followed.
func (a *Adaptive) IsFollowed() bool { return a != nil && a.Levels != 0 }

// entry returns nil if a LID's is not known.
func (a *Adaptive) entry(lid decode.LID) []byte {
	block := int(lid / AdaptiveLIDsInBlock)
	if block >= len(a.blocks) || a.blocks[block] == nil {
		return nil
	}
	return a.blocks[block][lid%AdaptiveLIDsInBlock*adaptiveEntrySize:]
}

// groupNumberIn reads a LID's entry, which may be nil.
func groupNumberIn(entry []byte) (number uint16, hasGroup bool, why Unfollowed) {
	const static = 2
	if entry == nil {
		return 0, false, GroupsUnknown
	}
	number = binary.BigEndian.Uint16(entry[2:])
	switch state, table := entry[0]>>6, entry[0]&0xf; {
	case state == static:
		return 0, false, ""
	case state > static || table != 0 || number >= maxPortGroups:
		return 0, false, StrangeGroup
	}
	return number, true, ""
}

// Group returns the group of a LID whose static port is given, or why it is not known.
//
// The open headers do not say how groups are numbered or their bits ordered. An entry or a group that lacks the
// linear table's port may have been misread, so nothing is concluded from it.
func (a *Adaptive) Group(lid decode.LID, static uint8) (PortGroup, Unfollowed) {
	if !a.IsFollowed() || static == NoRoute || static == 0 {
		return PortGroup{}, ""
	}
	number, hasGroup, why := groupNumberIn(a.entry(lid))
	switch {
	case !hasGroup:
		return PortGroup{}, why
	case int(number) >= len(a.groups) || a.groups[number] == nil:
		return PortGroup{}, GroupsUnknown
	case !a.groups[number].Has(static) || a.entry(lid)[1] != static:
		return PortGroup{}, StrangeGroup
	}
	return PortGroup{number, *a.groups[number]}, ""
}

// Others returns the ports beside the static one that a LID is known to be allowed.
func (a *Adaptive) Others(lid decode.LID, static uint8) PortSet {
	group, _ := a.Group(lid, static)
	group.Ports.Remove(static)
	return group.Ports
}

// AdaptiveSteps lists what to ask a switch for, to know the groups of some LIDs. Each step depends on the answers to
// those before. A switch is asked only for what it says it has, unless a recording does not show what it said.
func (n *Node) AdaptiveSteps(lids []decode.LID) []func() []Key {
	if !n.MayRouteAdaptively() {
		return nil
	}
	return []func() []Key{
		func() []Key { return []Key{FeaturesKey()} },
		n.adaptiveSettingKeys,
		func() []Key { return n.adaptiveRouteKeys(lids) },
		func() []Key { return n.portGroupKeys(lids) },
	}
}

func (n *Node) adaptiveSettingKeys() (keys []Key) {
	if has, known := n.Supports(decode.FeatureAdaptiveRouting); has || !known {
		keys = append(keys, SMPKey(AdaptiveInfoID, 0, 0))
	}
	if has, known := n.Supports(decode.FeaturePrivateLFT); has || !known {
		keys = append(keys, SMPKey(PrivateTablesID, 0, 0))
	}
	return keys
}

func (n *Node) adaptiveRouteKeys(lids []decode.LID) []Key {
	if levels, _ := n.adaptiveSettings(); levels == 0 {
		return nil
	}
	table := n.Forwarding()
	var blocks []uint32
	for _, lid := range lids {
		if port, known := table.Route(lid); port != NoRoute || !known {
			blocks = append(blocks, uint32(lid/AdaptiveLIDsInBlock))
		}
	}
	return distinctKeys(AdaptiveRoutesID, blocks)
}

func (n *Node) portGroupKeys(lids []decode.LID) []Key {
	a := n.Adaptive()
	if !a.IsFollowed() {
		return nil
	}
	var blocks []uint32
	for _, lid := range lids {
		if number, hasGroup, _ := groupNumberIn(a.entry(lid)); hasGroup {
			blocks = append(blocks, uint32(number/PortGroupsInBlock))
		}
	}
	return distinctKeys(PortGroupsID, blocks)
}

func distinctKeys(id decode.AttrID, blocks []uint32) (keys []Key) {
	slices.Sort(blocks)
	for _, block := range slices.Compact(blocks) {
		keys = append(keys, SMPKey(id, 0, block))
	}
	return keys
}
