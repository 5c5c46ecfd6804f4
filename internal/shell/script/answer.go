package script

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.starlark.net/starlark"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/umad"
)

// answeringPorts shares a client among the answers on one port, since ibsim gives a node's requests to one client.
// The last of them closes it, which gives the requests up.
type answeringPorts struct {
	mu   sync.Mutex
	open map[shell.Location]*answeringPort
}

type answeringPort struct {
	client *umad.Client
	users  int
}

func (p *answeringPorts) use(ctx context.Context, s *shell.Session, at shell.Location) (*umad.Client, func(), error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	port := p.open[at]
	if port == nil {
		client, err := s.OpenClient(ctx, at)
		if err != nil {
			return nil, nil, err
		}
		port = &answeringPort{client: client}
		p.open[at] = port
	}
	port.client.SetOptions(s.ClientOptions())
	port.users++
	return port.client, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		port.users--
		if port.users == 0 {
			delete(p.open, at)
			_ = port.client.Close() // nothing is left to flush
		}
	}, nil
}

func parseClass(value starlark.Value) (decode.Class, error) {
	word, err := spell(value, shell.Word, false)
	if err != nil {
		return 0, fmt.Errorf("the class %w", err)
	}
	return request.ParseClass(word)
}

// parseMethods reads one method or a list of them, by name or number.
func parseMethods(value starlark.Value) ([]decode.Method, error) {
	words, err := spell(value, shell.Word, false)
	if err != nil {
		return nil, fmt.Errorf("the method %w", err)
	}
	var methods []decode.Method
	for word := range strings.SplitSeq(words, ",") {
		method, isNamed := text.CodeNamed[decode.Method](word)
		if n, err := text.ParseUint(word); err == nil && n < 256 {
			method = decode.Method(n)
		} else if !isNamed {
			return nil, shell.Usagef("there is no method %q%s", word, text.Hint(word, text.CodeNames[decode.Method]()))
		}
		methods = append(methods, method)
	}
	return methods, nil
}

func builtinAnswer(c call) (starlark.Value, error) {
	var class, methods starlark.Value
	var function starlark.Callable
	var service umad.Service
	at := c.session.Options.Location
	err := c.unpack("class_", &class, "method", &methods, "function", &function,
		"oui?", &service.OUI, "adapter?", &at.Adapter, "port?", &at.Port)
	if err != nil {
		return nil, err
	}
	if service.Class, err = parseClass(class); err != nil {
		return nil, err
	}
	if service.Methods, err = parseMethods(methods); err != nil {
		return nil, err
	}
	if at.Fabric == "replay" {
		return nil, shell.Usagef("in a replay no other port asks anything: override() changes a node's answers")
	}
	r := c.newResponder("answer to " + service.String())
	service.Answer = func(ctx context.Context, m umad.Message) (reply decode.MAD, err error) {
		defer r.handled.Add(1)
		sender := render.Object{render.Key("from_lid", render.Int(m.Peer.LID))}
		err = r.ask(ctx, function, m.MAD, sender, func(j *job, value starlark.Value) (err error) {
			reply, err = j.response(m.MAD, value)
			return err
		})
		return reply, err
	}
	c.waiting(func() { err = r.serve(at, service) })
	if err != nil {
		r.cancel()
		return nil, err
	}
	return r, nil
}

// closeGrace is how long a stopped responder's port stays open for the answers that are on their way out.
const closeGrace = 100 * time.Millisecond

func (r *responder) serve(at shell.Location, service umad.Service) error {
	client, release, err := r.owner.answering.use(r.owner.ctx, r.owner.session, at)
	if err != nil {
		return err
	}
	keep := context.AfterFunc(r.owner.ctx, r.cancel) // Ctrl-C ends the question about permission
	defer keep()
	server, err := client.Answer(r.ctx, service)
	if err != nil {
		release()
		return err
	}
	ended := make(chan struct{})
	r.release = func() {
		// The server cannot end while its own function is the one that stops it.
		select {
		case <-ended:
		case <-time.After(closeGrace):
		}
		release()
	}
	r.owner.session.Jobs.Add(r)
	go func() {
		err := server.Wait()
		close(ended)
		if err != nil {
			r.fail(err)
		}
	}()
	return nil
}
