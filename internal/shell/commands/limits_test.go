package commands

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/sniff"
	"madsh/internal/transport/replay"
	"madsh/pcap"
)

func TestRedirectionsPastTheLimitAreCounted(t *testing.T) {
	info := decode.MustAttribute(decode.ClassPMA, "ClassPortInfo")
	m := info.NewMAD(decode.MethodGet, 0).Reply(decode.StatusRedirect)
	var file bytes.Buffer
	w := pcap.NewWriter(&file, pcap.FormatPcap)
	asker, agent := decode.Address{LID: 1, QP: 1}, decode.Address{LID: 2, QP: 1}
	_ = w.WritePacket(&decode.Packet{Src: asker, Dst: agent, MAD: info.NewMAD(decode.MethodGet, 0)}) // a Buffer cannot fail
	for i := range uint64(65_536 + 3) {
		info.RawView(m).SetUint(info.MustField("RedirectQP"), 2+i)
		_ = w.WritePacket(&decode.Packet{Src: agent, Dst: asker, MAD: m})
	}
	path := filepath.Join(t.TempDir(), "r.pcap")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	_, run := smallBuffer(t)
	run("decode "+path+" -Y class==CM", 1, "follow 3 redirections")
	played, err := replay.Read(&file, "r.pcap")
	if err != nil || !strings.Contains(strings.Join(played.Notices(), ""), "3 of its redirections") {
		t.Errorf("the replay does not count them: %v", err)
	}
	sniffed := sniff.New(&pipeline.Pipeline{}, unfollowing{lossySource{}})
	if err := sniffed.Incomplete(); err == nil || !strings.Contains(err.Error(), "follow 3 redirections") {
		t.Errorf("the sniff gave %v", err)
	}
}

type unfollowing struct{ capture.LiveSource }

func (unfollowing) Unfollowed() int { return 3 }

func TestAFilterByNameFailsOnceNamesAreNotLearnt(t *testing.T) {
	s, run := smallBuffer(t)
	run("smp get NodeInfo 2", 0, "")
	run("list -Y node==host-b", 0, "")
	for guid := range decode.GUID(1<<17 + 5) {
		s.Names.AddNode(1+guid, "other")
	}
	run("list -Y node==host-b", 1, "the table of names was full")
	run("list -Y lid==2", 0, "")
}
