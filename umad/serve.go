package umad

import (
	"errors"

	"madsh/decode"
)

// Handler answers another port's request with a response, or with nil to stay
// silent. It runs on the client's receiving goroutine, so it must be quick.
type Handler func(request Message) decode.MAD

// Serve answers the Get requests of a class until the client is closed, or
// until Serve is called again for the class, with a nil handler to stop.
func (c *Client) Serve(class decode.Class, oui uint32, handler Handler) error {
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
	err := listener.Listen(class, oui, decode.MethodGet)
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
	if reply.MAD.Method() == decode.MethodGetResp {
		_ = c.send(reply) // to the asker, a failed send is one more lost packet
	}
}
