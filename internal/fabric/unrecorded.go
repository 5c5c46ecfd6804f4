package fabric

import (
	"errors"
	"slices"
	"strings"

	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
)

// IsUnrecorded reports whether the problem is only that a replayed capture lacks something.
func (p Problem) IsUnrecorded() bool { return errors.Is(p.Err, query.ErrNotRecorded) }

// Unrecorded says in one sentence what a replayed capture lacks, or returns "" if that is no problem's cause.
func Unrecorded(problems []Problem, n Namer) string {
	ports := map[ProblemKind][]*topology.Port{}
	var records []string
	for _, p := range problems {
		switch {
		case !p.IsUnrecorded():
		case p.Kind == NoRecords:
			records = append(records, p.Records)
		default:
			ports[p.Kind] = append(ports[p.Kind], p.Ports...)
		}
	}
	var parts []string
	add := func(kind ProblemKind, what string, name func(*topology.Port) string) {
		if some := slices.Compact(ports[kind]); len(some) > 0 {
			parts = append(parts, what+List(some, name))
		}
	}
	add(Silent, "what is cabled to ", n.Port)
	add(Unread, "some attributes or tables of ", n.End)
	add(NoManagerInfo, "the state of the subnet manager on ", n.End)
	add(Uncounted, "the counters of ", n.agent)
	if records != nil {
		parts = append(parts, "the SA's "+List(records, strings.Clone))
	}
	if parts == nil {
		return ""
	}
	return "not recorded, and so not known: " + strings.Join(parts, "; ")
}

// MayMissMaster reports whether a master could be among what a replayed capture lacks.
func (f *Result) MayMissMaster() bool {
	mayHide := func(p Problem) bool {
		return p.IsUnrecorded() && (p.Kind == Silent || p.Kind == Unread && !f.Info(p.Ports[0].EndPort()).Known())
	}
	return slices.ContainsFunc(f.Managers, Manager.IsUnknown) || slices.ContainsFunc(f.Problems, mayHide)
}
