package model

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"madsh/internal/model/topology"
)

// Each yields the changes, with one for each route.
func (d Difference) Each() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for _, c := range d.Changes {
			if c.Kind != Route && !yield(c) {
				return
			}
			for i := range c.Routes {
				if !yield(c.route(i)) {
					return
				}
			}
		}
	}
}

func (c Change) route(i int) Change {
	route := c.Routes[i]
	c.Routes = c.Routes[i : i+1]
	if c.What == adaptiveGroup {
		c.What += " of LID " + LIDRange(route.LID, 0)
		return c
	}
	c.What = "LID " + LIDRange(route.LID, 0)
	c.Before = exitWords(c.Port.Node, route.Before)
	c.After = exitWords(c.Port.Node, route.After)
	return c
}

func exitWords(n *topology.Node, port uint8) string {
	if port == NoRoute {
		return "no route"
	}
	return n.ExitName(port)
}

// Len counts the changes that [Difference.Each] yields.
func (d Difference) Len() (count int) {
	for _, c := range d.Changes {
		count += max(1, len(c.Routes))
	}
	return count
}

// Summary stands for changes that are alike. Its Change is the first of them, in words that fit them all,
// with the earliest frame.
type Summary struct {
	Change
	Count, Nodes, Ports int
}

const (
	// maxUnfolded is how many changes that are alike are given one by one.
	maxUnfolded = 3
	// maxRerouted is how many switches get a summary each of their routes.
	maxRerouted = 10
)

// Fold sums up the mass changes: the same setting or table at many ports, and many routes.
func (d Difference) Fold() (summaries []Summary) {
	type likeness struct {
		kind                Kind
		what, before, after string
		node                *topology.Node
	}
	var groups [][]Change
	index := map[likeness]int{}
	for _, c := range d.Changes {
		key := likeness{kind: c.Kind, what: withoutInput(c.What), before: c.Before, after: c.After}
		if c.Kind == Route {
			key = likeness{kind: Route, what: c.What, node: c.Port.Node}
		}
		i, isSeen := index[key]
		if !isSeen {
			i = len(groups)
			index[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	// Routes come last.
	first := slices.IndexFunc(groups, func(group []Change) bool { return group[0].Kind == Route })
	if first >= 0 && len(groups)-first > maxRerouted {
		groups = append(groups[:first], slices.Concat(groups[first:]...))
	}
	for _, group := range groups {
		summaries = append(summaries, summarise(Difference{Changes: group})...)
	}
	return summaries
}

func withoutInput(what string) string {
	what, _, _ = strings.Cut(what, fromPort)
	return what
}

func summarise(alike Difference) (summaries []Summary) {
	if alike.Len() <= maxUnfolded {
		for c := range alike.Each() {
			summaries = append(summaries, Summary{Change: c, Count: 1, Nodes: 1, Ports: 1})
		}
		return summaries
	}
	s := Summary{Change: alike.Changes[0], Count: alike.Len()}
	ports := map[*topology.Port]bool{}
	nodes := map[*topology.Node]bool{}
	for _, c := range alike.Changes {
		if c.Seen.Frame < s.Seen.Frame {
			s.Seen = c.Seen
		}
		if c.Port != nil {
			ports[c.Port] = true
			nodes[c.Port.Node] = true
		}
	}
	s.Ports = len(ports)
	s.Nodes = len(nodes)
	s.What = withoutInput(s.What)
	if s.Kind == Route {
		s.What = describeRoutes(alike.Changes)
		if len(alike.Changes) > 1 {
			s.Change = s.with(s.What, "", "")
		}
	}
	return []Summary{s}
}

func describeRoutes(changes []Change) string {
	var moved, added, removed, regrouped int
	for _, c := range changes {
		for _, route := range c.Routes {
			switch {
			case c.What == adaptiveGroup:
				regrouped++
			case route.Before == NoRoute:
				added++
			case route.After == NoRoute:
				removed++
			default:
				moved++
			}
		}
	}
	var parts []string
	for i, count := range []int{moved, added, removed, regrouped} {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", []string{"moved", "added", "removed", "regrouped"}[i]))
		}
	}
	return "routes: " + strings.Join(parts, ", ")
}
