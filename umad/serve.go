package umad

import (
	"context"
	"errors"
	"fmt"

	"madsh/decode"
)

// Handler answers another port's request with a response, or with nil to stay
// silent. It runs on the client's receiving goroutine, so it must be quick.
type Handler func(request Message) decode.MAD

// Serve answers the Get requests of a class until the client is closed, or
// until Serve is called again for the class, with a nil handler to stop. It needs
// permission as [Client.Answer] does, which takes other methods and slow handlers too.
func (c *Client) Serve(class decode.Class, oui uint32, handler Handler) error {
	service := Service{Class: class, OUI: oui, Methods: []decode.Method{decode.MethodGet}}
	if handler == nil {
		c.release(service)
		return nil
	}
	if err := c.permitService(context.Background(), service); err != nil {
		return err
	}
	c.release(service)
	return c.take(service, c.replying(handler))
}

// AcceptReports acknowledges each Report that the SA sends to the port, and gives it to take, which must be quick.
// An acknowledgement is a write, and needs permission. Only one program on a port can have Reports, and the client
// has them until it is closed.
func (c *Client) AcceptReports(ctx context.Context, take func(report Message)) error {
	if _, err := c.Permit(ctx, "acknowledge the SA's Reports"); err != nil {
		return err
	}
	service := Service{Class: decode.ClassSA, Methods: []decode.Method{decode.MethodReport}}
	c.release(service)
	return c.take(service, c.replying(func(report Message) decode.MAD {
		take(report)
		return report.MAD.Reply(0)
	}))
}

func (c *Client) replying(handler Handler) func(Message) {
	return func(request Message) {
		_ = c.reply(request, handler(request)) // to the asker, a failed send is one more lost packet
	}
}

// take gives a service's requests to a receiver, and claims those that the transport does not yet deliver.
func (c *Client) take(s Service, receiver func(Message)) error {
	listener, ok := c.transport.(Listener)
	if !ok {
		return errors.New("this transport cannot receive other ports' requests")
	}
	var unclaimed []decode.Method
	c.mu.Lock()
	for _, method := range s.Methods {
		current, claimed := c.receivers[s.claim(method)]
		if current != nil {
			c.mu.Unlock()
			return fmt.Errorf("this program already answers %s %s: stop that first", s.Class, method)
		}
		if !claimed {
			unclaimed = append(unclaimed, method)
		}
	}
	for _, method := range s.Methods {
		c.receivers[s.claim(method)] = receiver
	}
	c.mu.Unlock()
	if len(unclaimed) == 0 {
		return nil
	}
	err := listener.Listen(s.Class, s.OUI, unclaimed...)
	if err != nil {
		c.release(s)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, method := range unclaimed {
			delete(c.receivers, s.claim(method))
		}
	}
	return err
}

// release leaves a service's requests unanswered. The transport keeps its claim on them until it is closed.
func (c *Client) release(s Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, method := range s.Methods {
		if c.receivers[s.claim(method)] != nil {
			c.receivers[s.claim(method)] = nil
		}
	}
}

func (c *Client) answer(request Message) {
	c.mu.Lock()
	receiver := c.receivers[claim{request.MAD.Class(), request.MAD.OUI(), request.MAD.Method()}]
	c.mu.Unlock()
	if receiver != nil {
		receiver(request)
	}
}

// reply sends a response to the port that asked, or nothing if it is nil.
func (c *Client) reply(request Message, response decode.MAD) error {
	if response == nil {
		return nil
	}
	// Anything but the request's own response would go round the write gate.
	want := request.MAD.Method().Response()
	if len(response) < decode.HeaderSize || response.Class() != request.MAD.Class() || response.Method() != want {
		return fmt.Errorf("the answer must be a %s of class %s, with a whole header", want, request.MAD.Class())
	}
	reply := request
	reply.QKey = decode.ManagementQKey
	reply.Timeout = 0
	reply.MAD = response
	return c.send(reply)
}
