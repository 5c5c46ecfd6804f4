package events

import (
	"context"
	"slices"
	"sync"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/umad"
)

// reader sends SMPs, and gives them and their answers to a tracker, as if they had been captured.
type reader struct {
	client  *umad.Client
	tracker model.Tracker
	changes []model.Change
	// origin is the local port, as the last sweep found it.
	origin *topology.Port
	// frames counts what the tracker was given, and sent the requests among them.
	frames, sent int

	mu      sync.Mutex
	packets []decode.Packet
}

func newReader(client *umad.Client) *reader {
	r := &reader{client: client}
	r.tracker.Tables = true
	r.tracker.Changed = func(c model.Change) { r.changes = append(r.changes, c) }
	options := client.Options()
	options.Window = min(options.Window, maxWindow)
	client.SetOptions(options)
	query.Observe(client, r.keep)
	return r
}

// keep takes only SMPs.
func (r *reader) keep(p decode.Packet) {
	if !p.MAD.Class().IsSMP() {
		return
	}
	p.MAD = slices.Clone(p.MAD)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packets = append(r.packets, p)
}

func (r *reader) takePackets() []decode.Packet {
	r.mu.Lock()
	defer r.mu.Unlock()
	packets := r.packets
	r.packets = nil
	return packets
}

// learn gives the tracker the SMPs since the last call. None may be in flight, so one without an answer has timed out.
func (r *reader) learn() { r.learnFrom(r.takePackets()) }

func (r *reader) learnFrom(packets []decode.Packet) {
	answered := map[decode.TID]bool{}
	for _, p := range packets {
		answered[p.MAD.TID()] = answered[p.MAD.TID()] || p.MAD.IsResponse()
	}
	first := r.frames + 1
	requests := map[decode.TID]int{}
	for i, p := range packets {
		r.frames++
		f := capture.Frame{Number: r.frames, Packet: p, Message: p.MAD, Attribute: decode.Builtin().Of(p.MAD)}
		request, wasAsked := requests[p.MAD.TID()]
		switch {
		case p.MAD.Method() == decode.MethodGet:
			r.sent++
			requests[p.MAD.TID()] = i
			f.Unanswered = !answered[p.MAD.TID()]
		case p.MAD.IsResponse() && !wasAsked:
			continue // too late to be trusted
		case p.MAD.IsResponse():
			f.Request = first + request
			f.Asked = packets[request].MAD
		}
		r.tracker.Take(&f)
	}
}

// readAll sweeps the fabric.
func (r *reader) readAll(ctx context.Context, directory *names.Directory) error {
	found, err := fabric.Survey(ctx, r.client, fabric.Plan{Managers: true}, nil)
	if err != nil {
		return err
	}
	found.Teach(directory)
	r.origin = found.Origin
	r.learn()
	return ctx.Err()
}

// Sweep is a discovery that was made for another purpose. It serves one [Watch].
type Sweep struct {
	origin  *topology.Port
	packets []decode.Packet
}

// RecordSweep keeps the SMPs that a survey sends through a client. Its plan needs [fabric.Plan.Managers].
func RecordSweep(client *umad.Client, survey func() (*fabric.Result, error)) (*Sweep, error) {
	defer client.SetOptions(client.Options())
	r := new(reader)
	query.Observe(client, r.keep)
	found, err := survey()
	if err != nil {
		return nil, err
	}
	return &Sweep{found.Origin, r.takePackets()}, nil
}

// adopt learns from a sweep, unless that has been used.
func (r *reader) adopt(s *Sweep) bool {
	if s.origin == nil {
		return false
	}
	r.origin = s.origin
	r.learnFrom(s.packets)
	*s = Sweep{}
	return true
}
