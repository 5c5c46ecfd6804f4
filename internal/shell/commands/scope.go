package commands

import (
	"context"
	"errors"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// scope is the part of a fabric that a check was narrowed to. The zero scope is the whole fabric.
type scope struct {
	*shell.Selection
	// ports are at both ends of the nodes' cables.
	ports fabric.Scope
	// missing names the targets that matched nothing.
	missing error
}

// sweepTargets is [sweep] for a command whose first argument, if it has one, is TARGETS.
// A check, if there is one, then reads the counters only of those nodes' cables.
func sweepTargets(
	ctx context.Context, c *shell.Call, plan fabric.Plan, check *counters.Check,
) (*fabric.Result, *scope, error) {
	s := new(scope)
	if len(c.Args) > 0 {
		plan.Narrow = func(found *fabric.Result) (fabric.Scope, error) {
			selection, err := c.SelectNodes(ctx, found, c.Arg(0))
			if err != nil {
				return nil, err
			}
			*s = scope{selection, fabric.ScopeOf(selection.Nodes), selection.Missing}
			if check != nil {
				check.Scope = s.ports
			}
			return s.ports, nil
		}
	}
	found, err := sweep(ctx, c, plan)
	return found, s, err
}

// extent counts what is in the scope.
func (s *scope) extent(found *fabric.Result) string {
	if s.Selection == nil {
		return census(found.Fabric)
	}
	return render.Count(len(s.Nodes), "node") + " of " + render.Grouped(len(found.Nodes))
}

// finish says what was looked at, and returns what makes the result incomplete.
func (s *scope) finish(c *shell.Call, words string) error {
	if s.Selection == nil {
		return nil
	}
	chosen := text.Each(s.Nodes, c.Namer().Node)
	err := c.Note(func(p *render.Printer) {
		p.Linef("This covers only the cables of %s, %s.", fabric.List(chosen, strings.Clone), words)
	}, render.Key("scope", render.Strings(chosen)))
	return errors.Join(err, s.Missing)
}

// incomplete is [shell.Session.Incomplete] for the problems in the scope. The others get a notice.
func (s *scope) incomplete(c *shell.Call, problems []fabric.Problem) error {
	own := s.ports.Problems(problems)
	if elsewhere := len(problems) - len(own); elsewhere > 0 {
		c.Notice("the sweep met %s elsewhere in the fabric, which `doctor` lists", render.Count(elsewhere, "problem"))
	}
	return c.Incomplete(own)
}
