package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/keys"
	"madsh/internal/fabric/parallel"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
)

// MaxProblemLines is how many problems an error spells out.
const MaxProblemLines = 20

const progressEvery = 200 * time.Millisecond

// equip gives a newly opened fabric what sweeps and targets need.
func (s *Session) equip(open *Fabric) {
	open.PMA = counters.NewPMA(open.Client)
	open.Discover = func(ctx context.Context) ([]query.EndPort, error) {
		found, err := s.Survey(ctx, open, fabric.Plan{})
		if err != nil {
			return nil, err
		}
		return found.Targets(), s.Incomplete(found.Problems)
	}
}

// Survey shows its progress, and gives the session the names that it finds.
func (s *Session) Survey(ctx context.Context, open *Fabric, plan fabric.Plan) (*fabric.Result, error) {
	progress, stop := s.ShowProgress()
	defer stop()
	found, err := fabric.Survey(ctx, open.Client, plan, progress)
	if err != nil {
		return nil, err
	}
	found.Teach(s.Names)
	return found, nil
}

// ShowProgress returns where a sweep reports, and the function that ends the
// display. A sweep that is over at once shows nothing. While it waits for a
// silent node, the line is [Session.showWait]'s.
func (s *Session) ShowProgress() (_ fabric.Progress, stop func()) {
	var latest atomic.Pointer[string]
	latest.Store(new("asking the local node"))
	start := time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() {
		for parallel.Sleep(ctx, progressEvery) {
			if !s.isWaiting.Load() {
				s.Progress(fmt.Sprintf("%s (%d s)", *latest.Load(), time.Since(start)/time.Second))
			}
		}
	})
	report := func(stage string, done, total int) {
		text := stage + ": " + render.Grouped(done)
		if total > 0 {
			text += " of " + render.Grouped(total)
		}
		latest.Store(&text)
	}
	return report, func() {
		cancel()
		showing.Wait()
		s.Progress("")
	}
}

// Namer names nodes and ports as the session knows them.
func (s *Session) Namer() fabric.Namer { return fabric.Namer{Names: s.Names} }

// Incomplete returns the error that names a sweep's problems, or nil if it had none.
func (s *Session) Incomplete(problems []fabric.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	var text strings.Builder
	text.WriteString("the result is incomplete or in doubt:")
	if unknown := fabric.Unrecorded(problems, s.Namer()); unknown != "" {
		text.WriteString("\n  " + render.Printable(unknown))
		problems = slices.DeleteFunc(slices.Clone(problems), fabric.Problem.IsUnrecorded)
	}
	for _, problem := range problems[:min(len(problems), MaxProblemLines)] {
		what, evidence := problem.Describe(s.Namer())
		text.WriteString("\n  " + render.Printable(what+": "+evidence))
	}
	if more := len(problems) - MaxProblemLines; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more, which `doctor` lists", more)
	}
	isSilent := func(p fabric.Problem) bool { return p.Kind == fabric.Silent }
	if slices.ContainsFunc(problems, fabric.Problem.IsKeyRefused) {
		text.WriteString("\n" + keys.Advice)
	} else if s.Options.MKey == 0 && s.keyDir == nil && slices.ContainsFunc(problems, isSilent) {
		text.WriteString("\nA node is also silent if it is protected by an M_Key, which --m-key gives.")
	}
	return errors.New(text.String())
}
