package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/text"
)

// maxPatterns bounds the members that must be compared with every node.
const maxPatterns = 1024

// matcher finds the members of a list among a fabric's ports. It never takes a part of a name.
type matcher struct {
	*Resolver
	all []EndPort
	// byKey has an index for each of [names.Keys].
	byKey  [3]map[string][]EndPort
	byGUID map[decode.GUID][]EndPort

	list     []Target
	taken    map[string]bool // by address
	patterns int
	unknown  []string
	failures []error
	// refusal is what is wrong with the list itself.
	refusal error
}

func (r *Resolver) match(ctx context.Context, all []EndPort, text string) *matcher {
	m := &matcher{Resolver: r, all: all, byGUID: map[decode.GUID][]EndPort{}, taken: map[string]bool{}}
	for i := range m.byKey {
		m.byKey[i] = map[string][]EndPort{}
	}
	for _, port := range all {
		own := names.Keys(port.Description)
		for i, key := range names.Keys(r.nameOfPort(port)) {
			m.byKey[i][key] = append(m.byKey[i][key], port)
			if own[i] != key {
				m.byKey[i][own[i]] = append(m.byKey[i][own[i]], port)
			}
		}
		m.byGUID[port.Node] = append(m.byGUID[port.Node], port)
		if port.GUID != port.Node {
			m.byGUID[port.GUID] = append(m.byGUID[port.GUID], port)
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			m.addLine(ctx, line)
		}
	}
	return m
}

// addLine takes a line for one name if it can, since names have spaces, commas and brackets.
func (m *matcher) addLine(ctx context.Context, line string) {
	if IsAddress(line) || m.hasName(line) {
		m.add(ctx, line)
		return
	}
	for _, part := range names.Split(line, ",") {
		for _, word := range m.words(part) {
			members := []string{word}
			if !m.hasName(word) {
				var err error
				members, err = names.Expand(word)
				m.refusal = cmp.Or(m.refusal, err)
			}
			for _, member := range members {
				m.add(ctx, member)
			}
		}
	}
}

// words cuts "node01 node02" in two, but not "node01 mlx5_9", which would then stand for all of node01.
func (m *matcher) words(part string) []string {
	words := names.Split(part, " \t;")
	known := 0
	for _, word := range words {
		members, _ := names.Expand(word)
		if slices.ContainsFunc(members, m.hasName) {
			known++
		}
	}
	if known < 2 || m.hasName(part) {
		return []string{part}
	}
	return words
}

func (m *matcher) hasName(name string) bool { return len(m.withKey(name, len(m.byKey))) > 0 }

// withKey returns the ports that have a name as the best of their first few keys.
func (m *matcher) withKey(name string, keys int) []EndPort {
	name = names.Unescape(name)
	for _, index := range m.byKey[:keys] {
		if ports := index[strings.ToLower(name)]; len(ports) > 0 {
			exact := choose(ports, func(p EndPort) bool { return m.nameOfPort(p) == name })
			if len(exact) > 0 {
				return exact
			}
			return ports
		}
	}
	return nil
}

func (m *matcher) add(ctx context.Context, member string) {
	if m.refusal != nil || ctx.Err() != nil {
		return
	}
	if IsAddress(member) {
		m.addAddress(ctx, member)
		return
	}
	ports := firstPorts(m.named(ctx, member))
	if name, number, hasNumber := cutPortNumber(member); hasNumber && len(ports) == 0 {
		ports = choose(m.named(ctx, name), func(p EndPort) bool { return p.Number == number })
	}
	if len(ports) == 0 {
		m.unknown = append(m.unknown, member)
	}
	slices.SortStableFunc(ports, func(a, b EndPort) int { return names.Compare(m.nameOfPort(a), m.nameOfPort(b)) })
	for _, port := range ports {
		m.takePort(member, port)
	}
}

// named returns all the ports of the nodes that a name or a pattern stands for.
func (m *matcher) named(ctx context.Context, name string) []EndPort {
	keys := len(m.byKey)
	if IsForWrite(ctx) {
		keys-- // a host's name without its domain is only part of a name
	}
	ports := m.withKey(name, keys)
	if nodes := len(firstPorts(ports)); nodes > 1 && !m.isHost(ctx, ports, name) {
		m.refusal = fmt.Errorf("%q fits %d nodes, which are not one host's adapters; "+
			"give more of the name, a GUID, or a pattern for them all:%s", name, nodes, m.Resolver.list(ports))
	}
	if len(ports) > 0 || !names.IsPattern(name) {
		return ports
	}
	m.patterns++
	if m.patterns > maxPatterns {
		m.refusal = fmt.Errorf("a list of targets has at most %d patterns", maxPatterns)
	}
	pattern := strings.ToLower(name)
	fits := func(name string) bool {
		all := names.Keys(name)
		return slices.ContainsFunc(all[:keys], func(key string) bool { return names.Glob(pattern, key) })
	}
	return choose(m.all, func(p EndPort) bool {
		return fits(p.Description) || m.Names.HasMap() && fits(m.nameOfPort(p))
	})
}

func (m *matcher) addAddress(ctx context.Context, member string) {
	_, isLID, _ := parseLID(member)
	if guid, err := decode.ParseGUID(member); err == nil && !isLID && len(m.byGUID[guid]) > 0 {
		m.takePort(member, havingGUID(m.byGUID[guid], guid)[0])
		return
	}
	d, err := m.ResolveGlobal(ctx, member)
	if _, isWrong := errors.AsType[RefusedError](err); isWrong {
		m.refusal = err
	} else if err != nil {
		m.failures = append(m.failures, err)
	} else {
		m.take(Target{Dest: d, Word: member})
	}
}

func (m *matcher) takePort(member string, port EndPort) {
	m.take(Target{Dest: port.Dest, Name: m.nameOfPort(port), Word: member, port: &port})
}

func (m *matcher) take(t Target) {
	if address := t.String(); !m.taken[address] {
		m.taken[address] = true
		m.list = append(m.list, t)
	}
}

func (m *matcher) result(ctx context.Context) (Targets, error) {
	missing := errors.Join(m.unknownError(), errors.Join(m.failures...))
	switch {
	case ctx.Err() != nil:
		return Targets{}, ctx.Err()
	case m.refusal != nil:
		return Targets{}, RefusedError{m.refusal}
	case len(m.list) == 0:
		return Targets{}, cmp.Or(missing, Refusef("the list of targets is empty"))
	case missing != nil && IsForWrite(ctx):
		return Targets{}, fmt.Errorf("nothing was written, because a write needs all its targets: %w", missing)
	case missing != nil:
		missing = errors.New(missing.Error()) // the result is incomplete, and was not refused
	}
	return Targets{List: m.list, Missing: missing, IsList: true}, nil
}

func (m *matcher) unknownError() error {
	switch {
	case len(m.unknown) == 0:
		return nil
	case len(m.unknown) == 1 && names.IsPattern(m.unknown[0]):
		return Refusef("no node's name fits %q: a pattern covers a whole name, or a host's name", m.unknown[0])
	case len(m.unknown) == 1:
		return m.Resolver.unknown(m.unknown[0], m.all)
	}
	quoted := text.Each(m.unknown, func(member string) string { return strconv.Quote(names.Unescape(member)) })
	quoted = text.Truncate(quoted, 2*maxCandidates)
	return Refusef("%d of the targets match no node: %s", len(m.unknown), strings.Join(quoted, ", "))
}
