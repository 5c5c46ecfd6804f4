package umad

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
)

// Destination is where [Get] sends a request. Only an SMP can follow a route, and the empty route is the local
// node. For an attribute of the SA, decode.LID(0) is the port's subnet manager.
type Destination interface {
	decode.LID | decode.Route | decode.Address
}

// Get reads an attribute into a struct of type T, as [decode.Attribute.Unmarshal] describes. The query is nil, or a
// struct for [decode.Attribute.Marshal] that says which port, block or record is meant. Both are checked before
// anything is sent.
//
// If T names a field that a device may lack, Get reads the device's capabilities too, which can take one more request.
// It then reads a PortInfo again if the port has extended speeds, since a port shows those only when asked to.
// PortSelect 255 gives [ErrNoAllPortSelect] unless the agent offers it.
func Get[T any, D Destination](ctx context.Context, c *Client, to D, attr *decode.Attribute, query any) (T, error) {
	var result, zero T
	g := getter{client: c, attr: attr}
	switch to := any(to).(type) {
	case decode.LID:
		g.to.LID = to
	case decode.Address:
		g.to = to
	case decode.Route:
		g.route = to
		g.isDirected = true
	}
	if err := g.get(ctx, query, &result); err != nil {
		return zero, err
	}
	return result, nil
}

// Table asks the SA for the records that match a query, and returns each as a struct of type T. The query is a struct
// for [decode.Attribute.Marshal], or nil for all records. A table that did not arrive whole is an error.
//
// The record of a switch's external port has no capabilities, so none of its fields counts as unsupported.
func Table[T any](ctx context.Context, c *Client, attr *decode.Attribute, query any) ([]T, error) {
	if attr.Class() != decode.ClassSA {
		return nil, fmt.Errorf("only the SA has tables, and %s is of class %s: use Get", attr.Name(), attr.Class())
	}
	if _, err := attr.FieldsOf(new(T)); err != nil {
		return nil, err
	}
	request, err := attr.Marshal(decode.MethodGetTable, query)
	if err != nil {
		return nil, err
	}
	response, err := c.Do(ctx, Request{MAD: request})
	if response.MAD.Status() == decode.StatusNoRecords {
		return []T{}, nil
	}
	if err != nil {
		return nil, err
	}
	var records []T
	if err := attr.Unmarshal(response.MAD, &records); err != nil {
		return nil, err
	}
	return records, nil
}

// getter is the part of [Get] that needs no type parameters.
type getter struct {
	client     *Client
	attr       *decode.Attribute
	to         decode.Address
	route      decode.Route
	isDirected bool
}

func (g getter) get(ctx context.Context, query, into any) error {
	fields, err := g.attr.FieldsOf(into)
	if err != nil {
		return err
	}
	request, err := g.attr.Marshal(decode.MethodGet, query)
	if err != nil {
		return err
	}
	if err := g.checkDestination(); err != nil {
		return err
	}
	if err := g.checkAllPorts(ctx, request); err != nil {
		return err
	}
	answer, err := g.ask(ctx, request)
	if err != nil {
		return err
	}
	isOptional := func(f *decode.Field) bool { return f.Requires() != "" }
	if g.attr.Class() == decode.ClassSA || !slices.ContainsFunc(fields, isOptional) {
		return g.attr.Unmarshal(answer, into)
	}
	have, err := g.capabilities(ctx, answer)
	if err != nil {
		return fmt.Errorf("cannot tell which fields of %s are supported: %w", g.attr.Name(), err)
	}
	const hasExtendedSpeeds, showExtendedSpeeds = 1 << 14, 1 << 31
	if g.attr == portInfo() && have.Mask&hasExtendedSpeeds != 0 && request.Modifier()&showExtendedSpeeds == 0 {
		request.SetModifier(request.Modifier() | showExtendedSpeeds)
		answer, err = g.ask(ctx, request)
		if err != nil {
			return err
		}
	}
	return g.attr.UnmarshalWith(have, answer, into)
}

func (g getter) checkDestination() error {
	switch class := g.attr.Class(); {
	case g.isDirected && class != decode.ClassSMP:
		return fmt.Errorf("only an SMP can follow a route, and %s is of class %s: give a LID", g.attr.Name(), class)
	case len(g.route) > decode.MaxHops:
		return fmt.Errorf("a directed route has at most %d hops", decode.MaxHops)
	case !g.isDirected && class != decode.ClassSA && g.to == decode.Address{}:
		return errors.New("no port has LID 0: give a LID, or decode.Route{} for the local node")
	}
	return nil
}

// ErrNoAllPortSelect refuses PortSelect 255 where its meaning is undefined. Read each port instead.
var ErrNoAllPortSelect = errors.New("its performance agent lacks AllPortSelect, so port 255 was not sent")

// checkAllPorts asks first, since an agent without AllPortSelect may answer for port 255 with any numbers.
func (g getter) checkAllPorts(ctx context.Context, request decode.MAD) error {
	const allPorts, allPortSelect = 255, 1 << 8
	port := g.attr.Field("PortSelect")
	if g.attr.Class() != decode.ClassPMA || port == nil || g.attr.RawView(request).Uint(port) != allPorts {
		return nil
	}
	have, err := g.askCapabilities(ctx)
	if err != nil {
		return fmt.Errorf("cannot tell whether the agent takes port 255: %w", err)
	}
	if have.Mask&allPortSelect == 0 {
		return fmt.Errorf("%s: %w", g.to, ErrNoAllPortSelect)
	}
	return nil
}

func (g getter) ask(ctx context.Context, request decode.MAD) (decode.MAD, error) {
	if g.isDirected {
		request.SetRoute(g.route)
	}
	response, err := g.client.Do(ctx, Request{To: g.to, MAD: request})
	return response.MAD, err
}

func portInfo() *decode.Attribute { return decode.MustAttribute(decode.ClassSMP, "PortInfo") }

// capabilities returns what an answer's sender supports. A switch says that only on port 0.
func (g getter) capabilities(ctx context.Context, answer decode.MAD) (decode.Capabilities, error) {
	if have, ok := g.attr.View(answer).DeclaredCapabilities(); ok {
		return have, nil
	}
	return g.askCapabilities(ctx)
}

func (g getter) askCapabilities(ctx context.Context) (decode.Capabilities, error) {
	source := decode.Builtin().ByName(g.attr.Class(), "ClassPortInfo")
	if g.attr.Class() == decode.ClassSMP {
		source = portInfo()
	}
	if source == nil {
		return decode.Capabilities{}, fmt.Errorf("class %s has no ClassPortInfo", g.attr.Class())
	}
	answer, err := g.ask(ctx, source.NewMAD(decode.MethodGet, 0))
	if err != nil {
		return decode.Capabilities{}, err
	}
	var masks struct {
		Mask  uint32 `mad:"CapabilityMask"`
		Mask2 uint32 `mad:"CapabilityMask2,omitempty"`
	}
	err = source.Unmarshal(answer, &masks)
	return decode.Capabilities(masks), err
}
