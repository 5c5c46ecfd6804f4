package analysis

import (
	"cmp"
	"fmt"

	"madsh/decode"
	"madsh/internal/render"
)

// managerReports tells each succession, restart and stop. Only at the end can it say that no master came.
func (v *Explain) managerReports(isFinal bool) (reports []report) {
	sms := &v.fabric.sms
	isTold := map[*manager]bool{}
	isMoveTold := map[[2]decode.LID]bool{}
	// with adds the symptoms of one manager's absence, and of the ports' turning to another.
	with := func(own *incident, gone, next *manager) *incident {
		all := new(incident)
		all.absorb(own)
		if !isTold[gone] {
			all.absorb(&gone.unserved)
		}
		isTold[gone] = true
		for lids, moves := range sms.moves {
			if lids[1] == next.lid && !isMoveTold[lids] {
				isMoveTold[lids] = true
				all.symptom(movedPorts).merge(moves.occurrences)
				all.isSelected = true
			}
		}
		return all
	}
	isSucceeded := map[*manager]bool{}
	for _, s := range sms.successions {
		isSucceeded[s.from] = isSucceeded[s.from] || s.last > s.from.becameMaster
		reports = append(reports, v.reportSuccession(s, with(&s.incident, s.from, s.to)))
	}
	for _, m := range sms.all {
		if m.restarts.count > 0 {
			reports = append(reports, v.reportRestart(m, with(&m.restarts, m, m)))
		}
		isRestarting := m.restarts.last >= m.leftMaster && m.stopped == 0
		if isFinal && m.leftMaster != 0 && !isSucceeded[m] && !isRestarting && v.lastMaster(m) == m {
			left := incident{isSelected: m.unserved.isSelected}
			left.add(m.leftMaster)
			reports = append(reports, v.reportNoSuccessor(m, with(&left, m, m)))
		}
	}
	for lids, moves := range sms.moves {
		if !isMoveTold[lids] {
			reports = append(reports, v.reportMoves(lids, moves))
		}
	}
	return reports
}

func (v *Explain) reportSuccession(s *succession, all *incident) report {
	from := v.nodeInSentence(s.from.site)
	to := v.nodeInSentence(s.to.site)
	k := kindHandover
	var summary, cause string
	switch {
	case s.rival != 0:
		k = kindTwoMasters
		all.show(s.rival)
		all.show(cmp.Or(s.from.becameMaster, s.rival))
		summary = fmt.Sprintf("the subnet managers at %s and %s were both the master", from, to)
		if left := max(s.from.leftMaster, s.to.leftMaster); left > s.rival {
			summary += fmt.Sprintf(", until frame %d", left)
		}
		cause = possibly("`sm` lists them, and their logs say why neither gave way", "their SM_Keys differ",
			"two subnets were joined, and neither has swept since", "one cannot reach the other")
	case s.standby[0] != 0 && s.standby[1] != 0 && v.wasLeftWithoutMaster(s):
		k = kindNoMaster
		all.show(s.standby[0])
		all.show(s.standby[1])
		summary = fmt.Sprintf("the handover from %s to %s failed: both went to Standby", from, to)
		if next := max(s.tookOver, s.from.becameMaster); next > s.handover.Frame {
			summary += fmt.Sprintf(", and there was no master until frame %d", next)
		} else {
			summary += ", and there is no master"
		}
		cause = fmt.Sprintf("the master gave way (%s), and the other did not take over: each then answered as "+
			"a standby (%s). The other's log says why",
			v.cite(s.handover.Frame), v.cite(s.standby[0], s.standby[1]))
	case s.handover.Frame != 0:
		summary = fmt.Sprintf("the subnet manager at %s handed the fabric over to the one at %s", from, to)
		if s.tookOver == 0 {
			summary = fmt.Sprintf("the subnet manager at %s told the one at %s to take over, "+
				"and the capture does not show that it did", from, to)
		}
		cause = v.whyHandedOver(s)
	default:
		summary, cause = v.describeFailover(s, all, from, to)
	}
	r := v.reportAt(k, s.to.site, all, summary+times(s.count), cause)
	r.succession = s
	return r
}

// wasLeftWithoutMaster is false if a third manager has become the master.
func (v *Explain) wasLeftWithoutMaster(s *succession) bool {
	last := v.lastMaster(s.from)
	return last == nil || last == s.from || last == s.to
}

func (v *Explain) whyHandedOver(s *succession) string {
	if s.byPriority == nil {
		return possibly("`sm` lists their priorities", "the other has a higher priority, or the same and a lower GUID",
			"somebody forced it, as with `sminfo`")
	}
	return fmt.Sprintf("the other has the higher priority, %d against %d (%s)",
		s.priorities[1], s.priorities[0], v.cite(s.byPriority...))
}

func (v *Explain) describeFailover(s *succession, all *incident, from, to string) (summary, cause string) {
	const tookOver = "the master subnet manager at %s %s, and the one at %s took over"
	polls := all.symptoms[lostPolls]
	switch {
	case s.stopped != 0:
		all.show(s.stopped)
		return fmt.Sprintf(tookOver, from, "stopped", to),
			fmt.Sprintf("its port is up, and no longer has the IsSM capability (%s); its log says why it stopped",
				v.cite(s.stopped))
	case s.cutOff != 0:
		return fmt.Sprintf(tookOver, from, "was cut off", to), "a link to it went down (" + v.cite(s.cutOff) + ")"
	case polls != nil:
		return fmt.Sprintf(tookOver, from, "stopped answering", to),
			possibly("its log, and `sm`, which shows whether it still runs", "it has stopped or hung",
				"it was cut off, and is a master still")
	case s.from.leftMaster != 0:
		all.show(s.from.leftMaster)
		return fmt.Sprintf(tookOver, from, "gave way", to),
			possibly("the two managers' logs", "it handed over, in MADs that the capture lacks", "it restarted")
	}
	return fmt.Sprintf("the master subnet manager was at %s, and now the one at %s says that it is", from, to),
		possibly("`sm` shows which ones run", "the old master stopped or was cut off", "it handed over",
			"both are masters")
}

func (v *Explain) reportRestart(m *manager, all *incident) report {
	summary := fmt.Sprintf("the subnet manager at %s restarted%s", v.nodeInSentence(m.site), times(m.restarts.count))
	if m.leftMaster != 0 && v.lastMaster(m) == m {
		summary += ", and is not seen to be the master again"
	}
	return v.reportAt(kindRestart, m.site, all, summary,
		possibly("its log, and its host's", "somebody restarted it", "it crashed, and was started again"))
}

func (v *Explain) reportNoSuccessor(m *manager, all *incident) report {
	where := v.nodeInSentence(m.site)
	if m.stopped == 0 {
		return v.reportAt(kindHandover, m.site, all, fmt.Sprintf("the master subnet manager at %s went to the state "+
			"%s, and the capture does not show which one took over", where, m.state),
			possibly("`sm` shows which ones run", "it found another master", "there is no master"))
	}
	return v.reportAt(kindNoMaster, m.site, all,
		fmt.Sprintf("the master subnet manager at %s stopped, and the capture shows none taking over", where),
		fmt.Sprintf("its port no longer has the IsSM capability (%s); its log says why it stopped, "+
			"and `sm` shows whether another runs", v.cite(m.stopped)))
}

func (v *Explain) reportMoves(lids [2]decode.LID, moves *incident) report {
	summary := fmt.Sprintf("the subnet manager of %s moved from %s to %s",
		plural(moves.count, "a port", render.Grouped(moves.count)+" ports"),
		v.lidInSentence(lids[0]), v.lidInSentence(lids[1]))
	r := v.newReport(kindHandover, moves, summary, possibly("`sm` shows which ones run",
		"the old master stopped", "it handed over", "both are masters", "the master has a new LID"))
	r.lids = lids
	return r
}
