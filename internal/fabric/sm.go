package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// IsMaster reports whether the manager runs the subnet.
func (m Manager) IsMaster() bool { return m.State() == model.SMMaster }

// IsSilent reports whether the manager was asked, and did not give its SMInfo.
func (m Manager) IsSilent() bool { return m.Err != nil && !errors.Is(m.Err, query.ErrNotRecorded) }

// IsUnknown reports whether a replayed capture does not show the manager's state.
func (m Manager) IsUnknown() bool { return m.State() == unknownState }

const unknownState = "not known"

// State is the manager's state in words. A capture may show it without an SMInfo.
func (m Manager) State() string {
	switch shown, isShown := errors.AsType[query.UnrecordedSMInfo](m.Err); {
	case m.Err == nil:
		return m.Info.Get(smp.SMInfo().SMState).String()
	case isShown:
		return shown.State
	case m.IsSilent():
		return "no answer"
	}
	return unknownState
}

// Priority runs from 0 to 15, and the highest should be master.
func (m Manager) Priority() int { return int(m.Info.Uint(smp.SMInfo().Priority)) }

// Activity is a count that rises as the manager works.
func (m Manager) Activity() uint64 { return m.Info.Uint(smp.SMInfo().ActCount) }

// findManagers lists the ports that say that they run a subnet manager.
func (f *Result) findManagers() (managers []Manager) {
	for _, p := range f.WholeEndPorts() {
		if f.Info(p).IsSM() {
			managers = append(managers, Manager{Port: p})
		}
	}
	return managers
}

// askManagers asks by directed route, so it finds what an SA would not list: a
// second master, or a manager that has hung. Masters come first, then by priority.
func (f *Result) askManagers(ctx context.Context, c *umad.Client, managers []Manager) []Manager {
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
	for _, p := range f.WholeEndPorts() {
		if m.Port.HasLID(decode.LID(f.Info(p).Field(smp.PortInfo().MasterSMLID))) {
			count++
		}
	}
	return count
}

// JudgeManagers returns an error if a subnet manager is silent or none is master. The remark is for what is
// unusual or unknown, but need not be a fault.
func (f *Result) JudgeManagers(name func(*topology.Port) string) (remark string, _ error) {
	var failures []error
	masters := 0
	for _, m := range f.Managers {
		if m.IsMaster() {
			masters++
		} else if m.IsSilent() {
			failures = append(failures, fmt.Errorf("the subnet manager on %s: %w", name(m.Port), m.Err))
		}
	}
	switch {
	case masters == 0 && f.MayMissMaster():
		remark = "the capture does not show which subnet manager is master"
	case masters == 0 && f.HasRefusedKey():
		remark = "the master may be at or behind a node that refuses the M_Key"
	case len(f.Managers) == 0:
		failures = append(failures, errors.New("no port says that it runs a subnet manager: start one, such as opensm"))
	case masters == 0:
		failures = append(failures, errors.New("no subnet manager is master"))
	case masters > 1:
		remark = fmt.Sprintf("%d subnet managers are master at once, which should last only as long as a handover: "+
			"do they have different SM_Keys?", masters)
	}
	return remark, errors.Join(failures...)
}
