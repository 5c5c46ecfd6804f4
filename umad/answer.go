package umad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"madsh/decode"
	"madsh/internal/text"
)

// maxAnswering is how many requests a service works on at once. More are dropped, as a busy agent would drop them.
const maxAnswering = 1024

// Service is a kind of request, and the function that answers it.
type Service struct {
	Class decode.Class
	// OUI is the vendor, in classes 0x30 to 0x4f.
	OUI     uint32
	Methods []decode.Method
	// Answer returns the response, which [decode.MAD.Reply] or [ReplyWithRecords] makes, or nil for silence.
	// Each request has its own goroutine, so Answer may wait, until its context ends. An error stops the server.
	Answer func(ctx context.Context, request Message) (decode.MAD, error)
}

func (s Service) claim(method decode.Method) claim {
	if !s.Class.HasOUI() {
		return claim{s.Class, 0, method}
	}
	return claim{s.Class, s.OUI, method}
}

// String names the class and the methods, as in "SA Get, GetTable".
func (s Service) String() string {
	return s.Class.String() + " " + strings.Join(text.Each(s.Methods, decode.Method.String), ", ")
}

func (s Service) check() error {
	if s.Answer == nil || len(s.Methods) == 0 {
		return errors.New("a service needs at least one method, and a function that answers")
	}
	if s.Class.HasOUI() && (s.OUI == 0 || s.OUI > 0xffffff) {
		return fmt.Errorf("class %s needs a vendor's 24-bit OUI", s.Class)
	}
	for _, method := range s.Methods {
		if decode.NewMAD(s.Class, method, 0, 0).IsResponse() {
			return fmt.Errorf("%s is a response: name the method of the request", method)
		}
	}
	return nil
}

// permitService lets only a vendor's Gets be answered freely. Even a Get of the standard classes steers a fabric:
// an SMInfo can make the master step down, and hosts connect by the SA's paths.
func (c *Client) permitService(ctx context.Context, s Service) error {
	port := c.Port()
	change := fmt.Sprintf("answer other ports' %s requests on %s", s, port.Name())
	if port.ListensAsSM {
		change += ", and set the port's IsSM bit, without which ibsim passes on no requests"
	} else if s.Class.HasOUI() && slices.Equal(s.Methods, []decode.Method{decode.MethodGet}) {
		return nil
	}
	_, err := c.Permit(ctx, change)
	return err
}

// Server is a [Service] that is being answered.
type Server struct {
	done chan struct{}
	err  error // set before done is closed
}

// Wait returns once the server has stopped and its answers are over. The error is nil if its context stopped it.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

// Answer starts to answer a service's requests to the local port. It goes on until the context ends, the service
// returns an error, or the client is closed. Anything but a Get in classes 0x30 to 0x4f needs the permission of a
// write, and on ibsim so does that. No other program on the port can have these requests until the client is closed.
func (c *Client) Answer(ctx context.Context, s Service) (*Server, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	s.Methods = slices.Compact(slices.Sorted(slices.Values(s.Methods)))
	if err := c.permitService(ctx, s); err != nil {
		return nil, err
	}
	requests := make(chan Message, maxAnswering)
	err := c.take(s, func(request Message) {
		select {
		case requests <- request:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	server := &Server{done: make(chan struct{})}
	go func() {
		defer close(server.done)
		defer c.release(s)
		server.err = c.answerAll(ctx, s, requests)
	}()
	return server, nil
}

func (c *Client) answerAll(parent context.Context, s Service, requests <-chan Message) error {
	group, ctx := errgroup.WithContext(parent)
	group.SetLimit(maxAnswering + 1) // the answers, and the loop that starts them
	group.Go(func() error {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-c.stopped:
				return c.err
			case request := <-requests:
				group.TryGo(func() error { return c.answerOne(ctx, s, request) })
			}
		}
		return nil
	})
	_ = group.Wait() // the context has the first cause, which may be the parent's
	if err := context.Cause(ctx); !errors.Is(err, context.Cause(parent)) {
		return err
	}
	return nil
}

func (c *Client) answerOne(ctx context.Context, s Service, request Message) error {
	given := request
	given.MAD = slices.Clone(request.MAD) // the function may turn it into the response
	response, err := s.Answer(ctx, given)
	if err == nil {
		err = c.reply(request, response)
	}
	if err != nil {
		return fmt.Errorf("answering %s from LID %d: %w", describe(Message{MAD: request.MAD}), request.Peer.LID, err)
	}
	return nil
}

// ReplyWithRecords returns the response to an SA request for a table. The records must be of one attribute, and
// there may be any number of them: the transport cuts the response into segments.
func ReplyWithRecords(request decode.MAD, records ...decode.View) decode.MAD {
	reply := request.Reply(0)[:decode.ClassSA.DataOffset()]
	reply.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
	reply.SetKey(0)
	reply.SetRecordStride(0)
	if len(records) > 0 {
		reply.SetRecordStride(len(records[0].Bytes()))
	}
	padded := make([]byte, reply.RecordStride())
	for _, record := range records {
		clear(padded)
		copy(padded, record.Bytes())
		reply = append(reply, padded...)
	}
	return reply
}
