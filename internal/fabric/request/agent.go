package request

import (
	"context"
	"slices"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/text"
	"madsh/umad"
)

// Agent is a Get of one attribute from one node's agent, as a user's terms describe it.
type Agent struct {
	// Latencies has the round trip of each answer of the last [Agent.Read].
	Latencies []time.Duration

	Builder
	Attr *decode.Attribute
	// Values are the terms that name fields, and not a port, a block or the modifier.
	Values []Term
	// Client and Dest are set by [Agent.Reach].
	Client *umad.Client
	Dest   query.Dest
	// HasInputPorts says that the attribute is a switch's SL-to-VL table.
	HasInputPorts bool
	// IsList says that the query covers a table, so its result is a list even if it has one entry.
	IsList bool
	// Remark, if not empty, says why a table has fewer blocks than the user may expect.
	Remark string
	// HasPort says that the attribute is one of a port.
	HasPort bool
	// CapabilityErr is why [Agent.View] could not tell which fields the node has, or nil.
	CapabilityErr error

	request decode.MAD
	// port is where the attribute takes a port: in its modifier, or as PortSelect.
	port                                        decode.Value
	portGiven, blockGiven, modGiven, inputGiven bool
	node                                        model.Identity

	capabilities    decode.Capabilities
	hasCapabilities bool
}

// Agent reads the terms of a get or a set.
func (b Builder) Agent(ctx context.Context, attr *decode.Attribute, terms []Term) (*Agent, error) {
	q := &Agent{Builder: b, Attr: attr, request: attr.NewMAD(decode.MethodGet, attr.UsualModifier())}
	q.port = q.portIn(q.request)
	q.HasPort = q.port.Field() != nil
	// mod= goes first, so that port= and block= can fill in parts of it.
	isMod := func(t Term) bool { return strings.EqualFold(t.Name, "mod") }
	if i := slices.IndexFunc(terms, isMod); i > 0 {
		terms = slices.Concat(terms[i:i+1], terms[:i], terms[i+1:])
	}
	for _, term := range terms {
		if err := q.addTerm(ctx, term); err != nil {
			return nil, err
		}
	}
	if err := q.takeRegisterIndex(ctx); err != nil {
		return nil, err
	}
	return q, nil
}

// portIn returns the port number in a MAD, which has no field if the attribute takes none.
func (q *Agent) portIn(m decode.MAD) decode.Value {
	if f := q.Attr.Field("PortSelect"); f != nil {
		return q.Attr.View(m).Get(f)
	}
	port, _ := q.ModifierField(m, "Port")
	return port
}

// ModifierField returns a part of a MAD's modifier, if the attribute has that part.
func (q *Agent) ModifierField(m decode.MAD, name string) (decode.Value, bool) {
	if layout := q.Attr.ModifierLayout(); layout != nil && layout.Field(name) != nil {
		return q.Attr.Modifier(m).Get(layout.Field(name)), true
	}
	return decode.Value{}, false
}

func (q *Agent) addTerm(ctx context.Context, term Term) error {
	if term.Op != '=' {
		return query.Refusef("%s takes only =; < and > are for the SA", term.Name)
	}
	name := strings.ToLower(term.Name)
	option, isOption := q.ModifierField(q.request, name)
	switch {
	case name == "mod":
		modifier, err := term.number(32)
		q.request.SetModifier(uint32(modifier))
		q.modGiven = true
		return err
	case q.HasPort && (name == "port" || text.SameName(name, "PortSelect")):
		q.portGiven = true
		return q.Store(ctx, q.port, term.Value)
	case isOption:
		q.blockGiven = q.blockGiven || name == "block"
		err := q.Store(ctx, option, term.Value)
		switch option.Field().Name() {
		case "InputPort":
			q.inputGiven = true
		case "AllInputPorts":
			q.inputGiven = q.inputGiven || option.Wire() != 0
		case "SMSupportsExtendedSpeeds":
			q.modGiven = true
		}
		return err
	case name == "port" || name == "block":
		if f := q.Attr.Field(name); f == nil || !strings.Contains(term.Value, ",") {
			return q.RefuseTerm(name)
		}
	}
	q.Values = append(q.Values, term)
	return nil
}

// takeRegisterIndex moves the terms that say which port, page or sensor of a register to read into the request.
func (q *Agent) takeRegisterIndex(ctx context.Context) error {
	const accessRegisterGMP = 0x51
	if q.Attr.Class() != decode.ClassVendor || q.Attr.ID() != accessRegisterGMP {
		return nil
	}
	register, index := q.request.Register()
	switch {
	case q.Attr.Name() != "AccessRegisterGMP":
		return query.Refusef("%s is part of an answer: ask for AccessRegisterGMP", q.Attr.Name())
	case q.request.Modifier() == 0:
		return query.Refusef("say which register, such as RegisterID=MGIR")
	case register == nil:
		return nil
	}
	var others []Term
	for _, term := range q.Values {
		if f := register.Field(term.Name); f == nil || !f.IsIndex() {
			others = append(others, term)
		} else if err := q.Store(ctx, index.Get(f), term.Value); err != nil {
			return err
		}
	}
	q.Values = others
	return nil
}

// RefuseTerm returns the error for a term that does not address the attribute.
func (q *Agent) RefuseTerm(name string) error {
	return query.Refusef("%s takes no %s=; it takes %s=", q.Attr.Name(), name, strings.Join(OptionNames(q.Attr), "=, "))
}

// NamedFields finds the fields to change, and the block that their indexes imply.
func (q *Agent) NamedFields() ([]Field, error) {
	fields := make([]Field, len(q.Values))
	for i, term := range q.Values {
		var err error
		if fields[i], err = FindField(q.Attr, term.Name, OptionNames(q.Attr)...); err != nil {
			return nil, err
		}
	}
	block, isTable := q.ModifierField(q.request, "Block")
	if !isTable || q.blockGiven || q.modGiven {
		return fields, nil
	}
	list := fields[0].Field
	if list.Parent() != nil {
		list = list.Parent()
	}
	if fields[0].indexed && list.Count() > 0 && len(block.Field().Choices()) == 0 {
		_, first := q.Attr.View(q.request).Get(list).Numbering()
		block.SetUint(uint64(max(fields[0].Index-first, 0) / list.Count()))
		return fields, nil
	}
	return nil, query.Refusef("%s is a table: say which block to change, with block=N", q.Attr.Name())
}

// PortsOf returns the ports that a Set concerns. Port 0 stands for the target's own.
func (q *Agent) PortsOf(fields []Field) []uint8 {
	var ports []uint8
	switch {
	case q.Attr.Name() == "SwitchPortCongestionSetting":
		for _, f := range fields {
			ports = append(ports, uint8(f.Index))
		}
	case q.HasPort:
		for _, request := range q.Gets() {
			ports = append(ports, uint8(q.portIn(request).Wire()))
		}
	default:
		ports = []uint8{0}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// LacksInputPort reports whether the terms leave open which of a switch's SL-to-VL tables they mean.
func (q *Agent) LacksInputPort() bool { return q.HasInputPorts && !q.inputGiven }

// PortOf returns the port that an answer is about, unless that goes without saying.
func (q *Agent) PortOf(answer decode.MAD) (number uint64, ok bool) {
	if q.HasInputPorts {
		return q.portIn(answer).Wire(), true
	}
	return q.Port()
}

// Port returns the port that the request is about, unless that goes without saying.
func (q *Agent) Port() (number uint64, ok bool) {
	if !q.HasPort {
		return 0, false
	}
	return q.port.Wire(), q.portGiven || q.port.Wire() != 0
}
