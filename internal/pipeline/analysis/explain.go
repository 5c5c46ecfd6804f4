package analysis

import (
	"cmp"
	"slices"
	"strings"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/cm"
	"madsh/internal/pipeline/recent"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

const (
	// maxRemembered bounds the ports of which the SA's records are kept.
	maxRemembered = 1 << 16
	// maxRecords bounds the multicast groups, and the switches, that are kept.
	maxRecords = 1 << 14
	// shownFindings is how many findings of a kind text shows, unless all are asked for.
	shownFindings = 5
)

// Explain says what went wrong in a capture, and what is likely to have caused it.
type Explain struct {
	*tracker
	words    *render.Printer
	findings map[findingKey]*finding
	perKind  map[kind]int
	// fresh are the findings that a live view may have to emit now.
	fresh []*finding

	history                perPeer[history]
	responses, slowAnswers int
	storms                 storms
	paths                  paths
	sa                     saEvidence
	agents                 agents
	model                  *model.Tracker
	fabric                 fabric
	coverage               coverage
	// cited are the frames that the cause which is being worded rests on.
	cited []int
	// closing has, for a connection, the frame of a DREQ that was answered.
	closing [256]int

	mads int
	// CutOff counts the requests that the capture ends too soon to judge.
	CutOff int
	// These count what was not checked because of a limit.
	notJudged, tablesNotJudged, unfollowed, unrecorded, ofOthers int
	// Found is how many findings have been emitted.
	Found int
}

// history is what a peer has done so far.
type history struct {
	// lastSent is the last frame that it sent, and lastAnswered its last answer in each class that it has answered in.
	lastSent     int
	lastAnswered [5]int
	// lastReset is the last frame that reset its counters, and lastPartialReset the last that reset only some.
	lastReset, lastPartialReset int
	way                         way
	// standIn is its site, if the model has no port for it.
	standIn *site
	dropped *droppedSMP
	// lastTrap is the number of the last trap that it sent.
	lastTrap   uint64
	saQueries  window
	hasBadMKey bool
	// mKey is the key of the last SMP that it answered, and takesAnyMKey says that it has answered
	// a Get with another key, or with none, since the last Set.
	mKey         uint64
	takesAnyMKey bool
}

func classSlot(class decode.Class) int {
	if class.IsSMP() {
		return 1
	}
	return max(0, slices.Index([]decode.Class{2: decode.ClassSA, 3: decode.ClassPMA, 4: decode.ClassCM}, class))
}

// NewExplain emits findings at the capture's end, and for a live source also when each first occurs.
func NewExplain(options Options) *Explain {
	v := &Explain{
		words: &render.Printer{Names: options.Names}, findings: map[findingKey]*finding{}, perKind: map[kind]int{},
		sa: newSAEvidence(),
	}
	v.tracker = newTracker(options, v.transaction)
	v.paths.switches = map[decode.GUID]bool{}
	v.paths.levels = map[levelKey]*level{}
	v.agents.strays = map[int]strayReply{}
	v.storms.surveys = map[decode.LID]*survey{}
	v.seen = v.frame
	v.fabric = fabric{
		sites: map[*topology.Port]*site{}, told: map[reportKey]int{},
		links: links{lost: map[decode.GUID]*site{}},
		sms:   managers{moves: map[[2]decode.LID]*incident{}},
		keys:  keyFaults{traps: map[violation]*finding{}},
	}
	if v.Match != nil {
		v.fabric.selected = new(recent.Frames)
	}
	v.model = &model.Tracker{Tables: true, Changed: func(c model.Change) {
		v.fabric.changes = append(v.fabric.changes, c)
	}}
	return v
}

// Take implements [View]. Limit counts MADs.
func (v *Explain) Take(f *frame.Frame) error {
	if err := v.tracker.Take(f); err != nil {
		return err
	}
	if v.Live {
		for _, r := range v.liveReports(f.Time) {
			if err := v.Sink.Emit(r); err != nil {
				return err
			}
		}
	}
	if err := v.emitFresh(); err != nil || v.Limit == 0 || v.mads < v.Limit {
		return err
	}
	return pipeline.ErrEnough
}

// Settle implements [View].
func (v *Explain) Settle(request int, how capture.Outcome) error {
	if err := v.tracker.Settle(request, how); err != nil {
		return err
	}
	return v.emitFresh()
}

func (v *Explain) emitFresh() error {
	for _, f := range v.fresh {
		if f.reported == 0 && !f.isBelowThreshold {
			v.Found++
			if err := v.Sink.Emit(v.report(f)); err != nil {
				return err
			}
		}
	}
	v.fresh = v.fresh[:0]
	return nil
}

func (h *history) noteMKey(answered decode.MAD) {
	if len(answered) < decode.Size || !answered.Class().IsSMP() || answered.Method() > decode.MethodSet {
		return
	}
	key := answered.Key()
	if answered.Method() == decode.MethodSet { // a Set may give the port a key
		h.takesAnyMKey = false
	} else if key == 0 || h.mKey != 0 && decode.KeysDiffer(key, h.mKey) {
		h.takesAnyMKey = true
	}
	h.mKey = key
}

// frame records facts from every frame, selected or not, since later frames are judged by them.
func (v *Explain) frame(f *frame.Frame, from, to *peer, selected bool, _ int) {
	v.followFabric(f, from, to, selected)
	h := v.history.of(from)
	h.lastSent = f.Number
	if f.IsResponse() {
		h.lastAnswered[classSlot(f.MAD.Class())] = f.Number
		h.noteMKey(f.Asked)
		v.responses++
		v.learn(f)
	}
	v.checkAgents(f, from, to, selected)
	if !selected {
		return
	}
	v.mads++
	v.coverage.noteFrame(f)
	if from == v.peers.others || to == v.peers.others {
		v.ofOthers++
	}
	switch h := f.MAD.RMPP(); {
	case f.Transfer == 0 && (h.Type == decode.RMPPAbort || h.Type == decode.RMPPStop):
		v.checkStrayAbort(f, from, to)
	case f.Retry == 0 && f.Message != nil && f.IsRequest():
		v.checkStorms(f, from, to)
		v.checkTrap(f, from, to)
	}
}

// singleFrame returns a transaction of one frame.
func singleFrame(f *frame.Frame, from, to *peer) *transaction {
	return &transaction{request: f, response: noFrame, requester: from, responder: to}
}

func (v *Explain) transaction(t *transaction) error {
	switch {
	case v.checkWrongTID(t):
		return nil
	case t.outcome == cutOff:
		v.CutOff++
	case t.outcome == notJudged:
		v.notJudged++
	case t.outcome == repeated:
		v.checkSilence(t)
		return nil
	case t.response.NotJudged && !t.response.IsRequest():
		v.tablesNotJudged++
	}
	if cm.IsMessage(t.first().MAD) {
		if t.outcome != unanswered || !v.foldSilence(t) {
			v.checkConnection(t)
		}
		return nil
	}
	v.checkSilence(t)
	v.checkReset(t)
	if t.response.Number == 0 {
		return nil
	}
	v.checkSlow(t)
	if v.foldMissingPath(t) {
		return nil
	}
	if t.isRefused() {
		v.checkRefusal(t)
	} else if t.status() == 0 && !v.checkWrongRecord(t) {
		v.checkTable(t)
		v.checkPaths(t)
	}
	return nil
}

func (v *Explain) checkSilence(t *transaction) {
	if !v.foldSilence(t) {
		v.checkUnanswered(t)
	}
}

// Finish emits the findings, and a total.
func (v *Explain) Finish() error {
	v.takeChanges(noFrame, nil, nil)
	if err := v.tracker.Finish(); err != nil {
		return err
	}
	v.checkLevels()
	reports := append(v.silenceReports(), v.fabricReports(true)...)
	for _, f := range v.findings {
		if f.isBelowThreshold || f.reported == f.count {
			continue
		}
		if f.reported == 0 {
			v.Found++
		}
		reports = append(reports, v.report(f))
	}
	slices.SortFunc(reports, func(a, b report) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), b.weight-a.weight,
			a.frames[0]-b.frames[0], cmp.Compare(a.summary, b.summary))
	})
	v.coverage.hasManagers = len(v.fabric.sms.all) > 0
	lookedFor, notShown := v.coverage.words()
	headline := v.headline(lookedFor, notShown).With(
		key("findings", render.Int(v.Found)), key("mads", render.Int(v.mads)), key("cut_off", render.Int(v.CutOff)),
		key("looked_for", render.Strings(lookedFor)), key("not_shown", render.Strings(notShown)))
	e := &emitter{sink: v.Sink}
	if !v.Live {
		e.emit(headline)
	}
	v.emitReports(e, reports)
	for _, g := range v.allGaps() {
		e.emit(render.Result{Object: report{
			reportKey: reportKey{kind: kindNotJudged}, summary: g.String(), cause: "a limit of madsh",
			occurrences: occurrences{count: g.count},
		}.Data()})
	}
	if v.Live {
		e.emit(headline)
	}
	return e.err
}

func (v *Explain) emitReports(e *emitter, reports []report) {
	total := map[kind]int{}
	for _, r := range reports {
		total[r.kind]++
	}
	seen := map[kind]int{}
	for _, r := range reports {
		seen[r.kind]++
		hidden := total[r.kind] - shownFindings
		if v.All || hidden <= 1 || seen[r.kind] <= shownFindings {
			e.emit(r)
			continue
		}
		e.emit(render.Result{Object: r.Data()})
		if seen[r.kind] == total[r.kind] {
			e.emit(render.Note(func(p *render.Printer) {
				p.Gap()
				p.Line(render.Plainf("and %s more of the kind %s; --all shows them",
					render.Grouped(hidden), r.kind).As(render.Faint))
			}))
		}
	}
}

// headline does not refer to the view, so a sink that keeps it does not keep the model too.
func (v *Explain) headline(lookedFor, notShown []string) render.Note {
	gaps := v.allGaps()
	isClean := v.Found == 0
	verdict := render.Plain("no fault").As(render.Good)
	if len(gaps) > 0 {
		verdict = render.Plain("no fault in what was judged,").As(render.Warning)
	}
	if v.Found > 0 {
		verdict = render.Plain(render.Count(v.Found, "finding")).As(render.Bad)
	}
	rest := " in " + render.Count(v.mads, "MAD")
	if v.CutOff > 0 {
		rest += "; the capture ends too soon to judge " + render.Count(v.CutOff, "request")
	}
	return func(p *render.Printer) {
		p.Gap()
		p.Line(verdict, render.Plain(rest))
		for _, g := range gaps {
			p.Line(render.Plain("not judged: " + g.String()).As(render.Warning))
		}
		if isClean {
			printWrapped(p, "looked for", strings.Join(lookedFor, "; "))
			printWrapped(p, "cannot show", strings.Join(notShown, "; "))
		}
	}
}
