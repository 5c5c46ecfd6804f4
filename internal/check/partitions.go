package check

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

var partitions = Check{
	Name: "partitions",
	Kinds: []Kind{
		{"no-default-pkey", "critical", "an active port has neither 0xffff nor 0x7fff, so it cannot ask the SA"},
		{"filtered-pkey", "critical", "a switch port enforces partitions, and lacks one that its host is in"},
	},
	Run: (*Pass).checkPartitions,
}

func inPartition(keys []decode.PKey, key decode.PKey) bool {
	return slices.ContainsFunc(keys, func(k decode.PKey) bool { return fullKey(k) == fullKey(key) })
}

func (p *Pass) pkeys(port *topology.Port) (_ []decode.PKey, isWhole bool) {
	return p.Result.Node(port.Node).PKeys(port.Number)
}

// readPKeys reads the first block of each port's table, and the rest where the keys so far are not enough.
func (p *Pass) readPKeys(ports []*topology.Port, isEnough func(*topology.Port, []decode.PKey) bool) {
	wanted := map[*topology.Port]bool{}
	for _, port := range ports {
		wanted[port] = true
	}
	for _, isFirst := range []bool{true, false} {
		if len(wanted) == 0 {
			return
		}
		p.Read(fabric.Tables{PKeys: true, Only: func(n *topology.Node, key model.Key) bool {
			return wanted[n.Port(int(key.Port))] && (key.Index == 0 || !isFirst)
		}})
		for port := range wanted {
			if keys, isWhole := p.pkeys(port); isWhole || isEnough(port, keys) {
				delete(wanted, port)
			}
		}
	}
}

func (p *Pass) checkPartitions() {
	ends := p.activeEnds()
	p.readPKeys(ends, func(_ *topology.Port, keys []decode.PKey) bool {
		return inPartition(keys, decode.DefaultPKey) && len(keys) < model.PKeysInBlock
	})
	var lacking []*topology.Port
	unknown := 0
	for _, end := range ends {
		switch keys, isWhole := p.pkeys(end); {
		case inPartition(keys, decode.DefaultPKey):
		case isWhole:
			lacking = append(lacking, end)
		default:
			unknown++
		}
	}
	if unknown == len(ends) {
		p.cannotJudge("no active port's P_Keys are known")
		return
	}
	if len(lacking) > 0 {
		p.Report(fabric.Finding{
			Severity: fabric.Critical, Kind: "no-default-pkey", Port: lacking[0], Command: "partitions",
			Summary:  p.subject(lacking, "lacks", "lack") + " the default P_Key",
			Evidence: "neither 0xffff nor 0x7fff, which SA queries need, is in the table of " + fabric.List(lacking, p.End),
		})
	}
	if p.Wants("filtered-pkey") {
		unknown += p.checkFilters(ends)
	}
	if unknown > 0 {
		p.NotChecked("the P_Keys of "+render.Count(unknown, "port"), "their tables are not known in full")
	}
}

// checkFilters returns how many switch ports it could not judge.
func (p *Pass) checkFilters(ends []*topology.Port) (unknown int) {
	inbound := smp.PortInfo().MustField("PartitionEnforcementInbound")
	outbound := smp.PortInfo().MustField("PartitionEnforcementOutbound")
	var filters []*topology.Port
	for _, end := range ends {
		if end.Peer == nil || end.Peer.Node.Type != topology.Switch {
			continue
		}
		if info := p.Info(end.Peer); info.Field(inbound) != 0 || info.Field(outbound) != 0 {
			filters = append(filters, end.Peer)
		}
	}
	dropped := func(filter *topology.Port) []decode.PKey {
		passed, _ := p.pkeys(filter)
		keys, _ := p.pkeys(filter.Peer)
		return slices.DeleteFunc(keys, func(key decode.PKey) bool { return inPartition(passed, key) })
	}
	p.readPKeys(filters, func(filter *topology.Port, _ []decode.PKey) bool { return len(dropped(filter)) == 0 })
	var faulty []*topology.Port
	for _, filter := range filters {
		switch _, isWhole := p.pkeys(filter); {
		case len(dropped(filter)) == 0:
		case isWhole:
			faulty = append(faulty, filter)
		default:
			unknown++
		}
	}
	if len(faulty) > 0 {
		p.Report(fabric.Finding{
			Severity: fabric.Critical, Kind: "filtered-pkey", Port: faulty[0],
			Summary: p.subject(faulty, "filters out its", "filter out their") + " host's P_Key",
			Evidence: fabric.List(faulty, func(filter *topology.Port) string {
				return fmt.Sprintf("%s drops %s of %s", p.Port(filter), fabric.List(dropped(filter), decode.PKey.String),
					p.End(filter.Peer))
			}),
			Command: fmt.Sprintf("smp get P_KeyTable %s port=%d", p.target(faulty[0]), faulty[0].Number),
		})
	}
	return unknown
}
