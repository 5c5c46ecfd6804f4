package change

import (
	"context"
	"fmt"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
)

// placeholderLID stands for a LID that no subnet manager has given yet, since a
// port refuses a Set with LID 0. It is ibportstate's choice.
const placeholderLID = 0x1234

var lidFields = []string{"LID", "MasterSMLID"}

// endPortFields are those that a switch keeps only on port 0.
var endPortFields = []string{
	"M_Key", "M_KeyLeasePeriod", "M_KeyProtectBits", "GIDPrefix", "LID", "LMC", "MasterSMLID", "MasterSMSL",
}

func isPortInfo(attr *decode.Attribute) bool {
	return attr.Class() == decode.ClassSMP && attr.Name() == "PortInfo"
}

func (a Agent) readPortInfo(ctx context.Context, attr *decode.Attribute, get decode.MAD) (*Draft, error) {
	number := uint8(get.Modifier())
	port, err := query.GetPortInfo(ctx, a.Client, a.Dest, number)
	if err != nil {
		return nil, err
	}
	if err := query.IfLost(ctx, port.EndErr); err != nil {
		return nil, err
	}
	d := newDraft(attr, get, port.Answer)
	d.Port = port
	d.keyCheck = a.managementKey(port.End)
	d.Set.SetModifier(get.Modifier() | query.PortModifier(number, port.Capabilities()))
	return d, nil
}

func (d *Draft) completePortInfo(named []decode.Value) error {
	for _, name := range endPortFields {
		if d.Port.IsExternal && isNamed(named, name) {
			return fmt.Errorf("a switch has one %s, on port 0: leave port= out", name)
		}
	}
	var placed []string
	for _, name := range lidFields {
		lid := d.View().Get(d.attr.MustField(name))
		// An external port reads zero here for good. OpenSM sends that back, once port 0 has its LID.
		hasNone := isUnassigned(lid) && isUnassigned(d.Port.End.Get(lid.Field()))
		if hasNone && !isNamed(named, name) {
			lid.SetUint(placeholderLID)
			placed = append(placed, name)
		}
	}
	// An external port ignores both fields.
	if len(placed) > 0 && !d.Port.IsExternal {
		d.Remark = fmt.Sprintf("a port refuses a Set without a LID, "+
			"so it gets %s %d until a subnet manager gives it another",
			strings.Join(placed, " and "), placeholderLID)
	}
	return nil
}

func isUnassigned(lid decode.Value) bool {
	return lid.Wire() == 0 || decode.LID(lid.Wire()) == decode.PermissiveLID
}
