package check

import (
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/multicast"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/text"
)

var multicastTrees = Check{
	Name: "multicast trees",
	Kinds: []Kind{{"multicast-tree", "critical", "a multicast tree has a loop, or a member is cut off from it; " +
		"a warning if it leads to a dead switch, and minor if it only has a stray branch"}},
	Needs: fabric.Tables{Groups: true},
	Run:   (*Pass).checkTrees,
}

// treeFindings gives one finding for a fault that many trees share, as they do a dead spine.
type treeFindings struct {
	*Pass
	// faults have the predicate of their summary in Summary.
	faults []fabric.Finding
	// trees are by a fault's summary and evidence.
	trees map[string][]*multicast.Tree
}

// readTrees reads the multicast blocks that may be in use. The SA's groups must have been asked for.
func (p *Pass) readTrees() {
	p.Read(fabric.Tables{Multicast: true, Only: multicast.Affordable(p.State, fabric.MaxMulticastSMPs)})
}

func (p *Pass) checkTrees() {
	p.readTrees()
	trees := multicast.Trees(p.State)
	var changed map[decode.LID]bool
	if slices.ContainsFunc(trees, func(t *multicast.Tree) bool { return t.HasMembers && t.IsFaulty() }) {
		changed = p.ChangedGroups(p.Context, p.Client)
	}
	found := treeFindings{Pass: p, trees: map[string][]*multicast.Tree{}}
	for _, t := range trees {
		found.addLoop(t)
		found.addDeadEnds(t)
		if !changed[t.MLID] {
			found.addCut(t)
			found.addStray(t)
		}
	}
	found.report()
	p.noteTreeGaps(trees, changed)
}

func (p *Pass) noteTreeGaps(trees []*multicast.Tree, changed map[decode.LID]bool) {
	note := func(what, why string, holds func(*multicast.Tree) bool) {
		some := slices.DeleteFunc(slices.Clone(trees), func(t *multicast.Tree) bool { return !holds(t) })
		if len(some) > 0 {
			p.NotChecked(what+" "+fabric.List(some, mlidOf), why)
		}
	}
	if !multicast.HasTables(p.State) {
		p.cannotJudge("no switch's multicast table is known")
		return
	}
	switch {
	case !p.GroupsAsked:
		p.NotChecked("multicast members", "the SA's groups are not known")
	case !p.MembersListed:
		p.NotChecked("multicast members", "the SA lists them only with --sm-key")
	default:
		note("the members of MLID", hiddenGroups,
			func(t *multicast.Tree) bool { return !t.HasMembers })
		note("some members of MLID", "their GUIDs are no port's: they are virtual, or have gone",
			func(t *multicast.Tree) bool { return t.Unplaced() > 0 })
		note("the members of MLID", "they changed during the sweep",
			func(t *multicast.Tree) bool { return changed[t.MLID] })
	}
	if multicast.MayMissTrees(p.State, p.GroupsAsked && !p.hasOtherPartitions()) {
		p.NotChecked("the trees of groups that the SA does not show", "the multicast tables were read only in part")
	}
	note("the whole tree of MLID", "some switches' entries were not read",
		func(t *multicast.Tree) bool { return len(t.Unread) > 0 })
	note("the whole tree of MLID", "it leads to nodes that are not known",
		func(t *multicast.Tree) bool { return len(t.Blind) > 0 })
}

func mlidOf(t *multicast.Tree) string { return fmt.Sprintf("%#04x", uint16(t.MLID)) }

// treeName gives words such as "MLID 0xc000 (IPoIB broadcast)".
func treeName(t *multicast.Tree) string {
	switch {
	case len(t.Groups) > 1:
		return fmt.Sprintf("MLID %s (%d groups)", mlidOf(t), len(t.Groups))
	case len(t.Groups) == 0:
		return "MLID " + mlidOf(t)
	case multicast.Meaning(t.Groups[0].MGID) == "":
		return fmt.Sprintf("MLID %s (%s)", mlidOf(t), t.Groups[0].MGID)
	}
	return fmt.Sprintf("MLID %s (%s)", mlidOf(t), multicast.Meaning(t.Groups[0].MGID))
}

// add takes a summary without its subject.
func (f *treeFindings) add(t *multicast.Tree, severity fabric.Severity, at *topology.Port, summary, evidence string) {
	fault := fabric.Finding{Severity: severity, Kind: "multicast-tree", Port: at, Summary: summary, Evidence: evidence}
	key := summary + evidence
	if f.trees[key] == nil {
		f.faults = append(f.faults, fault)
	}
	f.trees[key] = append(f.trees[key], t)
}

func (f *treeFindings) report() {
	for _, fault := range f.faults {
		trees := f.trees[fault.Summary+fault.Evidence]
		subject := "the tree of " + treeName(trees[0])
		if len(trees) > 1 {
			subject = "the tree of each of MLIDs " + fabric.List(trees, mlidOf)
		}
		fault.Summary = subject + " " + fault.Summary
		fault.Weight = float64(len(trees))
		sw := fault.Port
		if sw.Node.Type != topology.Switch {
			sw = sw.Peer
		}
		fault.Command = fmt.Sprintf("routes %s %s", f.target(sw), mlidOf(trees[0]))
		f.Report(fault)
	}
}

func (f *treeFindings) addLoop(t *multicast.Tree) {
	if t.Loop == nil {
		return
	}
	f.add(t, fabric.Critical, t.Loop[0], "has a loop",
		"packets are duplicated, or go round for ever: "+strings.Join(text.Each(t.Loop, f.Cable), ", "))
}

// addDeadEnds leaves alone the ports beyond which a capture shows nothing, or a key hides the node.
func (f *treeFindings) addDeadEnds(t *multicast.Tree) {
	silent := slices.DeleteFunc(slices.Clone(t.Blind), func(p *topology.Port) bool { return !f.leadsToSilence(p) })
	if len(silent) > 0 {
		severity := fabric.Minor
		evidence := "it leaves by " + fabric.List(silent, f.Port)
		// Only a switch can be what joins the rest.
		if cut := slices.Concat(t.Deaf, t.Mute); len(cut) > 0 {
			severity = fabric.Warning
			evidence += "; unless that node still forwards, it cuts off " + fabric.List(cut, f.End)
		}
		f.add(t, severity, silent[0], "leads to a node that does not answer", evidence)
	}
	// A manager rightly keeps a link that is in Init, and that is a finding of its own.
	down := slices.DeleteFunc(slices.Clone(t.Down), func(p *topology.Port) bool { return f.Info(p).IsUp() })
	if len(down) > 0 && (len(t.Deaf)+len(t.Mute) == 0 || len(t.Blind) > 0) {
		f.add(t, fabric.Minor, down[0], "still has a link that is down",
			"it has "+fabric.List(down, f.Port)+", which the subnet manager should have taken out")
	}
}

func (f *treeFindings) leadsToSilence(port *topology.Port) bool {
	return slices.ContainsFunc(f.Problems, func(problem fabric.Problem) bool {
		isHidden := problem.IsUnrecorded() || problem.IsKeyRefused()
		return problem.Kind == fabric.Silent && !isHidden && slices.Contains(problem.Ports, port)
	})
}

func (f *treeFindings) addCut(t *multicast.Tree) {
	cut := slices.Concat(t.Deaf, t.Mute)
	if len(cut) == 0 || len(t.Blind) > 0 {
		return
	}
	var clauses []string
	if len(t.Deaf) > 0 {
		clauses = append(clauses, "the others' packets do not reach "+fabric.List(t.Deaf, f.End))
	}
	if len(t.Mute) > 0 {
		clauses = append(clauses, "packets from "+fabric.List(t.Mute, f.End)+" do not reach all the others")
	}
	if len(t.Down) > 0 {
		clauses = append(clauses, "the link is not Active at "+fabric.List(t.Down, f.Port))
	}
	if cause := f.whyCut(t, cut[0]); cause != "" {
		clauses = append(clauses, cause)
	}
	summary := "cuts off " + fabric.List(cut, func(end *topology.Port) string { return f.Node(end.Node) })
	f.add(t, fabric.Critical, cut[0], summary, strings.Join(clauses, "; "))
}

// whyCut looks for the entry that lacks a port: at a link that forwards one way only, or at the member's own.
func (f *treeFindings) whyCut(t *multicast.Tree, member *topology.Port) string {
	lacking := t.OneWay()
	if last := multicast.Entrance(member); !t.Forwards(last) && len(t.Deaf) > 0 {
		lacking = last
	}
	switch {
	case lacking == nil:
		return ""
	case int(t.MLID-model.FirstMLID) >= f.Result.Node(lacking.Node).MulticastEntries():
		return "the MLID is beyond the MulticastFDBTop or MulticastFDBCap of " + f.End(lacking)
	}
	return fmt.Sprintf("the entry of %s lacks %s", f.End(lacking), lacking.Name())
}

func (f *treeFindings) addStray(t *multicast.Tree) {
	if len(t.Stray) == 0 {
		return
	}
	describe := func(out *topology.Port) string {
		if out.Peer == nil {
			return f.Port(out)
		}
		return f.Port(out) + " to " + f.Node(out.Peer.Node)
	}
	f.add(t, fabric.Minor, t.Stray[0], "has a branch that leads to no member",
		"packets go for nothing by "+fabric.List(t.Stray, describe))
}
