package query

import (
	"context"
	"errors"
	"fmt"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/umad"
)

// GetNode asks a destination what it is.
func GetNode(ctx context.Context, c *umad.Client, d Dest) (model.Identity, error) {
	info, err := Get(ctx, c, d, smp.NodeInfo().Attribute, 0)
	return model.Identify(info.Bytes()), err
}

// LookUpNode is [GetNode], but takes the SA's word if the local port sends no SMPs, as a virtual function does not.
// So it does not show that the node is alive.
func LookUpNode(ctx context.Context, c *umad.Client, d Dest) (model.Identity, error) {
	node, err := GetNode(ctx, c, d)
	if !wasNotSent(err) || d.LID == 0 || d.IsRemote() {
		return node, err
	}
	records, _ := NodeRecord(d.LID).Optional().Do(ctx, c) // the SMP's error says more
	if records.Len() == 0 {
		return node, err
	}
	return model.Identify(Value(records.At(0), "NodeInfo").View().Bytes()), nil
}

func wasNotSent(err error) bool {
	return err != nil && StatusOf(err) == 0 && !errors.Is(err, umad.ErrTimeout) && !errors.Is(err, ErrNotRecorded)
}

// GetDescription asks a destination for its NodeDescription.
func GetDescription(ctx context.Context, c *umad.Client, d Dest) (string, error) {
	view, err := Get(ctx, c, d, smp.NodeDescription().Attribute, 0)
	return view.Get(smp.NodeDescription().NodeString).Text(), err
}

// PortCapabilities returns the capabilities of a destination's end port, which
// on a switch are those of all its ports.
func PortCapabilities(ctx context.Context, c *umad.Client, d Dest) (decode.Capabilities, error) {
	info, err := Get(ctx, c, d, smp.PortInfo().Attribute, 0)
	return PortInfo{End: info}.Capabilities(), err
}

// AgentCapabilities returns what the ClassPortInfo of a class's agent offers.
func AgentCapabilities(ctx context.Context, c *umad.Client, d Dest, class decode.Class) (decode.Capabilities, error) {
	attr := decode.MustAttribute(class, "ClassPortInfo")
	info, err := Get(ctx, c, d, attr, 0)
	return decode.Capabilities{
		Mask:  uint32(info.Uint(attr.MustField("CapabilityMask"))),
		Mask2: uint32(info.Uint(attr.MustField("CapabilityMask2"))),
	}, err
}

// ByLID gives a destination a LID, asking along its route if it has none.
// Only SMPs can do without.
func ByLID(ctx context.Context, c *umad.Client, d Dest) (Dest, error) {
	if d.LID != 0 {
		return d, nil
	}
	if local := c.Port(); len(d.Route) == 0 && local.LID.IsUnicast() {
		return Dest{LID: local.LID, Node: local.NodeGUID}, nil
	}
	info, err := Get(ctx, c, d, smp.PortInfo().Attribute, 0)
	lid := decode.LID(info.Uint(smp.PortInfo().LID))
	if err == nil && !lid.IsUnicast() {
		err = fmt.Errorf("the port at %s has no LID, so only SMPs can reach it: is a subnet manager running?", d)
	}
	if err == nil && IsForWrite(ctx) {
		err = checkLID(ctx, c, d, lid)
		addPrecondition(ctx, func(ctx context.Context) error { return checkLID(ctx, c, d, lid) })
	}
	return Dest{LID: lid, Node: d.Node}, err
}

// GIDOf returns the GID of a destination's end port.
func GIDOf(ctx context.Context, c *umad.Client, d Dest) (decode.GID, error) {
	if d.LID == 0 && len(d.Route) == 0 {
		return c.Port().GID, nil
	}
	node, err := LookUpNode(ctx, c, d)
	if err != nil {
		return decode.GID{}, err
	}
	info, err := Get(ctx, c, d, smp.PortInfo().Attribute, 0)
	if wasNotSent(err) && ctx.Err() == nil {
		return decode.NewGID(c.Port().GID.Prefix(), node.PortGUID), nil
	}
	return decode.NewGID(info.Uint(smp.PortInfo().GIDPrefix), node.PortGUID), err
}

// OtherPort returns the destination of an adapter's port, given another of its
// ports. An adapter's agents answer for a port only at that port's own LID.
func OtherPort(ctx context.Context, c *umad.Client, d Dest, node model.Identity, port uint8) (Dest, error) {
	if node.IsSwitch() || port == node.Entry {
		return d, nil
	}
	// The SA knows only this subnet's ports, so its LID cannot be another subnet's.
	q := Table("NodeRecord").Where("NodeGUID", uint64(node.GUID))
	records, err := q.Where("LocalPortNum", uint64(port)).Optional().Do(ctx, c)
	for _, record := range records.All() {
		if Value(record, "LocalPortNum").Uint() == uint64(port) {
			return Dest{LID: decode.LID(Value(record, "LID").Uint()), Node: node.GUID}, nil
		}
	}
	if err != nil {
		return d, fmt.Errorf("finding the LID of port %d: %w", port, err)
	}
	return d, fmt.Errorf("port %d of the adapter at %s has no LID in this subnet: it is down, or cabled elsewhere",
		port, d)
}
