package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"madsh/decode"
	"madsh/internal/fabric/query"
)

func runGet(ctx context.Context, c *Call) error {
	q, err := newAgentQuery(ctx, c)
	if err != nil {
		return err
	}
	if len(q.fields) > 0 {
		return Usagef("%s takes no %s=; it takes %s=", q.attr.Name(), q.fields[0].Name, strings.Join(optionNames(q.attr), "=, "))
	}
	if err := q.reach(ctx); err != nil {
		return err
	}
	requests, err := q.requests(ctx)
	if err != nil {
		return err
	}
	answers, err := q.fetch(ctx, requests)
	var where string
	for _, group := range q.groups(c.ForPeople(), answers) {
		if where == "" {
			where = c.Describe(ctx, q.fabric, q.dest)
		}
		if err := c.Emit(q.record(ctx, where, answers[group.first], group.inputs)); err != nil {
			return err
		}
	}
	if err != nil && where != "" {
		return fmt.Errorf("the table is incomplete: %w", err)
	}
	return cmp.Or(err, q.doubt)
}

// requests returns the one Get, or one for each block or input port of a table.
func (q *agentQuery) requests(ctx context.Context) ([]decode.MAD, error) {
	if q.hasInputPorts && !q.inputGiven {
		all, _ := q.modifierField(q.request, "AllInputPorts")
		all.SetUint(1)
	}
	one := q.eachTable()
	if _, isTable := q.modifierField(q.request, "Block"); !isTable || q.blockGiven || q.modSet {
		return one, nil
	}
	var port uint8
	if q.hasPort {
		port = uint8(q.port.Wire())
	}
	q.AsList()
	blocks, known, err := query.Blocks(ctx, q.fabric.Client, q.dest, q.attr, port)
	switch {
	case err != nil:
		return nil, fmt.Errorf("finding the size of the %s: %w", q.attr.Name(), err)
	case !known:
		q.Notice("this is block 0 of the %s, whose size the node does not give: block=N reads another", q.attr.Name())
		return one, nil
	case len(blocks) == 0:
		q.Notice("no entries: the %s at %s is empty", q.attr.Name(), q.dest)
	}
	requests := make([]decode.MAD, len(blocks))
	for i, block := range blocks {
		requests[i] = slices.Clone(q.request)
		number, _ := q.modifierField(requests[i], "Block")
		number.SetUint(block.Number)
		if position, ok := q.modifierField(requests[i], "Position"); ok {
			position.SetUint(block.Position)
		}
	}
	return requests, nil
}

// fetch keeps the answers in order, with nil for those that did not come. One
// failure stops the rest, so that a dead node costs one timeout.
func (q *agentQuery) fetch(ctx context.Context, requests []decode.MAD) ([]decode.MAD, error) {
	if q.attr.Class() == decode.ClassSMP && q.attr.Name() == "PortInfo" && !q.modSet {
		port, err := query.GetPortInfo(ctx, q.fabric.Client, q.dest, uint8(q.port.Wire()))
		q.learnCapabilities(port)
		return []decode.MAD{port.Answer}, err
	}
	answers := make([]decode.MAD, len(requests))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, request := range requests {
		group.Go(func() error {
			resp, err := q.fabric.Client.Do(groupCtx, q.dest.Request(request))
			if err == nil {
				answers[i] = resp.MAD
			}
			return err
		})
	}
	return answers, group.Wait()
}
