package counters

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"sync"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

const sentAtFirst, wordsASecond = 20_000_000, 750_000_000

func TestTotalsPass32BitsWhenClearedInTime(t *testing.T) {
	r := newRig(t)
	r.port.RaiseCounter("PortXmitData", wordsASecond).SetCounter("SymbolErrorCounter", 60000)
	a := r.hostB()
	for second := range uint64(20) {
		r.clock.Store(int64(second))
		r.wantSent(r.update(a, a), sentAtFirst+second*wordsASecond, false)
	}
	if got := r.read(a)[0].Values[SymbolErrorCounter]; got != 60000 {
		t.Errorf("the symbol errors are evidence, and now read %d", got)
	}
}

func TestTotalsWithoutWritesBecomeALowerBound(t *testing.T) {
	r := newRig(t)
	r.port.RaiseCounter("PortXmitData", wordsASecond)
	a := r.hostB()
	r.clock.Store(5)
	r.wantSent(r.update(a, nil), sentAtFirst+5*wordsASecond, false)
	r.clock.Store(6)
	r.wantSent(r.update(a, nil), math.MaxUint32, true)
	if writes := r.fabric.Stats().Writes; writes != 0 {
		t.Errorf("%d writes", writes)
	}
}

func TestAFallIsSomebodyElsesReset(t *testing.T) {
	r := newRig(t)
	a, meter := r.hostB(), Meter{}
	step := func(counter, total uint64, lowerBound, rateKnown bool) {
		t.Helper()
		r.port.SetCounter("PortXmitData", counter)
		samples := []Sample{*r.update(a, nil)}
		r.wantSent(&samples[0], total, lowerBound)
		meter.Measure(samples)
		if change := samples[0].Change; change != nil && change.LowerBound.Has(PortXmitData) == rateKnown {
			t.Errorf("at %d, the rate should be known: %t", counter, rateKnown)
		}
	}
	step(1000, 1000, false, false)
	step(1500, 1500, false, true)
	step(200, 1700, true, false)
	step(300, 1800, true, true)
}

func TestTotalsFollowTheGUIDAndNotTheLID(t *testing.T) {
	r := newRig(t)
	r.update(r.hostB(), nil)
	r.port.SetCounter("PortXmitData", 5).SetLID(40)
	r.fabric.Node("host-b").Port(2).SetLID(24)
	r.wantSent(r.update(r.agents(query.Dest{LID: 40}, Choice{}), nil), sentAtFirst+5, true)
	r.wantSent(r.update(r.hostB(), nil), 3_000_000, false)
}

func TestAClearThatIsNotAnsweredMakesALowerBound(t *testing.T) {
	for seed := range uint64(6) { // the request or its answer is lost, by the seed
		r := newRig(t)
		r.port.SetCounter("PortXmitData", 2e9).RaiseCounter("PortXmitData", wordsASecond)
		a := r.hostB()
		r.fabric.SetFaults(demo.Faults{Loss: 1, Seed: seed, Only: func(m umad.Message) bool { return m.MAD.Method() == decode.MethodSet }})
		_, cleared, err := r.tryUpdate(a, a)
		if err != nil || len(cleared) != 1 || !errors.Is(cleared[0].Err, umad.ErrTimeout) {
			t.Fatalf("%v, %v", cleared, err)
		}
		// Had it been cleared, the counter is by now above its last reading again.
		r.clock.Store(3)
		if s := r.update(a, nil); !s.LowerBound.Has(PortXmitData) || s.Values[PortXmitData] > 2e9+3*wordsASecond {
			t.Errorf("seed %d: %d, lower bounds %v", seed, s.Values[PortXmitData], s.LowerBound.Names())
		}
	}
}

func TestTheFileIsSavedBeforeAnyClear(t *testing.T) {
	r := newRig(t)
	r.port.SetCounter("PortXmitData", 2e9)
	a, atTheSet := r.hostB(), make(chan []byte, 1)
	a.Client.SetOptions(umad.Options{AllowWrite: true, Observe: func(p decode.Packet) {
		if p.MAD.Method() == decode.MethodSet {
			data, _ := os.ReadFile(r.path)
			atTheSet <- data
		}
	}})
	r.wantSent(r.update(a, a), 2e9, false)
	// A kill would have left this file.
	must(t, os.WriteFile(r.path, <-atTheSet, 0o600))
	r.port.SetCounter("PortXmitData", 2e9+7)
	r.wantSent(r.update(a, nil), 2e9+7, true)
}

func TestRunsAtOnceLoseNothing(t *testing.T) {
	r := newRig(t)
	r.port.RaiseCounter("PortXmitData", 300_000_000)
	const runs, rounds = 4, 6
	var group sync.WaitGroup
	for range runs {
		a := r.hostB()
		group.Go(func() {
			for range rounds {
				_, _, err := Totals{Path: r.path, Clearer: a, Waiting: func() {}}.Update(t.Context(), func() ([]Sample, error) {
					r.clock.Add(1)
					return a.Read(t.Context(), AllCounters)
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	r.wantSent(r.update(r.hostB(), nil), sentAtFirst+runs*rounds*300_000_000, false)
}

func TestWaitingForTheLockCanBeInterrupted(t *testing.T) {
	path := newRig(t).path
	unlock, err := lock(t.Context(), path, func() {})
	must(t, err)
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := lock(ctx, path, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestVersion1FilesAreRead(t *testing.T) {
	r := newRig(t)
	sample := readFile(t, "testdata/totals-v1.jsonl")
	l, err := readLedger(strings.NewReader(sample), totalsFormat)
	must(t, err)
	var again strings.Builder
	if must(t, l.write(&again)); again.String() != sample {
		t.Errorf("written again as\n%s", &again)
	}
	must(t, os.WriteFile(r.path, []byte("\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n\r\n")), 0o600))
	r.wantSent(r.update(r.hostB(), nil), 5_000_000_000+sentAtFirst, false)
	if !strings.Contains(readFile(t, r.path), strings.Split(sample, "\n")[1]) {
		t.Error("the port that was not read is gone")
	}

	baseline, err := LoadBaseline("testdata/baseline-v1.jsonl")
	must(t, err)
	samples := r.read(r.hostB())
	baseline.Compare(samples, AllCounters)
	if c := samples[0].Change; c.Values[PortXmitData] != 1000 || c.Has != PortXmitData.Set()|LinkDownedCounter.Set() {
		t.Errorf("got %+v", c)
	}
}

func TestABadFileIsRefusedAndLeftAlone(t *testing.T) {
	sample := readFile(t, "testdata/totals-v1.jsonl")
	changed := func(old, replacement string) string { return strings.Replace(sample, old, replacement, 1) }
	for text, want := range map[string]string{
		changed(`"version":1`, `"version":2`):                                   "a newer madsh",
		changed(`"version":1,"ports":2`, `"version":2,"ports":{}`):              "a newer madsh",
		changed(`"ports":2`, `"ports":3`):                                       "ends after 2 of its 3",
		changed(`"ports":2`, `"ports":1`):                                       "line 3",
		changed(`"ports":2`, `"ports":4000000000`):                              "the limit",
		changed(`"total":65535`, `"total":-1`):                                  "line 2",
		changed(`"last":1000,`, `"last":null,`):                                 "is null",
		changed(`"misses"`, `"mises"`):                                          "line 2",
		changed("LinkDownedCounter", "LinkDown"):                                "no counter is named",
		changed(`0x0002c9030000a5b5","port":1`, `0x0002c90200400200","port":2`): "twice",
		readFile(t, "testdata/baseline-v1.jsonl"):                               "madsh counter baseline",
		"root:x:0:0\n": "not a",
	} {
		r := newRig(t)
		must(t, os.WriteFile(r.path, []byte(text), 0o600))
		a := r.hostB()
		if _, _, err := r.tryUpdate(a, a); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if readFile(t, r.path) != text || r.fabric.Stats().Writes > 0 {
			t.Errorf("%s: the file or the fabric was changed", want)
		}
	}
	for size := 1; size < len(sample)-1; size++ {
		if _, err := readLedger(strings.NewReader(sample[:size]), totalsFormat); err == nil {
			t.Errorf("a file cut at byte %d was taken", size)
		}
	}
}

func FuzzLedger(f *testing.F) {
	f.Add(readFile(f, "testdata/totals-v1.jsonl"))
	f.Add(strings.Replace(readFile(f, "testdata/baseline-v1.jsonl"), baselineFormat, totalsFormat, 1))
	f.Fuzz(func(t *testing.T, text string) {
		var written [2]strings.Builder
		for i := range written {
			l, err := readLedger(strings.NewReader(text), totalsFormat)
			if err != nil && i == 0 {
				return
			}
			must(t, err)
			must(t, l.write(&written[i]))
			text = written[i].String()
		}
		if written[0].String() != written[1].String() {
			t.Errorf("%s became %s", &written[0], &written[1])
		}
	})
}
