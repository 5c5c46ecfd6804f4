package analysis

import (
	"fmt"
	"slices"

	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/render/frame"
)

const (
	// maxUnclaimed is how many traps of a switch wait for a sweep to explain them.
	maxUnclaimed = 256
	// manyRoutineTraps is how often a trap that is normal in itself must come from one port to be a finding.
	manyRoutineTraps = 10
)

// checkTrap looks at a trap, or at the SA's report of one.
func (v *Explain) checkTrap(f *frame.Frame, from, to *peer) {
	method := f.MAD.Method()
	if method != decode.MethodTrap && method != decode.MethodReport || f.MAD.AttrID() != model.NoticeID {
		return
	}
	number := fieldNumber(f, "TrapNumber")
	port := fieldNumber(f, "PORTNO")
	issuer := from
	if lid := decode.LID(fieldNumber(f, "IssuerLID")); lid.IsUnicast() {
		issuer = v.peers.atLID(f, lid)
	}
	// A trap and its reports to subscribers are one event, which must not count as several.
	key := findingKey{kind: kindTrap, who: issuer, about: topic{class: f.MAD.Class()}, a: number, b: port}
	isRoutine := false
	trap := key
	trap.about = topic{class: decode.ClassSMP}
	wasSent := v.findings[trap] != nil || number != 0 && v.history.of(issuer).lastTrap == number
	if method == decode.MethodReport && wasSent {
		return
	}
	if method == decode.MethodTrap {
		v.history.of(issuer).lastTrap = number
	}
	switch number {
	case model.TrapInService, model.TrapGroupCreated, model.TrapGroupDeleted, 68, 69:
		return // routine: a port came up, a group was created or deleted, or paths changed
	case model.TrapOutOfService:
		if gid, ok := field(f, "GIDADDR"); ok {
			key.b = uint64(gid.GID().GUID())
		}
		if lost := v.fabric.links.lost[decode.GUID(key.b)]; lost != nil && lost.current() != nil {
			lost.current().explain(leftReports, f.Number)
			return
		}
	case model.TrapLocalChanges, 145:
		isRoutine = true
	case model.TrapBadMKey, model.TrapBadPKey, model.TrapBadQKey, model.TrapSwitchPKey:
		key.kind = kindKey
		key.b = fieldNumber(f, "LIDADDR") | fieldNumber(f, "LIDADDR1")
		v.history.of(issuer).hasBadMKey = v.history.of(issuer).hasBadMKey || number == model.TrapBadMKey
	}
	if known := v.findings[key]; known != nil && method == decode.MethodReport && known.sample.responder != to {
		return
	}
	found := v.record(key, describeTrap, singleFrame(f, from, to), f.Number)
	if found.who != issuer {
		return
	}
	found.isBelowThreshold = isRoutine && found.count < manyRoutineTraps
	if counter := violationCounters[number]; counter != "" {
		v.fabric.keys.traps[violation{issuer, counter}] = found
	}
	switch number {
	case model.TrapBadMKey:
		v.noteBadMKey(f, issuer, found)
	case model.TrapLinkState:
		found.unclaimed = append(found.unclaimed[max(0, len(found.unclaimed)+1-maxUnclaimed):], f.Number)
		if p := v.model.Subnet(f.Frame).Port(issuer.lid); p != nil && method == decode.MethodTrap {
			v.siteOf(p.Port).linkTraps = found
		}
	}
}

// claimTraps moves the link state traps that a change of a link explains from their switches' findings to its own.
func (v *Explain) claimTraps(c *model.Change, to *incident) {
	for _, p := range []*topology.Port{c.Port, c.Peer} {
		if p == nil || c.Trap.Frame == 0 {
			continue
		}
		f := v.siteOf(endOf(p)).linkTraps
		if f == nil || f.count == 0 {
			continue
		}
		isClaimed := func(frame int) bool { return frame >= c.Trap.Frame && frame < c.Seen.Frame }
		for _, frame := range f.unclaimed {
			if isClaimed(frame) {
				to.symptom(linkTraps).add(frame)
				f.count--
			}
		}
		f.unclaimed = slices.DeleteFunc(f.unclaimed, isClaimed)
		f.frames = slices.DeleteFunc(f.frames, isClaimed)
		f.last = 0
		for _, frame := range slices.Concat(f.frames, f.unclaimed) {
			f.show(frame)
		}
		f.reported = min(f.reported, f.count)
		if len(f.frames) == 0 {
			f.isBelowThreshold = true
			delete(v.findings, f.findingKey)
			v.perKind[kindTrap]--
		}
	}
}

// describeLinkTrap tells of traps that no change of a link explains.
func describeLinkTrap(f *finding, who string) (summary, cause string) {
	summary = fmt.Sprintf("a link of %s went down or came up (trap 128)%s; the capture does not show which port",
		who, times(f.count))
	causes := []string{"a cable was moved or has failed", "a node was started or stopped"}
	if f.count > 2 {
		causes = []string{"one link is flapping", "several nodes were started or stopped"}
	}
	return summary, possibly(fmt.Sprintf("the trap names no port, so it takes each port's PortInfo from before and "+
		"after, as in a capture of the SM's sweeps; now, LinkDownedCounter in `counters %s all` shows which "+
		"ports went down", target(f.who)), causes...)
}

func describeTrap(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.request
	who := f.who.inSentence(v.Names)
	where := target(f.who)
	lid := func(name string) string { return v.lidInSentence(decode.LID(fieldNumber(r, name))) }
	trap := fmt.Sprintf(" (trap %d)%s", f.a, times(f.count))
	port := fmt.Sprintf("port %d of %s", f.b, who)
	counters := fmt.Sprintf("`counters %s %d` shows the errors", where, f.b)
	if at := v.model.Subnet(r.Frame).Port(f.who.lid); at != nil {
		p := at.Node.Port(int(f.b))
		if p != nil && p.Label != "" {
			port = p.Name() + " of " + who
		}
		if p != nil && p.Peer != nil {
			port += ", to " + v.nodeInList(v.siteAt(p.Peer, endOf(p.Peer).LID)) + ","
		}
	}
	switch f.a {
	case model.TrapOutOfService:
		if gid, ok := field(r, "GIDADDR"); ok {
			return fmt.Sprintf("the port %s left the fabric%s", withName(gid.String(), v.Names.GID(gid.GID())), trap),
				possibly("its host's log, and `links`",
					"its host restarted", "its driver was unloaded", "its link went down")
		}
	case model.TrapLinkState:
		return describeLinkTrap(f, who)
	case model.TrapIntegrity:
		return port + " has too many physical errors" + trap,
			possibly(counters, "a bad cable", "a bad connector or transceiver")
	case model.TrapOverrun:
		return port + " overran its receive buffers" + trap,
			possibly(counters, "the two ends of the link disagree on MTU or virtual lanes",
				"errors corrupt its flow control")
	case model.TrapWatchdog:
		return port + " has had no flow control update" + trap,
			possibly(counters, "the other end of the link has hung", "the two disagree on virtual lanes")
	case model.TrapLocalChanges, 145:
		return fmt.Sprintf("%s keeps changing its capabilities or its description%s", who, trap),
			possibly("its host's log", "a subnet manager there starts and stops in a loop", "a driver does",
				"a script keeps setting its description")
	case model.TrapBadMKey:
		return fmt.Sprintf("%s dropped an SMP from %s that had the wrong M_Key%s", who, lid("LIDADDR"), trap),
			v.whyBadMKey(f)
	case model.TrapBadPKey, model.TrapSwitchPKey:
		key := "Key"
		if f.a == model.TrapSwitchPKey {
			key = "P_Key"
		}
		return fmt.Sprintf("%s dropped a packet from %s to %s with the P_Key %#04x%s",
				who, lid("LIDADDR1"), lid("LIDADDR2"), uint16(fieldNumber(r, key)), trap),
			possibly("compare `smp get P_KeyTable` of each", "the two are not in that partition together",
				"both are limited members of it")
	case model.TrapBadQKey:
		return fmt.Sprintf("%s dropped a datagram from %s with the Q_Key %s%s",
				who, lid("LIDADDR1"), fieldText(r, "Key"), trap),
			possibly("compare the Q_Key that each program uses", "the sender has the wrong Q_Key",
				"it has a stale queue pair number, as after the receiver's restart")
	}
	if r.MAD.Class() == decode.ClassCC && f.a == 0 {
		return fmt.Sprintf("%s dropped a congestion control MAD that had the wrong CC_Key%s", who, times(f.count)),
			"a tool or a manager lacks the fabric's CC_Key"
	}
	return fmt.Sprintf("%s sent a trap%s%s", who, v.about(r), times(f.count)),
		possibly("`decode -V` shows its details", "an event of its vendor's own", "one of another class")
}
