package fabric

import (
	"context"
	"errors"

	"madsh/decode"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// reading is one attempt to read a node.
type reading struct {
	*node
	client *umad.Client
	parallel.Breaker
}

// read asks a node for whatever has not yet been read of it.
func (w *walk) read(ctx context.Context, n *node) {
	r := &reading{node: n, client: w.client}
	if n.Type == topology.Switch {
		r.readSwitch(ctx)
	} else {
		r.readAdapter(ctx)
	}
	n.failure = r.Err()
}

func (r *reading) readSwitch(ctx context.Context) {
	// Port 0 comes before the others, as its capabilities say how to ask for them.
	readPort0 := func(ctx context.Context) { r.readPort(ctx, 0) }
	first := []func(context.Context){readPort0, r.readDescription, r.readSwitchInfo}
	parallel.Each(ctx, len(first), parallel.SMPsPerNode, func(job int) { first[job](ctx) })
	parallel.Each(ctx, len(r.ports)-1, parallel.SMPsPerNode, func(i int) { r.readPort(ctx, uint8(i+1)) })
	if r.data(model.PortInfoID, 0) == nil {
		return
	}
	parallel.Each(ctx, len(r.ports)-1, parallel.SMPsPerNode, func(i int) { r.readVendorInfo(ctx, uint8(i+1)) })
}

func (r *reading) readAdapter(ctx context.Context) {
	r.readDescription(ctx)
	for i := range r.ports {
		if r.ports[i].reached {
			r.readPort(ctx, uint8(i))
			r.readVendorInfo(ctx, uint8(i))
		}
	}
}

// get reads an attribute. An optional one that the node refuses is empty, and no failure.
func (r *reading) get(ctx context.Context, attr *decode.Attribute, modifier uint32, optional bool) (decode.View, bool) {
	var view decode.View
	err := r.Do(func() error {
		resp, err := r.client.Do(ctx, r.dest(uint8(modifier)).Request(attr.NewMAD(decode.MethodGet, modifier)))
		if resp.Retries > 0 || errors.Is(err, umad.ErrTimeout) {
			r.losses.Add(1)
		}
		if err == nil {
			view = attr.View(resp.MAD)
		} else if optional && query.StatusOf(err) != 0 {
			return nil
		}
		return err
	})
	return view, err == nil
}

func (r *reading) readDescription(ctx context.Context) {
	if r.data(model.NodeDescriptionID, 0) != nil {
		return
	}
	if view, ok := r.get(ctx, smp.NodeDescription().Attribute, 0, false); ok {
		r.Description = view.Get(smp.NodeDescription().NodeString).Text()
		r.learn(model.NodeDescriptionID, 0, view)
	}
}

func (r *reading) readSwitchInfo(ctx context.Context) {
	if r.data(model.SwitchInfoID, 0) != nil {
		return
	}
	if view, ok := r.get(ctx, smp.SwitchInfo().Attribute, 0, false); ok {
		r.learn(model.SwitchInfoID, 0, view)
		r.EnhancedPort0 = view.Uint(smp.SwitchInfo().EnhancedPort0) != 0
	}
}

func (r *reading) readPort(ctx context.Context, number uint8) {
	if r.data(model.PortInfoID, number) != nil {
		return
	}
	view, ok := r.getPortInfo(ctx, number)
	if !ok {
		return
	}
	r.learn(model.PortInfoID, number, view)
	if r.Type != topology.Switch || number == 0 {
		r.facts.PortInfo(number).SetLIDOf(&r.Ports[number])
	}
}

// getPortInfo sets [query.ExtendedSpeedsBit] for a port that has extended speeds.
// An adapter's port shows that only in its answer, and is then asked again. A
// switch's port 0 is not, as it has no link whose speed could matter.
func (r *reading) getPortInfo(ctx context.Context, number uint8) (decode.View, bool) {
	if r.Type == topology.Switch && number != 0 {
		return r.get(ctx, smp.PortInfo().Attribute, modifierFor(r.data(model.PortInfoID, 0), number), false)
	}
	plain, ok := r.get(ctx, smp.PortInfo().Attribute, uint32(number), false)
	if !ok || number == 0 {
		return plain, ok
	}
	modifier := modifierFor(plain.Bytes(), number)
	if modifier == uint32(number) {
		return plain, true
	}
	extended, ok := r.get(ctx, smp.PortInfo().Attribute, modifier, true)
	if extended.Layout() == nil {
		return plain, ok
	}
	return extended, ok
}

func (r *reading) readVendorInfo(ctx context.Context, number uint8) {
	if r.ports[number].vendorRead || !mayBeFDR10(r.facts.PortInfo(number), r.VendorID, r.DeviceID) {
		return
	}
	view, ok := r.get(ctx, vendorPortInfo(), uint32(number), true)
	r.learn(model.VendorPortInfoID, number, view)
	r.ports[number].vendorRead = ok
}
