package request

import (
	"context"
	"encoding/binary"
	"slices"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/text"
	"madsh/umad"
)

// Recorded is a whole message that was once sent.
type Recorded struct {
	// Packet has the message as its MAD.
	decode.Packet
	Catalog *decode.Catalog
}

// dest returns where the message went.
func (r Recorded) dest() (query.Dest, error) {
	m := r.MAD
	switch {
	case m.Class() == decode.ClassDirectedSMP && !isDirectedAllTheWay(m):
		return query.Dest{}, query.Refusef("part of its way was routed by LID: say where it goes, with --to TARGET")
	case m.Class() == decode.ClassDirectedSMP:
		return query.Dest{Route: slices.Clone(m.Route())}, nil
	case !r.Dst.LID.IsUnicast():
		return query.Dest{}, query.Refusef("the capture has no LID for its destination: give one with --to TARGET")
	}
	dest := query.Dest{LID: r.Dst.LID, SL: r.SL}
	if !r.Src.GID.IsZero() && r.Dst.GID.Prefix() != r.Src.GID.Prefix() {
		dest.GID = r.Dst.GID
	}
	return dest, nil
}

func isDirectedAllTheWay(m decode.MAD) bool {
	d := newDraft(m)
	source, _ := d.headerField("DrSLID")
	destination, _ := d.headerField("DrDLID")
	return decode.LID(source.Wire()) == decode.PermissiveLID && decode.LID(destination.Wire()) == decode.PermissiveLID
}

// Again makes a draft of a recorded message, changed by the terms. None of the recorded keys is in it.
// It gets a new TID, RMPP header and route when it is sent, but a response keeps its TID.
func (b Builder) Again(ctx context.Context, r Recorded, options umad.Options, terms []Term,
	find FindAttribute) (Draft, error) {
	d := newDraft(r.MAD)
	r.Catalog.Scrub(d.MAD)
	d.KeepTID = r.MAD.IsResponse()
	if d.MAD.Class() == decode.ClassDirectedSMP {
		d.MAD.SetRoute(nil)
	}
	if err := b.Edit(ctx, &d, r.Catalog.Of(r.MAD), terms, find); err != nil {
		return d, err
	}
	return d, d.replaceKeys(r, options)
}

// replaceKeys deals with the keys in the payload, where a zero would take a port's protection away.
func (d *Draft) replaceKeys(r Recorded, options umad.Options) error {
	class := r.MAD.Class()
	if !umad.IsWrite(d.MAD) && class != decode.ClassSA {
		return nil
	}
	var own uint64
	if class.IsSMP() {
		own = options.MKey
	} else if class == decode.ClassCC {
		own = options.CCKey
	}
	header := binary.BigEndian.AppendUint64(nil, r.MAD.Key())
	for start, end := range r.Catalog.Secrets(r.MAD) {
		key := r.MAD[start:end]
		isBlank := text.IsZero(key)
		switch {
		case isBlank || start == decode.HeaderSize || class == decode.ClassSA && start < class.DataOffset():
		case d.pinned[min(start, decode.Size-1)] != 0:
		case own != 0 && slices.Equal(key, header) && r.MAD.Key() != uint64(decode.UnknownKey):
			// The message left the key as it was, and so does this one.
			binary.BigEndian.PutUint64(d.MAD[start:], own)
		default:
			return query.Refusef("its payload holds a key, and a recorded key is never sent: give it as %s=KEY",
				keyName(r.Catalog.Of(r.MAD)))
		}
	}
	return nil
}

func keyName(attr *decode.Attribute) string {
	if attr != nil {
		if i := slices.IndexFunc(attr.Leaves(), (*decode.Field).IsSecret); i >= 0 {
			return attr.Leaves()[i].Name()
		}
	}
	return "data"
}

// RouteByTarget lets a recorded directed-route SMP go to a LID, unless the user has set a part of its route.
func (d *Draft) RouteByTarget() {
	routeFields := []string{"MgmtClass", "D", "HopPointer", "HopCount", "DrSLID", "DrDLID", "InitialPath", "ReturnPath"}
	if d.MAD.Class() != decode.ClassDirectedSMP || d.MAD.IsResponse() || slices.ContainsFunc(routeFields, d.isSet) {
		return
	}
	for _, name := range routeFields[1:] {
		value, _ := d.headerField(name)
		if value.Field().Kind().IsNumeric() {
			value.SetUint(0)
		}
	}
	class, _ := d.headerField("MgmtClass")
	class.SetUint(uint64(decode.ClassSMP))
}

// AddressAsRecorded addresses the draft as the message was, but for what the user has set.
func (d Draft) AddressAsRecorded(r Recorded) (umad.Request, error) {
	dest, err := r.dest()
	if err != nil {
		return d.Request, err
	}
	if d.isSet("InitialPath") {
		dest.Route = nil
	}
	if d.To.QP == 0 && !d.MAD.Class().IsSMP() {
		d.To.QP = r.Dst.QP
	}
	return d.Address(dest)
}
