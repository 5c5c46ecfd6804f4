package analysis

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/render/frame"
)

const (
	trapLinkState = 128
	trapBadMKey   = 256
	// flapping is how many link state changes count as flapping. Replugging a cable causes two.
	flapping = 3
	// manyRoutineTraps is how often a trap that is normal in itself must come from one port to be a finding.
	manyRoutineTraps = 10
)

// checkTrap looks at a trap, or at the SA's report of one.
func (v *Explain) checkTrap(f *frame.Frame, from, to *peer) {
	const noticeID = 2
	method := f.MAD.Method()
	if method != decode.MethodTrap && method != decode.MethodReport || f.MAD.AttrID() != noticeID {
		return
	}
	number := fieldNumber(f, "TrapNumber")
	port := fieldNumber(f, "PORTNO")
	issuer := from
	if lid := decode.LID(fieldNumber(f, "IssuerLID")); lid.IsUnicast() {
		issuer = v.peers.at(f, &decode.Address{LID: lid})
	}
	// A trap and its reports to subscribers are one event, which must not count as several.
	key := findingKey{kind: kindTrap, who: issuer, about: topic{class: f.MAD.Class()}, a: number, b: port}
	isRoutine := false
	trap := findingKey{key.kind, issuer, topic{class: decode.ClassSMP}, number, key.b}
	if method == decode.MethodReport && v.findings[trap] != nil {
		return
	}
	switch number {
	case 64, 66, 67, 68, 69:
		return // routine: a port came up, a group was created or deleted, or paths changed
	case 65:
		if gid, ok := field(f, "GIDADDR"); ok {
			key.b = uint64(gid.GID().GUID())
		}
	case 144, 145:
		isRoutine = true
	case trapBadMKey, 257, 258, 259:
		key.kind = kindKey
		key.b = fieldNumber(f, "LIDADDR") | fieldNumber(f, "LIDADDR1")
		v.history.of(issuer).hasBadMKey = v.history.of(issuer).hasBadMKey || number == trapBadMKey
	}
	if known := v.findings[key]; known != nil && method == decode.MethodReport && known.sample.responder != to {
		return
	}
	found := v.record(key, describeTrap, singleFrame(f, from, to), f.Number)
	if found.who == issuer {
		found.isBelowThreshold = isRoutine && found.count < manyRoutineTraps
	}
	if v.Live && isFlapping(found) && found.count == flapping {
		v.Found -= min(found.reported, 1)
		found.reported = 0
		v.fresh = append(v.fresh, found)
	}
}

func isFlapping(f *finding) bool { return f.a == trapLinkState && f.count >= flapping }

func describeTrap(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.request
	who := f.who.inSentence(v.Names)
	where := target(f.who)
	lid := func(name string) string { return v.lidInSentence(decode.LID(fieldNumber(r, name))) }
	trap := fmt.Sprintf(" (trap %d)%s", f.a, times(f.count))
	port := fmt.Sprintf("port %d of %s", f.b, who)
	counters := fmt.Sprintf("; `counters %s %d` shows the errors", where, f.b)
	switch f.a {
	case 65:
		if gid, ok := field(r, "GIDADDR"); ok {
			return fmt.Sprintf("the port %s left the fabric%s", withName(gid.String(), v.Names.GID(gid.GID())), trap),
				"its host rebooted or unloaded its driver, or its link went down"
		}
	case trapLinkState:
		if isFlapping(f) {
			return fmt.Sprintf("a link of %s keeps going down and up%s", who, trap),
				fmt.Sprintf("a bad cable or connector, or a host that keeps rebooting; in `counters %s all`, "+
					"it is the port whose LinkDownedCounter grows", where)
		}
		return fmt.Sprintf("a link of %s went down or came up%s", who, trap),
			"a cable was moved, or a node was rebooted or has failed; `links` shows what is up now"
	case 129:
		return port + " has too many physical errors" + trap, "a bad cable, connector or transceiver" + counters
	case 130:
		return port + " overran its receive buffers" + trap,
			"the two ends of the link disagree on MTU or virtual lanes, or errors corrupt its flow control" + counters
	case 131:
		return port + " has had no flow control update" + trap,
			"the other end of the link has hung, or the two disagree on virtual lanes" + counters
	case 144, 145:
		return fmt.Sprintf("%s keeps changing its capabilities or its description%s", who, trap),
			"a subnet manager or a driver there starts and stops in a loop; each change makes the SM sweep"
	case trapBadMKey:
		return fmt.Sprintf("%s dropped an SMP from %s that had the wrong M_Key%s", who, lid("LIDADDR"), trap),
			"a tool or a second subnet manager there lacks the fabric's M_Key; madsh takes it with --m-key"
	case 257, 259:
		key := "Key"
		if f.a == 259 {
			key = "P_Key"
		}
		return fmt.Sprintf("%s dropped a packet from %s to %s with the P_Key %#04x%s",
				who, lid("LIDADDR1"), lid("LIDADDR2"), uint16(fieldNumber(r, key)), trap),
			"the two are not in that partition together, or both are limited members of it; " +
				"compare `smp get P_KeyTable` of each"
	case 258:
		return fmt.Sprintf("%s dropped a datagram from %s with the Q_Key %s%s",
				who, lid("LIDADDR1"), fieldText(r, "Key"), trap),
			"the sender has a stale queue pair number or Q_Key, as after the receiver's restart"
	}
	if r.MAD.Class() == decode.ClassCC && f.a == 0 {
		return fmt.Sprintf("%s dropped a congestion control MAD that had the wrong CC_Key%s", who, times(f.count)),
			"a tool or a manager lacks the fabric's CC_Key"
	}
	return fmt.Sprintf("%s sent a trap%s%s", who, v.about(r), times(f.count)),
		"an event of its vendor's own, or of another class; -V shows its details"
}
