package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/query"
	"madsh/internal/model/topology"
	"madsh/internal/render"
)

const (
	// mostProblems is how many problems an error spells out.
	mostProblems  = 20
	progressEvery = 200 * time.Millisecond
)

func sweepCommands() []*Command {
	return slices.Concat([]*Command{discoverCommand(), linksCommand(), errorsCommand(), diffCommand(), smCommand(), doctorCommand()}, portStateCommands())
}

// equip gives a newly opened fabric what sweeps and targets need.
func (s *Session) equip(open *Fabric) {
	open.PMA = counters.NewPMA(open.Client)
	open.Discover = func(ctx context.Context) ([]query.EndPort, error) {
		found, err := s.survey(ctx, open, fabric.Plan{})
		if err != nil {
			return nil, err
		}
		return found.Targets(), s.Incomplete(found.Problems)
	}
}

// Discover opens the fabric and walks it, with progress on a terminal, and
// teaches the session its names. Pass its Problems to [Session.Incomplete].
func (s *Session) Discover(ctx context.Context) (*Fabric, *fabric.Result, error) {
	return s.Survey(ctx, fabric.Plan{})
}

// Survey is [Session.Discover], and what else a plan asks for.
func (s *Session) Survey(ctx context.Context, plan fabric.Plan) (*Fabric, *fabric.Result, error) {
	open, err := s.Open()
	if err != nil {
		return nil, nil, err
	}
	found, err := s.survey(ctx, open, plan)
	return open, found, err
}

func (s *Session) survey(ctx context.Context, open *Fabric, plan fabric.Plan) (*fabric.Result, error) {
	progress, stop := s.showingProgress()
	defer stop()
	found, err := fabric.Survey(ctx, open.Client, plan, progress)
	if err != nil {
		return nil, err
	}
	found.Teach(s.Names)
	return found, nil
}

// showingProgress returns where a sweep reports, and the function that ends the
// display. A sweep that is over at once shows nothing, and one that waits for a
// silent node shows the seconds passing.
func (s *Session) showingProgress() (_ fabric.Progress, stop func()) {
	if !s.StderrIsTerminal {
		return nil, func() {}
	}
	var latest atomic.Pointer[string]
	latest.Store(new("asking the local node"))
	start := time.Now()
	ticker := time.NewTicker(progressEvery)
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for {
			select {
			case <-ticker.C:
				s.Progress(fmt.Sprintf("%s (%d s)", *latest.Load(), time.Since(start)/time.Second))
			case <-done:
				return
			}
		}
	})
	report := func(stage string, done, total int) {
		text := stage + ": " + render.Grouped(uint64(done))
		if total > 0 {
			text += " of " + render.Grouped(uint64(total))
		}
		latest.Store(&text)
	}
	return report, func() {
		ticker.Stop()
		close(done)
		showing.Wait()
		s.Progress("")
	}
}

// portObject names a port for programs, with each key after a prefix.
func portObject(prefix string, p *topology.Port, n fabric.Namer) render.Object {
	var name, kind, node, guid, lid, number render.Value = render.Null{}, render.Null{}, render.Null{}, render.Null{}, render.Null{}, render.Null{}
	if p != nil {
		name = render.String(n.Node(p.Node))
		kind = render.String(p.Node.Type.String())
		node = render.Hex(p.Node.GUID)
		guid = render.Hex(p.EndPort().GUID)
		lid = render.Int(p.EndPort().LID)
		number = render.Int(p.Number)
	}
	return render.Object{
		render.Key(prefix+"name", name), render.Key(prefix+"type", kind), render.Key(prefix+"node_guid", node),
		render.Key(prefix+"port_guid", guid), render.Key(prefix+"lid", lid), render.Key(prefix+"port", number),
	}
}

// portCells are a port's name, LID and number, for a row.
func portCells(p *topology.Port, n fabric.Namer) []render.Span {
	if p == nil {
		return make([]render.Span, 3)
	}
	return []render.Span{render.Plain(n.Node(p.Node)), lidCell(p.EndPort().LID), render.Plain(strconv.Itoa(int(p.Number))).Right()}
}

func lidCell(lid decode.LID) render.Span {
	if lid == 0 {
		return render.Plain("-").Right()
	}
	return render.Plain(strconv.Itoa(int(lid))).Right()
}

// census sums a fabric up, as in "2 switches, 13 adapters and 20 links".
func census(f *topology.Fabric) string {
	text := render.Count(f.Count(topology.Switch), "switch") + ", " + render.Count(f.Count(topology.Adapter), "adapter")
	if routers := f.Count(topology.Router); routers > 0 {
		text += ", " + render.Count(routers, "router")
	}
	cables := 0
	for range f.Cables() {
		cables++
	}
	return text + " and " + render.Count(cables, "link")
}

func (s *Session) namer() fabric.Namer { return fabric.Namer{Names: s.Names} }

// Incomplete returns the error that names a sweep's problems, or nil if it had none.
func (s *Session) Incomplete(problems []fabric.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	var text strings.Builder
	text.WriteString("the result is incomplete or in doubt:")
	for _, problem := range problems[:min(len(problems), mostProblems)] {
		what, evidence := problem.Describe(s.namer())
		text.WriteString("\n  " + render.Printable(what+": "+evidence))
	}
	if more := len(problems) - mostProblems; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more, which `doctor` lists", more)
	}
	if s.Options.MKey == 0 && slices.ContainsFunc(problems, func(p fabric.Problem) bool { return p.Kind == fabric.Silent }) {
		text.WriteString("\nA node is also silent if it is protected by an M_Key, which --m-key gives.")
	}
	return errors.New(text.String())
}
