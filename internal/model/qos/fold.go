package qos

import (
	"cmp"
	"fmt"
	"slices"

	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
)

// Setting is one way in which ports are set up, with the ports that are.
type Setting struct {
	// Table is nil if it is not known.
	Table *model.SLToVL
	Arbitration
	OperationalVLs, HighLimit uint8
	// Dropped are the SLs that the table sends to no operational VL, and Starved its VLs that have no weight.
	Dropped, Starved []uint8
	Members          []Member
}

// Member is a port that has a setting.
type Member struct {
	Port *topology.Port
	// Inputs is nil unless the port has another table for some other input.
	Inputs []uint8
}

// Inputs returns the ports from which packets can come to an output: a switch's port 0 and its other ports that
// are up. Any other node has only 0.
func Inputs(s *model.State, out *topology.Port) []uint8 {
	inputs := []uint8{0}
	for i := 1; out.Node.Type == topology.Switch && i < len(out.Node.Ports); i++ {
		if in := &out.Node.Ports[i]; in != out && s.Info(in).IsUp() {
			inputs = append(inputs, in.Number)
		}
	}
	return inputs
}

// Fold groups output ports by their settings, the commonest first. A switch's port is in one group for each
// different SL to VL table that it is known to have.
func Fold(s *model.State, ports []*topology.Port) (settings []*Setting) {
	byText := map[string]*Setting{}
	for _, p := range ports {
		info := s.Info(p)
		base := Setting{
			Arbitration: arbitrationOf(s.Node(p.Node), p.Number), OperationalVLs: info.OperationalVLs(),
			HighLimit: uint8(info.Field(smp.PortInfo().VLHighLimit)),
		}
		for _, use := range tablesOf(s, p) {
			text := fmt.Sprint(base.Arbitration, base.OperationalVLs, base.HighLimit, use.table)
			if byText[text] == nil {
				byText[text] = base.with(use.table, info)
				settings = append(settings, byText[text])
			}
			byText[text].Members = append(byText[text].Members, Member{p, use.inputs})
		}
	}
	slices.SortStableFunc(settings, func(a, b *Setting) int { return cmp.Compare(len(b.Members), len(a.Members)) })
	return settings
}

func (s Setting) with(table *model.SLToVL, info *model.PortInfo) *Setting {
	s.Table = table
	if table == nil {
		return &s
	}
	for sl, vl := range table {
		if info.Drops(vl) {
			s.Dropped = append(s.Dropped, uint8(sl))
		} else if s.Starves(vl) && !slices.Contains(s.Starved, vl) {
			s.Starved = append(s.Starved, vl)
		}
	}
	slices.Sort(s.Starved)
	return &s
}

type tableUse struct {
	table  *model.SLToVL
	inputs []uint8
}

// tablesOf returns a port's different tables, or one nil table if none is known.
func tablesOf(s *model.State, out *topology.Port) (uses []tableUse) {
	n := s.Node(out.Node)
	for _, in := range Inputs(s, out) {
		table, known := tableOf(n, in, out.Number)
		if !known {
			continue
		}
		i := slices.IndexFunc(uses, func(use tableUse) bool { return *use.table == table })
		if i < 0 {
			i = len(uses)
			uses = append(uses, tableUse{table: new(table)})
		}
		uses[i].inputs = append(uses[i].inputs, in)
	}
	switch len(uses) {
	case 0:
		return []tableUse{{}}
	case 1:
		uses[0].inputs = nil
	}
	return uses
}

// Coverage counts the SL to VL tables of some output ports, and those of them that are known.
func Coverage(s *model.State, ports []*topology.Port) (known, total int) {
	for _, p := range ports {
		n := s.Node(p.Node)
		for _, in := range Inputs(s, p) {
			total++
			if _, isKnown := tableOf(n, in, p.Number); isKnown {
				known++
			}
		}
	}
	return known, total
}
