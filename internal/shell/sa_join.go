package shell

import (
	"context"
	"errors"
	"fmt"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/umad"
)

// joinRefusal gives the likely cause of a refused multicast join, which the SA
// only calls invalid. It is nil for any other failure.
func joinRefusal(ctx context.Context, fabric *Fabric, q query.SA, failure error) error {
	if q.Attr.Name() != "MCMemberRecord" || q.MAD.Method() != decode.MethodSet || query.StatusOf(failure) != decode.StatusRequestInvalid {
		return nil
	}
	mgid := q.Attr.MustField("MGID")
	rate := q.Attr.MustField("Rate")
	mtu := q.Attr.MustField("MTU")
	gid := q.Attr.View(q.MAD).Get(mgid).GID()
	groups, _ := query.NewSA(q.Attr, decode.MethodGetTable).WhereBytes(mgid, gid[:]).Do(ctx, fabric.Client)
	if groups.Len() == 0 {
		return errors.New("likely cause: no such group exists, and the request lacks what creating one needs (Q_Key, P_Key, SL, FlowLabel, TClass)")
	}
	group := groups.At(0)
	port := fabric.Client.Port()
	return fmt.Errorf("likely cause: the group needs %s and an MTU of %s, and a port that is slower, has a smaller MTU or lacks its P_Key cannot join; %s",
		group.Get(rate).AppendWords(nil), group.Get(mtu).AppendWords(nil), describeRate(port))
}

func describeRate(port umad.Port) string {
	if port.Rate == "" {
		return "`smp get PortInfo self` shows this port's"
	}
	return port.Name() + " runs at " + port.Rate
}
