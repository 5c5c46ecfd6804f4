// Package replay makes a fabric of a capture, and records sessions so that they
// replay exactly. A request is answered, in this order, by what the same request
// got, by what the same node said when it was asked by another route or LID, or
// from the SA records that the capture holds.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"madsh/decode"
	"madsh/umad"
)

// Capture is a capture indexed by what its requests mean. It never changes.
type Capture struct {
	name     string
	messages store
	// tries and scripts are in the order in which they first appear. A large
	// capture has a million of each, so they are small and hold no pointers.
	tries   []try
	scripts []script
	fates   map[tryID]fate

	byKey       map[digest]scriptID
	byAttribute map[attribute][]scriptID
	places      map[digest]place

	vantages []*vantage
	listings []listing
	openings []opening
	refusals []refusalNote

	// said is the last that each node said to a Get, by any route or LID.
	said    map[digest]tryID
	records map[decode.AttrID]*records

	isSnapshot bool
	// missing is what a snapshot said that it lacks.
	missing string
	// smpsPass has the LIDs that a snapshot found unroutable, and whether SMPs reach them all the same.
	smpsPass map[decode.LID]bool
	notices  []string
}

// A tryID or a scriptID is an index. The element at 0 is empty, and stands for none.
type (
	tryID    int32
	scriptID int32
)

// try is one send of a request, and what came of it.
type try struct {
	script scriptID
	// reply is 0 if none came in time.
	reply stored
	frame int32
	// next is the script's next try, and repeat the latest that has this one's TID.
	next, repeat tryID
	// fits says that a client would take the reply for its request's answer,
	// and isFinal, that it is neither BUSY nor a redirect as well.
	fits, isFinal bool
	late, isSA    bool
}

// fate is why a try's reply is not whole, or why its request was not sent.
type fate struct{ cut, failed string }

// script is the tries of one request.
type script struct {
	asked       stored
	first, last tryID
	// answer is the last try that the agent itself answered.
	answer tryID
	// nextAtPlace is the next script with the same local port, destination and class.
	nextAtPlace scriptID
	vantage     uint16
	// heard is false if the request was sent, and nothing ever came back.
	heard bool
}

// place is what is known of a destination and class, from one local port.
type place struct {
	first, last scriptID
	// silences counts the different requests that never got an answer.
	silences int32
	answered bool
}

// request is a MAD, and between which ports it went.
type request struct {
	vantage *vantage
	to      decode.Address
	mad     decode.MAD
}

// vantage is a local port, with the fabric as it shows from there.
type vantage struct {
	number int
	// states are the port as it changed. A port that the notes do not describe has one, inferred.
	states []portState
	seenAs string
	layout
}

type portState struct {
	umad.Port
	// after is the last try before it.
	after tryID
}

type listing struct {
	adapter string
	ports   []umad.Port
	opens   bool
	after   tryID
}

type opening struct {
	Opening
	vantage *vantage
}

// Read reads a capture, which errors call by a name. One that is cut short
// gives what it has, and says so in [Capture.Notices].
func Read(stream io.Reader, name string) (*Capture, error) {
	limit, err := memoryLimit(stream)
	if err != nil {
		return nil, err
	}
	c, err := load(stream, name, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// Notices say what the user should know of the capture, and what the recorded
// session said when it found its fabric.
func (c *Capture) Notices() []string { return c.notices }

func (c *Capture) lastTry() tryID { return tryID(len(c.tries) - 1) }

// requestOf returns a copy of what a script asks.
func (c *Capture) requestOf(id scriptID) request {
	s := &c.scripts[id]
	to, m := c.messages.get(s.asked, decode.Size)
	return request{c.vantages[s.vantage], to, m}
}

// scriptOf returns the script of a request, or 0.
func (c *Capture) scriptOf(r request) scriptID { return c.byKey[r.key()] }

// outcomeOf returns a copy of what came of a try.
func (c *Capture) outcomeOf(id tryID) (o outcome) {
	t := &c.tries[id]
	o.from, o.reply = c.messages.get(t.reply, 0)
	o.ignored = t.reply != 0 && !t.fits
	if cut := c.fates[id].cut; cut != "" {
		o.cut = cutError(cut)
	}
	return o
}

// goodAnswer returns a script's last answer if that has status 0, and otherwise nil.
func (c *Capture) goodAnswer(id scriptID) decode.MAD {
	if reply := c.outcomeOf(c.scripts[id].answer).reply; reply != nil && reply.Status() == 0 {
		return reply
	}
	return nil
}

func (c *Capture) isEmpty() bool {
	return c.lastTry() == 0 && len(c.records) == 0 && len(c.listings) == 0 && len(c.openings) == 0 && len(c.refusals) == 0
}

// cutError is the recorded reason why a message is not whole.
type cutError string

func (e cutError) Error() string { return string(e) }
func (cutError) Unwrap() error   { return umad.ErrIncomplete }

// partialError marks a table that is made of other queries' records, in a capture of some name.
type partialError string

func (e partialError) Error() string {
	return fmt.Sprintf("possibly %v: %s does not have this query, and these are the records from its other answers that fit", umad.ErrIncomplete, string(e))
}

func (partialError) Unwrap() []error { return []error{umad.ErrIncomplete, ErrNotRecorded} }

// ErrNotRecorded is wrapped by the error for a request that a capture cannot answer.
var ErrNotRecorded = errors.New("not recorded")

// find returns the port that -C and -P choose.
func (c *Capture) find(adapter string, number int) (*vantage, Opening, error) {
	for _, o := range c.openings {
		if o.Adapter == adapter && o.Port == number {
			return o.vantage, o.Opening, nil
		}
	}
	for _, r := range c.refusals {
		switch {
		case r.Adapter != adapter || r.Port != number:
		case r.Mistyped:
			return nil, Opening{}, &PortError{errors.New(r.Reason)}
		default:
			return nil, Opening{}, errors.New(r.Reason)
		}
	}
	var names string
	for i, v := range c.vantages {
		port := v.states[0].Port
		if cmp.Or(adapter, port.Adapter) == port.Adapter && cmp.Or(number, port.Number) == port.Number {
			return v, Opening{}, nil
		}
		if i > 0 {
			names += ", "
		}
		names += port.Name()
	}
	if names == "" {
		return nil, Opening{}, fmt.Errorf("%s holds no MADs: its session opened no port", c.name)
	}
	return nil, Opening{}, &PortError{fmt.Errorf("%s was recorded at %s, and at no other port", c.name, names)}
}

// PortError means that a capture was not made at the port that was asked for.
type PortError struct{ error }
