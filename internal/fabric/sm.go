package fabric

import (
	"cmp"
	"context"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Manager is a port that says that it runs a subnet manager.
type Manager struct {
	Port *topology.Port
	// Info is its SMInfo, unless Err says why there is none.
	Info decode.View
	Err  error
}

const smMaster = 3

// IsMaster reports whether the manager says that it runs the subnet.
func (m Manager) IsMaster() bool {
	return m.Err == nil && m.Info.Uint(smp.SMInfo().SMState) == smMaster
}

// State is the manager's state in words.
func (m Manager) State() string {
	if m.Err != nil {
		return "no answer"
	}
	return m.Info.Get(smp.SMInfo().SMState).String()
}

// Priority runs from 0 to 15, and the highest should be master.
func (m Manager) Priority() int { return int(m.Info.Uint(smp.SMInfo().Priority)) }

// Activity is a count that rises as the manager works.
func (m Manager) Activity() uint64 { return m.Info.Uint(smp.SMInfo().ActCount) }

// askManagers asks by directed route, so it finds what an SA would not list: a
// second master, or a manager that has hung. Masters come first, then by priority.
func (f *Result) askManagers(ctx context.Context, c *umad.Client) []Manager {
	var managers []Manager
	for p := range f.EndPorts() {
		if f.Info(p).IsSM() {
			managers = append(managers, Manager{Port: p})
		}
	}
	parallel.Each(ctx, len(managers), parallel.Workers(c), func(i int) {
		m := &managers[i]
		m.Info, m.Err = query.Get(ctx, c, f.Route(m.Port), smp.SMInfo().Attribute, 0)
		if m.Err == nil {
			f.nodes[m.Port.Node].learn(model.SMInfoID, m.Port.Number, m.Info)
		}
	})
	if ctx.Err() != nil {
		return nil
	}
	rank := func(m Manager) int {
		if m.IsMaster() {
			return 16 + m.Priority()
		}
		return m.Priority()
	}
	slices.SortStableFunc(managers, func(a, b Manager) int { return cmp.Compare(rank(b), rank(a)) })
	return managers
}

// Followers counts the end ports that take a manager for their master.
func (f *Result) Followers(m Manager) (count int) {
	for p := range f.EndPorts() {
		if m.Port.HasLID(decode.LID(f.Info(p).Field(smp.PortInfo().MasterSMLID))) {
			count++
		}
	}
	return count
}
