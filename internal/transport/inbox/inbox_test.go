package inbox_test

import (
	"testing"
	"testing/synctest"
	"time"

	"madsh/decode"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func TestAStalledReaderCausesNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fabric, err := demo.Open("")
		if err != nil {
			t.Fatal(err)
		}
		transport, err := fabric.Attach("", 0)
		if err != nil {
			t.Fatal(err)
		}
		client := umad.NewClient(transport, umad.Options{Timeout: 100 * time.Millisecond, Observe: func(p decode.Packet) {
			if p.Direction == decode.Received {
				time.Sleep(time.Second)
			}
		}})
		defer client.Close()
		request := umad.Request{To: decode.Address{LID: 24}, MAD: decode.MustAttribute(decode.ClassSMP, "NodeInfo").NewMAD(decode.MethodGet, 0)}
		if _, err := client.Do(t.Context(), request); err != nil {
			t.Errorf("with its answer already delivered: %v", err)
		}
		fabric.SetFaults(demo.Faults{Loss: 1, Silent: true})
		start := time.Now()
		if _, err := client.Do(t.Context(), request); err == nil || time.Since(start) != 100*time.Millisecond {
			t.Errorf("with no answer: %v after %s", err, time.Since(start))
		}
	})
}
