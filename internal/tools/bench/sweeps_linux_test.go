package bench

import (
	"testing"

	"madsh/internal/test/simtest"
	"madsh/internal/transport/ibsim"
)

func TestTheBareLoopSendsWhatASweepDoes(t *testing.T) {
	sim := simtest.Start(t, simtest.Options{})
	// 16 switch ports and 5 adapter ports have a narrow and a wide attribute each. The rest are SMPs for links and LIDs.
	_, requests, err := counterRequests(sim.Name)
	smps := 0
	for _, request := range requests {
		if request.MAD.Class().IsSMP() {
			smps++
		}
	}
	if err != nil || len(requests)-smps != 42 || smps != 28 {
		t.Fatal(len(requests), smps, err)
	}
	if took, err := ibsim.Ceiling(sim.Name, requests, 100); err != nil || took == 0 {
		t.Fatal(took, err)
	}
}
