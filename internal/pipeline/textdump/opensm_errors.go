package textdump

import (
	"encoding/binary"
	"strings"

	"madsh/decode"
)

var (
	sendFailed = pattern(`ERR 541[01]: .*completed with error(?: \((\w+)\))?`)
	failedMAD  = pattern(`(?:Class 0x(\w+), )?Method 0x(\w+), Attr 0x(\w+), TID 0x(\w+)(?:, LID (\d+))?`)
	failedPath = pattern(`Received SMP on a \d+ hop path: Initial path = ([\d,]+), Return path`)
	timedOut   = pattern(`ERR (3113|1A06): MAD completed in error \(IB_TIMEOUT\)`)
	refused    = pattern(`ERR 3111: Received MAD with error status = 0x(\w+)`)
	namedSMP   = pattern(`Subn(Get|Set|GetResp)\((\w+)\), attr_mod 0x(\w+), TID 0x(\w+)`)
	bothPaths  = pattern(`Initial path: ([\d,]+) +Return path: +([\d,]+)`)
	trapNotice = pattern(`Generic Notice type:(\d+) num:(\d+) .*Producer:(\d+) .*from LID:(\d+).* TID:0x(\w{16})`)
)

// smpAttributes has OpenSM's names for the attributes of SMPs.
var smpAttributes = map[string]decode.AttrID{
	"Notice": 0x02, "NodeDescription": 0x10, "NodeInfo": 0x11, "SwitchInfo": 0x12, "GUIDInfo": 0x14, "PortInfo": 0x15,
	"P_KeyTable": 0x16, "SLtoVLMappingTable": 0x17, "VLArbitrationTable": 0x18, "LinearForwardingTable": 0x19,
	"RandomForwardingTable": 0x1a, "MulticastForwardingTable": 0x1b, "SMInfo": 0x20, "MLNXExtendedPortInfo": 0xff90,
}

// failure is a timeout, which OpenSM reports in up to four entries of one thread: the attribute's number
// (ERR 5411), the route, the modifier (ERR 3113), and a dump.
type failure struct {
	line  int
	attr  decode.AttrID
	tid   decode.TID
	route decode.Route
	// isTold is true once a MAD stands for it, and isNamed once its last error line has been read.
	isTold, isNamed bool
}

func (l *openSMLog) readMessage(text string) {
	if m := sendFailed().FindStringSubmatch(text); m != nil {
		l.endFailure(l.entry.thread)
		if m[1] == "IB_TIMEOUT" {
			l.readSendFailure(text)
		}
	} else if m := failedPath().FindStringSubmatch(text); m != nil {
		if f := l.failures[l.entry.thread]; f != nil && !f.isNamed && f.route == nil {
			f.route = new(numbers).path(m[1])
		}
	} else if timedOut().MatchString(text) {
		l.readTimeout(text)
	} else if m := trapNotice().FindStringSubmatch(text); m != nil {
		l.readTrap(m)
	} else if strings.Contains(text, "ERR 31") && !strings.Contains(text, "ERR 3119") &&
		!strings.Contains(text, "ERR 3120") {
		// A dump that follows is of this error's MAD.
		l.endFailure(l.entry.thread)
		l.readRefusal(text)
	}
}

func (l *openSMLog) startFailure() *failure {
	l.endFailure(l.entry.thread)
	if len(l.failures) == maxThreads {
		l.endFailures()
	}
	f := &failure{line: l.entry.line}
	l.failures[l.entry.thread] = f
	return f
}

func (l *openSMLog) endFailure(thread string) {
	if f := l.failures[thread]; f != nil && !f.isTold {
		l.finder.timeouts.add(f.line)
	}
	delete(l.failures, thread)
}

func (l *openSMLog) endFailures() {
	for thread := range l.failures {
		l.endFailure(thread)
	}
}

// readSendFailure reads ERR 5410, for a MAD that was sent to a LID, or ERR 5411.
func (l *openSMLog) readSendFailure(text string) {
	f := l.startFailure()
	m := failedMAD().FindStringSubmatch(text)
	if m == nil {
		return
	}
	var n numbers
	method := decode.Method(n.hex(m[2], 8))
	attr := decode.AttrID(n.hex(m[3], 16))
	tid := decode.TID(n.hex(m[4], 64))
	if n.isBad {
		return
	}
	f.attr = attr
	f.tid = tid
	if m[1] == "" {
		if d := l.held[madKey{decode.ClassDirectedSMP, method, uint32(tid)}]; d != nil {
			f.isTold = true
			l.timeOut(d)
		}
		return
	}
	d := headerOnly(f.line, decode.Class(n.hex(m[1], 8)), method, attr, 0)
	d.Packet.MAD.SetTID(tid)
	d.Err = omission("its modifier and data")
	lid := n.lid(m[5])
	if !n.isBad {
		d = l.mention(d)
		d.Packet.Dst.LID = lid
		f.isTold = true
		l.timeOut(d)
	}
}

// readTimeout reads ERR 3113, or the SA's ERR 1A06, which a dump always follows.
func (l *openSMLog) readTimeout(text string) {
	f := l.failures[l.entry.thread]
	if f == nil || f.isNamed {
		f = l.startFailure()
	}
	f.isNamed = true
	d := l.parseNamedSMP(text, f)
	if d == nil {
		return
	}
	if f.tid != 0 && f.tid != d.Packet.MAD.TID() { // lines are missing between the two
		f = l.startFailure()
		f.isNamed = true
	}
	if f.route != nil {
		d.setRoute(f.route, nil)
	}
	if !f.isTold {
		f.isTold = true
		l.timeOut(l.mention(d))
	}
}

// parseNamedSMP reads "SubnGet(PortInfo), attr_mod 0x0, TID 0x1234". OpenSM asks only by directed route.
func (l *openSMLog) parseNamedSMP(text string, f *failure) *Dump {
	m := namedSMP().FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	var n numbers
	tid := decode.TID(n.hex(m[4], 64))
	attr := smpAttributes[m[2]]
	if attr == 0 && tid == f.tid {
		attr = f.attr
	}
	method := decode.MethodGet
	if m[1] == "Set" {
		method = decode.MethodSet
	}
	d := headerOnly(l.entry.line, decode.ClassDirectedSMP, method, attr, uint32(n.hex(m[3], 32)))
	d.Packet.MAD.SetTID(tid)
	if attr == 0 || n.isBad {
		return nil
	}
	return d
}

// readRefusal reads ERR 3111.
func (l *openSMLog) readRefusal(text string) {
	m := refused().FindStringSubmatch(text)
	if m == nil {
		return
	}
	var n numbers
	status := uint16(n.hex(m[1], 16))
	d := l.parseNamedSMP(text, &failure{})
	if d == nil || n.isBad || status == 0 || !strings.Contains(text, "SubnGetResp(") {
		l.finder.fragments.add(l.entry.line)
		return
	}
	if paths := bothPaths().FindStringSubmatch(text); paths != nil {
		route := n.path(paths[1])
		back := n.path(paths[2])
		if !n.isBad {
			d.setRoute(route, back)
		}
	}
	d.makeResponse(status)
	l.mention(d)
}

// readTrap takes the start of a Notice, up to its trap number.
func (l *openSMLog) readTrap(m []string) {
	const isGeneric, knownBytes = 1 << 31, 6
	var n numbers
	mad := decode.NewMAD(decode.ClassSMP, decode.MethodTrap, smpAttributes["Notice"], 0)
	mad.SetTID(decode.TID(n.hex(m[5], 64)))
	binary.BigEndian.PutUint32(mad.Data(), uint32(isGeneric|n.parse(m[1], 10, 7)<<24|n.parse(m[3], 10, 24)))
	binary.BigEndian.PutUint16(mad.Data()[4:], uint16(n.parse(m[2], 10, 16)))
	lid := n.lid(m[4])
	if n.isBad {
		l.finder.fragments.add(l.entry.line)
		return
	}
	mad = mad[:smpDataOffset+knownBytes]
	d := &Dump{Packet: barePacket(mad), FromLog: true, Err: omission("the trap's details")}
	d.Packet.Direction = decode.Received
	// Each trap has one such line, and traps may share a TID.
	if earlier := l.held[keyOf(mad)]; earlier != nil && len(earlier.Packet.MAD) == len(mad) {
		l.release(earlier)
	}
	l.mention(d).Packet.Src.LID = lid
}
