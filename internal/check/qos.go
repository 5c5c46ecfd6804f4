package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/qos"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/internal/render"
	"madsh/internal/text"
	"madsh/umad"
)

// maxQoSPaths is how many paths the SA is asked for, one at a time, to learn which SLs it gives out.
const maxQoSPaths = 32

var qualityOfService = Check{
	Name: "QoS",
	Kinds: []Kind{
		{"dropped-sl", "critical", "an SL that is in use is mapped to VL 15, or to a VL that is not operational, " +
			"between two ports that a route uses"},
		{"starved-vl", "warning", "a VL carries an SL, but has no weight in either arbitration table"},
	},
	Run: (*Pass).checkQoS,
}

func (p *Pass) checkQoS() {
	exits, isWhole := qos.LiveExits(p.State)
	if len(exits) == 0 {
		p.cannotJudge("no route over active links is known")
		return
	}
	if !isWhole {
		p.NotChecked("QoS on some routes", "their forwarding entries are not known")
	}
	chosen := exits
	if !p.AllQoS {
		chosen = qos.Sample(p.State, exits)
	}
	keys := qos.Keys(p.State, chosen)
	p.Read(fabric.Tables{
		SLToVL: fabric.EveryPair, VLArbitration: p.Wants("starved-vl"),
		Only: func(n *topology.Node, key model.Key) bool { return keys[qos.Key{Node: n, Key: key}] },
	})

	// The SA is asked only if some SL is dropped somewhere, which is not so on most fabrics.
	audit := qos.Check(p.State, exits)
	if len(audit.Dropped) > 0 && p.Wants("dropped-sl") {
		users := p.usersOfSLs(audit.Dropped)
		for _, fault := range audit.Dropped {
			if users[fault.SL] != "" {
				p.Report(p.droppedSL(fault, users[fault.SL]))
			}
		}
	}
	for _, fault := range audit.Starved {
		p.Report(p.starvedVL(fault))
	}
	p.noteUnreadQoS(audit, exits, chosen)
}

func (p *Pass) noteUnreadQoS(audit qos.Audit, exits, chosen []qos.Exit) {
	const unknown = "the tables were not recorded, or the ports did not give them"
	if audit.Pairs == 0 {
		p.cannotJudge(unknown)
		return
	}
	pairs := qos.CountPairs(exits)
	why := unknown
	if qos.CountPairs(chosen) < pairs || len(chosen) < len(exits) {
		why = "a fabric this large is sampled: --all-qos reads them all"
	}
	if audit.Pairs < pairs {
		p.NotChecked("SL to VL tables of "+share(pairs-audit.Pairs, pairs)+" port pairs in use", why)
	}
	if audit.Ports < len(exits) && p.Wants("starved-vl") {
		p.NotChecked("VL weights of "+share(len(exits)-audit.Ports, len(exits))+" ports", why)
	}
}

func share(part, whole int) string {
	return render.Grouped(part) + " of " + render.Grouped(whole)
}

// slUsers says, by SL, why it is known to be in use.
type slUsers [model.SLCount]string

func (u *slUsers) add(sl uint8, user string) {
	if u[sl] == "" {
		u[sl] = user
	}
}

func (p *Pass) usersOfSLs(dropped []*qos.Fault) (users slUsers) {
	users.add(0, "SL 0 is the default")
	for end := range p.EndPorts() {
		if info := p.Info(end); info.Field(smp.PortInfo().MasterSMLID) != 0 {
			sl := uint8(info.Field(smp.PortInfo().MasterSMSL))
			users.add(sl, p.End(end)+" reaches the subnet manager on it")
		}
	}
	isUnsettled := func(f *qos.Fault) bool { return users[f.SL] == "" }
	if !slices.ContainsFunc(dropped, isUnsettled) {
		return users
	}
	p.Read(fabric.Tables{Groups: true})
	// Groups may share an MLID.
	byMLID := func(a, b *model.Group) int { return cmp.Or(cmp.Compare(a.MLID, b.MLID), a.Compare(b)) }
	for _, group := range slices.SortedFunc(maps.Values(p.ByMGID), byMLID) {
		users.add(group.SL(), "multicast group "+group.MGID.String()+" uses it")
	}
	// An SA that gave its groups is there, and the route to it has no loop.
	why := "the SA's answers are not known"
	if p.HasAllGroups() && p.askPathSLs(dropped, &users) {
		why = fmt.Sprintf("none of the SA's groups does, nor a sample of up to %d of its paths", maxQoSPaths)
	}
	var unused []uint8
	for _, fault := range dropped {
		if isUnsettled(fault) {
			unused = append(unused, fault.SL)
		}
	}
	if unused != nil {
		p.NotChecked("whether applications use the dropped SL "+text.Ranges(unused), why)
	}
	return users
}

// askPathSLs asks for paths that are spread over the pairs that drop an SL. It reports whether the SA gave any.
func (p *Pass) askPathSLs(dropped []*qos.Fault, users *slUsers) (isAnswered bool) {
	var routes []qos.Pair
	seen := map[qos.Pair]bool{}
	for _, fault := range dropped {
		for _, exit := range fault.Exits {
			for _, pair := range exit.Pairs {
				route := qos.Pair{From: pair.From, To: pair.To}
				if users[fault.SL] == "" && !seen[route] {
					seen[route] = true
					routes = append(routes, route)
				}
			}
		}
	}
	count := min(len(routes), maxQoSPaths)
	for i := range count {
		route := routes[i*len(routes)/count]
		sl, err := query.PathSL(p.Context, p.Client, route.From, route.To)
		if err == nil {
			isAnswered = true
			users.add(sl, fmt.Sprintf("the SA gives it to the path from LID %d to LID %d", route.From, route.To))
		} else if errors.Is(err, umad.ErrTimeout) {
			break
		}
	}
	return isAnswered
}

func (p *Pass) exitList(fault *qos.Fault) string {
	return fabric.List(fault.Exits, func(e qos.Exit) string { return p.Port(e.Port) })
}

func (p *Pass) droppedSL(fault *qos.Fault, user string) fabric.Finding {
	port := fault.Exits[0].Port
	pair := fault.Exits[0].Pairs[0]
	from := ""
	if port.Node.Type == topology.Switch {
		from = " from " + port.Node.ExitName(pair.In)
	}
	return fabric.Finding{
		Severity: fabric.Critical, Kind: "dropped-sl", Port: port, Weight: float64(qos.CountPairs(fault.Exits)),
		Summary: fmt.Sprintf("SL %d is dropped at %s", fault.SL, p.exitList(fault)),
		Evidence: fmt.Sprintf("%s maps it%s to %s; the route from LID %d to LID %d goes that way, and %s",
			p.Port(port), from, p.Info(port).WhyDropped(fault.VL), pair.From, pair.To, user),
		Command: fmt.Sprintf("trace %d %d --sl %d", pair.From, pair.To, fault.SL),
	}
}

func (p *Pass) starvedVL(fault *qos.Fault) fabric.Finding {
	port := fault.Exits[0].Port
	return fabric.Finding{
		Severity: fabric.Warning, Kind: "starved-vl", Port: port, Weight: float64(len(fault.Exits)),
		Summary: fmt.Sprintf("VL %d has no weight at %s", fault.VL, p.exitList(fault)),
		Evidence: fmt.Sprintf("%s maps SL %d to it, but its arbitration tables give turns only to other VLs, "+
			"so those packets may never be sent", p.Port(port), fault.SL),
		Command: "qos " + p.target(port),
	}
}
