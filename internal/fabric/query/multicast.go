package query

import (
	"context"
	"errors"
	"fmt"

	"madsh/decode"
	"madsh/internal/text"
	"madsh/umad"
)

// findGroup returns the SA's records of a multicast group.
func findGroup(ctx context.Context, c *umad.Client, mgid decode.GID) (decode.Records, error) {
	attr := decode.MustAttribute(decode.ClassSA, "MCMemberRecord")
	return NewSA(attr, decode.MethodGetTable).WhereBytes(attr.MustField("MGID"), mgid[:]).Do(ctx, c)
}

// MulticastLID reads a multicast LID, or asks the SA for an MGID's. It is 0 for any other word.
func MulticastLID(ctx context.Context, c *umad.Client, word string) (decode.LID, error) {
	if n, err := text.ParseUint(word); err == nil && n <= 0xffff && decode.LID(n).IsMulticast() {
		return decode.LID(n), nil
	}
	gid, err := decode.ParseGID(word)
	if err != nil || gid[0] != 0xff {
		return 0, nil
	}
	records, err := findGroup(ctx, c, gid)
	if records.Len() == 0 {
		missing := fmt.Errorf("the SA gave no multicast group %s: `sa table MCMemberRecord` lists them", gid)
		return 0, errors.Join(missing, err)
	}
	group := records.At(0)
	return decode.LID(group.Uint(group.Layout().MustField("MLID"))), nil
}

// DiagnoseJoin gives the likely cause of a refused multicast join, which the SA
// only calls invalid. It is nil for any other failure.
func (q SA) DiagnoseJoin(ctx context.Context, c *umad.Client, failure error) error {
	isJoin := q.Attr.Name() == "MCMemberRecord" && q.MAD.Method() == decode.MethodSet
	if !isJoin || StatusOf(failure) != decode.StatusRequestInvalid {
		return nil
	}
	groups, _ := findGroup(ctx, c, q.value("MGID").GID())
	if groups.Len() == 0 {
		return errors.New("likely cause: no such group exists, and the request lacks what creating one needs " +
			"(Q_Key, P_Key, SL, FlowLabel, TClass)")
	}
	needed := func(name string) []byte { return groups.At(0).Get(q.Attr.MustField(name)).AppendWords(nil) }
	ours := "`smp get PortInfo self` shows this port's"
	if port := c.Port(); port.Rate != "" {
		ours = port.Name() + " runs at " + port.Rate
	}
	return fmt.Errorf("likely cause: the group needs %s and an MTU of %s, and a port that is slower, "+
		"has a smaller MTU or lacks its P_Key cannot join; %s", needed("Rate"), needed("MTU"), ours)
}
