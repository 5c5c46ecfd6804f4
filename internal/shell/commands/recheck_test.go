package commands

import (
	"context"
	"io"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/shell"
	"madsh/umad"
)

// takeLID gives host-b's LID, 24, to the demo's switch.
func takeLID(t *testing.T, open *shell.Fabric) {
	transport, err := open.Demo.Attach("", 0)
	if err != nil {
		t.Fatal(err)
	}
	client := umad.NewClient(transport, umad.Options{AllowWrite: true})
	defer client.Close()
	at := query.Dest{Route: decode.Route{1}}
	set := func(name string, edit func(*decode.Attribute, decode.MAD)) {
		attr := decode.MustAttribute(decode.ClassSMP, name)
		old, err := client.Do(t.Context(), at.Request(attr.NewMAD(decode.MethodGet, 0)))
		if err != nil {
			t.Fatal(err)
		}
		m := attr.NewMAD(decode.MethodSet, 0)
		copy(m.Data()[:attr.Size()], old.MAD.Data())
		edit(attr, m)
		if _, err := client.Do(t.Context(), at.Request(m)); err != nil {
			t.Fatal(err)
		}
	}
	set("PortInfo", func(attr *decode.Attribute, m decode.MAD) {
		for name, value := range map[string]uint64{"LID": 24, "PortState": 0, "PortPhysicalState": 0} {
			attr.View(m).SetUint(attr.MustField(name), value)
		}
	})
	set("LFT", func(_ *decode.Attribute, m decode.MAD) { m.Data()[24] = 0 })
}

func TestALIDThatMovesDuringTheQuestionStopsTheWrite(t *testing.T) {
	for _, line := range []string{
		"port disable host-b 1", "smp set PortInfo host-b HOQLife=268ms", "counters host-b --reset",
		"mad host-b class=4 method=2 attr=0x12",
	} {
		t.Run(line, func(t *testing.T) {
			var s *shell.Session
			env := shell.Env{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }, InShell: true}
			env.Ask = func(context.Context, string) bool {
				takeLID(t, s.Opened())
				return true
			}
			options, err := shell.NewOptions(env.Getenv, nil)
			if err != nil {
				t.Fatal(err)
			}
			options.Fabric = "demo"
			if s, err = shell.NewSession(env, options, Builtin()); err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			err = s.Execute(t.Context(), strings.Fields(line))
			if err == nil || !strings.Contains(err.Error(), `LID 24 passed from "host-b" to "switch"`) {
				t.Errorf("got %v", err)
			}
		})
	}
}
