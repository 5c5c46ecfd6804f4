package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/multicast"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/shell"
)

// maxMembersShown is how many of a group's members people are shown, unless they name the group.
const maxMembersShown = 12

func multicastCommand() *shell.Command {
	return &shell.Command{
		Name: "multicast", Group: shell.Sweeps, Summary: "list the multicast groups, and their members by name",
		Lists: true, Keys: keysOf(groupItem{tree: &multicast.Tree{}}.Data()),
		Help: `The SA gives the groups of the local port's partitions, and with --sm-key their
members. Without the key, the members are the ports to which the switches'
tables deliver, so a group of one member seems to have none. An MLID that is
only in the tables is listed too. GROUP, an MLID or an MGID, shows all the
members of one group. doctor checks the trees.`,
		Examples: []string{"multicast", "multicast 0xc000"},
		Args:     []shell.Arg{{Name: "GROUP", Kind: shell.Word, Optional: true}},
		Run:      runMulticast,
	}
}

// chooseGroups returns the test for the groups that a word names.
func chooseGroups(word string) (func(groupItem) bool, error) {
	if mlid, ok := query.ParseMLID(word); ok {
		return func(i groupItem) bool { return i.tree.MLID == mlid }, nil
	}
	if mgid, err := decode.ParseGID(word); err == nil && mgid[0] == 0xff {
		return func(i groupItem) bool { return i.group != nil && i.group.MGID == mgid }, nil
	}
	return nil, shell.Usagef("%q is no group: give an MLID, from 0xc000, or an MGID, which starts with ff", word)
}

func runMulticast(ctx context.Context, c *shell.Call) (err error) {
	isChosen := func(groupItem) bool { return true }
	isOne := len(c.Args) > 0
	if isOne {
		if isChosen, err = chooseGroups(c.Arg(0)); err != nil {
			return err
		}
	}
	found, err := sweep(ctx, c, fabric.Plan{Tables: fabric.Tables{Groups: true, Multicast: true}})
	if err != nil {
		return err
	}
	if mlid, ok := query.ParseMLID(c.Arg(0)); ok {
		found.ReadTree(ctx, c.Opened().Client, mlid)
	}
	shown := 0
	for _, tree := range multicast.Trees(found.State) {
		groups := tree.Groups
		if groups == nil {
			groups = []*multicast.Group{nil}
		}
		for _, group := range groups {
			item := groupItem{tree: tree, group: group, namer: c.Namer(), showsAll: isOne}
			if !isChosen(item) {
				continue
			}
			shown++
			if err := c.Emit(item); err != nil {
				return err
			}
		}
	}
	if isOne && shown == 0 {
		err = fmt.Errorf("no group %s was found: `multicast` lists those that the local port can see", c.Arg(0))
		return errors.Join(err, c.Incomplete(found.Problems))
	}
	return errors.Join(c.Emit(multicastSummary(found)), c.Incomplete(found.Problems))
}

func multicastSummary(found *fabric.Result) render.Item {
	supply := multicast.SupplyOf(found.State)
	isPartial := multicast.MayMissTrees(found.State, false)
	return render.Note(func(p *render.Printer) {
		p.Gap()
		if found.GroupsAsked {
			p.Linef("The SA shows %s in the local port's partitions.", render.Count(len(found.ByMGID), "group"))
		} else {
			p.Linef("The SA's whole table of groups is not known.")
		}
		if supply.Capacity > 0 {
			p.Linef("Multicast LIDs seen in use: %s of %s.",
				render.Grouped(supply.Used), render.Grouped(supply.Capacity))
		}
		if isPartial {
			p.Linef("The switches' tables were read only in part, so an MLID that the SA does not show may be missing.")
		}
		if found.GroupsAsked && !found.MembersListed {
			p.Linef("Members are from the switches' tables: the SA lists them only with --sm-key.")
		}
	}).With(render.Key("groups", render.NullUnless(found.GroupsAsked, render.Int(len(found.ByMGID)))),
		render.Key("mlids_used", render.Int(supply.Used)), render.Key("tables_whole", render.Bool(!isPartial)),
		render.Key("mlids", render.NullUnless(supply.Capacity > 0, render.Int(supply.Capacity))))
}

type groupItem struct {
	tree *multicast.Tree
	// group is nil for an MLID that only the switches' tables have.
	group    *multicast.Group
	namer    fabric.Namer
	showsAll bool
}

func (i groupItem) members() []multicast.Member { return i.tree.MembersOf(i.group, i.namer.Compare) }

func (i groupItem) Data() render.Object {
	members := render.List{}
	for _, m := range i.members() {
		object := portObject("", m.Port, i.namer)
		object[slices.Index(portKeys, "port_guid")].Value = render.Hex(m.GUID)
		members = append(members, append(object,
			render.Key("join_state", render.NullUnless(i.tree.HasMembers, render.Int(m.JoinState)))))
	}
	source := "tables"
	if i.tree.HasMembers {
		source = "sa"
	}
	ofGroup := func(key string, value func(*multicast.Group) render.Value) render.Member {
		if i.group == nil {
			return render.Key(key, render.Null{})
		}
		return render.Key(key, value(i.group))
	}
	amount := func(name string) func(*multicast.Group) render.Value {
		return func(g *multicast.Group) render.Value {
			n, isKnown := g.Field(name).Field().Magnitude(g.Field(name).Wire())
			return render.NullUnless(isKnown, render.Float(n))
		}
	}
	return render.Object{
		render.Key("mlid", render.Int(i.tree.MLID)),
		ofGroup("mgid", func(g *multicast.Group) render.Value { return render.String(g.MGID.String()) }),
		ofGroup("meaning", func(g *multicast.Group) render.Value { return render.Optional(multicast.Meaning(g.MGID)) }),
		ofGroup("pkey", func(g *multicast.Group) render.Value { return render.Int(g.Field("P_Key").Wire()) }),
		ofGroup("mtu", amount("MTU")), ofGroup("rate_gbps", amount("Rate")),
		ofGroup("sl", func(g *multicast.Group) render.Value { return render.Int(g.Field("SL").Wire()) }),
		render.Key("switches", render.Int(i.tree.Switches())),
		render.Key("unread_switches", render.Int(len(i.tree.Unread))),
		render.Key("member_count", render.Int(len(members))), render.Key("members_from", render.String(source)),
		render.Key("members", members),
	}
}

func (i groupItem) Text(p *render.Printer) {
	p.Gap()
	mlid := render.Plainf("%#04x", uint16(i.tree.MLID)).As(render.Strong)
	if g := i.group; g == nil {
		p.Line(mlid, render.Plain("  in the switches' tables, but the SA shows no group"))
	} else {
		p.Line(mlid, render.Plain(strings.TrimRight("  "+g.MGID.String()+"  "+multicast.Meaning(g.MGID), " ")))
		p.Linef("  P_Key %#04x, MTU %s, rate %s, SL %d", g.Field("P_Key").Wire(),
			g.Field("MTU").AppendWords(nil), g.Field("Rate").AppendWords(nil), g.Field("SL").Wire())
	}
	const width = 78
	for line := range strings.Lines(render.Wrap(i.memberWords(), width)) {
		p.Linef("  %s", strings.TrimSuffix(line, "\n"))
	}
	if unread := len(i.tree.Unread); unread > 0 && !i.tree.HasMembers {
		p.Linef("  there may be more: the entry is not known on %s", render.Count(unread, "switch"))
	}
	if i.tree.IsFaulty() {
		p.Line(render.Plain("  its tree has a fault: see doctor").As(render.Warning))
	}
}

func (i groupItem) memberWords() string {
	members := i.members()
	heading := render.Count(len(members), "member")
	switch {
	case i.tree.HasMembers:
	case len(members) == 0:
		return "the tables deliver to no port"
	case len(i.tree.Groups) > 1:
		heading = fmt.Sprintf("the tree, which %d groups share, ends at %s", len(i.tree.Groups),
			render.Count(len(members), "port"))
	default:
		heading = "the tree ends at " + render.Count(len(members), "port")
	}
	var words []string
	for n, m := range members {
		if n == maxMembersShown && !i.showsAll {
			words = append(words, fmt.Sprintf("and %d more (multicast %#04x)", len(members)-n, uint16(i.tree.MLID)))
			break
		}
		words = append(words, i.memberName(m))
	}
	if words == nil {
		return "no members"
	}
	return heading + ": " + strings.Join(words, ", ")
}

func (i groupItem) memberName(m multicast.Member) string {
	name := m.GUID.String()
	if m.Port != nil {
		name = i.namer.Node(m.Port.Node)
	}
	if m.Port != nil && m.Port.Number > 1 {
		name = i.namer.Member(m.Port)
	}
	if i.tree.HasMembers && m.IsSendOnly() {
		name += " (send-only)"
	}
	return name
}
