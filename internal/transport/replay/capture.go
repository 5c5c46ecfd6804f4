// Package replay answers requests from a capture, and records sessions so that they replay exactly. It holds the
// capture's index, the player, and the notes that a recording stores beside its MADs. A recorded session's requests
// get their own answers in turn. Any other SMP is answered from the model of the fabric, and any other SA query
// from the capture's records.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/umad"
)

// Capture is a capture indexed by what its requests mean. It never changes.
type Capture struct {
	name     string
	messages store
	// attempts and histories are in order of first appearance. A large capture has a million of each, so they are
	// small and hold no pointers.
	attempts  []attempt
	histories []history
	failures  map[attemptID]failure

	byKey       map[digest]historyID
	byAttribute map[attribute][]historyID
	targets     map[digest]target

	localPorts []*localPort
	listings   []listing
	openings   []opening
	refusals   []refusalNote

	records map[decode.AttrID]*records
	// unanswered and deadEnds are the attributes and the neighbours that were only ever asked for in vain.
	unanswered map[question]bool
	deadEnds   map[*model.Port]bool

	// isSession says that the capture is a whole recording, whose requests get their answers in turn. isCut says
	// that it is read only up to a moment.
	isSession, isCut bool
	isSnapshot       bool
	// missing is what a snapshot said that it lacks.
	missing string
	// smpsPass has the LIDs that a snapshot found unroutable, and whether SMPs reach them all the same.
	smpsPass map[decode.LID]bool
	notices  []string
}

// An attemptID or a historyID is an index. The element at 0 is empty, and stands for none.
type (
	attemptID int32
	historyID int32
)

// attempt is one send of a request, and its result.
type attempt struct {
	history historyID
	// reply is 0 if none came in time.
	reply messageRef
	frame int32
	// next is the same request's next attempt, and retry is the latest attempt with this one's TID.
	next, retry attemptID
	// isValid says that a client would accept the reply as its request's answer. isFinal says that it is also
	// neither BUSY nor a redirect.
	isValid, isFinal bool
	late, isSA       bool
	// timedOut says that the capture goes on long enough to show that no reply came.
	timedOut bool
}

// failure says why an attempt's reply is incomplete, or why its request could not be sent.
type failure struct{ cut, failed string }

// history is all the attempts at one request, as a linked list.
type history struct {
	asked       messageRef
	first, last attemptID
	// answer is the last attempt that the agent itself answered.
	answer attemptID
	// nextForTarget is the next history with the same local port, destination and class.
	nextForTarget historyID
	localPort     uint16
	// hasResult is false if the request was sent, and nothing ever came back.
	hasResult bool
}

// target is what is known of one destination and class, as reached from one local port.
type target struct {
	first, last historyID
	// silences counts the different requests that never got an answer.
	silences int32
	answered bool
}

// request is a MAD with its sending port and its destination.
type request struct {
	localPort *localPort
	to        decode.Address
	mad       decode.MAD
}

// localPort is a port at which the capture was made.
type localPort struct {
	number int
	// states is the port's state over time. A port that no note describes has a single, inferred state.
	states []portState
	seenAs string
	// source is the tracker's name for the port. origin and subnet are nil if they are not known.
	source string
	origin *model.Port
	// entries has the port by which a snapshot's request for a LID entered its node.
	entries map[decode.LID]uint8
	subnet  *model.Subnet
}

type portState struct {
	umad.Port
	// after is the last attempt before it.
	after attemptID
}

type listing struct {
	adapter string
	ports   []umad.Port
	opens   bool
	after   attemptID
}

type opening struct {
	Opening
	localPort *localPort
}

// Read reads a capture. The name is used in errors. A truncated capture is read as far as it goes, and
// [Capture.Notices] says so.
func Read(stream io.Reader, name string) (*Capture, error) {
	return ReadUntil(stream, name, model.At{})
}

// ReadUntil is [Read] for the fabric as it stood at a moment.
func ReadUntil(stream io.Reader, name string, at model.At) (*Capture, error) {
	limit, err := memoryLimit(stream)
	if err != nil {
		return nil, err
	}
	c, err := load(stream, name, limit, at)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// ReadFrames is [ReadUntil] for MADs that are not in a capture file, such as those of a log. It closes the source.
func ReadFrames(source capture.Source, name string, at model.At) (*Capture, error) {
	limit, err := memoryLimit(nil)
	if err != nil {
		return nil, err
	}
	l := newLoader(name, limit, at)
	if err := l.readAll(source); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return l.Capture, nil
}

// Notices returns warnings about the capture, and the notices that the recorded session printed when it opened its
// fabric.
func (c *Capture) Notices() []string { return c.notices }

func (c *Capture) lastAttempt() attemptID { return attemptID(len(c.attempts) - 1) }

// requestOf returns a copy of a history's request.
func (c *Capture) requestOf(id historyID) request {
	s := &c.histories[id]
	to, m := c.messages.get(s.asked, decode.Size)
	return request{c.localPorts[s.localPort], to, m}
}

// historyOf returns the history of a request, or 0.
func (c *Capture) historyOf(r request) historyID { return c.byKey[r.key()] }

// outcomeOf returns a copy of an attempt's result.
func (c *Capture) outcomeOf(id attemptID) (o outcome) {
	t := &c.attempts[id]
	o.from, o.reply = c.messages.get(t.reply, 0)
	o.ignored = t.reply != 0 && !t.isValid
	if cut := c.failures[id].cut; cut != "" {
		o.cut = truncatedError(cut)
	}
	return o
}

// goodAnswer returns a history's last answer if that has status 0, and otherwise nil.
func (c *Capture) goodAnswer(id historyID) decode.MAD {
	if reply := c.outcomeOf(c.histories[id].answer).reply; reply != nil && reply.Status() == 0 {
		return reply
	}
	return nil
}

func (c *Capture) isEmpty() bool {
	return c.lastAttempt() == 0 && len(c.records)+len(c.listings)+len(c.openings)+len(c.refusals) == 0
}

// truncatedError is the recorded reason why a message is not whole.
type truncatedError string

func (e truncatedError) Error() string { return string(e) }
func (truncatedError) Unwrap() error   { return umad.ErrIncomplete }

// partialError marks a table that was assembled from other queries' records. Its value is the capture's name.
type partialError string

func (e partialError) Error() string {
	return fmt.Sprintf("possibly %v: %s does not have this query, "+
		"and these are the records from its other answers that fit", umad.ErrIncomplete, string(e))
}

func (partialError) Unwrap() []error { return []error{umad.ErrIncomplete, ErrNotRecorded} }

// ErrNotRecorded is wrapped by the error for a request that a capture cannot answer.
var ErrNotRecorded = query.ErrNotRecorded

// find returns the port that -C and -P choose.
func (c *Capture) find(adapter string, number int) (*localPort, Opening, error) {
	for _, o := range c.openings {
		if o.Adapter == adapter && o.Port == number {
			return o.localPort, o.Opening, nil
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
	var names []string
	// From a port whose node was lost there is no fabric to see, so it is the last choice.
	inReach := slices.DeleteFunc(slices.Clone(c.localPorts), func(v *localPort) bool {
		return v.origin == nil || v.origin.Owner().IsOutOfReach()
	})
	isDefault := adapter == "" && number == 0
	if isDefault && len(inReach) > 0 && c.localPorts[0].origin != nil {
		return inReach[0], Opening{}, nil
	}
	for _, v := range c.localPorts {
		port := v.states[0].Port
		if cmp.Or(adapter, port.Adapter) == port.Adapter && cmp.Or(number, port.Number) == port.Number {
			return v, Opening{}, nil
		}
		names = append(names, port.Name())
	}
	if names == nil {
		return nil, Opening{}, fmt.Errorf("%s holds no MADs: its session opened no port", c.name)
	}
	err := fmt.Errorf("%s was recorded at %s, and at no other port", c.name, strings.Join(names, ", "))
	return nil, Opening{}, &PortError{err}
}

// PortError means that a capture was not made at the port that was asked for.
type PortError struct{ error }
