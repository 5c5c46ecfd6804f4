package demo

import "time"

// SetClock replaces the clock by which traffic flows, and starts the scenario's traffic afresh.
func (f *Network) SetClock(clock func() time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clock = clock
	f.start = clock()
}

func (f *Network) elapsed() time.Duration { return max(0, f.clock().Sub(f.start)) }

// age is when a flow that starts now began. A scenario's own began at the start.
func (f *Network) age() time.Duration {
	if !f.running {
		return 0
	}
	return f.elapsed()
}

// flapTime is how long a flapping link stays up, and then down.
const flapTime = 3 * time.Second

// flapLater pulls or plugs the flapping link's cable, for as long as a program is attached.
func (f *Network) flapLater() {
	if f.flapping == nil || f.isFlapDue || len(f.transports) == 0 {
		return
	}
	f.isFlapDue = true
	time.AfterFunc(flapTime, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.isFlapDue = false
		f.flap(f.flapping)
		f.flapLater()
	})
}

func (f *Network) flap(p *port) {
	p.unplugged = !p.unplugged
	f.bounce(p)
	f.settle()
}

// StopClock stops the fabric's time, and returns the function that moves it on. Call it before [Network.Attach].
func (f *Network) StopClock(start time.Time) (advance func(time.Duration)) {
	now := start
	f.SetClock(func() time.Time { return now })
	flapping := f.flapping
	f.flapping = nil
	return func(by time.Duration) {
		f.change(func() {
			before := f.elapsed()
			now = now.Add(by)
			for flaps := f.elapsed()/flapTime - before/flapTime; flapping != nil && flaps > 0; flaps-- {
				f.flap(flapping)
			}
		})
	}
}
