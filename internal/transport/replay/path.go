package replay

import (
	"context"
	"errors"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/route"
	"madsh/internal/model/names"
	"madsh/umad"
)

const workedOut = "the snapshot does not have the SA's answer for this path, so it is worked out from the route " +
	"and the partitions; its SL, P_Key and lifetime are those of the path from the local port"

// computePath builds the PathRecord for a pair of ports that a snapshot did not query, since a large fabric has
// millions of pairs. It takes the MTU and rate from the route, and the rest from the SA's path from the local
// port. known is false if the snapshot cannot tell.
func (p *Player) computePath(r request, paths *records) (found []decode.View, known bool) {
	field := paths.attr.MustField
	want := paths.attr.View(r.mad)
	source, sourceLID := p.pathTo(r, paths, field("SLID"), field("SGID"))
	model, lid := p.pathTo(r, paths, field("DLID"), field("DGID"))
	if source.Layout() == nil || model.Layout() == nil {
		return nil, false
	}
	// This query is only for the SL, which cannot be worked out: a guess could confirm a credit loop that is not there.
	if r.mad.ComponentMask() == paths.maskOf("SLID", "DLID", "NumbPath", "Reversible") {
		return nil, false
	}

	// A separate player leaves this one's position in the recorded answers unchanged.
	ctx := context.Background()
	client := umad.NewClient(p.Play().attach(r.localPort), umad.Options{Retries: 2})
	defer client.Close()
	discover := func(ctx context.Context) (*fabric.Result, error) { return fabric.Discover(ctx, client, nil) }
	walker := &route.Walker{Client: client, Namer: fabric.Namer{Names: names.New(nil)}, Discover: discover}
	from := query.Dest{LID: sourceLID}
	to := query.Dest{LID: lid}
	if err := walker.WhyNoPath(ctx, from, to, 0); err != nil {
		return nil, !errors.Is(err, ErrNotRecorded)
	}
	start, err := walker.Locate(ctx, from)
	if err != nil {
		return nil, false
	}
	path := paths.attr.Over(slices.Clone(model.Bytes()))
	trace := walker.Unicast(ctx, start, to)
	mtu, rate := walker.Limits(path, trace)
	if len(trace.Hops) == 0 {
		mtu.Route = mtu.Source
		rate.Route = rate.Source
	}
	if trace.End == nil || !setAmount(path, field("MTU"), min(mtu.Route, mtu.Ends())) ||
		!setAmount(path, field("Rate"), rate.Route) {
		return nil, false
	}
	path.SetUint(field("SLID"), uint64(sourceLID))
	path.SetUint(field("DLID"), uint64(lid))
	path.Get(field("SGID")).SetBytes(source.Get(field("DGID")).Bytes())
	// Under other conditions the SA might have chosen another partition, level or MTU.
	if !want.Matches(path) {
		return nil, false
	}
	return []decode.View{path}, true
}

// pathTo returns a recorded path that leads to one end of a request, and that end's LID.
func (p *Player) pathTo(r request, paths *records, lidField, gidField *decode.Field) (decode.View, decode.LID) {
	want := paths.attr.View(r.mad)
	dlid := paths.attr.MustField("DLID")
	dgid := paths.attr.MustField("DGID")
	lid := decode.LID(want.Uint(lidField))
	gid := want.Get(gidField).GID()
	for path := range paths.all {
		switch have := decode.LID(path.Uint(dlid)); {
		case lid != 0 && (have == lid || have == r.localPort.baseOf(lid)):
			return path, lid
		case lid == 0 && path.Get(dgid).GID() == gid:
			return path, have
		}
	}
	return decode.View{}, 0
}

// setAmount stores the code of the greatest quantity that is not above an amount.
func setAmount(view decode.View, f *decode.Field, amount float64) bool {
	var best float64
	for code := range uint64(1) << f.Width() {
		if quantity, known := f.Magnitude(code); known && quantity <= amount && quantity > best {
			best = quantity
			view.SetUint(f, code)
		}
	}
	return best > 0
}
