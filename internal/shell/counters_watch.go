package shell

import (
	"context"
	"errors"
	"fmt"
	"time"

	"madsh/internal/fabric/counters"
	"madsh/internal/render"
)

// A watch finds its ports again when a link or a LID changes. It also does so after
// these times, for what no round shows, such as a new name or a silent node's return.
const findAgainAfter, findFailedAfter = 5 * time.Minute, 30 * time.Second

// watch reads the ports again and again. What fails is told once, and makes the exit status 1.
func (c *counting) watch(ctx context.Context) error {
	if c.kept != nil && !c.Given("count") {
		*c.kept, c.kept = Results{Shape: Nothing}, nil // it has no end, so the shell cannot keep it
	}
	var told string
	var outcome error
	var failing bool
	next := time.Now()
	interval := c.Duration("watch")
	isMetrics := c.uses("prometheus")
	for round, shown := 0, 0; !c.Given("count") || shown < c.Int("count"); round++ {
		select {
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
			return outcome
		}
		next = next.Add(interval)
		if next.Before(time.Now()) {
			next = time.Now().Add(interval) // a late round does not hurry the next
		}
		if round > 0 {
			c.refresh(ctx, failing)
		}
		samples, err := c.read(ctx)
		if ctx.Err() != nil {
			return outcome
		} else if samples == nil {
			return err
		}
		// A port that has left is no reason to search again: the link that brings it back is seen.
		failing = err != nil || c.failures(samples) != nil
		samples = append(samples, c.roster.Absent(samples)...)
		if !isMetrics {
			c.meter.Measure(samples)
		}
		if round > 0 || isMetrics {
			shown++
			if err := c.showRound(samples); err != nil {
				return err
			}
		}
		if failure := errors.Join(err, c.failures(samples)); failure == nil {
			told = ""
		} else if outcome = errors.New("some intervals were incomplete"); failure.Error() != told || c.Color() {
			told = failure.Error() // a terminal's page was cleared, so it is told again there
			c.Notice("%s", told)
		}
	}
	return outcome
}

// refresh brings the links' states up to date, and finds the ports again if that is due.
func (c *counting) refresh(ctx context.Context, failing bool) {
	if c.agents == nil {
		return
	}
	age := time.Since(c.found)
	changed := c.agents.Recheck(ctx)
	if !changed && age <= findAgainAfter && (!failing || age <= findFailedAfter) {
		return
	}
	if err := c.findPorts(ctx); err != nil {
		c.missing = fmt.Errorf("going on with the ports as they were found before: %w", err)
	}
}

func (c *counting) showRound(samples []counters.Sample) error {
	if !c.uses("prometheus") {
		now := time.Now()
		_ = c.Note(func(p *render.Printer) { // a failed write shows again below
			p.ClearScreen()
			p.Line(render.Plainf("%s, every %s", now.Format(time.TimeOnly), c.Duration("watch")).As(render.Faint))
		})
	}
	if err := c.show(samples); err != nil {
		return err
	}
	return c.Flush()
}
