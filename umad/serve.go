package umad

import (
	"context"
	"errors"

	"madsh/decode"
)

// Handler answers another port's request with a response, or with nil to stay
// silent. It runs on the client's receiving goroutine, so it must be quick.
type Handler func(request Message) decode.MAD

// Serve answers the Get requests of a class until the client is closed, or
// until Serve is called again for the class, with a nil handler to stop.
func (c *Client) Serve(class decode.Class, oui uint32, handler Handler) error {
	return c.serve(class, oui, decode.MethodGet, handler)
}

// AcceptReports acknowledges each Report that the SA sends to the port, and gives it to take, which must be quick.
// An acknowledgement is a write, and needs permission. Only one program on a port can have Reports, and the client
// has them until it is closed.
func (c *Client) AcceptReports(ctx context.Context, take func(report Message)) error {
	if _, err := c.Permit(ctx, "acknowledge the SA's Reports"); err != nil {
		return err
	}
	return c.serve(decode.ClassSA, 0, decode.MethodReport, func(report Message) decode.MAD {
		if report.MAD.Method() != decode.MethodReport {
			return nil
		}
		take(report)
		return report.MAD.Reply(0)
	})
}

func (c *Client) serve(class decode.Class, oui uint32, method decode.Method, handler Handler) error {
	listener, ok := c.transport.(Listener)
	if !ok {
		return errors.New("this transport cannot receive other ports' requests")
	}
	c.mu.Lock()
	if c.handlers == nil {
		c.handlers = map[decode.Class]Handler{}
	}
	_, listening := c.handlers[class]
	c.handlers[class] = handler
	c.mu.Unlock()
	if listening {
		return nil
	}
	err := listener.Listen(class, oui, method)
	if err != nil {
		c.mu.Lock()
		delete(c.handlers, class)
		c.mu.Unlock()
	}
	return err
}

func (c *Client) answer(request Message) {
	c.mu.Lock()
	handler := c.handlers[request.MAD.Class()]
	c.mu.Unlock()
	if handler == nil {
		return
	}
	reply := request
	reply.QKey = decode.ManagementQKey
	reply.Timeout = 0
	// Anything but a response would go round the write gate.
	reply.MAD = handler(request)
	isAcknowledgement := request.MAD.Method() == decode.MethodReport && reply.MAD.Method() == decode.MethodReportResp
	if reply.MAD.Method() == decode.MethodGetResp || isAcknowledgement {
		_ = c.send(reply) // to the asker, a failed send is one more lost packet
	}
}
