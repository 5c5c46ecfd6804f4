package commands

import (
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/render"
)

// The JSON keys of the commands that may list nothing.
var (
	portKeys     = keysOf(portObject("", nil, fabric.Namer{}))
	portPairKeys = slices.Concat(portKeys, keysOf(portObject("peer_", nil, fabric.Namer{})))
	linkKeys     = slices.Concat(portPairKeys,
		[]string{"state", "physical_state", "width", "speed", "rate_gbps", "mtu", "could_be"})
	managerKeys = slices.Concat(portKeys, []string{"state", "priority", "activity", "followers", "route"})
	findingKeys = append(keysOf(findingItem{}.Data()), "turns")
	errorKeys   = slices.Concat(portPairKeys, []string{"exceeded", "saturated", "fell"},
		keysIn("fields", counters.ErrorCounters.Names()))
	changeKeys = slices.Concat(portPairKeys,
		[]string{"kind", "what", "before", "after", "count", "total", "unit", "side", "why"},
		[]string{"destination", "frame", "time"})
	entryKeys = []string{"lid", "name", "multicast", "port", "ports", "next", "switch"}
)

func keysOf(object render.Object) []string {
	keys := make([]string, len(object))
	for i, m := range object {
		keys[i] = m.Key
	}
	return keys
}

func keysIn(object string, keys []string) []string {
	for i := range keys {
		keys[i] = object + "." + keys[i]
	}
	return keys
}
