package fabric

import (
	"context"
	"errors"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model/names"
	"madsh/umad"
)

// Target is where a MAD goes: a LID, or with no LID, the end of a directed route. The zero Target is the local node.
type Target struct {
	LID   decode.LID
	Route decode.Route
	// SL is the service level for MADs other than SMPs. [Resolve] sets it only if it had to ask the SA for a path.
	SL uint8
	// Node is the GUID of the node there, if it is known.
	Node decode.GUID
}

// Resolve reads a target as the shell does for a query: a LID, a GUID, a GID of this subnet, a directed route such as
// "0,1,3", a node's name, "self" or "sm". Part of a name will do if only one node fits it, so give a GUID for the
// target of a write. A node with several ports means its first, unless /N follows its name.
//
// The result has a route and no LID for "self", for a route, and for a node that the SA does not show. A call with
// a name fetches the SA's list of nodes, or discovers the fabric: for many names, call [Discover] once.
func Resolve(ctx context.Context, client *umad.Client, target string) (Target, error) {
	resolver := query.Resolver{Client: client, Names: names.New(nil)}
	resolver.Discover = func(ctx context.Context) ([]query.EndPort, error) {
		found, err := fabric.Discover(ctx, client, nil)
		if err != nil {
			return nil, err
		}
		return found.Targets(), errors.Join(problemsOf(found)...)
	}
	d, err := resolver.Resolve(ctx, target)
	if err != nil {
		return Target{}, err
	}
	return Target{LID: d.LID, Route: d.Route, SL: d.SL, Node: d.Node}, nil
}

func (t Target) dest() query.Dest {
	return query.Dest{LID: t.LID, Route: t.Route, SL: t.SL, Node: t.Node}
}

// Request addresses a MAD to the target. Only an SMP can follow a route, which is written into it.
func (t Target) Request(m decode.MAD) umad.Request { return t.dest().Request(m) }

// String returns words such as "LID 24".
func (t Target) String() string { return t.dest().String() }
