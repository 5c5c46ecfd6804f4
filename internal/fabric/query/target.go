package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/text"
	"madsh/umad"
)

// EndPort is a port that can have a LID: an adapter's, or a switch's port 0.
type EndPort struct {
	// Dest has a LID if the SA gave the port, and otherwise a route.
	Dest
	GUID        decode.GUID
	Number      uint8
	Description string
	// Virtual is known only from a sweep.
	Virtual []topology.VirtualPort
}

// Resolver finds what a user's target means. It is safe for concurrent use.
type Resolver struct {
	Client *umad.Client
	// Names learns what the resolver finds, and holds the user's name map.
	Names *names.Directory
	// Discover, if set, lists the fabric's end ports by directed route, for those
	// that the SA does not show.
	Discover func(context.Context) ([]EndPort, error)

	listed, swept portCache
}

// Resolve reads a LID, a GUID, a GID, a directed route, a node's name, "self" or
// "sm". Part of a name will do, except under [ForWrite]. A node with several ports
// means its first, unless /N follows its name.
func (r *Resolver) Resolve(ctx context.Context, text string) (Dest, error) {
	d, err := r.ResolveGlobal(ctx, text)
	if d.IsRemote() {
		return Dest{}, d.CheckLocal()
	}
	return d, err
}

// CheckLocal refuses a destination that no SMP can reach.
func (d Dest) CheckLocal() error {
	if !d.IsRemote() {
		return nil
	}
	return Refusef("%s is in another subnet, behind the router at LID %d, and SMPs cannot cross a router: "+
		"run this in that subnet, or use `pma get` with port=N, `cc get` or `ping`, which can", d.GID, d.LID)
}

// IsAddress reports whether [Resolver.ResolveGlobal] takes text for something other than a name.
func IsAddress(text string) bool {
	_, isLID, _ := parseLID(text)
	_, guidErr := decode.ParseGUID(text)
	_, gidErr := decode.ParseGID(text)
	return isLID || guidErr == nil || gidErr == nil && strings.Contains(text, ":") ||
		strings.EqualFold(text, "self") || strings.EqualFold(text, "sm") || isRoute(text)
}

func isRoute(text string) bool {
	return strings.HasPrefix(strings.ToLower(text), "dr:") || strings.Trim(text, "0123456789, ") == ""
}

// ResolveGlobal is [Resolver.Resolve] for a caller that needs no SMP, and so can take a GID of another subnet.
func (r *Resolver) ResolveGlobal(ctx context.Context, text string) (Dest, error) {
	if d, isKnown := ctx.Value(resolvedKey{text}).(Dest); isKnown {
		return d, nil
	}
	if lid, isNumber, err := parseLID(text); isNumber {
		return Dest{LID: lid}, err
	}
	if guid, err := decode.ParseGUID(text); err == nil {
		return r.byGID(ctx, decode.NewGID(r.Client.Port().GID.Prefix(), guid), true)
	}
	if gid, err := decode.ParseGID(text); err == nil && strings.Contains(text, ":") {
		return r.byGID(ctx, gid, false)
	}
	switch lower := strings.ToLower(text); {
	case text == "":
		return Dest{}, Refusef("the target is empty: `help targets` lists the forms")
	case lower == "self":
		return Dest{Node: r.Client.Port().NodeGUID}, nil
	case lower == "sm":
		port := r.Client.Port()
		if !port.SMLID.IsUnicast() {
			return Dest{}, fmt.Errorf("%s knows no subnet manager: start one, or query by directed route, "+
				"as in `smp get NodeInfo 0,1`", port.Name())
		}
		return Dest{LID: port.SMLID, SL: port.SMSL}, nil
	case isRoute(text):
		route, err := decode.ParseRoute(text)
		if first, _, _ := strings.Cut(lower, ","); err != nil && first != "0" && !strings.HasPrefix(first, "dr:") {
			err = fmt.Errorf("%w\nA list of LIDs goes in brackets: [%s]", err, text)
		}
		if err != nil {
			return Dest{}, RefusedError{err}
		}
		return Dest{Route: route}, nil
	}
	found, all, err := r.lookUp(ctx, text)
	if err != nil {
		return Dest{}, err
	}
	return r.theOne(ctx, found, all)
}

// parseLID takes a number of up to eight digits for a LID. A longer one is a GUID.
func parseLID(str string) (lid decode.LID, isNumber bool, _ error) {
	n, err := text.ParseUint(str)
	switch {
	case err != nil || len(strings.TrimPrefix(strings.ToLower(str), "0x")) > 8:
		return 0, false, nil
	case n == 0:
		return 0, true, Refusef("no port has LID 0: the local node is self, or dr:0")
	case n > 0xffff || !decode.LID(n).IsUnicast():
		return 0, true, Refusef("%s is no port's LID: those run from 1 to 49151 (0xbfff)", str)
	}
	return decode.LID(n), true, nil
}

func (r *Resolver) byGID(ctx context.Context, gid decode.GID, typedAsGUID bool) (Dest, error) {
	d, err := r.findGID(ctx, gid, typedAsGUID)
	if err != nil || d.IsRemote() || !IsForWrite(ctx) {
		return d, err
	}
	return r.confirmGUID(ctx, gid.GUID(), d)
}

// findGID asks the SA for a path, which also gives the service level to use. A
// port in another partition has none, nor has a node's own GUID.
func (r *Resolver) findGID(ctx context.Context, gid decode.GID, typedAsGUID bool) (Dest, error) {
	local := r.Client.Port().GID
	isRemote := gid.Prefix() != local.Prefix() && gid.Prefix() != smp.LinkLocalPrefix
	q := Record("PathRecord").WhereGID("DGID", gid).WhereGID("SGID", local)
	if !isRemote {
		q = q.Optional() // a sweep finds a port of this subnet
	}
	paths, err := q.Where("NumbPath", 1).Do(ctx, r.Client)
	if paths.Len() > 0 {
		d := Dest{LID: decode.LID(Value(paths.At(0), "DLID").Uint()), SL: uint8(Value(paths.At(0), "SL").Uint())}
		if isRemote {
			d.GID = gid
		}
		if d.LID.IsUnicast() {
			return d, nil
		}
	}
	if isRemote {
		subnet := decode.NewGID(local.Prefix(), 0)
		noPath := fmt.Errorf("the SA has no path to %s, which is outside this subnet (%s/64)", gid, subnet)
		return Dest{}, errors.Join(noPath, err)
	}
	guid := gid.GUID()
	saAnswers := err == nil || StatusOf(err) != 0
	var ports []EndPort
	if saAnswers {
		ports, err = r.recordsOfGUID(ctx, guid)
		saAnswers = err == nil
	}
	if len(ports) == 0 && ctx.Err() == nil {
		var swept []EndPort
		swept, err = r.fromSweep(ctx)
		ports = havingGUID(swept, guid)
		if len(ports) == 0 {
			ports = hostsOf(swept, guid)
		}
	}
	if len(ports) > 0 {
		return ports[0].Dest, nil
	}
	unknown := fmt.Errorf("no port in this subnet has GID %s: is its link up?", gid)
	if typedAsGUID {
		unknown = fmt.Errorf("no node or port in this subnet has GUID %s: is its link up?", guid)
	}
	switch {
	case err == nil:
		return Dest{}, unknown
	case saAnswers && ctx.Err() == nil:
		return Dest{}, fmt.Errorf("%w\nA sweep may have missed it: %w", unknown, err)
	}
	return Dest{}, fmt.Errorf("finding GUID %s: %w", guid, err)
}

// recordsOfGUID asks the SA what [havingGUID] finds in a list.
func (r *Resolver) recordsOfGUID(ctx context.Context, guid decode.GUID) ([]EndPort, error) {
	ask := func(field string) ([]EndPort, error) {
		return r.nodeRecords(ctx, Table("NodeRecord").Where(field, uint64(guid)))
	}
	if ports, err := ask("PortGUID"); err != nil || len(ports) > 0 {
		return ports, err
	}
	return ask("NodeGUID")
}

// hostsOf returns the ports that have a virtual port with a GUID, at its LID if it has one.
func hostsOf(all []EndPort, guid decode.GUID) (hosts []EndPort) {
	for _, p := range all {
		i := slices.IndexFunc(p.Virtual, func(v topology.VirtualPort) bool { return v.GUID == guid })
		if i < 0 {
			continue
		}
		if lid := p.Virtual[i].LID; lid != 0 {
			p.Dest = Dest{LID: lid, Node: p.Node}
		}
		hosts = append(hosts, p)
	}
	return hosts
}

// havingGUID returns the port that has a GUID, or else the ports of the node that has it.
func havingGUID(all []EndPort, guid decode.GUID) []EndPort {
	if ports := choose(all, func(p EndPort) bool { return p.GUID == guid }); len(ports) > 0 {
		return ports
	}
	return choose(all, func(p EndPort) bool { return p.Node == guid })
}
