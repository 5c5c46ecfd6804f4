package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/model/names"
	"madsh/internal/text"
)

const maxCandidates = 10

// candidates are the ports of the nodes that fit a name best.
type candidates struct {
	text  string // as it was typed
	name  string // the same, without any /N
	ports []EndPort
	fit   names.Fit
	// number is the N of a /N, if hasNumber.
	number    uint8
	hasNumber bool
}

// lookUp returns the ports that fit a name best, and all that it chose from.
func (r *Resolver) lookUp(ctx context.Context, text string) (candidates, []EndPort, error) {
	isWrite := IsForWrite(ctx)
	all, saErr := r.fromSA(ctx)
	found := r.candidates(all, text)

	// A port that the SA does not show may fit better, or as well.
	mayHide := saErr != nil || r.saMayHidePorts()
	isSettled := found.fit >= names.Host && !mayHide || found.fit >= names.Whole && saErr == nil && !isWrite
	var sweepErr error
	if !isSettled && ctx.Err() == nil {
		var swept []EndPort
		swept, sweepErr = r.fromSweep(ctx)
		if saErr != nil && len(swept) > 0 {
			all = nil // or the place at which a table was cut would decide between a LID and a route
		}
		all = merge(all, swept)
		found = r.candidates(all, text)
	}
	if ctx.Err() != nil {
		return found, nil, ctx.Err()
	}
	if sweepErr != nil && found.fit < names.Whole {
		switch {
		case saErr != nil:
			return found, nil, fmt.Errorf("finding the node named %q: %w", text, sweepErr)
		case found.fit == names.NoFit:
			return found, nil, fmt.Errorf("%w\nA sweep may have missed it: %w", r.unknown(text, all), sweepErr)
		case found.fit == names.Host && isWrite:
			return found, nil, fmt.Errorf("%q may also name a node that the SA hides from this port, "+
				"so give the whole name or a GUID; a sweep could not tell: %w", text, sweepErr)
		}
	}
	return found, all, nil
}

func (r *Resolver) theOne(ctx context.Context, found candidates, all []EndPort) (Dest, error) {
	port, err := r.pick(ctx, found, all)
	if err != nil || !IsForWrite(ctx) {
		return port.Dest, err
	}
	return r.confirmName(ctx, found.text, port)
}

// candidates reads a final /N as a port's number, unless the text fits better with it.
func (r *Resolver) candidates(all []EndPort, text string) candidates {
	found := candidates{text: text, name: text}
	found.ports, found.fit = r.named(all, text)
	if name, number, hasNumber := cutPortNumber(text); hasNumber {
		if ports, fit := r.named(all, name); fit > found.fit {
			return candidates{text: text, name: name, ports: ports, fit: fit, number: number, hasNumber: true}
		}
	}
	return found
}

func cutPortNumber(text string) (name string, number uint8, found bool) {
	slash := strings.LastIndexByte(text, '/')
	n, err := strconv.ParseUint(text[slash+1:], 10, 8)
	return text[:max(slash, 0)], uint8(n), slash > 0 && err == nil
}

func (r *Resolver) named(all []EndPort, text string) ([]EndPort, names.Fit) {
	plain := names.Unescape(text)
	return names.Best(all, func(p EndPort) names.Fit {
		fit := max(names.Match(text, r.nameOfPort(p)), names.Match(text, p.Description))
		if plain != text {
			return max(fit, names.Match(plain, r.nameOfPort(p)), names.Match(plain, p.Description))
		}
		return fit
	})
}

// nameOfPort returns the name that madsh prints for a port's node.
func (r *Resolver) nameOfPort(p EndPort) string {
	if name, isMapped := r.Names.InMap(p.Node); isMapped {
		return name
	}
	return names.OneLine(p.Description)
}

// pick returns the one port that was meant, or says why there is none.
func (r *Resolver) pick(ctx context.Context, found candidates, all []EndPort) (EndPort, error) {
	ports := found.ports
	switch {
	case len(ports) == 0:
		return EndPort{}, r.unknown(found.text, all)
	case found.fit < names.Host && IsForWrite(ctx):
		return EndPort{}, Refusef("no node is named %q, and part of a name is not enough for a write; "+
			"give a whole name, a host's name or a GUID:%s", found.text, r.list(ports))
	case ports[0].Node != ports[len(ports)-1].Node:
		return EndPort{}, Refusef("%q fits %d nodes; give more of the name, or a GUID:%s",
			found.text, len(firstPorts(ports)), r.list(ports))
	case found.hasNumber:
		ports = choose(ports, func(p EndPort) bool { return p.Number == found.number })
		if len(ports) == 0 {
			return EndPort{}, fmt.Errorf("%q has no port %d with an address in this subnet; "+
				"a switch's ports are chosen with port=N", found.name, found.number)
		}
	}
	if report, ok := ctx.Value(matchKey{}).(func(PartialMatch)); ok && found.fit < names.Host {
		report(PartialMatch{Text: found.text, Name: r.nameOfPort(ports[0]), Dest: ports[0].Dest})
	}
	return ports[0], nil
}

// unknown suggests only nodes that are there now, since the directory also has those that have left.
func (r *Resolver) unknown(str string, all []EndPort) error {
	whole := text.Each(all, r.nameOfPort)
	hosts := text.Each(whole, names.HostName)
	slices.Sort(hosts)
	slices.Sort(whole)
	hint := cmp.Or(text.Hint(str, hosts), text.Hint(str, whole),
		"; `help targets` lists the other ways to give a target")
	return Refusef("no node is named %q%s", names.Unescape(str), hint)
}

func firstPorts(ports []EndPort) []EndPort {
	return slices.CompactFunc(slices.Clone(ports), func(a, b EndPort) bool { return a.Node == b.Node })
}

// list gives each node a line.
func (r *Resolver) list(ports []EndPort) string {
	lines := text.Each(firstPorts(ports), func(port EndPort) string {
		return fmt.Sprintf("%s  %s  (%s)", port.Node, text.Printable(r.nameOfPort(port)), port.Dest)
	})
	return "\n  " + strings.Join(text.Truncate(lines, maxCandidates), "\n  ")
}

// PartialMatch is a node that a read took for a part of its name.
type PartialMatch struct {
	Text, Name string
	Dest       Dest
}

type matchKey struct{}

// OnPartialMatch returns a context in which [Resolver.Resolve] reports each such choice.
func OnPartialMatch(ctx context.Context, report func(PartialMatch)) context.Context {
	return context.WithValue(ctx, matchKey{}, report)
}
