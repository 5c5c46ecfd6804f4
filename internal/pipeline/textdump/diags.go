package textdump

import (
	"slices"
	"strings"

	"madsh/decode"
)

var (
	diagWarning = pattern(`ibwarn: \[(\d+)\] (\w+): (.*)`)
	diagCall    = pattern(`^attr 0x(\w+) mod 0x(\w+) route (.*)`)
	diagPort    = pattern(`^(?:Lid (\d+))?(?: Gid \S+)? ?(?:DR path (?:slid \d+; dlid \d+; )?([\d,]+))?$`)
	diagRefusal = pattern(`^MAD completed with error status 0x(\w+);`)
	// sweepError is what ibnetdiscover, iblinkinfo and ibqueryerrors print, with no debug option.
	sweepError = pattern(`\b(u?mad) \((.*) Attr 0x(\w+):(\d+)\) bad status (110;|0x(\w+))`)
)

// diagLog follows the debug output of infiniband-diags, which make one call at a time.
type diagLog struct {
	finder  *finder
	process string
	call    call
}

// call is one request of libibmad, with its retries.
type call struct {
	// named is the request as a line names it, until a dump of it follows or the call ends.
	named *Dump
	// request is its latest sending.
	request *Dump
	// isOver is true once its answer, its timeout or a failure to send it has been read.
	isOver bool
}

func isDiagLine(line string) bool {
	return strings.Contains(line, "ibwarn: [") || strings.Contains(line, ") bad status ")
}

func (l *diagLog) read(line string, number int) {
	if m := sweepError().FindStringSubmatch(line); m != nil {
		l.readSweepError(m, number)
		return
	}
	m := diagWarning().FindStringSubmatch(line)
	if m == nil {
		return
	}
	if m[1] != l.process && l.process != "" {
		l.endCall()
	}
	l.process = m[1]
	function := m[2]
	switch text := m[3]; {
	case strings.HasSuffix(function, "_via"), function == "sa_rpc_call":
		l.endCall()
		l.call.named = parseCall(function, text, number)
	case strings.HasPrefix(text, "retry "):
		if request := l.request(); request != nil {
			l.call.request = request.clone(number)
			l.finder.append(l.call.request)
		}
	case strings.HasPrefix(text, "send failed"), strings.HasPrefix(text, "recv failed") && !isTimeout(text):
		l.call.named = nil
		l.call.isOver = true
	case strings.HasPrefix(text, "timeout after "), strings.HasPrefix(text, "recv failed"):
		l.timeOut(number)
	case strings.HasPrefix(text, "_do_madrpc failed"):
		l.timeOut(number)
		l.endCall()
	case diagRefusal().MatchString(text):
		var n numbers
		status := n.hex(diagRefusal().FindStringSubmatch(text)[1], 16)
		l.refuse(uint16(status), number)
		l.endCall()
	}
}

func isTimeout(text string) bool { return strings.HasSuffix(text, "timed out") }

// parseCall returns nil unless the line gives the class, the method, the attribute and the destination.
func parseCall(function, text string, line int) *Dump {
	m := diagCall().FindStringSubmatch(text)
	family, verb, _ := strings.Cut(function, "_")
	class := map[string]decode.Class{"smp": decode.ClassSMP, "cc": decode.ClassCC}[family]
	if m == nil || class == 0 {
		return nil
	}
	method := decode.MethodSet
	if strings.HasPrefix(verb, "query") {
		method = decode.MethodGet
	}
	var n numbers
	d := headerOnly(line, class, method, decode.AttrID(n.hex(m[1], 16)), uint32(n.hex(m[2], 32)))
	if !d.setPort(m[3]) || n.isBad {
		return nil
	}
	return d
}

// setPort addresses a request, given "Lid 13" or "DR path slid 65535; dlid 65535; 0,1".
func (d *Dump) setPort(text string) bool {
	m := diagPort().FindStringSubmatch(text)
	// A route that starts at a LID would be taken for one from the local port.
	if m == nil || (m[1] == "") == (m[2] == "") {
		return false
	}
	var n numbers
	if m[1] != "" {
		d.Packet.Dst.LID = n.lid(m[1])
	} else {
		d.setRoute(n.path(m[2]), nil)
	}
	return !n.isBad
}

func (l *diagLog) readSweepError(m []string, line int) {
	l.endCall()
	var n numbers
	d := headerOnly(line, decode.ClassSMP, decode.MethodGet, decode.AttrID(n.hex(m[3], 16)),
		uint32(n.parse(m[4], 10, 32)))
	if d.setPort(m[2]) && !n.isBad {
		l.call.named = d
	}
	if m[1] == "umad" {
		l.timeOut(line)
	} else {
		l.refuse(uint16(n.hex(m[6], 16)), line)
	}
	l.endCall()
}

// request returns the call's request, or nil if the text does not say what it was.
func (l *diagLog) request() *Dump {
	if d := l.call.named; d != nil {
		l.finder.notice("the diags log TIDs only with -dd: a line's number stands in for each that is missing")
		d.Packet.MAD.SetTID(decode.TID(d.Line))
		l.finder.append(d)
		l.call = call{request: d}
	}
	return l.call.request
}

func (l *diagLog) endCall() {
	l.request()
	l.call = call{}
}

func (l *diagLog) timeOut(line int) {
	request := l.request()
	switch {
	case l.call.isOver:
	case request == nil:
		l.finder.timeouts.add(line)
	default:
		request.TimedOut = true
	}
	l.call.isOver = true
}

func (l *diagLog) refuse(status uint16, line int) {
	request := l.request()
	switch {
	case l.call.isOver:
	case request == nil || status == 0 || request.Err == nil:
		l.finder.fragments.add(line)
	default:
		response := request.clone(line)
		response.Packet.MAD = slices.Clone(request.Packet.MAD)
		response.makeResponse(status)
		l.finder.append(response)
	}
}

// takeData makes a response of the "mad data" that older diags dump when an SMP has succeeded.
func (l *diagLog) takeData(b block) bool {
	request := l.request()
	if l.call.isOver {
		return true // the whole response was dumped before it
	}
	if request == nil || !request.Packet.MAD.Class().IsSMP() || len(b.data) != smpDataSize {
		return false
	}
	response := request.clone(b.line)
	mad := make(decode.MAD, decode.Size)
	copy(mad, request.Packet.MAD)
	copy(mad[smpDataOffset:], b.data)
	response.Packet.MAD = mad
	response.makeResponse(0)
	response.NoData = false
	response.Err = nil
	if mad.Class() == decode.ClassDirectedSMP {
		response.Err = omission("its return path")
	}
	l.finder.append(response)
	l.endCall()
	return true
}

// takeSent notes a dump of a MAD that was sent.
func (l *diagLog) takeSent(d *Dump) {
	d.FromLog = true
	d.Packet.Direction = decode.Sent
	if named := l.call.named; named != nil && named.Packet.MAD.AttrID() != d.Packet.MAD.AttrID() {
		l.endCall()
	}
	l.call = call{request: d}
}

// takeReceived reports whether a dump is of a MAD that arrived. After a timeout the diags dump the
// request, which the kernel hands back with only its header intact.
func (l *diagLog) takeReceived(d *Dump, title string) bool {
	reply := &d.Packet
	d.FromLog = true
	reply.Direction = decode.Received
	if !reply.MAD.IsResponse() {
		if title == "SA Response:" { // saquery does not try again
			l.timeOut(d.Line)
		}
		return false
	}
	if l.call.request == nil {
		l.call = call{isOver: true}
		return true
	}
	request := l.call.request.Packet
	if uint32(request.MAD.TID()) != uint32(reply.MAD.TID()) {
		return true
	}
	l.call.isOver = true
	reply.Src = request.Dst
	if request.MAD.TID() != reply.MAD.TID() {
		request.MAD.SetTID(reply.MAD.TID())
		l.finder.notice("requests are shown with their replies' TIDs: " +
			"the kernel fills in the high half after the diags have dumped it")
	}
	return true
}

// isHolding reports whether a later line may yet change a MAD. Retries share their bytes.
func (l *diagLog) isHolding(d *Dump) bool {
	request := l.call.request
	return request != nil && !l.call.isOver && request.Packet.MAD.TID() == d.Packet.MAD.TID()
}

// clone returns another sending of a request.
func (d *Dump) clone(line int) *Dump {
	again := *d
	again.Line = line
	return &again
}
