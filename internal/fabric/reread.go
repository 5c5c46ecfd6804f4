package fabric

import (
	"context"

	"madsh/internal/fabric/query"
	"madsh/umad"
)

// Reread brings a port's PortInfo up to date with one SMP, and keeps what else
// was learnt about its speeds. A port that does not answer becomes unknown.
func (i *PortInfo) Reread(ctx context.Context, c *umad.Client, d query.Dest, number uint8) error {
	view, err := query.Get(ctx, c, d, smp().portInfo, uint32(number))
	if err != nil {
		*i = PortInfo{}
		return err
	}
	i.store(view)
	return nil
}
