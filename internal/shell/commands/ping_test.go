package commands

import (
	"context"
	"io"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/shell"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

// pingLosing runs a ping on the demo fabric, which loses the pings, numbered from 1, that lose chooses.
func pingLosing(ctx context.Context, t *testing.T, line string, lose func(number int) bool) (string, error) {
	t.Helper()
	noEnvironment := func(string) string { return "" }
	options, err := shell.NewOptions(noEnvironment, []shell.Setting{{Name: "demo", Value: "default"}})
	if err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	session, err := shell.NewSession(shell.Env{Stdout: &stdout, Stderr: io.Discard, Getenv: noEnvironment}, options, Builtin())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	fabric, err := session.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	pings := 0
	fabric.Demo.SetFaults(demo.Faults{Loss: 1, Only: func(m umad.Message) bool {
		if m.MAD.Class() != decode.ClassPing {
			return false
		}
		pings++
		return lose(pings)
	}})
	err = session.Execute(ctx, strings.Fields(line))
	return stdout.String(), err
}

func TestPingCountsLossWithoutRetrying(t *testing.T) {
	output, err := pingLosing(t.Context(), t, "ping 24 -c 4 -i 0", func(number int) bool { return number == 2 })
	if !strings.Contains(output, "\n2: lost\n3: answer") || !strings.Contains(output, "4 sent, 3 answered, 25% lost; min/avg/max") {
		t.Errorf("output:\n%s", output)
	}
	if shell.StatusOf(err) != shell.StatusFailed || !strings.Contains(shell.Explain(err), "1 of 4 pings were lost") {
		t.Errorf("error %v", err)
	}
}

func TestInterruptedPingGivesItsTotals(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, err := pingLosing(ctx, t, "ping 24 -i 1ms", func(number int) bool {
		if number == 3 {
			interrupt()
		}
		return false
	})
	if err != nil || !strings.Contains(output, " answered, 0% lost; min/avg/max") {
		t.Errorf("error %v, output:\n%s", err, output)
	}
}
