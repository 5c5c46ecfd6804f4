package analysis

import (
	"fmt"

	"madsh/decode"
	"madsh/internal/model/smp"
	"madsh/internal/render"
)

// master is the subnet manager that last said it was the master.
type master struct {
	guid decode.GUID
	// isHandedOver is true once a handover has been reported, which explains the next change.
	isHandedOver bool
}

func (v *Explain) checkHandover(t *transaction) {
	const handOver, masterState = 1, 3
	k := known()
	if t.first().Attribute != k.sm.Attribute {
		return
	}
	if r := t.request; r.MAD.Method() == decode.MethodSet && r.MAD.Modifier() == handOver {
		v.record(findingKey{kind: kindHandover, who: t.responder}, describeHandover, t, r.Number)
		v.master.isHandedOver = true
		return
	}
	info := k.sm.View(t.response.MAD)
	if t.status() != 0 || t.response.Attribute != k.sm.Attribute || info.Uint(k.sm.state) != masterState {
		return
	}
	m := &v.master
	guid := decode.GUID(info.Uint(k.sm.guid))
	if guid == m.guid {
		return
	}
	if m.guid != 0 && !m.isHandedOver {
		f := v.record(findingKey{kind: kindHandover, a: uint64(min(guid, m.guid)), b: uint64(max(guid, m.guid))},
			describeNewMaster, t, t.response.Number)
		f.amount = uint64(m.guid)
		f.total = uint64(guid)
	}
	m.guid = guid
	m.isHandedOver = false
}

const afterHandover = "; every port then registers again, so expect a burst of joins and path queries"

func describeHandover(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("the subnet manager at %s handed the fabric over to the one at %s%s",
			f.requesters.inSentence(v.Names), f.who.inSentence(v.Names), times(f.count)),
		"a subnet manager of higher priority has started, or two subnets were joined" + afterHandover
}

func describeNewMaster(v *Explain, f *finding) (summary, cause string) {
	name := func(guid uint64) string { return withName(decode.GUID(guid).String(), v.Names.GUID(decode.GUID(guid))) }
	if f.count > 1 {
		return fmt.Sprintf("the subnet managers %s and %s both claim to be the master", name(f.a), name(f.b)),
			"their SM_Keys differ, so that neither gives way, or one keeps restarting; `sm` lists them"
	}
	return fmt.Sprintf("the master subnet manager was %s, and now %s says that it is", name(f.amount), name(f.total)),
		"the old master stopped or was cut off, and a standby took over; or both are masters, " +
			"as when their SM_Keys differ; `sm` shows which"
}

func describeNewSMLID(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("the subnet manager of %s moved from %s to %s",
			f.responders.inSentence(v.Names), v.lidInSentence(decode.LID(f.a)), v.lidInSentence(decode.LID(f.b))),
		"the old master stopped or gave way, and another took over" + afterHandover
}

// readingKey is one attribute of one port.
type readingKey struct {
	peer int32
	attr decode.AttrID
	port uint8
	isPM bool
}

// lastReading is what a port last said, and in which frame.
type lastReading struct {
	frame  int
	values [5]uint64
}

// swapReading stores a reading, and returns the one before if it is certain to be earlier.
func (v *Explain) swapReading(at readingKey, t *transaction, now lastReading) (before lastReading, ok bool) {
	before, ok = v.readings[at]
	if !ok && len(v.readings) >= maxRemembered {
		v.uncompared++
		return before, false
	}
	now.frame = t.response.Number
	v.readings[at] = now
	return before, ok && t.request.Number > before.frame
}

// checkReading compares a port's counters and settings with what it last said.
func (v *Explain) checkReading(t *transaction) {
	k := known()
	r := t.response
	if t.responder == v.peers.others || t.responder == v.peers.unknown || len(r.MAD) < decode.Size {
		return
	}
	switch r.Attribute {
	case smp.PortInfo().Attribute:
		v.portReading(t, smp.PortInfo().View(r.MAD))
	case k.portCounters:
		v.counterReading(t, k.narrowWatched)
	case k.extendedCounters:
		v.counterReading(t, k.wideWatched)
	}
}

func (v *Explain) portReading(t *transaction, info decode.View) {
	k := known()
	port := smp.PortInfo()
	if info.Uint(port.CapabilityMask) == 0 {
		return // a switch's outer port has none of these
	}
	var now lastReading
	for i, counter := range k.violations {
		now.values[i] = info.Uint(counter)
	}
	now.values[3] = info.Uint(port.MasterSMLID)
	now.values[4] = info.Uint(port.LID)
	before, ok := v.swapReading(readingKey{peer: int32(t.responder.index), port: uint8(t.response.MAD.Modifier())}, t,
		now)
	// A route may lead to another node than it did.
	if !ok || before.values[4] != now.values[4] {
		return
	}
	for i := range k.violations {
		if now.values[i] > before.values[i] {
			key := findingKey{kind: kindKey, who: t.responder, about: topicOf(t.response.MAD), a: uint64(i)}
			v.record(key, describeViolations, t, t.response.Number).total += now.values[i] - before.values[i]
		}
	}
	was := before.values[3]
	is := now.values[3]
	if was != is && decode.LID(was).IsUnicast() && decode.LID(is).IsUnicast() {
		v.record(findingKey{kind: kindHandover, about: topic{class: decode.ClassSMP}, a: was, b: is}, describeNewSMLID,
			t, t.response.Number)
	}
}

func describeViolations(v *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s of %s grew by %s",
			known().violations[f.a].Name(), f.who.inSentence(v.Names), render.Grouped(f.total)), [...]string{
			"a tool or a second subnet manager sends it SMPs without the fabric's M_Key",
			"something sends to it in a partition that it is not in; `smp get P_KeyTable` shows its own",
			"something sends it datagrams with a stale queue pair number or Q_Key",
		}[f.a]
}

func (v *Explain) counterReading(t *transaction, watched []*decode.Field) {
	data := t.response.MAD.Data()
	var now lastReading
	for i, counter := range watched {
		now.values[i], _ = counter.Uint(data)
	}
	before, ok := v.swapReading(readingKey{int32(t.responder.index), t.response.MAD.AttrID(), data[1], true}, t, now)
	if !ok || t.request.MAD.Method() != decode.MethodGet || v.history.of(t.responder).lastReset > before.frame {
		return
	}
	for i := range watched {
		if now.values[i] < before.values[i] {
			f := v.record(findingKey{kind: kindReset, a: 1}, describeCounterDrop, t, t.response.Number)
			if f.count == 1 {
				f.amount = uint64(i)
				f.total = before.values[i]
			}
			return
		}
	}
}

func describeCounterDrop(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.response
	counter := known().wideWatched[min(int(f.amount), len(known().wideWatched)-1)]
	if r.Attribute == known().portCounters {
		counter = known().narrowWatched[f.amount]
	}
	now, _ := counter.Uint(r.MAD.Data())
	summary = fmt.Sprintf("%s of %s, port %s, fell from %s to %s, with no reset in the capture",
		counter.Name(), f.sample.responder.inSentence(v.Names),
		fieldText(r, "PortSelect"), render.Grouped(f.total), render.Grouped(now))
	if f.count > 1 {
		summary += fmt.Sprintf("; likewise %s more", grouped(f.count-1))
	}
	return summary,
		"another host resets the counters, as a performance manager or `perfquery -R` does, or the node restarted"
}

func (v *Explain) checkReset(t *transaction) {
	r := t.request
	if r.MAD.Class() != decode.ClassPMA || r.MAD.Method() != decode.MethodSet || r.Attribute == nil || t.isRefused() {
		return
	}
	if r.Attribute.Field("PortSelect") == nil || r.Attribute.Name() == "PortSamplesControl" {
		return
	}
	v.history.of(t.responder).lastReset = max(r.Number, t.response.Number) + 1
	if t.outcome == answered {
		v.record(findingKey{kind: kindReset, who: t.requester}, describeReset, t, r.Number)
	}
}

func describeReset(v *Explain, f *finding) (summary, cause string) {
	r := f.sample.request
	summary = fmt.Sprintf("%s reset %s of %s, port %s",
		f.who.inSentence(v.Names), attributeName(r), f.sample.responder.inSentence(v.Names), fieldText(r, "PortSelect"))
	if f.count > 1 {
		summary = fmt.Sprintf("%s reset counters of %s%s",
			f.who.inSentence(v.Names), f.responders.inSentence(v.Names), times(f.count))
	}
	return summary,
		"`perfquery -R`, ibclearerrors or a performance manager; " +
			"any other monitor of those ports now sees its counts fall"
}
