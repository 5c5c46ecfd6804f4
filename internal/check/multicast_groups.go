package check

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/multicast"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

const hiddenGroups = "the SA shows only the groups of the local port's partitions"

var ipoibGroups = Check{
	Name: "IPoIB broadcast groups",
	Kinds: []Kind{{"no-ipoib-group", "warning", "a partition has no IPoIB broadcast group, so IPoIB cannot come up " +
		"in it; minor where that may be meant"}},
	Needs: fabric.Tables{Groups: true},
	Run:   (*Pass).checkIPoIB,
}

var freeMLIDs = Check{
	Name:  "free multicast LIDs",
	Kinds: []Kind{{"mlids-exhausted", "critical", "no multicast LID is free; a warning from nine tenths in use"}},
	Needs: fabric.Tables{Groups: true},
	Run:   (*Pass).checkMLIDs,
}

// fullKey makes the two memberships of a partition one key.
func fullKey(key decode.PKey) decode.PKey { return key | smp.FullMember }

// checkIPoIB can judge only the local port's partitions: the SA shows no others' groups, even with its key.
func (p *Pass) checkIPoIB() {
	if !p.GroupsAsked {
		p.cannotJudge("the SA's groups are not known")
		return
	}
	local := p.Origin.EndPort()
	p.Read(fabric.Tables{PKeys: true, Only: func(n *topology.Node, key model.Key) bool {
		return n == local.Node && key.Port == local.Number
	}})
	own, _ := p.pkeys(local)
	if len(own) == 0 {
		p.cannotJudge("the local port's P_Keys are not known")
		return
	}
	ipoib := multicast.IPoIBByPartition(p.State)
	lacksGroup := func(key decode.PKey) bool {
		return fullKey(key) != decode.DefaultPKey && !ipoib[fullKey(key)].HasBroadcast
	}
	if slices.ContainsFunc(own, lacksGroup) {
		// It matters only if another host is in the partition too.
		p.Read(fabric.Tables{PKeys: true, Only: func(n *topology.Node, key model.Key) bool {
			return n.Type != topology.Switch && key.Index == 0
		}})
	}
	var hidden []decode.PKey
	for _, partition := range p.hostPartitions() {
		key := partition.Key
		switch {
		case ipoib[key].HasBroadcast:
		case len(partition.Full)+len(partition.Limited) < 2 && key != decode.DefaultPKey: // it is not known to be in use
		case !inPartition(own, key):
			hidden = append(hidden, key)
		case !p.EmptyGroupsListed:
			p.NotChecked("the IPoIB broadcast group of partition "+key.String(),
				"the SA's groups that have no members are not known")
		default:
			p.reportNoBroadcast(key, ipoib)
		}
	}
	if len(hidden) > 0 {
		p.NotChecked("the IPoIB broadcast group of partition "+fabric.List(hidden, decode.PKey.String), hiddenGroups)
	}
}

// hostPartitions returns the partitions that the hosts and the local port are known to be in.
func (p *Pass) hostPartitions() []model.Partition {
	ends := slices.DeleteFunc(p.WholeEndPorts(), func(end *topology.Port) bool {
		return end.Node.Type == topology.Switch && end.Node != p.Origin.Node
	})
	all, _, _ := p.Partitions(ends)
	return all
}

// reportNoBroadcast warns only where IPoIB seems to be wanted, as a partition may be for RDMA alone.
func (p *Pass) reportNoBroadcast(key decode.PKey, ipoib map[decode.PKey]multicast.IPoIB) {
	f := fabric.Finding{
		Severity: fabric.Minor, Kind: "no-ipoib-group", Command: "multicast",
		Summary: "partition " + key.String() + " has no IPoIB broadcast group",
		Evidence: fmt.Sprintf("the SA has no ff12:401b:%x::ffff:ffff, so IPoIB cannot come up in it; "+
			"if it should, give the partition the flag ipoib in the subnet manager's partitions.conf", uint16(key)),
	}
	if ipoib[key].Others > 0 || key == decode.DefaultPKey && len(ipoib) == 0 {
		f.Severity = fabric.Warning
	}
	p.Report(f)
}

func (p *Pass) checkMLIDs() {
	supply := multicast.SupplyOf(p.State)
	switch {
	case supply.IsLow():
		p.reportMLIDs(supply)
	case supply.Capacity == 0:
		p.cannotJudge("no switch's MulticastFDBCap is known")
	case !p.GroupsAsked:
		p.cannotJudge("the SA's groups are not known")
	case p.hasOtherPartitions():
		// A group of one member has a LID, but is in no switch's table.
		p.NotChecked("the multicast LIDs of other partitions", hiddenGroups)
	}
}

func (p *Pass) reportMLIDs(supply multicast.Supply) {
	f := fabric.Finding{
		Severity: fabric.Warning, Kind: "mlids-exhausted", Command: "multicast",
		Summary: fmt.Sprintf("only %d of %d multicast LIDs are free", supply.Capacity-supply.Used, supply.Capacity),
		Evidence: fmt.Sprintf("%d are in use, and the smallest MulticastFDBCap, %d, is that of %s",
			supply.Used, supply.Capacity, p.End(&supply.Smallest.Ports[0])),
	}
	if supply.IsExhausted() {
		f.Severity = fabric.Critical
		f.Summary = "no multicast LID is free, so no new group can be made"
	}
	if 2*supply.SolicitedNode > supply.Used {
		f.Evidence += fmt.Sprintf("; IPv6 solicited-node groups take %d, which OpenSM's consolidate_ipv6_snm_req "+
			"puts on one", supply.SolicitedNode)
	}
	p.Report(f)
}

// hasOtherPartitions reports whether a host is known to be in a partition whose groups the SA hides.
func (p *Pass) hasOtherPartitions() bool {
	own, _ := p.pkeys(p.Origin.EndPort())
	return slices.ContainsFunc(p.hostPartitions(), func(other model.Partition) bool {
		return !inPartition(own, other.Key)
	})
}
