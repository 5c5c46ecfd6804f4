package umad

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"madsh/decode"
)

// Some ports, such as virtual functions, send nothing without a global route header (GRH). Sysfs does not show
// which: the sign is that the kernel refuses a MAD with EINVAL, and takes the same MAD with a GRH.

// saGUID is the SA's well-known GUID, to which the kernel's own SA client sends from such a port.
const saGUID = 0x0200_0000_0000_0002

// gidLifetime is how long a LID's GID is believed. A subnet manager can give the LID to another port.
const gidLifetime = time.Minute

// saGID returns the SA's address in the port's subnet.
func (p Port) saGID() decode.GID { return decode.NewGID(p.GID.Prefix(), saGUID) }

func isSAGID(gid decode.GID) bool { return gid.GUID() == saGUID }

func (p Port) isToSA(m Message) bool {
	return m.MAD.Class() == decode.ClassSA && m.Peer.LID == p.SMLID && !m.MAD.IsResponse()
}

// mayLackGRH reports whether a send failed as it would on a port that requires a GRH.
func mayLackGRH(m Message, err error) bool {
	return errors.Is(err, syscall.EINVAL) && m.Peer.GID.IsZero()
}

// resendWithGRH sends a refused MAD again if it is for the SA, whose GID alone is known without asking.
func (t *kernelTransport) resendWithGRH(m Message, refusal error) error {
	port := t.Port()
	if !port.isToSA(m) {
		return t.explainRefusal(refusal, "so the MAD needs the destination's GID")
	}
	m.Peer.GID = port.saGID()
	if err := t.gsi.send(m, 0); err != nil {
		return refusal
	}
	t.needsGRH.Store(true)
	return nil
}

func (t *kernelTransport) explainRefusal(refusal error, consequence string) error {
	if t.needsGRH.Load() {
		return fmt.Errorf("%w; the port requires a GRH, %s", refusal, consequence)
	}
	return fmt.Errorf("%w; the port may require a GRH, as a virtual function does, %s", refusal, consequence)
}

// gidCache has the GIDs that the SA has given for LIDs.
type gidCache struct {
	mu    sync.Mutex
	known map[decode.LID]knownGID
}

type knownGID struct {
	gid decode.GID
	at  time.Time
}

func (c *gidCache) get(lid decode.LID) (decode.GID, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.known[lid]
	return entry.gid, ok && time.Since(entry.at) < gidLifetime
}

func (c *gidCache) put(lid decode.LID, gid decode.GID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[decode.LID]knownGID{}
	}
	c.known[lid] = knownGID{gid, time.Now()}
}

// gidOf asks the SA for the GID at a LID. A path names it for a virtual port too, which has no NodeRecord.
func (c *Client) gidOf(ctx context.Context, port Port, lid decode.LID) (decode.GID, error) {
	if gid, ok := c.gids.get(lid); ok {
		return gid, nil
	}
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	query := attr.NewMAD(decode.MethodGet, 0)
	query.SetRecordStride(attr.Size())
	attr.View(query).SetUint(attr.MustField("SLID"), uint64(port.LID))
	attr.View(query).SetUint(attr.MustField("DLID"), uint64(lid))
	response, err := c.Do(ctx, Request{MAD: query, Optional: true})
	if err != nil {
		return decode.GID{}, err
	}
	gid := attr.View(response.MAD).Get(attr.MustField("DGID")).GID()
	if gid.IsZero() {
		return decode.GID{}, errors.New("the SA's path has no DGID")
	}
	c.gids.put(lid, gid)
	return gid, nil
}

// tryWithGRH is try, with the destination's GID added if the local port requires one.
func (x *exchange) tryWithGRH(ctx context.Context) (Message, time.Duration, error) {
	c := x.client
	m := &x.message
	if m.MAD.Class().IsSMP() || !m.Peer.GID.IsZero() || !m.Peer.LID.IsUnicast() {
		return x.try(ctx)
	}
	port := c.Port()
	if port.isToSA(*m) {
		if port.NeedsGRH {
			m.Peer.GID = port.saGID()
		}
		return x.try(ctx)
	}
	var refusal error
	if !port.NeedsGRH {
		answer, latency, err := x.try(ctx)
		if !mayLackGRH(*m, err) {
			return answer, latency, err
		}
		refusal = err
		x.sends-- // nothing left the port
	}
	// Sending this query is also what shows whether the port requires a GRH.
	gid, err := c.gidOf(ctx, port, m.Peer.LID)
	if refusal != nil && !c.Port().NeedsGRH {
		return Message{}, 0, refusal
	}
	if err != nil {
		// The cause is not wrapped: the SA's status or silence must not pass for the destination's.
		return Message{}, 0, fmt.Errorf("nothing was sent: the local port requires a GRH, and the SA gave no GID "+
			"for LID %d (%s)", m.Peer.LID, err.Error())
	}
	m.Peer.GID = gid
	return x.try(ctx)
}
