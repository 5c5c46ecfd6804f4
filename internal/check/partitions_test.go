package check

import (
	"slices"
	"testing"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/model/topology"
)

func TestFaultsOfOneHostsPort(t *testing.T) {
	onScenario(t, "fat-tree", func(r rig) {
		found, err := fabric.Survey(r.Context(), r.client, fabric.Plan{Managers: true}, nil)
		if err != nil {
			r.Fatal(err)
		}
		kinds := func() (kinds []string) {
			p := &Pass{Result: found, Context: r.Context(), Client: r.client}
			p.checkFollowing()
			p.checkPartitions()
			for _, f := range p.verdict.Findings {
				kinds = append(kinds, f.Kind)
			}
			return kinds
		}
		edit := func(port *topology.Port, key model.Key, offset int, bytes ...byte) {
			data := slices.Clone(found.Node(port.Node).Fact(key).Data)
			copy(data[offset:], bytes)
			found.Node(port.Node).Learn(key, model.Fact{Data: data})
		}
		r.equal("healthy", kinds(), nil)
		named := func(n *topology.Node) bool { return n.Description == "node-05" }
		host := &found.Nodes[slices.IndexFunc(found.Nodes, named)].Ports[1]
		edit(host, model.SMPKey(model.PKeyTableID, 1, 0), 0, 0x7f, 0xff, 0x80, 0x10)
		r.equal("a key that no switch port enforces", kinds(), nil)
		edit(host.Peer, model.SMPKey(model.PortInfoID, host.Peer.Number, 0), 43, 0x48) // enforce inbound
		r.equal("enforced", kinds(), []string{"filtered-pkey"})
		edit(host, model.SMPKey(model.PKeyTableID, 1, 0), 0, 0, 0, 0, 0)
		edit(host, model.SMPKey(model.PortInfoID, 1, 0), 15, 0x99)
		edit(host, model.SMPKey(model.PortInfoID, 1, 0), 18, 0x03, 0xe7)
		r.equal("astray", kinds(), []string{"wrong-sm", "wrong-prefix", "no-default-pkey"})
	})
}
