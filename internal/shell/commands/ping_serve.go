package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/ping"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/umad"
)

// pingEvent is a request that the server answered.
type pingEvent struct {
	port string
	from decode.LID
}

// stopPingServer ends the server in the background, and reports whether there was one.
func stopPingServer(c *shell.Call) bool {
	server, ok := shell.FindJob[*ping.Server](&c.Jobs)
	if ok {
		c.Jobs.Remove(server)
		_ = server.Stop() // nothing is left to flush
	}
	return ok
}

func servePing(ctx context.Context, c *shell.Call) error {
	if c.IsPrinted() && pingBackgroundFlag.Get(c) && !c.InShell {
		return shell.Usagef("--background is for the shell and scripts: here madsh would exit, and the server with it")
	}
	if stopPingServer(c) {
		c.Notice("this replaces the ping server in the background")
	}
	fabric, ports, err := pingPorts(ctx, c)
	if err != nil {
		return err
	}
	server := &ping.Server{}
	events := make(chan pingEvent, 256)
	if pingBackgroundFlag.Get(c) {
		events = nil
	} else {
		defer server.Stop() //nolint:errcheck // nothing is left to flush
	}
	var failures []error
	var listening []umad.Port
	for _, port := range ports {
		if err := listenForPings(c, server, fabric, port, events); err != nil {
			failures = append(failures, fmt.Errorf("cannot listen on %s: %w", port.Name(), err))
			continue
		}
		listening = append(listening, port)
	}
	if pingBackgroundFlag.Get(c) && len(listening) > 0 {
		c.Jobs.Add(server)
	}
	// A script goes on at the first item, so every port must be ready by then.
	for _, port := range listening {
		if err := c.Emit(listeningItem{port}); err != nil {
			return err
		}
	}
	if pingBackgroundFlag.Get(c) || len(listening) == 0 {
		return errors.Join(failures...)
	}
	return reportPings(ctx, c, server, events, failures)
}

// pingPorts returns the InfiniBand ports that -C and -P allow. One that is not
// active is among them, so that it answers when its link comes up.
func pingPorts(ctx context.Context, c *shell.Call) (*shell.Fabric, []umad.Port, error) {
	place := c.Options.Location
	fabric, err := c.Locate(ctx, place)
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

func listenForPings(
	c *shell.Call, server *ping.Server, fabric *shell.Fabric, port umad.Port, events chan<- pingEvent,
) error {
	adapter := port.Adapter
	host, _ := os.Hostname() // an answer with no name is still an answer
	if fabric.Demo != nil {
		adapter = c.Options.Adapter
		host = port.Adapter
	}
	transport, err := fabric.Attach(adapter, port.Number)
	if err != nil {
		return err
	}
	return server.Listen(c.NewClient(transport), host, func(from decode.LID) {
		select {
		case events <- pingEvent{port.Name(), from}:
		default: // A slow terminal must not slow the answers.
		}
	})
}

// reportPings runs until Ctrl-C, or until no port is left.
func reportPings(
	ctx context.Context, c *shell.Call, server *ping.Server, events <-chan pingEvent, failures []error,
) error {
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
				return &shell.Exit{Status: shell.StatusFailed}
			}
			return nil
		case event := <-events:
			if pingQuietFlag.Get(c) {
				continue
			}
			if err := emitNow(c, event); err != nil {
				return err
			}
		case <-check.C:
			failures, left := server.DropFailed()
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
		render.Key("event", render.String(event)), render.Key("port", render.String(port)),
		render.Key("lid", render.Int(lid)), render.Key("state", state),
	}
}

func (a pingEvent) Data() render.Object { return serverData("ping", a.port, a.from, render.Null{}) }

func (a pingEvent) Text(p *render.Printer) { p.Linef("%s: ping from LID %s", a.port, p.LID(a.from)) }

type listeningItem struct{ umad.Port }

func (i listeningItem) Data() render.Object {
	return serverData("listening", i.Name(), i.LID, render.String(i.State.String()))
}

func (i listeningItem) Text(p *render.Printer) {
	if i.State != umad.PortActive {
		line := render.Plainf("%s is %s: it will answer once it is active", i.Name(), whyNotActive(i.Port))
		p.Line(line.As(render.Warning))
		return
	}
	p.Linef("Listening on %s (LID %d)", i.Name(), i.LID)
}
