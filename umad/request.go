package umad

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"madsh/decode"
)

const (
	tableTimeoutFactor = 5
	maxRedirects       = 4
	maxBusy            = 7
	firstBusyWait      = 10 * time.Millisecond
)

// Request is one MAD to send. The client fills in the TID, the
// keys and the partition. A MAD longer than [decode.Size] goes as RMPP segments, if its class has RMPP.
type Request struct {
	// To needs only a LID, and not even that for a directed route. An SA
	// request with none goes to the port's subnet manager.
	To  decode.Address
	SL  uint8
	MAD decode.MAD
	// Node, if the sender knows it, is the node that will answer, so that the
	// limit on requests in flight to one node holds across its LIDs and routes.
	Node decode.GUID
	// Timeout, if not zero, replaces the client's.
	Timeout time.Duration
	// Once turns the client's retries off, and Resend turns them on for a write.
	Once, Resend bool
	// KeepTID sends the MAD's own TID, and so sends it only once. A transport may replace a request's top 32 bits.
	KeepTID bool
	// KeepKey sends the key in the MAD's header, even zero, and not the client's.
	KeepKey bool
	// KeepRMPP sends one MAD with its RMPP header as it is.
	KeepRMPP bool
	// Optional marks a request to the port's SA that the caller can do without. While
	// that SA is known to be silent, it fails at once with [ErrSASilent].
	Optional bool
	// Sending, if set, is called before each send, once the window has admitted
	// it, on the goroutine that called [Client.Do].
	Sending func()
}

// Response is the answer to a request.
type Response struct {
	From decode.Address
	// MAD is the whole message, so a table is longer than [decode.Size].
	MAD decode.MAD
	// Latency is the round trip of the send that was answered.
	Latency time.Duration
	// Retries is how many earlier sends got no answer.
	Retries int
}

// Do sends a request and waits for its answer. It retries reads, waits out
// BUSY and follows redirection. A MAD that takes no answer returns at once.
//
// A failure is a [*RequestError], or the context's error. The response is still
// returned with a bad status, and with [ErrIncomplete].
func (c *Client) Do(ctx context.Context, req Request) (Response, error) {
	if len(req.MAD) < decode.HeaderSize {
		return Response{}, fmt.Errorf("a MAD of %d bytes is shorter than its header", len(req.MAD))
	}
	options := c.options.Load()
	x := exchange{client: c, node: req.Node, sending: req.Sending, retries: options.Retries, write: IsWrite(req.MAD)}
	req.MAD = slices.Clone(req.MAD) // the caller's bytes stay as they are
	if err := x.address(req, options); err != nil {
		return Response{}, x.fail(err)
	}
	if x.write {
		if _, err := c.Permit(ctx, "send "+describe(x.message)); err != nil {
			return Response{}, err
		}
	}
	// A read with its own key or TID is an experiment, which goes as it is.
	if req.MAD.Class().IsSMP() && (x.write || !req.KeepKey && !req.KeepTID) {
		x.guard = options.SMPGuard
	}
	x.keepTID = req.KeepTID
	x.single = req.Once || req.KeepTID || x.write && !req.Resend
	if req.MAD.Class() == decode.ClassSA && req.To == (decode.Address{}) {
		x.optional = req.Optional
		return x.runSA(ctx, options)
	}
	return x.run(ctx)
}

// exchange is a request on its way through retries and redirects.
type exchange struct {
	client        *Client
	message       Message
	node          decode.GUID
	sending       func()
	guard         SMPGuard
	retries       int
	write, single bool
	optional      bool
	keepTID       bool
	isProbe       bool // not the caller's request, so its wait is not reported
	overdue       *overdueRequest
	sends         int
	ignored       string // why the last reply that did not count was ignored
}

func (x *exchange) address(req Request, options *Options) error {
	mad := req.MAD
	var port Port
	if !mad.Class().IsSMP() {
		port = x.client.Port()
	}
	x.message = Message{Peer: req.To, SL: req.SL, MAD: mad, Timeout: options.Timeout}
	m := &x.message
	if req.Timeout > 0 {
		m.Timeout = req.Timeout
	}
	if mad.Class().IsSMP() && !req.To.GID.IsZero() {
		return errors.New("an SMP cannot be sent to a GID: it has no global header, and stays in its subnet")
	}
	if err := m.setRMPP(req.KeepRMPP); err != nil {
		return err
	}
	switch mad.Class() {
	case decode.ClassDirectedSMP:
		if m.Peer.LID == 0 {
			m.Peer.LID = decode.PermissiveLID
		}
	case decode.ClassSA:
		if m.Peer == (decode.Address{}) {
			m.Peer.LID = port.SMLID
			m.SL = port.SMSL
			if port.Ethernet {
				return errors.New("it is an Ethernet port, and RoCE has no subnet administrator")
			}
			if !port.SMLID.IsUnicast() {
				return errors.New("the local port knows no subnet manager: start one, or query by directed route, " +
					"as in `smp get NodeInfo 0,1`")
			}
		}
		if mad.Method() != decode.MethodGet && !x.write {
			m.Timeout *= tableTimeoutFactor
		}
	}
	if !req.KeepKey {
		x.client.setKey(*m)
	}
	if !options.AllowStandIns && decode.Builtin().HasStandIn(mad) {
		return errors.New("nothing was sent: one of its keys is a stand-in from a capture, " +
			"and a fabric needs the real key")
	}
	if mad.Class().IsSMP() {
		return nil
	}
	m.QKey = decode.ManagementQKey
	m.Peer.QP = max(m.Peer.QP, 1)
	m.PKeyIndex, _ = port.pkeyIndex(decode.DefaultPKey)
	if options.PKeyIndex != nil {
		m.PKeyIndex = *options.PKeyIndex
	}
	return nil
}

func (x *exchange) run(ctx context.Context) (Response, error) {
	defer func() { x.client.waits.remove(x.overdue) }()
	var timeouts, busy, redirects int
	for {
		answer, latency, err := x.tryGuarded(ctx)
		response := Response{From: answer.Peer, MAD: answer.MAD, Latency: latency, Retries: timeouts}
		status := answer.MAD.Status()
		switch {
		case errors.Is(err, ErrKeyRefused):
			return Response{}, x.fail(err)
		case errors.Is(err, ErrTimeout) && !x.single && timeouts < x.retries && x.isWorthRetrying(ctx):
			timeouts++
		case err != nil && ctx.Err() != nil:
			return Response{}, ctx.Err()
		case err != nil:
			return Response{}, x.fail(x.explainSilence(ctx, err))
		case status&decode.StatusBusy != 0 && !x.single && busy < maxBusy:
			wait := firstBusyWait << busy
			busy++
			if err := sleep(ctx, wait/2+rand.N(wait/2)); err != nil {
				return Response{}, err
			}
		case status&(decode.StatusBusy|decode.StatusRedirect) == decode.StatusRedirect && !answer.MAD.Class().IsSMP():
			redirects++
			if redirects > maxRedirects {
				return response, x.fail(fmt.Errorf(
					"redirected more than %d times, so the agents probably point at each other", maxRedirects))
			}
			if err := x.redirect(answer.MAD); err != nil {
				return response, x.fail(err)
			}
		case status != 0:
			failure := x.fail(nil)
			failure.Status = status
			return response, failure
		case answer.Err != nil:
			return response, x.fail(answer.Err)
		default:
			return response, nil
		}
	}
}

// Every class's ClassPortInfo has these fields in the same places.
var (
	classPortInfo = decode.MustAttribute(decode.ClassPMA, "ClassPortInfo")
	redirectGID   = classPortInfo.MustField("RedirectGID")
	redirectSL    = classPortInfo.MustField("RedirectSL")
	redirectLID   = classPortInfo.MustField("RedirectLID")
	redirectPKey  = classPortInfo.MustField("RedirectP_Key")
	redirectQP    = classPortInfo.MustField("RedirectQP")
	redirectQKey  = classPortInfo.MustField("RedirectQ_Key")
)

// redirect readdresses the request as the ClassPortInfo in a reply asks.
func (x *exchange) redirect(reply decode.MAD) error {
	info := classPortInfo.Over(reply.Data())
	peer := decode.Address{
		LID: decode.LID(info.Uint(redirectLID)), QP: decode.QPN(info.Uint(redirectQP)),
		GID: info.Get(redirectGID).GID(),
	}
	switch {
	case !peer.LID.IsUnicast() && !peer.GID.IsZero():
		return fmt.Errorf("redirected to GID %s with no LID: ask again with that GID as the target", peer.GID)
	case !peer.LID.IsUnicast() || peer.QP == 0:
		return fmt.Errorf("redirected to LID %d and QP %d, which is no address", peer.LID, peer.QP)
	}
	if pkey := decode.PKey(info.Uint(redirectPKey)); pkey != 0 {
		index, found := x.client.Port().pkeyIndex(pkey)
		if !found && len(x.client.Port().PKeys) > 0 {
			return fmt.Errorf("redirected to LID %d in partition %#04x, of which the local port is no member",
				peer.LID, pkey)
		}
		x.message.PKeyIndex = index
	}
	// To look up the new LID's GID would be to ask the SA, and to be redirected again.
	if peer.GID.IsZero() && isSAGID(x.message.Peer.GID) {
		peer.GID = x.message.Peer.GID
	}
	x.message.Peer = peer
	x.node = 0
	x.message.SL = uint8(info.Uint(redirectSL))
	x.message.QKey = decode.QKey(info.Uint(redirectQKey))
	return nil
}
