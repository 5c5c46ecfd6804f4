package capture

import (
	"testing"

	"madsh/decode"
	"madsh/pcap"
)

func TestALiveSourceCountsRedirectionsPastTheLimit(t *testing.T) {
	info := decode.MustAttribute(decode.ClassPMA, "ClassPortInfo")
	m := info.NewMAD(decode.MethodGet, 0).Reply(decode.StatusRedirect)
	source := deframing(nil, nil)
	for i := range uint64(65_536 + 3) {
		info.RawView(m).SetUint(info.MustField("RedirectQP"), 2+i)
		packet := decode.Packet{Src: decode.Address{LID: 2, QP: 1}, Dst: decode.Address{LID: 1, QP: 1}, MAD: m}
		source.convert(&pcap.Frame(&packet)[0], new(Frame))
	}
	if got := source.Unfollowed(); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
