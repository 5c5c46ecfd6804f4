package query_test

import (
	"testing"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/transport/demo"
	"madsh/umad"
)

func TestARemoteDestGetsAGlobalHeaderAndNoSMP(t *testing.T) {
	fabric, err := demo.Open("")
	if err != nil {
		t.Fatal(err)
	}
	transport, err := fabric.Attach("", 0)
	if err != nil {
		t.Fatal(err)
	}
	var sent []decode.Address
	client := umad.NewClient(transport, umad.Options{Observe: func(p decode.Packet) {
		if p.Direction == decode.Sent {
			sent = append(sent, p.Dst)
		}
	}})
	defer client.Close()
	remote := query.Dest{LID: 24, GID: decode.NewGID(0xfec0<<48|2, 0x77)}
	if _, err := query.GetNode(t.Context(), client, remote); err == nil || len(sent) > 0 {
		t.Errorf("an SMP went to %v, with error %v", sent, err)
	}
	_, err = query.AgentCapabilities(t.Context(), client, remote, decode.ClassPMA)
	if len(sent) != 1 || sent[0].GID != remote.GID || sent[0].LID != remote.LID {
		t.Errorf("a performance query went to %v, with error %v", sent, err)
	}
}
