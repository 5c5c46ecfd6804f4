package acceptance

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/pipeline/cm"
	"madsh/pcap"
)

// jobStart has all its requests waiting at once, from hosts that use the same TIDs.
// All but the last three are answered, in random order, and the capture then goes on.
func jobStart(w io.Writer, requests int) {
	const hosts = 4000
	tape := newTape(w, pcap.FormatPcap)
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	slid, dlid := attr.MustField("SLID"), attr.MustField("DLID")
	m := attr.NewMAD(decode.MethodGet, 0)
	m.SetComponentMask(slid.Mask() | dlid.Mask())
	request := func(i int) decode.LID {
		from := decode.LID(2 + i%hosts)
		m.SetTID(decode.TID(1 + i/hosts))
		attr.View(m).SetUint(slid, uint64(from))
		attr.View(m).SetUint(dlid, uint64(2+i/hosts))
		return from
	}
	for i := range requests {
		tape.add(request(i), 1, m)
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(requests - 3) {
		to := request(i)
		tape.add(1, to, m.Reply(0))
	}
	tape.goOn()
}

// goOn adds a MAD that wants no answer, so much later that the silence before it means something.
func (t *tape) goOn() {
	t.now = t.now.Add(time.Hour)
	t.add(2, 1, decode.NewMAD(decode.ClassCM, decode.MethodSend, cm.RTU, 0))
}

func TestAStormIsPairedExactly(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	requests, count := 20_000, "20,000"
	if *full {
		requests, count = 1_000_000, "1,000,000"
	}
	path := create(t, func(w io.Writer) { jobStart(w, requests) })
	lost := fmt.Sprintf("frame\n%d\n%d\n%d\n", requests-2, requests-1, requests)
	for _, c := range []struct{ reader, says string }{
		{"decode FILE", "PathRecord"},
		{"decode FILE -Y unanswered --fields frame --csv", lost},
		{"decode FILE -Y unanswered -w /dev/null --format pcap", "3 MADs"},
		{"transactions FILE", "3 unanswered\n"},
		{"stats FILE", count + " requests, 3 unanswered\n"},
		{"stats FILE -Y !unanswered", " requests\n"},
		{"explain FILE", "did not answer 3 SA requests"},
	} {
		got := readBounded(t, c.reader, path)
		if got.status == 1 || got.status == 2 || !strings.Contains(got.stdout, c.says) {
			t.Errorf("%s: status %d, want %q in\n%.600s\n%s", c.reader, got.status, c.says, got.stdout, got.stderr)
		}
	}

	zipped := create(t, func(w io.Writer) {
		z := must(gzip.NewWriterLevel(w, gzip.BestSpeed))
		jobStart(z, requests)
		check(z.Close())
	})
	cmd := madsh(t, t.TempDir(), "decode", "-", "-Y", "unanswered", "--fields", "frame", "--csv")
	cmd.Stdin = bytes.NewReader(must(os.ReadFile(zipped)))
	got, peak := finishMeasured(t, cmd)
	t.Logf("gzip from a pipe: %d MiB, %.2f s of CPU", peak>>20, cpuSeconds(cmd))
	if got.status != 0 || got.stdout != lost || peak > maxMemory {
		t.Errorf("from a pipe: status %d, %d MiB: %.600s\n%s", got.status, peak>>20, got.stdout, got.stderr)
	}
}
