package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
)

// portJob is a change of one port, with the Set that makes it. There is none if the port needs no change.
type portJob struct {
	*change.PortChange
	draft    *change.Draft
	was, now uint8
	err      error
}

func (j *portJob) prepare(ctx context.Context) (err error) {
	j.draft, j.was, err = j.Prepare(ctx)
	j.now = j.was
	return err
}

func (j *portJob) send(ctx context.Context) (err error) {
	if j.draft != nil {
		j.now, err = j.Send(ctx, j.draft)
	}
	return err
}

// confirmation says what will be done, with a label before each warning.
func (j *portJob) confirmation(ctx context.Context, c *shell.Call, label string) string {
	text := string(j.Action) + " " + j.Name + describeCables(ctx, c, j.Dest, j.Port)
	for _, warning := range []string{j.Caveat, j.Warning(), j.draft.Remark} {
		if warning != "" {
			text = warn(c, text, label+warning)
		}
	}
	return text
}

// changePorts reads every port before it changes any, and asks once.
func changePorts(
	ctx context.Context, c *shell.Call, targets query.Targets, choice counters.Choice, action change.Action,
) error {
	jobs, err := findPortJobs(ctx, c, targets.List, choice, action)
	if err != nil {
		return err
	}
	if err := preparePorts(ctx, c, jobs, choice.All); err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(jobs), func(j *portJob) bool { return j.draft == nil })
	if pending, err = orderPorts(ctx, c, pending, action); err != nil {
		return err
	}
	if len(pending) > 0 {
		changes := text.Each(pending, func(job *portJob) string { return job.confirmation(ctx, c, job.Name+": ") })
		prepare := func(ctx context.Context) error { return preparePorts(ctx, c, pending, choice.All) }
		if ctx, err = permit(ctx, c, listChanges(changes), prepare); err != nil {
			return err
		}
	}
	for _, job := range pending {
		job.err = job.send(ctx)
	}
	var failed failures
	for _, job := range jobs {
		failed.add(job.Name, job.err)
		if job.err == nil {
			err = errors.Join(err, c.Emit(job))
		}
	}
	return errors.Join(err, failed.incomplete(len(jobs)))
}

func findPortJobs(
	ctx context.Context, c *shell.Call, targets []query.Target, choice counters.Choice, action change.Action,
) ([]*portJob, error) {
	ports := make([][]*change.PortChange, len(targets))
	errs := make([]error, len(targets))
	eachAtOnce(ctx, c, len(targets), func(i int) {
		if errs[i] = targets[i].CheckLocal(); errs[i] == nil {
			ports[i], errs[i] = portsAt(ctx, c, targets[i].Dest, choice, action)
		}
	})
	type identity struct {
		node decode.GUID
		port uint8
	}
	seen := map[identity]bool{}
	var jobs []*portJob
	var failed failures
	for i, t := range targets {
		failed.add(t.Label(), errs[i])
		for _, port := range ports[i] {
			if id := (identity{port.Node.GUID, port.Port}); !seen[id] {
				seen[id] = true
				jobs = append(jobs, &portJob{PortChange: port})
			}
		}
	}
	return jobs, failed.unprepared(ctx)
}

// portsAt finds the chosen ports of the node at a destination.
func portsAt(
	ctx context.Context, c *shell.Call, dest query.Dest, choice counters.Choice, action change.Action,
) ([]*change.PortChange, error) {
	open := c.Opened()
	node, err := query.GetNode(ctx, open.Client, dest)
	if err != nil {
		return nil, err
	}
	dest.Node = node.GUID
	name := render.Printable(describe(ctx, c, dest))
	numbers := choice.Of(node.Ports)
	own := node.AddTo(new(topology.Fabric))
	end := own.Port(int(node.EndPort()))
	if end != nil {
		_ = fabric.FindPlanes(ctx, open.Client, dest, end) // without them, ports are named by number
	}
	caveat := ""
	switch {
	case choice.All:
	case len(numbers) == 0 && node.IsSwitch():
		return nil, shell.Usagef("%s is a switch, so say which port: %s %s PORT", name, c.Command.Name, c.Arg(0))
	case len(numbers) == 0:
		numbers = []uint8{node.Entry}
		if end != nil && end.Planes() != nil {
			caveat = fmt.Sprintf("this changes only one of the port's %d planes: add `all` for every one",
				len(end.Planes()))
		}
	}
	var ports []*change.PortChange
	for _, number := range numbers {
		if number > node.Ports {
			return nil, shell.Usagef("%s has no port %d: its last is %d", name, number, node.Ports)
		}
		ports = append(ports, &change.PortChange{
			Agent: agentAt(c, dest), Action: action, Node: node,
			Port: number, Name: own.ExitName(number) + " of " + name, Caveat: caveat,
		})
	}
	return ports, nil
}

// preparePorts reads the ports. A reset of all passes over those that are off.
func preparePorts(ctx context.Context, c *shell.Call, jobs []*portJob, isAll bool) error {
	eachAtOnce(ctx, c, len(jobs), func(i int) {
		job := jobs[i]
		job.err = job.prepare(ctx)
		if isAll && job.draft == nil && shell.StatusOf(job.err) == shell.StatusRefused {
			job.err = nil
		}
	})
	var failed failures
	for _, job := range jobs {
		failed.add(job.Name, job.err)
	}
	return failed.unprepared(ctx)
}

func orderPorts(ctx context.Context, c *shell.Call, jobs []*portJob, action change.Action) ([]*portJob, error) {
	cuts := make([]change.Cut, len(jobs))
	for i, job := range jobs {
		cuts[i] = change.Cut{Dest: job.Dest, Port: job.Port, Node: job.Node}
	}
	order, err := orderCuts(ctx, c, cuts, action != change.Enable)
	var ordered []*portJob
	for _, i := range order {
		jobs[i].Dest = cuts[i].Dest
		jobs[i].Node = cuts[i].Node
		ordered = append(ordered, jobs[i])
	}
	return ordered, err
}
