package textdump

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"madsh/decode"
)

const (
	// levelFrames is the level at which OpenSM dumps each MAD as it passes. A dump at any other may repeat one.
	levelFrames = "20"
	// levelFunctions ends the headings of most lines of a full log, which only trace function calls.
	levelFunctions = "] 0x10 "
	// settleTime is how long after a MAD further lines may tell more of it.
	settleTime = time.Second
	// answerTime is how long a request is held for its answer or its timeout.
	answerTime = time.Minute
	// maxEntryLines has room for the longest dump of a MAD.
	maxEntryLines = 32
	maxThreads    = 1024
)

// pattern compiles an expression when it is first used, to keep start-up quick.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var entryHeading = pattern(`([A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d) (\d{6}) \[([0-9A-F]+)\] (?:0x(\w\w) )?$`)

// entry is one message of the log. OpenSM writes each whole, so only entries interleave, and not their lines.
type entry struct {
	line          int
	time          time.Time
	thread, level string
	lines         []string
}

// madKey finds the MAD that an entry mentions again. The kernel changes the high half of a request's TID.
type madKey struct {
	class  decode.Class
	method decode.Method
	tid    uint32
}

func keyOf(m decode.MAD) madKey { return madKey{m.Class(), m.Method(), uint32(m.TID())} }

// openSMLog rebuilds MADs from opensm.log.
type openSMLog struct {
	finder *finder
	clock  logClock
	// isActive is true while lines that have no heading belong to the log.
	isActive bool
	entry    entry
	// held has the MADs that have not been handed on, and to which later entries may add.
	held map[madKey]*Dump
	// failures has, for each thread, the timeout that it is in the middle of reporting.
	failures map[string]*failure
}

// read reports whether the line was OpenSM's.
func (l *openSMLog) read(line string, number int) bool {
	heading, message, hasArrow := strings.Cut(line, "->")
	if hasArrow && l.startEntry(heading, strings.TrimSpace(message), number) {
		return true
	}
	// A paste may have lost the heading of a dump.
	startsDump := strings.HasPrefix(line, "base_ver....")
	if !l.isActive && !startsDump && !strings.HasPrefix(line, "Initial path:") {
		return false
	}
	if !l.isActive || startsDump && (len(l.entry.lines) != 1 || !isDumpTitle(l.entry.lines[0])) {
		l.endEntry()
		l.entry = entry{line: number, time: l.clock.now, level: levelFrames, lines: []string{"SMP dump:"}}
	}
	l.isActive = true
	if line != "" && len(l.entry.lines) < maxEntryLines {
		l.entry.lines = append(l.entry.lines, line)
	}
	return true
}

func (l *openSMLog) startEntry(heading, message string, number int) bool {
	if l.isActive && strings.HasSuffix(heading, levelFunctions) {
		l.endEntry()
		return true
	}
	m := entryHeading().FindStringSubmatch(heading)
	if m == nil {
		return false
	}
	l.endEntry()
	microseconds, _ := strconv.Atoi(m[2])
	l.clock.set(m[1], microseconds)
	l.isActive = true
	l.entry = entry{line: number, time: l.clock.now, thread: m[3], level: m[4], lines: append(l.entry.lines, message)}
	return true
}

func isDumpTitle(text string) bool {
	return strings.HasSuffix(text, "SMP dump:") || strings.HasSuffix(text, "SA MAD dump:")
}

func (l *openSMLog) endEntry() {
	if len(l.entry.lines) == 0 {
		return
	}
	switch first := l.entry.lines[0]; {
	case isDumpTitle(first):
		l.readDump()
	case strings.HasPrefix(first, "OpenSM "): // it has started again, and so do its TIDs
		l.endFailures()
		clear(l.held)
	case strings.Contains(first, "ERR "), strings.Contains(first, "Received "):
		l.readMessage(strings.Join(l.entry.lines, " "))
	}
	l.entry.lines = l.entry.lines[:0]
}

// finish ends a stretch of the log.
func (l *openSMLog) finish() {
	l.endEntry()
	l.endFailures()
	l.isActive = false
}

func (l *openSMLog) readDump() {
	d := parseDump(l.entry.lines[1:])
	if d == nil {
		l.finder.fragments.add(l.entry.line)
		return
	}
	d.Packet.Direction = directionAtSM(d.Packet.MAD)
	if l.entry.level == levelFrames {
		l.add(d)
		return
	}
	d = l.mention(d)
	if f := l.failures[l.entry.thread]; f != nil && !d.Packet.MAD.IsResponse() {
		f.isTold = true
		l.timeOut(d)
		l.endFailure(l.entry.thread)
	}
}

// directionAtSM tells which way a MAD went, or is zero if the MAD alone does not show that.
func directionAtSM(m decode.MAD) decode.Direction {
	const hopPointer, smInfo = 6, 0x20
	isSent := m.IsResponse()
	switch {
	case m.Class() == decode.ClassSA:
		isSent = m.IsResponse() != (m.Method()&0x7f == decode.MethodReport)
	case m.Class() != decode.ClassDirectedSMP:
	case m.AttrID() != smInfo:
		isSent = !m.IsResponse()
	case !m.IsResponse() && m[hopPointer] != 0:
		isSent = false
	default: // subnet managers ask each other
		return 0
	}
	if isSent {
		return decode.Sent
	}
	return decode.Received
}

// add takes a MAD that no entry before has mentioned.
func (l *openSMLog) add(d *Dump) {
	m := d.Packet.MAD
	d.Line = l.entry.line
	d.Packet.Time = l.entry.time
	if !d.Packet.Time.IsZero() && l.finder.count == 0 {
		l.finder.notice(fmt.Sprintf("the log has no year or time zone: it is read as starting in %s",
			d.Packet.Time.Format("2006, in MST")))
	}
	d.heldUntil = l.entry.time.Add(settleTime)
	if m.Class() == decode.ClassDirectedSMP && m.IsResponse() {
		l.joinToRequest(m)
	} else if m.Class() == decode.ClassDirectedSMP {
		d.heldUntil = l.entry.time.Add(answerTime)
	}
	l.held[keyOf(m)] = d
	l.finder.append(d)
}

// joinToRequest gives a response's request the TID that it had on the wire.
func (l *openSMLog) joinToRequest(response decode.MAD) {
	for _, method := range [...]decode.Method{decode.MethodGet, decode.MethodSet} {
		key := madKey{response.Class(), method, uint32(response.TID())}
		if request := l.held[key]; request != nil && !request.TimedOut {
			request.Packet.MAD.SetTID(response.TID())
			request.heldUntil = time.Time{}
			delete(l.held, key)
		}
	}
}

// mention takes a MAD that may have been logged already, and returns the one that stands for both.
func (l *openSMLog) mention(d *Dump) *Dump {
	earlier := l.held[keyOf(d.Packet.MAD)]
	if earlier == nil || earlier.Packet.MAD.AttrID() != d.Packet.MAD.AttrID() {
		l.add(d)
		return d
	}
	if len(d.Packet.MAD) > len(earlier.Packet.MAD) || earlier.NoData && d.Err == nil {
		earlier.Packet.MAD = d.Packet.MAD
		earlier.NoData = d.NoData
		earlier.Err = d.Err
	}
	return earlier
}

func (l *openSMLog) timeOut(d *Dump) {
	d.TimedOut = true
	d.heldUntil = l.entry.time.Add(settleTime)
}

// isHolding reports whether a later entry may yet tell more of a MAD.
func (l *openSMLog) isHolding(d *Dump) bool { return d.heldUntil.After(l.clock.now) }

func (l *openSMLog) release(d *Dump) {
	if key := keyOf(d.Packet.MAD); l.held[key] == d {
		delete(l.held, key)
	}
}
