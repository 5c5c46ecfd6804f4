package commands

import (
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
)

// The JSON keys of the commands that may list nothing.
var (
	portKeys     = keysOf(portObject("", nil, fabric.Namer{}))
	peerKeys     = keysOf(portObject("peer_", nil, fabric.Namer{}))
	portPairKeys = slices.Concat(portKeys, peerKeys)
	linkKeys     = slices.Concat(portPairKeys, linkFactKeys)
	managerKeys  = slices.Concat(portKeys, []string{"state", "priority", "activity", "followers", "route"})
	findingKeys  = append(keysOf(findingItem{}.Data()), "turns")
	errorKeys    = slices.Concat(portPairKeys, []string{"exceeded", "saturated", "fell"},
		keysIn("fields", counters.ErrorCounters.Names()))
	changeKeys = slices.Concat(portPairKeys,
		[]string{"kind", "what", "before", "after", "count", "total", "unit", "side", "why"},
		[]string{"destination", "frame", "time"})
	entryKeys = append([]string{"lid", "name", "multicast", "port", "ports", "next", "switch"}, choiceKeys...)

	linkFactKeys  = []string{"state", "physical_state", "width", "speed", "rate_gbps", "mtu", "could_be"}
	cableKeys     = slices.Concat([]string{"port", "label", "port_guid", "lid", "lmc"}, linkFactKeys, peerKeys)
	localPortKeys = keysOf(portItem{}.Data())
	hopKeys       = slices.Concat(keysOf(portObject("from_", nil, fabric.Namer{})),
		keysOf(portObject("to_", nil, fabric.Namer{})),
		[]string{"hop", "dlid", "width", "speed", "rate_gbps", "mtu", "supported", "bottleneck", "degraded"},
		[]string{"fault", "problem", "sl", "vl", "src", "dst", "alternatives"},
		keysIn("alternatives", alternativeKeys), choiceKeys)
	nodeKeys = slices.Concat(
		[]string{"name", "type", "node_guid", "system_guid", "description", "lid", "vendor_id", "device_id"},
		[]string{"num_ports", "enhanced_port0", "route", "incomplete", "ports"}, keysIn("ports", cableKeys))
	cardKeys = slices.Concat(portKeys, deviceKeys, keysIn("ports", append(keysIn("cable", moduleKeys), "cable")),
		[]string{"description", "system_guid", "vendor_id", "vendor", "device_id", "device", "sm_lid", "sm_name"},
		[]string{"is_sm", "ports", "not_read"}, keysIn("not_read", []string{"part", "ports", "reason"}),
		keysIn("ports", cableKeys), keysIn("ports", []string{"partitions", "errors", "saturated", "virtual_ports"}),
		keysIn("ports.virtual_ports", keysOf(virtualPortData(topology.VirtualPort{}))),
		keysIn("ports.errors", counters.ErrorCounters.Names()))
	counterKeys = slices.Concat(portKeys,
		[]string{"ports", "time", "saturated", "lower_bound", "xmit_bytes", "rcv_bytes", "data_bits", "state"},
		[]string{"physical_state", "cleared", "seconds", "fell", "xmit_bytes_per_second", "rcv_bytes_per_second"},
		[]string{"xmit_utilisation", "rcv_utilisation"}, keysIn("fields", counters.AllCounters.Names()),
		keysIn("rates", counters.AllCounters.Names()), keysIn("counter_seconds", counters.AllCounters.Names()))

	portChoices = map[string][]string{"state": {"Down", "Init", "Armed", "Active"}}
)

func keysOf(object render.Object) []string {
	return text.Each(object, func(m render.Member) string { return m.Key })
}

func keysIn(object string, keys []string) []string {
	return text.Each(keys, func(key string) string { return object + "." + key })
}
