package ibsim

import (
	"sync"
	"time"
)

// maxDelayed bounds the packets that wait in a delay line. More are dropped.
const maxDelayed = 1 << 16

// delayLine passes packets on in order, each a fixed time after it came.
type delayLine struct {
	delay time.Duration
	alarm *alarm

	mu      sync.Mutex
	waiting []delayedPacket
}

type delayedPacket struct {
	due time.Time
	packet
}

func newDelayLine(delay time.Duration, emit func(*packet)) (*delayLine, error) {
	alarm, err := newAlarm()
	if err != nil {
		return nil, err
	}
	d := &delayLine{delay: delay, alarm: alarm}
	go func() {
		for alarm.wait() {
			due := d.takeDue()
			for i := range due {
				emit(&due[i].packet)
			}
		}
	}()
	return d, nil
}

func (d *delayLine) add(p *packet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.waiting) == 0 {
		d.alarm.set(d.delay)
	}
	if len(d.waiting) < maxDelayed {
		d.waiting = append(d.waiting, delayedPacket{time.Now().Add(d.delay), *p})
	}
}

func (d *delayLine) takeDue() []delayedPacket {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	n := 0
	for n < len(d.waiting) && !d.waiting[n].due.After(now) {
		n++
	}
	due := d.waiting[:n]
	d.waiting = d.waiting[n:]
	if len(d.waiting) > 0 {
		d.alarm.set(d.waiting[0].due.Sub(now))
	}
	return due
}

func (d *delayLine) close() { d.alarm.close() }
