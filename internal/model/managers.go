package model

import (
	"cmp"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/smp"
)

// The states in an [SM] change. The first three are SMInfo's.
const (
	SMDiscovering = "Discovering"
	SMStandby     = "Standby"
	SMMaster      = "Master"
	// SMAbsent is a port without the IsSM capability.
	SMAbsent = "not running"
	// SMStarted is a port that has gained it, or whose manager's activity count has started again.
	SMStarted = "started"
	// SMSilent is a manager that does not answer SMInfo.
	SMSilent = "not answering"
)

// takeManager is given an SMInfo, from a port that may be nil. The GUID in it says whose it is.
func (t *Tracker) takeManager(from *Port, data []byte) {
	t.learnManager(from, Fact{Data: data[:smp.SMInfo().Size()], Frame: t.now.Frame})
}

func (t *Tracker) learnManager(from *Port, fact Fact) {
	f := smp.SMInfo()
	guid := decode.GUID(number(fact.Data, f.GUID))
	end := t.byPortGUID[guid]
	if end == nil && from != nil {
		end = from.end()
	}
	if end == nil || guid == 0 || !t.Tables {
		return
	}
	// A handover that was already queued still says Master, though its sender has since answered that it is none.
	if from == nil && end.manager == SMStandby {
		return
	}
	if end.GUID == 0 {
		end.GUID = guid
	}
	old, _ := t.learn(end, SMPKey(SMInfoID, 0, 0), fact)
	if fact.FromSA && (old.Known() && !old.FromSA || end.manager == SMAbsent || end.manager == SMSilent) {
		return
	}
	end.heldManager.cancel()
	end.heldManager = nil
	if old.Known() && old.FromSA == fact.FromSA && t.asked > old.Frame {
		const wrap = 1 << 31
		if was, is := number(old.Data, f.ActCount), number(fact.Data, f.ActCount); is < was && was-is < wrap {
			t.setManager(end, SMStarted, t.now)
		}
	}
	t.setManager(end, f.Over(fact.Data).Get(f.SMState).String(), t.now)
	if old.Known() {
		for _, change := range compareFields(SM, f.Over(old.Data), f.Over(fact.Data), f.Priority) {
			change.Port = end.Port
			t.report(change)
		}
	}
}

// takeIsSM is given the capability bit that a subnet manager sets on its port while it runs.
func (t *Tracker) takeIsSM(end *Port, isSM bool) {
	switch {
	case isSM && end.manager == SMAbsent:
		t.setManager(end, SMStarted, t.now)
	case !isSM && end.manager == "":
		end.manager = SMAbsent
	case !isSM && end.manager != SMAbsent:
		end.heldManager.cancel()
		end.heldManager = nil
		t.forgetAt(end, SMInfoID)
		t.setManager(end, SMAbsent, t.now)
	}
}

// takeFollower is given the answer to a Set of PortInfo. Only a master tells ports to follow it, and it may never say
// in an SMInfo that it is one.
func (t *Tracker) takeFollower(f *capture.Frame, at *Port, old Fact) {
	origin := t.originOf(t.source, f, false)
	if origin == nil || f.MAD.Class() != decode.ClassDirectedSMP || isIncoming(f) {
		return
	}
	sm := origin.end()
	field := smp.PortInfo().MasterSMLID
	followed := number(f.MAD.Data(), field)
	if at.node.Key(f.MAD, at.Number).Port != at.end().Number || !sm.HasLID(decode.LID(followed)) {
		return
	}
	// Any program on a standby's host may write back the LID that a port already has.
	isNew := old.Known() && number(old.Data, field) != followed
	if sm.manager == SMMaster || sm.manager == SMAbsent || sm.manager == SMStandby && !isNew {
		return
	}
	t.forgetAt(sm, SMInfoID)
	t.setManager(sm, SMMaster, t.now)
}

// isOpenSMStart recognises the first SMP that OpenSM sends, which always has the same TID.
func isOpenSMStart(f *capture.Frame) bool {
	const firstTID = 0x1234
	m := f.MAD
	return uint32(m.TID()) == firstTID && m.Class() == decode.ClassDirectedSMP && m.AttrID() == NodeInfoID &&
		len(m.Route()) == 0
}

// takeStart notices a restart in the manager's own capture, where nothing else need show that it was away.
func (t *Tracker) takeStart(f *capture.Frame) {
	origin := t.originOf(t.source, f, false)
	if origin == nil {
		return
	}
	if sm := origin.end(); sm.manager != "" && sm.manager != SMAbsent {
		t.forgetAt(sm, SMInfoID)
		t.setManager(sm, SMStarted, Moment{cmp.Or(f.Request, f.Number), f.Time.Add(-f.Latency)})
	}
}

func (t *Tracker) takeSilentManager(at *Port) {
	if at == nil {
		return
	}
	if end := at.end(); end.heldManager == nil && end.manager != SMSilent && end.manager != SMAbsent {
		end.heldManager = t.hold(end, Change{Kind: SM, Port: end.Port, After: SMSilent})
	}
}

// setManager reports a manager's state, if it is news. The first that is seen of one has no Before.
func (t *Tracker) setManager(end *Port, state string, seen Moment) {
	before := end.manager
	end.manager = state
	if state == SMSilent {
		t.forgetAt(end, SMInfoID)
	}
	if state != before {
		t.report(Change{
			Kind: SM, Port: end.Port, What: "state", Before: before, After: state, Seen: seen,
			Setup: before == "" && state != SMSilent,
		})
	}
}

// Manager returns the state of the subnet manager on an end port, as an [SM] change gives it, or "" if it is unknown.
func (p *Port) Manager() string { return p.manager }
