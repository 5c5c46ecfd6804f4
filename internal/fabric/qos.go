package fabric

import (
	"context"

	"madsh/internal/model"
	"madsh/internal/model/qos"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// ReadQoS reads the SL to VL and VL arbitration tables of some nodes' ports that are up, and returns those ports.
// It reports whether it read only one input's table for each output, as [Affordable] may.
func (f *Result) ReadQoS(ctx context.Context, c *umad.Client, has func(*topology.Node) bool, coverage Coverage,
	progress Progress,
) (ports []*topology.Port, isSample bool) {
	tables := 0
	for end := range f.EndPorts() {
		if !has(end.Node) {
			continue
		}
		for _, number := range f.portsUp(end) {
			ports = append(ports, &end.Node.Ports[number])
			if end.Node.Type == topology.Switch {
				tables += len(end.Node.Ports)
			}
		}
	}
	if tables <= MaxSLToVLTables {
		coverage = EveryPair
	}
	only := func(n *topology.Node, key model.Key) bool {
		info := f.Node(n).PortInfo(key.Port)
		if key.Attr == model.VLArbitrationID {
			return has(n) && qos.Arbitrates(info)
		}
		in := uint8(key.Index)
		return has(n) && info.MapsSLs() && (in == 0 || in != key.Port && f.Node(n).PortInfo(in).IsUp())
	}
	f.Read(ctx, c, Tables{SLToVL: coverage, VLArbitration: true, Only: only}, progress)
	return ports, coverage == Affordable
}
