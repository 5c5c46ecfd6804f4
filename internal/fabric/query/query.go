// Package query asks a fabric about one thing at a time: an attribute of a
// node, records of the SA, or which port a user's target means.
package query

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"madsh/decode"
	"madsh/umad"
)

// Dest is where a MAD goes: a LID, or with no LID, the end of a directed route.
// The zero Dest is the local node.
type Dest struct {
	LID   decode.LID
	Route decode.Route
	SL    uint8
	// Node is the GUID of the node there, if it is known.
	Node decode.GUID
	// GID is set for a port of another subnet. The LID is then its router's.
	GID decode.GID
}

// IsRemote reports whether the destination is in another subnet.
func (d Dest) IsRemote() bool { return !d.GID.IsZero() }

func (d Dest) String() string {
	if d.IsRemote() {
		return "GID " + d.GID.String()
	}
	if d.LID == 0 {
		return "route " + d.Route.String()
	}
	return "LID " + strconv.Itoa(int(d.LID))
}

// Request addresses a MAD. Only an SMP can follow a route.
func (d Dest) Request(m decode.MAD) umad.Request {
	if d.LID == 0 && m.Class().IsSMP() {
		m.SetRoute(d.Route)
	}
	req := umad.Request{To: decode.Address{LID: d.LID, GID: d.GID}, MAD: m, Node: d.Node}
	if !m.Class().IsSMP() {
		req.SL = d.SL
	}
	return req
}

// Get reads an attribute of any class but the SA's.
func Get(ctx context.Context, c *umad.Client, d Dest, attr *decode.Attribute, modifier uint32) (decode.View, error) {
	return Send(ctx, c, attr, d.Request(attr.NewMAD(decode.MethodGet, modifier)))
}

// Send makes a request, and returns the attribute in its answer.
func Send(ctx context.Context, c *umad.Client, attr *decode.Attribute, req umad.Request) (decode.View, error) {
	resp, err := c.Do(ctx, req)
	if err != nil {
		return attr.Over(nil), err
	}
	return attr.View(resp.MAD), nil
}

// Observe adds a function to those that see each MAD that a client sends or receives.
func Observe(c *umad.Client, see func(decode.Packet)) {
	options := c.Options()
	earlier := options.Observe
	options.Observe = func(p decode.Packet) {
		if earlier != nil {
			earlier(p)
		}
		see(p)
	}
	c.SetOptions(options)
}

// Value returns one of a view's fields. It panics if there is none of that name.
func Value(view decode.View, name string) decode.Value {
	return view.Get(view.Layout().MustField(name))
}

// RefusedError means that what the user asked for was wrong, ambiguous or unsafe, and not that the fabric failed.
type RefusedError struct{ error }

// Refusef makes a [RefusedError].
func Refusef(format string, args ...any) error { return RefusedError{fmt.Errorf(format, args...)} }

// StatusOf returns the status with which the fabric refused a request, or zero.
func StatusOf(err error) decode.Status {
	if failure, ok := errors.AsType[*umad.RequestError](err); ok {
		return failure.Status
	}
	return 0
}

// ErrNotRecorded is wrapped by the error for a request that a replayed capture cannot answer. It says nothing about
// the fabric.
var ErrNotRecorded = errors.New("not recorded")

// UnrecordedSMInfo is the error for an SMInfo that a capture lacks, though it shows the manager's state.
type UnrecordedSMInfo struct {
	State string
	Err   error
}

func (e UnrecordedSMInfo) Error() string { return e.Err.Error() }
func (e UnrecordedSMInfo) Unwrap() error { return e.Err }
