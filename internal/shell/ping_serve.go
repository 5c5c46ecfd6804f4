package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"madsh/decode"
	"madsh/internal/render"
	"madsh/umad"
)

// pingServer answers on some ports, each through a client of its own.
type pingServer struct {
	mu      sync.Mutex
	clients []*umad.Client
}

// stop reports whether the server was running.
func (s *pingServer) stop() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := len(s.clients) > 0
	for _, client := range s.clients {
		_ = client.Close() // nothing is left to flush
	}
	s.clients = nil
	return running
}

func (s *pingServer) add(client *umad.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = append(s.clients, client)
}

// dropFailed forgets the ports that have stopped working, and returns why they did.
func (s *pingServer) dropFailed() (failures []error, left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = slices.DeleteFunc(s.clients, func(client *umad.Client) bool {
		if client.Err() == nil {
			return false
		}
		failures = append(failures, fmt.Errorf("no longer listening on %s: %w", client.Port().Name(), client.Err()))
		_ = client.Close() // it has already failed
		return true
	})
	return failures, len(s.clients)
}

// pingAsked is a request that the server answered.
type pingAsked struct {
	port string
	from decode.LID
}

func servePing(ctx context.Context, c *Call) error {
	if _, printing := c.Sink.(*render.Output); printing && c.On("background") && !c.InShell {
		return Usagef("--background is for the shell and scripts: here madsh would exit, and the server with it")
	}
	if c.pingServer.stop() {
		c.Notice("this replaces the ping server in the background")
	}
	fabric, ports, err := c.pingPorts()
	if err != nil {
		return err
	}
	server := &pingServer{}
	asked := make(chan pingAsked, 256)
	if c.On("background") {
		server = &c.pingServer
		asked = nil
	} else {
		defer server.stop()
	}
	var failures []error
	var listening []umad.Port
	for _, port := range ports {
		client, err := c.listenForPings(fabric, port, asked)
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot listen on %s: %w", port.Name(), err))
			continue
		}
		server.add(client)
		listening = append(listening, port)
	}
	// A script goes on at the first item, so every port must be ready by then.
	for _, port := range listening {
		if err := c.Emit(listeningItem{port}); err != nil {
			return err
		}
	}
	if c.On("background") || len(listening) == 0 {
		return errors.Join(failures...)
	}
	return c.reportPings(ctx, server, asked, failures)
}

// pingPorts returns the InfiniBand ports that -C and -P allow. One that is not
// active is among them, so that it answers when its link comes up.
func (c *Call) pingPorts() (*Fabric, []umad.Port, error) {
	place := c.Options.Place
	fabric, err := c.locate(place)
	if err != nil {
		return nil, nil, err
	}
	ports, err := fabric.Ports()
	switch {
	case len(ports) == 0 && err != nil:
		return nil, nil, err
	case len(ports) == 0:
		return nil, nil, umad.ErrNoAdapter
	}
	ports = slices.DeleteFunc(ports, func(p umad.Port) bool {
		otherAdapter := fabric.Demo == nil && place.Adapter != "" && p.Adapter != place.Adapter
		return p.Ethernet || p.SMPOnly || otherAdapter || place.Port != 0 && p.Number != place.Port
	})
	if len(ports) == 0 {
		return nil, nil, errors.New("there is no such InfiniBand port to listen on: `ports` lists the local ports")
	}
	return fabric, ports, nil
}

func (c *Call) listenForPings(fabric *Fabric, port umad.Port, asked chan<- pingAsked) (*umad.Client, error) {
	adapter := port.Adapter
	host, _ := os.Hostname() // an answer with no name is still an answer
	if fabric.Demo != nil {
		adapter = c.Options.Adapter
		host = port.Adapter
	}
	transport, err := fabric.Attach(adapter, port.Number)
	if err != nil {
		return nil, err
	}
	client := c.NewClient(transport)
	attribute := pingAttribute()
	err = client.Serve(decode.ClassPing, attribute.NewMAD(decode.MethodGet, 0).OUI(), func(request umad.Message) decode.MAD {
		select {
		case asked <- pingAsked{port.Name(), request.Peer.LID}:
		default: // A slow terminal must not slow the answers.
		}
		reply := request.MAD.Reply(0)[:decode.Size]
		reply.SetRMPP(decode.RMPP{})
		text := reply.Data()
		clear(text)
		copy(text[:len(text)-1], host) // ibping needs the NUL
		return reply
	})
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

// reportPings runs until Ctrl-C, or until no port is left.
func (c *Call) reportPings(ctx context.Context, server *pingServer, asked <-chan pingAsked, failures []error) error {
	for _, failure := range failures {
		c.Notice("%v", failure)
	}
	incomplete := len(failures) > 0
	c.Notice("answering pings until Ctrl-C")
	check := time.NewTicker(time.Second)
	defer check.Stop()
	for {
		select {
		case <-ctx.Done():
			if incomplete {
				return &Exit{Status: StatusFailed}
			}
			return nil
		case ping := <-asked:
			if c.On("quiet") {
				continue
			}
			if err := errors.Join(c.Emit(ping), c.Flush()); err != nil {
				return err
			}
		case <-check.C:
			failures, left := server.dropFailed()
			if left == 0 {
				return errors.Join(failures...)
			}
			for _, failure := range failures {
				incomplete = true
				c.Notice("%v", failure)
			}
		}
	}
}

func serverData(event, port string, lid decode.LID, state render.Value) render.Object {
	return render.Object{
		render.Key("event", render.String(event)), render.Key("port", render.String(port)), render.Key("lid", render.Int(lid)), render.Key("state", state),
	}
}

func (a pingAsked) Data() render.Object { return serverData("ping", a.port, a.from, render.Null{}) }

func (a pingAsked) Text(p *render.Printer) { p.Linef("%s: ping from LID %s", a.port, p.LID(a.from)) }

type listeningItem struct{ umad.Port }

func (i listeningItem) Data() render.Object {
	return serverData("listening", i.Name(), i.LID, render.String(i.State.String()))
}

func (i listeningItem) Text(p *render.Printer) {
	if i.State != umad.PortActive {
		p.Line(render.Plainf("%s is %s: it will answer once it is active", i.Name(), whyNotActive(i.Port)).As(render.Warning))
		return
	}
	p.Linef("Listening on %s (LID %d)", i.Name(), i.LID)
}
