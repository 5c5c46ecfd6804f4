package inside

import (
	"os"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/umad"
)

func TestEventsGetOpenSMsReportThroughTheKernel(t *testing.T) {
	startOpenSM(t)
	events := start(t, "madsh -C ibp0 -t 5000 --allow-write events").await("subscribed to traps")
	// The kernel gives a port's Reports to one program.
	second := start(t, "madsh -C ibp0 -t 5000 --allow-write events --duration 1ms")
	second.exits(0)
	contains(t, second.output(), "polling every", "another program")

	// The guest's ports send no traps of their own.
	a := decode.MustAttribute(decode.ClassSMP, "Notice")
	trap := a.NewMAD(decode.MethodTrap, 0)
	for name, value := range map[string]uint64{
		"IsGeneric": 1, "Type": 4, "ProducerType": 1, "TrapNumber": 144, "IssuerLID": 1, "LocalChanges.LIDADDR": 1,
	} {
		a.View(trap).Get(a.MustField(name)).SetUint(value)
	}
	check(t, open(t, "ibp0").Send(umad.Message{Peer: decode.Address{LID: 2}, MAD: trap}))
	events.await("sent trap 144")

	contains(t, run(t, "saquery -C ibp0 -t 5000 IIR"), "InformInfoRecord")
	events.signal(os.Interrupt).exits(0)
	if left := run(t, "saquery -C ibp0 -t 5000 IIR"); strings.Contains(left, "InformInfoRecord") {
		t.Errorf("subscriptions are left:\n%s", left)
	}
}
