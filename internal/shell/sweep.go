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

// maxProblemLines is how many problems an error spells out.
const maxProblemLines = 20

const progressEvery = 200 * time.Millisecond

func sweepCommands() []*Command {
	return slices.Concat([]*Command{discoverCommand(), linksCommand(), errorsCommand(), diffCommand(),
		smCommand(), doctorCommand()}, portStateCommands())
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

// sweep opens the fabric and surveys it. Pass the result's Problems to [Session.Incomplete].
func (c *Call) sweep(ctx context.Context, plan fabric.Plan) (*fabric.Result, error) {
	open, err := c.Open()
	if err != nil {
		return nil, err
	}
	return c.survey(ctx, open, plan)
}

// survey shows its progress, and gives the session the names that it finds.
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
	known := p != nil
	if !known {
		p = &new(topology.Fabric).Add(topology.Switch, 0, "", 0).Ports[0] // only for its keys
	}
	key := func(name string, value render.Value) render.Member {
		return render.Key(prefix+name, nullUnless(known, value))
	}
	return render.Object{
		key("name", render.String(n.Node(p.Node))), key("type", render.String(p.Node.Type.String())),
		key("node_guid", render.Hex(p.Node.GUID)), key("port_guid", render.Hex(p.EndPort().GUID)),
		key("lid", render.Int(p.EndPort().LID)), key("port", render.Int(p.Number)),
	}
}

func nullUnless(known bool, value render.Value) render.Value {
	if !known {
		return render.Null{}
	}
	return value
}

// truncateLines keeps the first lines, and counts the others.
func truncateLines(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}

// portCells are a port's name, LID and number, for a row.
func portCells(p *topology.Port, n fabric.Namer) []render.Span {
	if p == nil {
		return make([]render.Span, 3)
	}
	return []render.Span{render.Plain(n.Node(p.Node)), lidCell(p.EndPort().LID),
		render.Plain(strconv.Itoa(int(p.Number))).Right()}
}

func lidCell(lid decode.LID) render.Span {
	if lid == 0 {
		return render.Plain("-").Right()
	}
	return render.Plain(strconv.Itoa(int(lid))).Right()
}

// census sums a fabric up, as in "2 switches, 13 adapters and 20 links".
func census(f *topology.Fabric) string {
	text := render.Count(f.Count(topology.Switch), "switch") + ", " +
		render.Count(f.Count(topology.Adapter), "adapter")
	if routers := f.Count(topology.Router); routers > 0 {
		text += ", " + render.Count(routers, "router")
	}
	return text + " and " + render.Count(len(slices.Collect(f.Cables())), "link")
}

// censusFacts is [census] for programs, with each key after a prefix.
func censusFacts(prefix string, f *topology.Fabric) []render.Member {
	return []render.Member{
		render.Key(prefix+"switches", render.Int(f.Count(topology.Switch))),
		render.Key(prefix+"adapters", render.Int(f.Count(topology.Adapter))),
		render.Key(prefix+"routers", render.Int(f.Count(topology.Router))),
		render.Key(prefix+"links", render.Int(len(slices.Collect(f.Cables())))),
	}
}

// namer names nodes and ports as the session knows them.
func (s *Session) namer() fabric.Namer { return fabric.Namer{Names: s.Names} }

// Incomplete returns the error that names a sweep's problems, or nil if it had none.
func (s *Session) Incomplete(problems []fabric.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	var text strings.Builder
	text.WriteString("the result is incomplete or in doubt:")
	for _, problem := range problems[:min(len(problems), maxProblemLines)] {
		what, evidence := problem.Describe(s.namer())
		text.WriteString("\n  " + render.Printable(what+": "+evidence))
	}
	if more := len(problems) - maxProblemLines; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more, which `doctor` lists", more)
	}
	isSilent := func(p fabric.Problem) bool { return p.Kind == fabric.Silent }
	if s.Options.MKey == 0 && slices.ContainsFunc(problems, isSilent) {
		text.WriteString("\nA node is also silent if it is protected by an M_Key, which --m-key gives.")
	}
	return errors.New(text.String())
}
