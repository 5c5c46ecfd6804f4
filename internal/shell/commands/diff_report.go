package commands

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/model"
	"madsh/internal/ordered"
	"madsh/internal/pipeline/timeline"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// maxChangeRows is how many rows of one kind the text has.
const maxChangeRows = 20

type diffReport struct {
	model.Difference
	before, after diffSide
	namer         fabric.Namer
}

func (r diffReport) emitChanges(c *shell.Call) error {
	item := changeItem{
		namer:    r.namer,
		hasWhat:  slices.ContainsFunc(r.Changes, func(c model.Change) bool { return c.What != "" || c.Routes != nil }),
		hasFrame: slices.ContainsFunc(r.Changes, func(c model.Change) bool { return c.Seen.Frame != 0 }),
	}
	if !c.ForPeople() || diffAllFlag.Get(c) || c.WantsEveryRow() {
		for change := range r.Each() {
			item.Summary = model.Summary{Change: change, Count: 1}
			if err := c.Emit(item); err != nil {
				return err
			}
		}
		return nil
	}
	rows := map[model.Kind]int{}
	hidden := 0
	for _, item.Summary = range r.Fold() {
		rows[item.Kind]++
		if rows[item.Kind] > maxChangeRows {
			hidden += item.Count
		} else if err := c.Emit(item); err != nil {
			return err
		}
	}
	if hidden == 0 {
		return nil
	}
	return c.Note(func(p *render.Printer) { p.Linef("and %s more", render.Grouped(hidden)) })
}

func (r diffReport) printSummary(p *render.Printer) {
	was := census(r.before.Fabric)
	is := census(r.after.Fabric)
	changes := render.Count(r.Len(), "change")
	p.Gap()
	switch {
	case r.Len() == 0 && slices.ContainsFunc(r.Gaps, model.Gap.IsOfTopology):
		p.Linef("No changes in what both sides show.")
	case r.Len() == 0:
		p.Linef("No changes in %s.", is)
	case was == is:
		p.Linef("%s in %s.", changes, is)
	default:
		p.Linef("%s, from %s to %s.", changes, was, is)
	}
	var subjects ordered.Groups[string, string]
	for _, gap := range r.Gaps {
		subjects.Add(r.reason(gap), r.gapWords(gap))
	}
	for _, reason := range subjects.Keys {
		p.Linef("Not compared, as %s: %s.", reason, strings.Join(slices.Compact(subjects.Values[reason]), ", "))
	}
}

// isBeyondTopology is true of what no topology file has.
func (r diffReport) isBeyondTopology(gap model.Gap) bool {
	kinds := model.DiffKinds()
	hasTopology := r.before.IsTopology() || r.after.IsTopology()
	return hasTopology && slices.Index(kinds, gap.Kind) >= slices.Index(kinds, model.SM)
}

func (r diffReport) gapWords(gap model.Gap) string {
	switch {
	case r.isBeyondTopology(gap):
		return string(gap.Kind)
	case gap.IsOfTopology() && gap.Count == 1:
		return fmt.Sprintf("1 %s (%s)", gap.Unit, r.gapPlace(gap))
	case gap.IsOfTopology():
		return fmt.Sprintf("%s (such as %s)", render.Count(gap.Count, gap.Unit), r.gapPlace(gap))
	case gap.Count == gap.Total:
		return gap.What
	}
	return fmt.Sprintf("%s (%s of %s)", gap.What, render.Grouped(gap.Count), render.Count(gap.Total, gap.Unit))
}

func (r diffReport) gapPlace(gap model.Gap) string {
	if gap.Unit == "node" {
		return r.namer.Node(gap.Port.Node)
	}
	return r.namer.NodePort(gap.Port)
}

// reason says why something was not compared.
func (r diffReport) reason(gap model.Gap) string {
	lacking := r.after
	if gap.InBefore {
		lacking = r.before
	}
	switch {
	case r.isBeyondTopology(gap) && r.before.IsTopology():
		return r.before.name + " is only a topology"
	case r.isBeyondTopology(gap):
		return r.after.name + " is only a topology"
	case gap.Subject == model.GroupMembers && lacking.HasAllGroups():
		return "the SA lists them only to an asker with its key (--sm-key)"
	case gap.InBefore && gap.InAfter:
		return "neither side has them"
	}
	return "they are not in " + lacking.name
}

func (r diffReport) gapObject(gap model.Gap) render.Object {
	side := "after"
	if gap.InBefore && gap.InAfter {
		side = "both"
	} else if gap.InBefore {
		side = "before"
	}
	return render.Object{
		render.Key("kind", render.String(gap.Kind)), render.Key("what", render.String(gap.What)),
		render.Key("count", render.Int(gap.Count)), render.Key("total", render.Int(gap.Total)),
		render.Key("unit", render.Optional(gap.Unit)), render.Key("side", render.String(side)),
		render.Key("why", render.String(r.reason(gap))),
	}
}

type changeItem struct {
	model.Summary
	namer             fabric.Namer
	hasWhat, hasFrame bool
}

func (i changeItem) Data() render.Object {
	var destination render.Value = render.Null{}
	if i.Routes != nil {
		destination = render.Int(i.Routes[0].LID)
	}
	return append(timeline.Object(i.Change, i.namer.Names),
		render.Key("destination", destination),
		render.Key("frame", render.NullUnless(i.Seen.Frame != 0, render.Int(i.Seen.Frame))),
		render.Key("time", timeline.Time(i.Seen)))
}

func (i changeItem) Text(p *render.Printer) {
	kind := render.Plain(string(i.Kind))
	if i.Kind == model.NodeLost || i.Kind == model.LinkLost {
		kind = kind.As(render.Bad)
	}
	header := []string{"CHANGE", "NODE", "LID", "PORT"}
	row := append([]render.Span{kind}, i.place()...)
	if i.hasWhat {
		header = append(header, "WHAT")
		row = append(row, render.Plain(i.What))
	}
	header = append(header, "BEFORE", "AFTER")
	row = append(row, render.Plain(i.Before), render.Plain(i.After))
	if i.hasFrame {
		header = append(header, "FRAME")
	}
	if i.Seen.Frame != 0 {
		row = append(row, render.Plain(strconv.Itoa(i.Seen.Frame)).Right())
	}
	p.Header(header...)
	p.Row(row...)
}

// place gives the cells NODE, LID and PORT.
func (i changeItem) place() []render.Span {
	const node, lid, port = 0, 1, 2
	cells := portCells(i.Port, i.namer)
	if i.Nodes > 1 {
		cells[node] = render.Plainf("%s and %s more", i.namer.Node(i.Port.Node), render.Grouped(i.Nodes-1))
		cells[lid] = render.Span{}
	}
	if i.Ports > 1 {
		cells[port] = render.Plain(render.Count(i.Ports, "port")).Right()
	}
	if i.OfNode && i.Ports <= i.Nodes || i.OfNode && i.Count == 1 {
		cells[port] = render.Span{}
	}
	return cells
}
