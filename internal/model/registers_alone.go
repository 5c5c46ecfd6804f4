package model

import (
	"fmt"
	"maps"
	"slices"

	"madsh/internal/model/topology"
)

// RegisterNodes returns the nodes whose registers a capture shows, for one that has no discovery, such as mlxlink's.
// A node that never gave its NodeInfo is named by its LID, and has no GUID.
func (s *State) RegisterNodes() *State {
	found := NewState(new(topology.Fabric))
	seen := map[*Node]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		subnet := s.sources[name].subnet.current()
		for _, lid := range slices.Sorted(maps.Keys(subnet.byLID)) {
			n := subnet.Port(lid).node
			if !seen[n] && slices.ContainsFunc(n.Keys(), Key.isHardware) {
				found.addRegisterNode(n)
			}
			seen[n] = true
		}
	}
	return found
}

func (s *State) addRegisterNode(from *Node) {
	if !from.IsAnonymous() {
		s.Nodes = append(s.Nodes, from.Node)
		s.nodes[from.Node] = from
		return
	}
	keys := slices.DeleteFunc(from.Keys(), func(key Key) bool { return !key.isHardware() })
	device := uint16(max(from.register(GeneralInfoKey).get("DeviceID").Uint(),
		from.register(FirmwareKey).get("DeviceID").Uint()))
	kind := topology.Adapter
	if isSwitchChip(device) || slices.ContainsFunc(keys, func(key Key) bool { return key.Attr == plib }) {
		kind = topology.Switch
	}
	ports := uint8(1)
	for _, key := range keys {
		if kind != topology.Switch {
			key = key.atAdapterHardware()
		}
		ports = max(ports, key.Port)
	}
	lid := from.Ports[0].LID
	n := s.Node(s.Fabric.Add(kind, 0, fmt.Sprintf("LID %d", lid), ports))
	n.VendorID = MellanoxID
	n.DeviceID = device
	for i := range n.Ports {
		n.Ports[i].EndPort().LID = lid
	}
	for _, key := range keys {
		n.Learn(n.adjust(key, 0), from.Fact(key))
	}
	for i := range n.Ports {
		n.LabelPort(&n.Ports[i])
	}
}
