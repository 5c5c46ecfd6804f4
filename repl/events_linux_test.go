package repl

import (
	"strings"
	"testing"

	"madsh/internal/test/ptytest"
)

func TestEventsAskAndCtrlCUnsubscribes(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo=flapping")
	sh.Send("events\r")
	sh.Await("Go ahead?")
	sh.Send("n\r")
	sh.Await("polling every 5s")
	sh.Send("\x03")
	sh.AwaitPrompt()

	sh.Send("events\r")
	sh.Await("Go ahead?")
	sh.Send("y\r")
	sh.Await("subscribed to traps")
	sh.Await("leaf-2 port 1 to node-04")
	sh.Send("\x03")
	sh.AwaitPrompt()
	if left := strings.Join(sh.Enter("sa table InformInfoRecord"), "\n"); !strings.Contains(left, "no records") {
		t.Errorf("subscriptions are left:\n%s", left)
	}
}
