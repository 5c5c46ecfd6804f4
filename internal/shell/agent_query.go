package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/change"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/text"
)

// agentQuery is a Get of one attribute from one node, as the user's terms describe it.
type agentQuery struct {
	*Call
	fabric  *Fabric
	dest    query.Dest
	attr    *decode.Attribute
	request decode.MAD
	// port is where the attribute takes a port: in its modifier, or as PortSelect.
	port               decode.Value
	hasPort, portGiven bool
	blockGiven, modSet bool
	// hasInputPorts says that the attribute is a switch's SL-to-VL table.
	hasInputPorts, inputGiven bool
	node                      query.Node
	fields                    []Term
	have                      decode.Capabilities
	knowsWhatItSupports       bool
	// doubt is why it does not, if the question was lost.
	doubt error
}

func termNumber(term Term, bits int) (uint64, error) {
	n, err := parseNumber(term.Value)
	if err != nil || term.Op != '=' || n>>bits != 0 {
		return 0, Usagef("%s takes = and a number from 0 to %d", term.Name, uint64(1)<<bits-1)
	}
	return n, nil
}

// optionNames lists the name=value words that address an attribute.
func optionNames(attr *decode.Attribute) []string {
	var names []string
	if attr.Field("PortSelect") != nil {
		names = append(names, "port")
	}
	if layout := attr.ModifierLayout(); layout != nil {
		for _, f := range layout.Fields() {
			if name := f.Name(); name == "Port" || name == "Block" {
				names = append(names, strings.ToLower(name))
			} else {
				names = append(names, name)
			}
		}
	}
	return append(names, "mod")
}

func newAgentQuery(ctx context.Context, c *Call) (*agentQuery, error) {
	attr, err := c.Attribute(c.Command.Class, c.Args[0])
	if err != nil {
		return nil, err
	}
	q := &agentQuery{Call: c, attr: attr, request: attr.NewMAD(decode.MethodGet, 0)}
	q.port = q.portIn(q.request)
	q.hasPort = q.port.Field() != nil
	// mod= goes first, so that port= and block= can fill in parts of it.
	terms := slices.Clone(c.Terms)
	isMod := func(t Term) bool { return strings.EqualFold(t.Name, "mod") }
	if i := slices.IndexFunc(terms, isMod); i > 0 {
		terms[0], terms[i] = terms[i], terms[0]
	}
	for _, term := range terms {
		if err := q.addTerm(ctx, term); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// portIn returns the port number in a MAD, which has no field if the attribute takes none.
func (q *agentQuery) portIn(m decode.MAD) decode.Value {
	if f := q.attr.Field("PortSelect"); f != nil {
		return q.attr.View(m).Get(f)
	}
	port, _ := q.modifierField(m, "Port")
	return port
}

func (q *agentQuery) modifierField(m decode.MAD, name string) (decode.Value, bool) {
	if layout := q.attr.ModifierLayout(); layout != nil && layout.Field(name) != nil {
		return q.attr.Modifier(m).Get(layout.Field(name)), true
	}
	return decode.Value{}, false
}

func (q *agentQuery) addTerm(ctx context.Context, term Term) error {
	if term.Op != '=' {
		return Usagef("%s takes only =; < and > are for the SA", term.Name)
	}
	name := strings.ToLower(term.Name)
	option, isOption := q.modifierField(q.request, name)
	switch {
	case name == "mod":
		modifier, err := termNumber(term, 32)
		q.request.SetModifier(uint32(modifier))
		q.modSet = true
		return err
	case q.hasPort && (name == "port" || text.SameName(name, "PortSelect")):
		q.portGiven = true
		return q.store(ctx, q.port, term.Value)
	case isOption:
		q.blockGiven = q.blockGiven || name == "block"
		err := q.store(ctx, option, term.Value)
		switch option.Field().Name() {
		case "InputPort":
			q.inputGiven = true
		case "AllInputPorts":
			q.inputGiven = q.inputGiven || option.Wire() != 0
		case "SMSupportsExtendedSpeeds":
			q.modSet = true
		}
		return err
	case name == "port" || name == "block":
		if f := q.attr.Field(name); f == nil || !strings.Contains(term.Value, ",") {
			return Usagef("%s takes no %s=; it takes %s=", q.attr.Name(), name, strings.Join(optionNames(q.attr), "=, "))
		}
	}
	q.fields = append(q.fields, term)
	return nil
}

// reach finds the target, and for a performance query the port's own agent.
func (q *agentQuery) reach(ctx context.Context) (err error) {
	if q.attr.Class() == decode.ClassSMP {
		if q.fabric, q.dest, err = q.Reach(ctx, q.Args[1]); err != nil {
			return err
		}
		return q.checkTablePort(ctx)
	}
	if q.fabric, err = q.Open(); err != nil {
		return err
	}
	target, err := q.fabric.ResolveGlobal(ctx, q.Args[1])
	if err != nil {
		return err
	}
	if q.dest, err = query.ByLID(ctx, q.fabric.Client, target); err != nil {
		return err
	}
	selectsPort := q.attr.Class() == decode.ClassPMA && q.hasPort
	if selectsPort {
		if err := q.findPortsAgent(ctx, target); err != nil {
			return err
		}
	}
	q.dest = q.fabric.PMA.Paths.WithSL(ctx, q.dest)
	if !selectsPort {
		return nil
	}
	return q.readAgentCapabilities(ctx)
}

// findPortsAgent asks the node by the way that the user gave, which may be a route.
func (q *agentQuery) findPortsAgent(ctx context.Context, target query.Dest) error {
	port := uint8(q.port.Wire())
	if target.IsRemote() && !q.portGiven {
		return Usagef("%s is in another subnet, where no SMP can ask for its port's number: give port=N", target.GID)
	}
	if port == allPorts || target.IsRemote() {
		return nil
	}
	node, err := query.GetNode(ctx, q.fabric.Client, target)
	switch {
	case err != nil && (!q.portGiven || ctx.Err() != nil):
		return err
	case err != nil:
		// SMPs may be locked by a key while counters are not.
	case !q.portGiven:
		q.port.SetUint(uint64(node.EndPort()))
	case port > node.Ports:
		return Usagef("the node at %s has %s, so no port %d", q.dest, render.Count(int(node.Ports), "port"), port)
	case port != 0:
		q.dest, err = query.OtherPort(ctx, q.fabric.Client, q.dest, node, port)
		return err
	}
	return nil
}

// checkTablePort finds out what the port numbers of a table mean at the node.
func (q *agentQuery) checkTablePort(ctx context.Context) (err error) {
	isSLtoVL := q.attr.Name() == query.SLtoVL
	if !query.IsPortTable(q.attr) || q.modSet || q.port.Wire() == 0 && !isSLtoVL {
		return nil
	}
	if q.node, err = query.GetNode(ctx, q.fabric.Client, q.dest); err != nil {
		return change.IfLost(ctx, err)
	}
	q.hasInputPorts = isSLtoVL && q.node.IsSwitch
	if port := q.port.Wire(); !q.node.IsSwitch && port != 0 && port != uint64(q.node.Entry) {
		return Usagef("an adapter gives the %s only of the port that is asked, and %s is port %d: "+
			"for port %d, give that port's LID, or NAME/%[4]d", q.attr.Name(), q.dest, q.node.Entry, port)
	}
	return nil
}

// eachTable returns the request, or one for each SL-to-VL table that it covers.
func (q *agentQuery) eachTable() []decode.MAD {
	if !q.hasInputPorts {
		return []decode.MAD{q.request}
	}
	requests := query.SLtoVLRequests(q.attr, q.request, q.node)
	if len(requests) > 1 {
		q.AsList()
	}
	return requests
}

// learnCapabilities keeps what came with a PortInfo, so that it is not asked for again.
func (q *agentQuery) learnCapabilities(port query.PortInfo) {
	if port.IsExternal {
		q.noteCapabilities(port.Capabilities(), port.EndErr)
	}
}

func (q *agentQuery) noteCapabilities(have decode.Capabilities, err error) {
	q.have = have
	q.knowsWhatItSupports = err == nil
	if err != nil && query.StatusOf(err) == 0 {
		q.doubt = fmt.Errorf("the result is incomplete: fields that the node may lack are shown, "+
			"because its capabilities could not be read: %w", err)
	}
}

const (
	allPorts      = 255
	allPortSelect = 1 << 8
)

func (q *agentQuery) readAgentCapabilities(ctx context.Context) (err error) {
	wantsAll := q.port.Wire() == allPorts
	if !wantsAll && !needsCapabilities(q.attr) {
		return nil
	}
	q.have, err = query.AgentCapabilities(ctx, q.fabric.Client, q.dest, decode.ClassPMA)
	q.knowsWhatItSupports = err == nil
	switch {
	case wantsAll && err == nil && q.have.Mask&allPortSelect == 0:
		return Usagef("the agent at %s lacks AllPortSelect, so port 255 was not sent: `counters %s all` asks each port in turn", q.dest, q.Args[1])
	case wantsAll || query.StatusOf(err) == 0:
		return err
	}
	return nil
}

func needsCapabilities(attr *decode.Attribute) bool {
	return slices.ContainsFunc(attr.Leaves(), func(f *decode.Field) bool { return f.Requires() != "" })
}

// view dresses an answer with what the node supports. A switch says that only on port 0.
func (q *agentQuery) view(ctx context.Context, answer decode.MAD) decode.View {
	view := q.Reveal(q.attr.Variant(answer).View(answer))
	if q.attr.Class() == decode.ClassSMP && !q.knowsWhatItSupports && q.doubt == nil && needsCapabilities(q.attr) {
		own := q.attr.Field("CapabilityMask")
		if own == nil || q.attr.Name() == "PortInfo" && view.Uint(own) == 0 && q.port.Wire() != 0 {
			q.noteCapabilities(query.PortCapabilities(ctx, q.fabric.Client, q.dest))
		}
	}
	if q.knowsWhatItSupports {
		return view.WithCapabilities(q.have)
	}
	return view
}

// record says whose attribute an answer is. An SL-to-VL table is that of some input ports.
func (q *agentQuery) record(ctx context.Context, where string, answer decode.MAD, inputs portSpan) render.Record {
	r := render.Record{View: q.view(ctx, answer), Where: "of " + where, Full: q.On("verbose")}
	if q.dest.LID != 0 {
		r.About = append(r.About, render.Key("lid", render.Int(q.dest.LID)))
	} else {
		r.About = append(r.About, render.Key("route", render.String(q.dest.Route.String())))
	}
	port := q.port
	if q.hasInputPorts {
		port = q.portIn(answer)
	}
	if q.hasPort && (q.portGiven || q.hasInputPorts || port.Wire() != 0) {
		r.Where += fmt.Sprintf(", port %d", port.Wire())
		r.About = append(r.About, render.Key("port", render.Uint(port.Wire())))
	}
	if q.hasInputPorts {
		r.Where += ", from input " + inputs.String()
		r.About = append(r.About, render.Key("input_port", render.Uint(inputs[0])))
	}
	for _, name := range []string{"Block", "Position"} {
		if v, ok := q.modifierField(answer, name); ok {
			r.Where += fmt.Sprintf(", %s %s", strings.ToLower(name), v)
			r.About = append(r.About, render.Key(strings.ToLower(name), render.Uint(v.Wire())))
		}
	}
	r.About = append(r.About, render.Key("mod", render.Uint(answer.Modifier())))
	return r
}
