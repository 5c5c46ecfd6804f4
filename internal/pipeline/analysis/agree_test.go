package analysis

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/render/frame"
)

// verdict is what became of one request.
type verdict struct {
	outcome    string
	retries    int
	incomplete bool
}

// randomScene interleaves exchanges whose ends are chosen beforehand, so it knows each request's verdict
// without pairing anything. Hosts share TIDs, answers come on another port, and some come after minutes.
func randomScene(seed uint64) (*scene, map[int]verdict) {
	type step struct {
		from, to decode.LID
		mad      decode.MAD
	}
	type plan struct {
		steps   []step
		verdict verdict
		begun   bool
	}
	random := rand.New(rand.NewPCG(seed, 1))
	s := newScene()
	var plans []*plan
	for i := range 60 {
		host := decode.LID(10 + i%6)
		s.tid = decode.TID(i / 6)
		request, answers := s.table(4 + random.IntN(6))
		if random.IntN(2) == 0 {
			s.tid--
			request = s.pathQuery(fmt.Sprint("DLID=", 100+i))
			answers = []decode.MAD{request.Reply(0)}
		}
		p := &plan{verdict: verdict{outcome: "answered", retries: max(0, random.IntN(6)-3)}}
		for range 1 + p.verdict.retries {
			p.steps = append(p.steps, step{host, sm, request})
		}
		switch ending := random.IntN(5); {
		case ending == 0:
			answers = nil
			p.verdict.outcome = "unanswered"
		case ending == 1 && len(answers) > 1:
			answers = answers[:len(answers)-1]
			p.verdict.incomplete = true
		case ending == 1 && p.verdict.retries > 0:
			answers = append(answers, answers[0])
		}
		for _, m := range answers {
			p.steps = append(p.steps, step{sm, host, m})
		}
		plans = append(plans, p)
	}
	want := map[int]verdict{}
	width := 2 + random.IntN(40)
	for len(plans) > 0 {
		i := random.IntN(min(len(plans), width))
		p := plans[i]
		// Only a first answer may take minutes: a retry or a segment that did would start something new.
		isQuiet := !slices.ContainsFunc(plans, func(p *plan) bool {
			next := p.steps[0]
			return p.begun && (next.from != sm || next.mad.RMPP().Segment > 1 || p.verdict.retries > 0)
		})
		if isQuiet && random.IntN(4) == 0 {
			s.wait(90 * time.Second)
		}
		next := p.steps[0]
		s.send(next.from, next.to, next.mad)
		s.packets[len(s.packets)-1].Port = choose(next.from == sm, "rx", "tx")
		if !p.begun {
			want[len(s.packets)] = p.verdict
		}
		p.begun = true
		p.steps = p.steps[1:]
		if len(p.steps) == 0 {
			plans = slices.Delete(plans, i, i+1)
		}
	}
	s.wait(24 * time.Hour)
	s.tid = 1000
	s.send(hostA, sm, s.pathQuery())
	want[len(s.packets)] = verdict{outcome: "cut off"}
	return s, want
}

// limitedResults runs a view with small limits, and reports whether it said that something was not judged.
func limitedResults[T any](t *testing.T, s *scene, newView viewMaker, p pipeline.Pipeline) (all []T, hasGaps bool) {
	var out bytes.Buffer
	s.read = 0
	p.Source = s
	p.Names = names.New(nil)
	output := render.NewOutput(&out, render.JSON, false, p.Names)
	view := newView(Options{Sink: output, Names: p.Names, Limit: MaxArrows})
	defer view.Close()
	view.(interface{ parkSooner() }).parkSooner()
	err := feed(view, p)
	if err := errors.Join(view.Finish(), view.Gaps(), output.Flush()); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var one T
		if err := json.Unmarshal(line, &one); err != nil {
			t.Fatal(err)
		}
		all = append(all, one)
	}
	return all, err != nil
}

func (tr *tracker) parkSooner() { tr.waiting.maxRecent = 2 }

// selectedBy returns the frames that a filter selects.
func selectedBy(t *testing.T, s *scene, expression string, limits capture.Limits) (frames []*capture.Frame) {
	f, err := filter.Compile(expression, filter.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.read = 0
	p := pipeline.Pipeline{Source: s, Match: f.Match, Unanswered: true, Limits: limits}
	err = p.Run(context.Background(), pipeline.ConsumerFunc(func(f *frame.Frame) error {
		frames = append(frames, f.Clone())
		return nil
	}))
	if !errors.Is(err, p.Gaps) {
		t.Fatal(err)
	}
	return frames
}

func TestEveryReaderAgreesOnEveryOutcome(t *testing.T) {
	allLimits := []capture.Limits{{}, {Requests: 61}, {Requests: 8}, {HeldBytes: 20_000}, {Transfers: 2}}
	seen := map[string]int{}
	for seed := range uint64(100) {
		limits := allLimits[seed%uint64(len(allLimits))]
		t.Run(fmt.Sprintf("%d/%+v", seed, limits), func(t *testing.T) {
			s, want := randomScene(seed)
			// Views need no frames held, unless a filter does. A limit on those is the one that then differs.
			p := pipeline.Pipeline{Limits: limits, Unanswered: seed%2 == 0 || limits.HeldBytes != 0}
			got, hasGaps := transactionVerdicts(t, s, p)
			if hasGaps && (limits == capture.Limits{} || limits.Requests > len(want)-1) {
				t.Error("something was not judged, below every limit")
			}
			compareWithPlan(t, got, want, hasGaps, limits)
			compareFilters(t, s, got, limits)
			compareCounts(t, s, got, p)
			for _, v := range got {
				seen[v.outcome]++
			}
		})
	}
	if len(seen) != 4 {
		t.Errorf("the scenes do not have every outcome: %v", seen)
	}
}

func transactionVerdicts(t *testing.T, s *scene, p pipeline.Pipeline) (map[int]verdict, bool) {
	type row struct {
		paired
		Error string
	}
	rows, hasGaps := limitedResults[row](t, s, transactions, p)
	verdicts := map[int]verdict{}
	last := 0
	for _, r := range rows {
		if r.Outcome == "no request" || r.Outcome == "late answer" {
			if !hasGaps {
				t.Errorf("frame %d is not paired, and nothing says why", r.Response)
			}
			continue
		}
		if r.Request <= last {
			t.Errorf("request %d comes after %d", r.Request, last)
		}
		last = r.Request
		isIncomplete := r.Error != "" && !strings.Contains(r.Error, "at once") && !strings.Contains(r.Error, "too many")
		verdicts[r.Request] = verdict{r.Outcome, r.Retries, isIncomplete}
	}
	return verdicts, hasGaps
}

// compareWithPlan wants every verdict right, or else withheld, with an error that says so.
func compareWithPlan(t *testing.T, got, want map[int]verdict, hasGaps bool, limits capture.Limits) {
	if !hasGaps && limits.HeldBytes == 0 && !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	for number, w := range want {
		g := got[number]
		isWithheld := hasGaps && (g.outcome == "not judged" || g.outcome == "unanswered" && limits.HeldBytes != 0)
		if g.outcome != w.outcome && !isWithheld || g.incomplete && !w.incomplete {
			t.Errorf("request %d is %+v, not %+v", number, g, w)
		}
	}
}

func compareFilters(t *testing.T, s *scene, verdicts map[int]verdict, limits capture.Limits) {
	got := map[int]verdict{}
	for outcome, expression := range map[string]string{
		"unanswered": "unanswered", "cut off": "cutoff", "not judged": "notjudged", "answered": "!unanswered && !cutoff && !notjudged",
	} {
		for _, f := range selectedBy(t, s, "request && !retry && "+expression, limits) {
			got[f.Number] = verdict{outcome: got[f.Number].outcome + outcome, retries: verdicts[f.Number].retries}
		}
	}
	for _, f := range selectedBy(t, s, "incomplete && !cutoff", limits) {
		if v := got[f.Request]; v.outcome == "answered" {
			v.incomplete = true
			got[f.Request] = v
		}
	}
	if !maps.Equal(got, verdicts) {
		t.Errorf("filters give %v\nand transactions %v", got, verdicts)
	}
}

// compareCounts holds stats, explain and flow against the verdicts of transactions.
func compareCounts(t *testing.T, s *scene, verdicts map[int]verdict, p pipeline.Pipeline) {
	want := map[string]int{}
	for _, v := range verdicts {
		want[v.outcome]++
	}
	type total struct {
		Requests, Unanswered int
		CutOff               int `json:"cut_off"`
		NotJudged            int `json:"not_judged"`
	}
	totals, _ := limitedResults[total](t, s, stats, p)
	same(t, totals[:1], total{len(verdicts), want["unanswered"], want["cut off"], want["not judged"]})

	type found struct {
		Kind, Summary string
		Count         int
	}
	findings, _ := limitedResults[found](t, s, explain, p)
	counts := map[string]int{}
	for _, f := range findings {
		if strings.Contains(f.Summary, "request") || f.Kind == "unanswered" {
			counts[f.Kind] += f.Count
		}
	}
	same(t, []int{counts["unanswered"], counts["not-judged"]}, want["unanswered"], want["not judged"])

	type drawn struct {
		Frame   int
		Details string
	}
	arrows, _ := limitedResults[drawn](t, s, flow, p)
	endings := map[string]string{"unanswered": "no answer", "cut off": "the capture ends", "not judged": "not judged"}
	for _, a := range arrows {
		for outcome, ending := range endings {
			if strings.HasSuffix(a.Details, ending) != (verdicts[a.Frame].outcome == outcome) {
				t.Errorf("flow says %q of frame %d, which is %+v", a.Details, a.Frame, verdicts[a.Frame])
			}
		}
	}
}
