package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"madsh/decode"
	"madsh/internal/model"
)

// portCacheTTL lets one command, or a script's loop, fetch the list of nodes
// once, yet keeps a stale LID from outliving a change of subnet manager.
const portCacheTTL = 5 * time.Second

// portCache is the last list of the fabric's end ports from one source.
type portCache struct {
	mu    sync.Mutex
	ports []EndPort
	err   error // why the list may lack some
	taken time.Time
}

// get returns the list, fetching it if it is old. The caller must not change it.
func (c *portCache) get(ctx context.Context, fetch func(context.Context) ([]EndPort, error)) ([]EndPort, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) < portCacheTTL {
		return c.ports, c.err
	}
	ports, err := fetch(ctx)
	sortPorts(ports)
	if ctx.Err() == nil && (err == nil || len(ports) > 0) {
		c.ports = ports
		c.err = err
		c.taken = time.Now()
	}
	return ports, err
}

// forget has both lists fetched again.
func (r *Resolver) forget() {
	for _, c := range []*portCache{&r.listed, &r.swept} {
		c.mu.Lock()
		c.taken = time.Time{}
		c.mu.Unlock()
	}
}

// EndPorts lists the fabric's end ports, and adds their names to the directory.
func (r *Resolver) EndPorts(ctx context.Context) ([]EndPort, error) {
	listed, err := r.fromSA(ctx)
	if err == nil && !r.saMayHidePorts() || ctx.Err() != nil {
		return listed, err
	}
	swept, err := r.fromSweep(ctx)
	return merge(listed, swept), err
}

func (r *Resolver) fromSA(ctx context.Context) ([]EndPort, error) {
	return r.listed.get(ctx, func(ctx context.Context) ([]EndPort, error) {
		return r.nodeRecords(ctx, Table("NodeRecord"))
	})
}

func (r *Resolver) fromSweep(ctx context.Context) ([]EndPort, error) {
	if r.Discover == nil {
		return nil, errors.New("the fabric cannot be swept")
	}
	return r.swept.get(ctx, r.Discover)
}

// saMayHidePorts reports whether the SA's tables can lack ports that it knows. It
// shows only those that share a partition with the asker, which every port does
// with a full member of the default partition.
func (r *Resolver) saMayHidePorts() bool {
	keys := r.Client.Port().PKeys
	return len(keys) > 0 && !slices.Contains(keys, decode.DefaultPKey)
}

// portID tells an end port from all others, whatever its address.
type portID struct {
	node   decode.GUID
	number uint8
}

func (p EndPort) id() portID { return portID{p.Node, p.Number} }

// merge joins the SA's list and a sweep's. A port in both has the SA's LID, and
// the description that it gave the sweep, which is the newer.
func merge(listed, swept []EndPort) []EndPort {
	all := slices.Clone(listed)
	index := make(map[portID]int, len(all))
	for i, port := range all {
		index[port.id()] = i
	}
	for _, port := range swept {
		if i, isListed := index[port.id()]; isListed {
			all[i].Description = cmp.Or(port.Description, all[i].Description)
		} else {
			all = append(all, port)
		}
	}
	sortPorts(all)
	return all
}

func (r *Resolver) nodeRecords(ctx context.Context, q SA) ([]EndPort, error) {
	records, err := q.Optional().Do(ctx, r.Client)
	ports := make([]EndPort, records.Len())
	for i := range ports {
		ports[i] = r.learn(records.At(i))
	}
	sortPorts(ports)
	return ports, err
}

func (r *Resolver) learn(record decode.View) EndPort {
	node := model.Identify(Value(record, "NodeInfo").View().Bytes())
	port := EndPort{
		Dest: Dest{LID: decode.LID(Value(record, "LID").Uint()), Node: node.GUID},
		GUID: node.PortGUID, Number: node.EndPort(), Description: Value(record, "NodeString").Text(),
	}
	r.Names.AddNode(node.GUID, port.Description)
	r.Names.AddPort(node.GUID, port.GUID, port.LID, 0)
	return port
}

func sortPorts(ports []EndPort) {
	slices.SortFunc(ports, func(a, b EndPort) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Number, b.Number))
	})
}

func choose(ports []EndPort, keep func(EndPort) bool) (chosen []EndPort) {
	for _, port := range ports {
		if keep(port) {
			chosen = append(chosen, port)
		}
	}
	return chosen
}
