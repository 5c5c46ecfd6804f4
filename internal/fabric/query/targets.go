package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/internal/model/names"
)

// Target is one of the end ports that a user named.
type Target struct {
	Dest
	// Name is the node's name. It is "" for an address that no list of nodes was needed for.
	Name string
	// Word is the member of the list that chose it.
	Word string

	// port is set if the target was taken from a list of the fabric's ports.
	port *EndPort
}

// Label returns the target's name, or else its address.
func (t Target) Label() string { return cmp.Or(t.Name, t.String()) }

// Targets is what a user's TARGETS came to.
type Targets struct {
	// List is in the order typed, with a host's adapters and a pattern's nodes in the order of their
	// names. No port is in it twice, unless by addresses that only the port could tell to be one.
	List []Target
	// Missing names the members that matched nothing. Report it after the results of the rest.
	Missing error
	// IsList says that the form is one for several targets, even if it came to one.
	IsList bool
}

// ResolveAll reads TARGETS: whatever [Resolver.ResolveGlobal] does, a host's name for all its
// adapters, a host list or a pattern, or lines of these. One table from the SA, or one sweep, serves
// them all. It fails if nothing matches, and under [ForWrite] if anything does not.
func (r *Resolver) ResolveAll(ctx context.Context, text string) (Targets, error) {
	if !isList(text) {
		return r.resolveWord(ctx, text)
	}
	needsPorts, err := checkList(text)
	if err != nil {
		return Targets{}, err
	}
	var all []EndPort
	var listErr error
	if needsPorts {
		all, listErr = r.EndPorts(ctx)
	}
	if ctx.Err() != nil || len(all) == 0 && listErr != nil {
		return Targets{}, fmt.Errorf("listing the fabric's nodes: %w", cmp.Or(ctx.Err(), listErr))
	}
	if r.isName(all, text) {
		return r.resolveWord(ctx, text)
	}
	m := r.match(ctx, all, text)
	// The SA does not show a port that has no LID yet.
	if len(m.unknown) > 0 && m.refusal == nil {
		var swept []EndPort
		swept, listErr = r.fromSweep(ctx)
		all = merge(all, swept)
		if r.isName(all, text) {
			return r.resolveWord(ctx, text)
		}
		m = r.match(ctx, all, text)
	}
	if listErr != nil && (m.patterns > 0 || len(m.unknown) > 0) {
		m.failures = append(m.failures, fmt.Errorf("a sweep may have missed some targets: %w", listErr))
	}
	return m.confirmedResult(ctx)
}

// ResolveAmong is [Resolver.ResolveAll] for a reader that has a list of the fabric's ports already.
func (r *Resolver) ResolveAmong(ctx context.Context, all []EndPort, text string) (Targets, error) {
	all = slices.Clone(all)
	sortPorts(all)
	if _, err := checkList(text); err != nil {
		return Targets{}, err
	}
	if IsAddress(text) || isList(text) && !r.isName(all, text) {
		targets, err := r.match(ctx, all, text).result(ctx)
		targets.IsList = isList(text)
		return targets, err
	}
	return r.fromCandidates(ctx, r.candidates(all, text), all)
}

func isList(text string) bool { return names.IsList(text) && !IsAddress(text) }

// isName reports whether text that looks like a list is a node's name, or a part of one.
func (r *Resolver) isName(all []EndPort, text string) bool {
	return r.candidates(all, text).fit > names.NoFit
}

// checkList refuses a list that is too long before anything is sent, and reports whether
// it has more than LIDs and routes.
func checkList(text string) (needsPorts bool, _ error) {
	count := 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if isRoute(line) {
			count++
			continue
		}
		members, err := names.Expand(line)
		count += len(members)
		if errors.Is(err, names.ErrTooMany) {
			return false, RefusedError{err}
		}
		needsPorts = needsPorts || err != nil || slices.ContainsFunc(members, func(member string) bool {
			_, isLID, _ := parseLID(member)
			return !isLID
		})
		if count > names.MaxMembers {
			break
		}
	}
	if count > names.MaxMembers {
		return false, RefusedError{names.ErrTooMany}
	}
	return needsPorts, nil
}

func (r *Resolver) resolveWord(ctx context.Context, text string) (Targets, error) {
	if IsAddress(text) {
		d, err := r.ResolveGlobal(ctx, text)
		return Targets{List: []Target{{Dest: d, Word: text}}}, err
	}
	found, all, err := r.lookUp(ctx, text)
	if err != nil {
		return Targets{}, err
	}
	return r.fromCandidates(ctx, found, all)
}

// fromCandidates takes all the adapters of a host, or else the one node that fits.
func (r *Resolver) fromCandidates(ctx context.Context, found candidates, all []EndPort) (Targets, error) {
	if len(firstPorts(found.ports)) > 1 && r.isHost(ctx, found.ports, found.name) {
		return r.match(ctx, all, found.text).confirmedResult(ctx)
	}
	d, err := r.theOne(ctx, found, all)
	if err != nil {
		return Targets{}, err
	}
	return Targets{List: []Target{{Dest: d, Name: r.nameOfPort(found.ports[0]), Word: found.text}}}, nil
}

// isHost reports whether some ports are those of one host's adapters. Two nodes with one name, as
// "ubuntu mlx5_0" may be, are on two hosts, and switches that share a first word are no host.
func (r *Resolver) isHost(ctx context.Context, ports []EndPort, name string) bool {
	name = strings.ToLower(names.Unescape(name))
	if name == "localhost" || strings.HasPrefix(name, "localhost.") {
		return false // any host may call itself that
	}
	seen := map[string]bool{}
	host := ""
	for _, port := range firstPorts(ports) {
		keys := names.Keys(r.nameOfPort(port))
		if keys[1] != name && keys[2] != name {
			keys = names.Keys(port.Description)
		}
		host = cmp.Or(host, keys[1])
		isNamed := host == name || keys[2] == name && !IsForWrite(ctx)
		if port.Number == 0 || seen[keys[0]] || keys[1] != host || !isNamed {
			return false
		}
		seen[keys[0]] = true
	}
	return true
}
