package pipeline

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"madsh/capture"
	"madsh/decode"
)

func routed(from decode.LID, port string, route decode.Route) *capture.Frame {
	f := new(capture.Frame)
	f.Src.LID, f.Port, f.MAD = from, port, decode.NewMAD(decode.ClassDirectedSMP, decode.MethodGet, 0, 0)
	f.MAD.SetRoute(route)
	return f
}

func TestEachRouteFromEachStartHasAPlaceOfItsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all places
	for i, last := 0, map[string]string{}; i < 20_000; i++ {
		route := make(decode.Route, random.IntN(8))
		for hop := range route {
			route[hop] = []uint8{0, 1, 255}[random.IntN(3)>>min(hop, 1)]
		}
		f := routed(decode.LID(random.IntN(3)), []string{"", "eth0"}[random.IntN(2)], route)
		key, create := fmt.Sprint(f.Src.LID, f.Port, route), random.IntN(4) == 0
		if random.IntN(2) == 0 {
			f.Src, f.Dst, f.MAD = f.Dst, f.Src, f.MAD.Reply(0)
		}
		p := all.farEnd(f, create)
		if p == nil && (create || last[key] != "") || p != nil && p.name != last[key] {
			t.Fatalf("step %d: %s leads to %+v, and was called %q", i, key, p, last[key])
		}
		if create {
			p.name, last[key] = fmt.Sprint(i), fmt.Sprint(i)
		}
	}
}

func TestRoutesAreLearntUpToTheLimits(t *testing.T) {
	for _, c := range []struct {
		name string
		nth  func(int) *capture.Frame
		want int
	}{
		{"starts", func(i int) *capture.Frame { return routed(1, fmt.Sprint(i), nil) }, 65_536},
		{"ports", func(i int) *capture.Frame { return routed(1, fmt.Sprint(i), decode.Route{255}) }, 524_288 / 256},
		// Beside these, there are the start and 255 switches.
		{"routes", func(i int) *capture.Frame { return routed(1, "", decode.Route{uint8(i >> 8), uint8(i)}) }, 255 * 256},
	} {
		var all places
		learnt := 0
		for learnt < 70_000 && all.farEnd(c.nth(learnt), true) != nil {
			learnt++
		}
		if learnt != c.want || all.farEnd(c.nth(0), false) == nil {
			t.Errorf("%s: %d were learnt, want %d and the first still known", c.name, learnt, c.want)
		}
	}
}
