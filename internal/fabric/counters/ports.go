package counters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/smp"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// Selection is some ports of one node.
type Selection struct {
	Node  *topology.Node
	Ports []*topology.Port
	// Missing says why each of the other chosen ports cannot be asked.
	Missing []error
}

// ErrNoLID is a port's reason for being missing if it is down or in another subnet.
var ErrNoLID = errors.New("has no LID in this subnet, so its counters cannot be asked for")

// Select finds the chosen ports of the node at a destination, each with the LID at which to ask.
func Select(
	ctx context.Context, pma *PMA, client *umad.Client, namer fabric.Namer, d query.Dest, choice Choice,
) (Selection, error) {
	end, bySA, err := locate(ctx, client, namer, d)
	if err != nil {
		return Selection{}, err
	}
	n := end.Node
	numbers := choice.Numbers
	switch {
	case choice.All && n.Type != topology.Switch:
		numbers = choice.Of(n.NumPorts())
	case len(numbers) == 0 && end.Planes() != nil:
		for _, plane := range end.Planes() {
			numbers = append(numbers, plane.Number)
		}
	case len(numbers) == 0:
		numbers = countedPorts(end)
	}
	selection := Selection{Node: n}
	for _, number := range numbers {
		p := n.Port(int(number))
		switch {
		case number == AllPorts:
			if agent, err := pma.Agent(ctx, AgentOf(end)); err != nil {
				return selection, err
			} else if !agent.AllPortSelect() {
				return selection, ChoiceError{fmt.Errorf("%s: %w; `all --sum` reads each port and adds them up",
					namer.End(end), ErrNoAllPortSelect)}
			}
			p = &topology.Port{Node: n, GUID: end.GUID, LID: end.LID, Number: number}
		case p == nil:
			return selection, ChoiceError{fmt.Errorf("%s has no port %d: its ports run from 1 to %d",
				namer.End(end), number, n.NumPorts())}
		case number == 0 && !n.EnhancedPort0:
			return selection, ChoiceError{fmt.Errorf("%s has a base port 0, which has no counters", namer.End(end))}
		case !end.IsSamePort(p.EndPort()):
			if err := findAddress(ctx, client, end, p); err != nil {
				selection.Missing = append(selection.Missing, fmt.Errorf("%s %w", namer.NodePort(p), err))
				continue
			}
		}
		selection.Ports = append(selection.Ports, p)
	}
	if n.Type == topology.Switch && !bySA {
		// Labels only add to the names, so a failure is not reported.
		if view, err := query.Get(ctx, client, AgentOf(end), smp.PortInfo().Attribute, 0); err == nil {
			info := model.NewPortInfo(view.Bytes(), view.Bytes(), nil)
			fabric.ReadLabels(ctx, client, AgentOf(end), info, selection.Ports...)
		}
	}
	return selection, nil
}

// locate makes sure that the node at a destination is the one that answers at its LID.
// bySA says that it did not answer SMPs.
func locate(
	ctx context.Context, client *umad.Client, namer fabric.Namer, d query.Dest,
) (_ *topology.Port, bySA bool, _ error) {
	if d.LID == 0 && d.Node == 0 {
		node, err := query.GetNode(ctx, client, d)
		if err != nil {
			return nil, false, err
		}
		d.Node = node.GUID
	}
	d, err := query.ByLID(ctx, client, d)
	if err != nil {
		return nil, false, err
	}
	end, err := identify(ctx, client, d, &bySA)
	if err == nil && d.Node != 0 && d.Node != end.Node.GUID {
		err = fmt.Errorf("the target has LID %d, but %s answers there: "+
			"`doctor` looks for duplicate LIDs and broken routes", d.LID, namer.Node(end.Node))
	}
	return end, bySA, err
}

// unambiguous leaves out the readings of ports that share a LID, since either
// might answer for the other, and names those ports. With byGUID it does the same
// for a shared GUID, by which rates, baselines, totals and metrics know a port.
func unambiguous(readings []Reading, byGUID bool, namer fabric.Namer) ([]Reading, error) {
	type claim struct {
		lid decode.LID
		key PortID
	}
	owners := map[claim]*topology.Port{}
	shared := map[*topology.Port]bool{}
	var clashes []error
	take := func(end *topology.Port, c claim, what string) {
		if other := owners[c]; other != nil && !other.IsSamePort(end) && !shared[end] {
			shared[end] = true
			shared[other] = true
			clashes = append(clashes,
				fmt.Errorf("%s and %s share a %s, so neither was read", namer.End(other), namer.End(end), what))
		}
		owners[c] = end
	}
	for _, r := range readings {
		end := r.Port.EndPort()
		for lid := range end.LIDs() {
			take(end, claim{lid: lid}, "LID")
		}
		if byGUID {
			take(end, claim{key: IDOf(r.Port)}, "GUID")
		}
	}
	isShared := func(r Reading) bool { return shared[r.Port.EndPort()] }
	return slices.DeleteFunc(readings, isShared), errors.Join(clashes...)
}

// Numbers returns the numbers of the readings' ports.
func Numbers(readings []Reading) (numbers []uint8) {
	for _, r := range readings {
		numbers = append(numbers, r.Port.Number)
	}
	return numbers
}

// Others returns, for a reader of one node, the node's ports that have counters and are not read.
func (a *Agents) Others() (others []uint8) {
	n := a.Readings[0].Port.Node
	read := Numbers(a.Readings)
	for _, p := range n.Ports {
		if (p.Number > 0 || n.EnhancedPort0) && !slices.Contains(read, p.Number) && read[0] != AllPorts {
			others = append(others, p.Number)
		}
	}
	return others
}

// readAttribute reads one of a node's SMP attributes. Where an M_Key or a virtual
// function keeps SMPs out, it reads the SA's record.
func readAttribute(
	ctx context.Context, client *umad.Client, d query.Dest, bySA *bool, name, recordName string,
) (decode.View, error) {
	var view decode.View
	var err error
	if !*bySA {
		view, err = query.Get(ctx, client, d, decode.MustAttribute(decode.ClassSMP, name), 0)
		if err == nil || ctx.Err() != nil {
			return view, err
		}
	}
	records, saErr := query.Record(recordName).Where("LID", uint64(d.LID)).Do(ctx, client)
	if records.Len() == 0 {
		if err == nil {
			err = errors.Join(fmt.Errorf("the SA gave no %s for %s", recordName, d), saErr)
		}
		return view, err
	}
	*bySA = true
	return query.Value(records.At(0), name).View(), nil
}

// identify returns the end port that has a LID, in a node of its own.
func identify(ctx context.Context, client *umad.Client, d query.Dest, bySA *bool) (*topology.Port, error) {
	info, err := readAttribute(ctx, client, d, bySA, "NodeInfo", "NodeRecord")
	if err != nil {
		return nil, err
	}
	description, err := readAttribute(ctx, client, d, bySA, "NodeDescription", "NodeRecord")
	if err != nil {
		return nil, err
	}
	id := model.Identify(info.Bytes())
	n := id.AddTo(new(topology.Fabric))
	n.Description = query.Value(description, "NodeString").Text()
	if n.Port(int(id.Entry)) == nil || id.Ports == AllPorts {
		return nil, fmt.Errorf("the NodeInfo of %s makes no sense: it answered on port %d of %d", d, id.Entry, id.Ports)
	}
	end := &n.Ports[id.EndPort()]
	end.LID = d.LID
	if n.Type == topology.Switch {
		if info, err = readAttribute(ctx, client, d, bySA, "SwitchInfo", "SwitchInfoRecord"); err != nil {
			return nil, err
		}
		n.EnhancedPort0 = query.Value(info, "EnhancedPort0").Uint() != 0
	}
	if !*bySA {
		_ = fabric.FindPlanes(ctx, client, d, end) // the ports that it misses are listed as not read
	}
	return end, nil
}

// findAddress finds the LID and GUID of an adapter's other port. If there is no SA,
// or it hides the port in another partition, it takes the LID that the adapter
// gives. That may be another subnet's, so it checks who answers there.
func findAddress(ctx context.Context, client *umad.Client, known, p *topology.Port) error {
	at := AgentOf(known)
	d, saErr := query.OtherPort(ctx, client, at, model.Identity{GUID: p.Node.GUID, Entry: known.Number}, p.Number)
	_, saFailed := errors.AsType[*umad.RequestError](saErr)
	if saErr != nil {
		info, err := query.Get(ctx, client, at, smp.PortInfo().Attribute, uint32(p.Number))
		switch {
		case err != nil && saFailed:
			return fmt.Errorf("cannot be found: %w", err)
		case err != nil: // an M_Key keeps SMPs out, so the SA's answer stands
			return ErrNoLID
		}
		d.LID = decode.LID(query.Value(info, "LID").Uint())
		if !d.LID.IsUnicast() || umad.PortState(query.Value(info, "PortState").Uint()) <= umad.PortDown {
			return ErrNoLID
		}
	}
	there, err := identify(ctx, client, d, new(bool))
	switch {
	case err != nil && saErr != nil && !saFailed: // the SA does not know it either
		return ErrNoLID
	case err != nil:
		return fmt.Errorf("does not answer: %w", err)
	case there.Node.GUID != p.Node.GUID || there.Number != p.Number:
		return ErrNoLID
	}
	p.LID = d.LID
	p.GUID = there.GUID
	return nil
}
