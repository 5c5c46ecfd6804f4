package inside

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestPingIsAnsweredByIbping(t *testing.T) {
	host, err := os.Hostname()
	check(t, err)
	unserved := start(t, "madsh ping 2 -c 1 -t 5000")
	unserved.exits(1)
	contains(t, unserved.output(), "from ibp0/1 (LID 1)", "the port is alive, but nobody serves ping")

	// ibping does not say when it is ready.
	server := start(t, "ibping -S -C ibp1")
	if !eventually(func() bool { return exec.Command("madsh", "ping", "2", "-c", "1").Run() == nil }) {
		t.Fatalf("ibping never answered:\n%s", server.output())
	}
	contains(t, run(t, "madsh ping 2 -c 3 -i 0 -t 5000"), "3: answer from "+host+" in ", "3 sent, 3 answered, 0% lost; min/avg/max ")

	// The port that ibping holds is named, and the other is still served.
	partial := start(t, "madsh ping --serve").await("until Ctrl-C")
	contains(t, partial.signal(os.Interrupt).exits(1), "Listening on ibp0/1 (LID 1)")
	contains(t, partial.output(), "cannot listen on ibp1/1")
	server.signal(os.Kill).exits(-1)
}

func TestPingServerAnswersIbpingOnEveryPort(t *testing.T) {
	host, err := os.Hostname()
	check(t, err)
	server := start(t, "madsh ping --serve").await("until Ctrl-C")
	for _, client := range []string{"ibping -C ibp0 2", "ibping -C ibp1 1"} {
		// ibping's flood mode does not pause, and names the host in its summary.
		contains(t, run(t, client+" -f -c 5 -t 5000"), "--- "+host+" (Lid ", "5 packets transmitted, 5 received, 0% packet loss")
	}
	contains(t, run(t, "madsh ping 2 -c 1 -t 5000"), "1 sent, 1 answered")
	output := server.await("ibp0/1: ping from LID 2").signal(os.Interrupt).exits(0)
	contains(t, output, "Listening on ibp0/1 (LID 1)", "Listening on ibp1/1 (LID 2)", "ibp1/1: ping from LID 1")
	if listening := strings.Count(output, "Listening on"); listening != 2 {
		t.Errorf("listening on %d ports, want the two InfiniBand ones:\n%s", listening, output)
	}
}
