package shell

import (
	"context"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
)

// Reach opens the fabric and finds a target in its subnet.
func (s *Session) Reach(ctx context.Context, target string) (*Fabric, query.Dest, error) {
	fabric, err := s.Open(ctx)
	if err != nil {
		return nil, query.Dest{}, err
	}
	dest, err := fabric.Resolve(ctx, target)
	return fabric, dest, err
}

// ReachAgent is [Session.Reach] for MADs of one class. Any but an SMP needs a LID
// and its path's service level, and can go to another subnet.
func (s *Session) ReachAgent(ctx context.Context, target string, class decode.Class) (*Fabric, query.Dest, error) {
	if class.IsSMP() {
		return s.Reach(ctx, target)
	}
	fabric, err := s.Open(ctx)
	if err != nil {
		return nil, query.Dest{}, err
	}
	dest, err := fabric.ResolveGlobal(ctx, target)
	if err != nil {
		return nil, query.Dest{}, err
	}
	if dest, err = query.ByLID(ctx, fabric.Client, dest); err != nil {
		return nil, query.Dest{}, err
	}
	if class != decode.ClassSA {
		dest = fabric.PMA.Paths.WithSL(ctx, dest)
	}
	return fabric, dest, nil
}

// ReportingMatches returns a context in which the user is told of each node that is
// taken for a part of its name: once on stderr, and in a sink's JSON objects.
func (s *Session) ReportingMatches(ctx context.Context, sink render.Sink) context.Context {
	var told []string
	var matched render.List
	return query.OnPartialMatch(ctx, func(m query.PartialMatch) {
		// A watch looks its target up again and again.
		key := m.Text + m.Dest.Node.String()
		if slices.Contains(told, key) {
			return
		}
		told = append(told, key)
		sink.Notice(fmt.Sprintf("taking %q to mean %s (%s)", m.Text, m.Name, m.Dest))
		matched = append(matched, render.Object{
			render.Key("target", render.String(m.Text)), render.Key("name", render.String(m.Name)),
			render.Key("node_guid", render.Hex(m.Dest.Node)),
		})
		render.AddToJSON(sink, render.Key("matched", matched))
	})
}
