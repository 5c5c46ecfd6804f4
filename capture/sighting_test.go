package capture

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"madsh/decode"
)

// story gives a word for each frame: "=1" is a second sighting of frame 1, "r1" a retry of it, "a1" its answer,
// and "d1" another answer.
func story(frames []*Frame) string {
	return strings.Join(column(frames, func(f *Frame) string {
		switch {
		case f.SameAs != 0:
			return fmt.Sprint("=", f.SameAs)
		case f.Retry != 0:
			return fmt.Sprint("r", f.Retry)
		case f.Duplicate:
			return fmt.Sprint("d", f.Request)
		case f.Request != 0:
			return fmt.Sprint("a", f.Request)
		}
		return "."
	}), " ")
}

func TestSecondSightings(t *testing.T) {
	get := mad(decode.ClassPMA, decode.MethodGet, 0x12, 7)
	sent := mad(decode.ClassSMP, decode.MethodGet, 0x11, 7)
	sent.SetRoute(decode.Route{1, 2})
	arrived := slices.Clone(sent)
	arrived[6] = 2
	arrived[193] = 9
	mads := map[string]decode.Packet{
		"get": from(4, 1, get), "other": from(4, 2, get), "reply": from(1, 4, get.Reply(0)),
		"busy": from(1, 4, get.Reply(decode.StatusBusy)), "sent": from(4, 0xffff, sent), "arrived": from(0xffff, 2, arrived),
	}
	// Each frame is a time in milliseconds, a port or "-", and a MAD.
	for name, c := range map[string]struct{ frames, want string }{
		"two points":           {"0 a get, 1 b get, 2 b reply, 3 a reply", ". =1 a1 =3"},
		"three points":         {"0 a get, 1 b get, 2 c get, 3 c reply, 4 b reply, 5 a reply", ". =1 =1 a1 =4 =4"},
		"a slow clock":         {"0 b get, 1 b reply, 300 a get, 302 a reply", ". a1 =1 =2"},
		"too far apart":        {"0 b get, 1 b reply, 600 a get, 602 a reply", ". a1 . a3"},
		"another destination":  {"0 a get, 1 b other", ". ."},
		"a directed route":     {"0 a sent, 1 b arrived", ". =1"},
		"a retry":              {"0 a get, 1 b get, 200 a get, 201 b get, 202 b reply, 203 a reply", ". =1 r1 =3 a1 =5"},
		"a retry seen at b":    {"0 a get, 1 b get, 999 b get, 1000 a get", ". =1 r1 =3"},
		"a lost request":       {"0 a get, 200 a get, 201 b get, 202 b reply, 203 a reply", ". r1 =2 a1 =4"},
		"a lost reply":         {"0 a get, 1 b get, 2 b reply, 200 a get, 201 b get, 202 b reply, 203 a reply", ". =1 a1 r1 =4 d1 =6"},
		"a repeated reply":     {"0 a get, 1 b get, 2 b reply, 3 b reply, 4 a reply, 5 a reply", ". =1 a1 d1 =4 =3"},
		"merged":               {"0 - get, 1 - get, 2 - reply, 3 - reply", ". =1 a1 =3"},
		"merged, a slow clock": {"0 - get, 1 - reply, 8 - get, 10 - reply", ". a1 =1 =2"},
		"merged, a retry":      {"0 - get, 1 - get, 100 - get, 101 - get, 102 - reply, 103 - reply", ". =1 r1 =3 a1 =5"},
		"merged, two replies":  {"0 - get, 1 - get, 2 - reply, 3 - reply, 4 - reply, 5 - reply", ". =1 a1 =3 . =5"},
		"one point, a retry":   {"0 - get, 100 - get, 101 - reply, 102 - reply", ". r1 a1 d1"},
		"one point, 2 replies": {"0 - get, 1 - reply, 2 - reply", ". a1 ."},
		"one point, busy":      {"0 - get, 1 - busy, 2 - get, 3 - reply", ". a1 . a3"},
	} {
		var packets []decode.Packet
		for frame := range strings.SplitSeq(c.frames, ", ") {
			var ms time.Duration
			var port, what string
			if _, err := fmt.Sscan(frame, &ms, &port, &what); err != nil {
				t.Fatal(err)
			}
			packets = append(packets, at(ms*time.Millisecond, seen(strings.Trim(port, "-"), 0, mads[what])))
		}
		if got := story(readAll(t, unnumbered(packets...), Options{})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// numbered gives each packet link headers with the next PSN of a list.
type numbered struct {
	Source
	psns []uint32
}

func unnumbered(packets ...decode.Packet) Source {
	return &numbered{sourceOf(packets...), make([]uint32, len(packets))}
}

func (n *numbered) Next(f *Frame) error {
	if err := n.Source.Next(f); err != nil {
		return err
	}
	const bth, deth = 12, 8
	f.Record.Data = append(make([]byte, bth+deth), f.MAD...)
	binary.BigEndian.PutUint32(f.Record.Data[bth-4:], n.psns[f.Number-1])
	f.MAD = f.Record.Data[bth+deth:]
	return nil
}

func TestAQuickRetryIsKnownByItsPSNOrItsDirection(t *testing.T) {
	get := from(4, 1, mad(decode.ClassPMA, decode.MethodGet, 0x12, 7))
	source := &numbered{sourceOf(get, get, get, get), []uint32{5, 6, 5, 6}}
	if got := story(readAll(t, source, Options{})); got != ". r1 =1 =2" {
		t.Errorf("by PSN: %s", got)
	}
	sent := seen("a", decode.Sent, get)
	if got := story(readAll(t, unnumbered(sent, sent), Options{})); got != ". r1" {
		t.Errorf("by direction: %s", got)
	}
}

// Each point may be the first to show a segment, and may miss one.
func TestATableSeenAtTwoPointsIsReassembledOnce(t *testing.T) {
	get := mad(decode.ClassSA, decode.MethodGetTable, pathRecord, 7)
	table := append(get.Reply(0)[:decode.ClassSA.DataOffset()], make([]byte, 64*200)...)
	table[45] = 8 // AttributeOffset
	table.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true})
	random := rand.New(rand.NewPCG(1, 2))
	packets := []decode.Packet{seen("a", 0, from(4, 1, get)), seen("b", 0, from(4, 1, get))}
	for _, segment := range table.Segments() {
		for _, port := range [][]string{{"a", "b"}, {"b", "a"}, {"a"}, {"b"}}[random.IntN(4)] {
			packets = append(packets, seen(port, 0, from(1, 4, segment)))
		}
	}
	tables := 0
	for _, f := range readAll(t, sourceOf(packets...), Options{Unanswered: true}) {
		if f.Err != nil || f.Unanswered || f.Duplicate && f.SameAs == 0 || f.IsResponse() && f.Transfer != 3 {
			t.Errorf("frame %d: %+v", f.Number, f)
		}
		if f.IsResponse() && len(f.Message) == len(table) {
			tables++
		}
	}
	if tables != 1 {
		t.Errorf("%d whole tables, want 1", tables)
	}
}
