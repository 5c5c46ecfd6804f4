package script

import (
	"context"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/shell"
	"madsh/umad"
)

// response makes the answer that a script's value stands for, or nil for silence. Fields and bytes change the
// request's own payload.
func (j *job) response(asked decode.MAD, value starlark.Value) (decode.MAD, error) {
	base := emptyResponse(asked, 0)
	attr := j.session.Catalog.Of(asked)
	switch v := value.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		if !v {
			return nil, nil
		}
		return base, nil
	case starlark.Int:
		status, err := statusOf(v)
		if err != nil {
			return nil, err
		}
		return emptyResponse(asked, status), nil
	case starlark.Bytes:
		return withPayload(base, []byte(v))
	case *starlark.Dict, *object:
		if base.IsTable() {
			return j.table(asked, attr, starlark.NewList([]starlark.Value{value}))
		}
		if attr == nil {
			return nil, errUnknownAttribute(asked)
		}
		return base, j.storeFields(attr, attr.View(base), value)
	case *starlark.List:
		if !base.IsTable() {
			return nil, fmt.Errorf("a list is a table, which does not answer %s %s", asked.Class(), asked.Method())
		}
		return j.table(asked, attr, v)
	}
	return nil, fmt.Errorf("got a %s, want a dict of fields, a list of them, bytes, a status or False", value.Type())
}

func statusOf(n starlark.Int) (decode.Status, error) {
	var status uint16
	if starlark.AsInt(n, &status) != nil {
		return 0, fmt.Errorf("%s is not a status, which has 16 bits", n)
	}
	return decode.Status(status), nil
}

func errUnknownAttribute(asked decode.MAD) error {
	id := uint16(asked.AttrID())
	return fmt.Errorf("attribute %#04x has no known fields: give bytes, or use define_attribute", id)
}

// emptyResponse repeats the request's payload, and of a table has no records.
func emptyResponse(asked decode.MAD, status decode.Status) decode.MAD {
	reply := asked.Reply(status)[:decode.Size]
	if reply.IsTable() && status == 0 {
		return umad.ReplyWithRecords(asked)
	}
	if asked.RMPP().Active {
		reply.SetRMPP(decode.RMPP{})
	}
	if asked.Class() == decode.ClassSA {
		reply.SetKey(0)
	}
	return reply
}

func withPayload(base decode.MAD, payload []byte) (decode.MAD, error) {
	if base.IsTable() {
		return nil, fmt.Errorf("a table is a list, with the bytes of each record")
	}
	if len(payload) <= len(base.Data()) {
		clear(base.Data())
		copy(base.Data(), payload)
		return base, nil
	}
	long := slices.Concat(base[:base.Class().DataOffset()], payload)
	long.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
	if !long.RMPP().Active || long.Class().IsSMP() {
		return nil, fmt.Errorf("%d bytes do not fit: class %s carries %d", len(payload), base.Class(), len(base.Data()))
	}
	return long, nil
}

func (j *job) table(asked decode.MAD, attr *decode.Attribute, rows *starlark.List) (decode.MAD, error) {
	switch asked.Method() {
	case decode.MethodGetMulti:
		attr = decode.MustAttribute(decode.ClassSA, "PathRecord")
	case decode.MethodGetTraceTable:
		attr = decode.MustAttribute(decode.ClassSA, "TraceRecord")
	}
	if attr == nil {
		return nil, errUnknownAttribute(asked)
	}
	records := make([]decode.View, rows.Len())
	for i, row := range slices.Collect(rows.Elements()) {
		records[i] = attr.New()
		if err := j.storeFields(attr, records[i], row); err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
	}
	reply := umad.ReplyWithRecords(asked, records...)
	copy(reply[16:18], attr.NewMAD(0, 0)[16:]) // the attribute's ID
	return reply, nil
}

// storeFields takes a dict of fields, a record of the same attribute, or its bytes.
func (j *job) storeFields(attr *decode.Attribute, view decode.View, value starlark.Value) error {
	switch v := value.(type) {
	case starlark.Bytes:
		if len(v) > len(view.Bytes()) {
			return fmt.Errorf("a %s has %d bytes, not %d", attr.Name(), len(view.Bytes()), len(v))
		}
		copy(view.Bytes(), v)
		return nil
	case *object:
		record, ok := v.lookup("fields").(*fields)
		if !ok || record.view.Layout() != attr.Layout {
			return fmt.Errorf("the record is not a %s", attr.Name())
		}
		copy(view.Bytes(), record.view.Bytes())
		return nil
	case *starlark.Dict:
		for _, pair := range v.Items() {
			if err := j.storeField(attr, view, plain(pair[0]), pair[1]); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("got a %s, want a dict of fields", value.Type())
}

func (j *job) storeField(attr *decode.Attribute, view decode.View, name string, value starlark.Value) error {
	field, err := request.FindField(attr, name)
	if err != nil {
		return err
	}
	place, err := field.In(view)
	if err != nil {
		return err
	}
	word, err := spell(value, shell.Word, true)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	// Looking a name up would put queries on the fabric in the middle of an answer.
	builder := request.Builder{Open: func(context.Context) (*query.Resolver, error) {
		return nil, fmt.Errorf("%s takes an address here, and %q is not one", name, word)
	}}
	return builder.Store(j.ctx, place, word)
}
