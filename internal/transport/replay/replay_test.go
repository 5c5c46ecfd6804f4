package replay

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/tools/bench"
	"madsh/pcap"
	"madsh/umad"
)

// scene writes somebody else's capture: MADs from LID 7, and no notes.
type scene struct {
	bytes.Buffer
	file *pcap.Writer
	tid  decode.TID
	// seconds have passed in timeouts.
	seconds int64
}

const askerLID, saLID = 7, 1

func (s *scene) put(from, to decode.Address, m decode.MAD) {
	if s.file == nil {
		s.file = pcap.NewWriter(s, pcap.FormatPcap)
	}
	m.SetTID(s.tid)
	_ = s.file.WritePacket(&decode.Packet{Time: time.Unix(1e9+s.seconds, int64(s.tid)), Src: from, Dst: to, MAD: m}) // a Buffer cannot fail
}

// ask records one attempt. A nil reply never came.
func (s *scene) ask(to decode.Address, request, reply decode.MAD) {
	s.tid++
	s.again(to, request, reply)
}

// again repeats a attempt under its TID, as the kernel does.
func (s *scene) again(to decode.Address, request, reply decode.MAD) {
	asker := decode.Address{LID: askerLID, QP: min(to.QP, 1)}
	if s.put(asker, to, request); reply != nil {
		s.put(to, asker, reply)
	} else {
		s.seconds++
	}
}

func (s *scene) client(t *testing.T, options umad.Options) *umad.Client {
	t.Helper()
	c, err := Read(bytes.NewReader(s.Bytes()), "scene")
	if err != nil {
		t.Fatal(err)
	}
	transport, err := c.Play().Attach("", 0)
	if err != nil {
		t.Fatal(err)
	}
	// A timeout that was waited for would outlast the test.
	options.Timeout = time.Hour
	client := umad.NewClient(transport, options)
	t.Cleanup(func() { client.Close() })
	return client
}

func agent(lid decode.LID) decode.Address { return decode.Address{LID: lid, QP: 1} }

func mad(class decode.Class, name string, method decode.Method, fields map[string]uint64) decode.MAD {
	attr := decode.MustAttribute(class, name)
	m := attr.NewMAD(method, 0)
	for name, value := range fields {
		if class == decode.ClassSA && !m.IsResponse() {
			m.SetComponentMask(m.ComponentMask() | attr.MustField(name).Mask())
		}
		attr.View(m).SetUint(attr.MustField(name), value)
	}
	return m
}

type fields = map[string]uint64

func counters(method decode.Method, port, symbolErrors uint64) decode.MAD {
	return mad(decode.ClassPMA, "PortCounters", method, fields{"PortSelect": port, "SymbolErrorCounter": symbolErrors})
}

func read(m decode.MAD, name string) uint64 {
	attr := decode.Builtin().Of(m)
	return attr.View(m).Uint(attr.MustField(name))
}

func TestARequestWalksThroughItsAnswersAndKeepsTheLast(t *testing.T) {
	var s scene
	get := counters(decode.MethodGet, 1, 0)
	s.ask(agent(2), get, nil)
	s.again(agent(2), get, counters(decode.MethodGetResp, 1, 10))
	s.ask(agent(2), counters(decode.MethodGet, 2, 0), counters(decode.MethodGetResp, 2, 99))
	s.ask(agent(2), get, get.Reply(decode.StatusBusy))
	s.ask(agent(2), get, counters(decode.MethodGetResp, 1, 20))
	redirect := mad(decode.ClassPMA, "ClassPortInfo", decode.MethodGet, fields{"RedirectLID": 9, "RedirectQP": 77}).Reply(decode.StatusRedirect)
	s.ask(agent(2), get, redirect)
	s.ask(decode.Address{LID: 9, QP: 77}, get, counters(decode.MethodGetResp, 1, 30))

	c := s.client(t, umad.Options{Retries: 1})
	for i, want := range []struct {
		count   uint64
		retries int
		from    decode.LID
	}{{10, 1, 2}, {20, 0, 2}, {30, 0, 9}, {30, 0, 9}} {
		// What a Get carries beside PortSelect means nothing.
		resp, err := c.Do(t.Context(), umad.Request{To: agent(2), MAD: counters(decode.MethodGet, 1, 5)})
		if err != nil || read(resp.MAD, "SymbolErrorCounter") != want.count || resp.Retries != want.retries || resp.From.LID != want.from {
			t.Fatalf("read %d: %+v, %v; want %+v", i, resp, err, want)
		}
	}
}

func TestWhatTellsRequestsApart(t *testing.T) {
	var s scene
	reset := func(selected uint64) decode.MAD {
		return mad(decode.ClassPMA, "PortCounters", decode.MethodSet, fields{"PortSelect": 1, "CounterSelect": selected})
	}
	keyed := mad(decode.ClassSMP, "PortInfo", decode.MethodSet, fields{"M_Key": 0xabc, "LID": 4})
	keyed.SetKey(0xabc)
	s.ask(agent(2), reset(1), reset(1).Reply(0))
	s.ask(decode.Address{LID: 2}, keyed, keyed.Reply(0))
	c := s.client(t, umad.Options{Retries: 5, AllowWrite: true, MKey: 0xdef})
	for name, test := range map[string]struct {
		lid     decode.LID
		mad     decode.MAD
		nearest string
	}{
		"the same":        {2, reset(1), ""},
		"other keys":      {2, mad(decode.ClassSMP, "PortInfo", decode.MethodSet, fields{"M_Key": 1, "LID": 4}), ""},
		"another payload": {2, reset(2), "frame 1, PMA Set(PortCounters, PortSelect=1) to LID 2"},
		"another LID":     {3, reset(1), "frame 1,"},
		"another method":  {2, counters(decode.MethodGet, 1, 0), "frame 1,"},
		"another value":   {2, mad(decode.ClassSMP, "PortInfo", decode.MethodSet, fields{"LID": 5}), "frame 3, SMP Set(PortInfo) to LID 2"},
	} {
		sends := 0
		options := c.Options()
		options.Observe = func(p decode.Packet) {
			if p.Direction == decode.Sent {
				sends++
			}
		}
		c.SetOptions(options)
		_, err := c.Do(t.Context(), umad.Request{To: decode.Address{LID: test.lid}, MAD: test.mad})
		if missed := errors.Is(err, ErrNotRecorded) && strings.Contains(err.Error(), test.nearest); sends != 1 || missed != (test.nearest != "") || !missed && err != nil {
			t.Errorf("%s: %v, after %d sends", name, err, sends)
		}
	}
}

func linkTable(asked decode.MAD, links ...[2]uint64) decode.MAD {
	attr := decode.MustAttribute(decode.ClassSA, "LinkRecord")
	var views []decode.View
	for _, link := range links {
		views = append(views, attr.View(mad(decode.ClassSA, "LinkRecord", decode.MethodGetResp, fields{"FromLID": link[0], "FromPort": link[1], "ToLID": 50})))
	}
	return tableOf(asked, attr, views)
}

func TestRecordsAnswerOtherQueriesAndATableSaysIfItMayNotBeWhole(t *testing.T) {
	var s scene
	asked := mad(decode.ClassSA, "LinkRecord", decode.MethodGetTable, fields{"FromLID": 2})
	s.ask(agent(saLID), asked, linkTable(asked, [2]uint64{2, 1}, [2]uint64{2, 2}))
	s.put(agent(saLID), agent(askerLID), mad(decode.ClassSA, "LinkRecord", decode.MethodGetResp, fields{"FromLID": 3, "FromPort": 1, "ToLID": 50}))
	c := s.client(t, umad.Options{})
	if port := c.Port(); port.LID != askerLID || port.SMLID != saLID {
		t.Errorf("inferred %+v", port)
	}
	for _, test := range []struct {
		method     decode.Method
		conditions fields
		records    int
		want       string
	}{
		{decode.MethodGetTable, fields{"FromLID": 2, "ToLID": 50}, 2, ""},
		{decode.MethodGetTable, fields{"FromLID": 2, "FromPort": 8}, 0, ""},
		{decode.MethodGetTable, fields{"FromLID": 3, "FromPort": 1}, 1, ""},
		{decode.MethodGetTable, fields{"FromLID": 3}, 1, "possibly incomplete"},
		{decode.MethodGetTable, fields{"ToLID": 50}, 3, "possibly incomplete"},
		{decode.MethodGetTable, fields{"FromLID": 4}, 0, "not recorded"},
		{decode.MethodGet, fields{"FromPort": 2}, 1, ""},
		{decode.MethodGet, fields{"FromLID": 2, "FromPort": 8}, 0, ""},
		{decode.MethodGet, fields{"FromLID": 2}, 0, "status 0x0400"},
	} {
		q := query.SA{Attr: decode.MustAttribute(decode.ClassSA, "LinkRecord"), MAD: mad(decode.ClassSA, "LinkRecord", test.method, test.conditions)}
		records, err := q.Do(t.Context(), c)
		if records.Len() != test.records || (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %v: %d records, %v", test.method, test.conditions, records.Len(), err)
		}
	}
}

func TestATableThatTheCaptureLostPartOfIsNotWhole(t *testing.T) {
	var s scene
	asked := mad(decode.ClassSA, "LinkRecord", decode.MethodGetTable, nil)
	var links [][2]uint64
	for port := range uint64(60) {
		links = append(links, [2]uint64{2, port})
	}
	s.ask(agent(saLID), asked, linkTable(asked, links...).Segments()[0])
	c, attr := s.client(t, umad.Options{}), decode.MustAttribute(decode.ClassSA, "LinkRecord")
	if records, err := (query.SA{Attr: attr, MAD: asked}).Do(t.Context(), c); records.Len() != 25 || !errors.Is(err, umad.ErrIncomplete) {
		t.Errorf("%d records, %v", records.Len(), err)
	}
	if _, err := query.NewSA(attr, decode.MethodGet).Where("FromPort", 40).Do(t.Context(), c); !errors.Is(err, ErrNotRecorded) {
		t.Errorf("a record from the lost part: %v", err)
	}
}

func version1(tb testing.TB) []byte {
	tb.Helper()
	sample, err := os.ReadFile("testdata/version-1.pcap")
	if err != nil {
		tb.Fatal(err)
	}
	return sample
}

func TestNotesOfVersion1(t *testing.T) {
	c, err := Read(bytes.NewReader(version1(t)), "kept")
	if err != nil {
		t.Fatal(err)
	}
	f := c.Play()
	if ports, _ := f.Ports(""); len(ports) != 2 || ports[0].Rate != "2.5 Gb/sec (1X SDR)" {
		t.Errorf("ports: %+v", ports)
	}
	transport, err := f.Attach("", 2)
	if err != nil {
		t.Fatal(err)
	}
	if p := transport.Port(); p.Name() != "host-a/2" || p.LID != 23 || p.SMLID != 3 || p.GID.String() != "fe80::2:c903:0:a622" || p.PKeys[0] != 0xffff {
		t.Errorf("port 2: %+v", p)
	}
	for change, want := range map[[2]string]string{
		{`"version":1`, `"version":2`}: "version 2, and this madsh reads version 1",
		{`"lid":22`, `"lid":-2`}:       "frame 1 are damaged",
		{`"gid":"fe80`, `"gid":"xe80`}: "frame 1 are damaged",
	} {
		if _, err := Read(bytes.NewReader(bytes.Replace(version1(t), []byte(change[0]), []byte(change[1]), 1)), "kept"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", change[1], err)
		}
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("one goroutine, and slow under the race detector")
	}
}

func TestACaptureOverTheLimitIsRefused(t *testing.T) {
	skipIfShort(t)
	var large bytes.Buffer
	if err := bench.WriteCapture(&large, 20_000); err != nil {
		t.Fatal(err)
	}
	if _, err := load(&large, "large", 1<<20, model.At{}); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") || large.Len() == 0 {
		t.Errorf("%v, with %d bytes unread", err, large.Len())
	}
}

func TestTheStoreGivesBackWhatItGot(t *testing.T) {
	skipIfShort(t)
	var s store
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		peer := decode.Address{LID: decode.LID(rapid.Uint16().Draw(t, "LID")), QP: decode.QPN(rapid.Uint32().Draw(t, "QP"))}
		peer.GID[15] = rapid.Byte().Draw(t, "GID")
		data := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 0xff}), decode.HeaderSize, 300).Draw(t, "data")
		m := decode.MAD(bytes.Repeat(data, rapid.SampledFrom([]int{1, 1, 40, 2000}).Draw(t, "repeats")))
		gotPeer, got := s.get(s.put(peer, m), 0)
		if m.SetTID(0); gotPeer != peer || !bytes.Equal(got, m) {
			t.Fatalf("from %v came %d bytes, want %v and %d", gotPeer, len(got), peer, len(m))
		}
	})
}

func TestOnlyMemoryLimitsUnansweredRequests(t *testing.T) {
	skipIfShort(t)
	var s scene
	for get := counters(decode.MethodGet, 1, 0); s.tid < 120_000; {
		s.ask(agent(2), get, nil)
	}
	if c, err := Read(bytes.NewReader(s.Bytes()), "flood"); err != nil || c.lastAttempt() != 120_000 {
		t.Fatalf("not every request was kept: %v", err)
	}
	t.Setenv(limitVariable, "1")
	if _, err := Read(&s, "flood"); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Error(err)
	}
}

func BenchmarkRead(b *testing.B) {
	for name, mads := range map[string]int{"50k": 50_000, "500k": 500_000} {
		b.Run(name, func(b *testing.B) {
			var file bytes.Buffer
			if err := bench.WriteCapture(&file, mads); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(file.Bytes()), name); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzRead replays whatever loads, and asks it again for all that it holds, and for what is near.
func FuzzRead(f *testing.F) {
	var s scene
	asked := mad(decode.ClassSA, "LinkRecord", decode.MethodGetTable, nil)
	s.ask(agent(saLID), asked, linkTable(asked, [2]uint64{2, 1}))
	s.ask(agent(2), counters(decode.MethodGet, 1, 0), counters(decode.MethodGetResp, 1, 1))
	path := mad(decode.ClassSA, "PathRecord", decode.MethodGet, fields{"SLID": 7, "DLID": 2})
	s.ask(agent(saLID), path, path.Reply(0))
	for _, route := range []decode.Route{{}, {1}} {
		for _, name := range []string{"NodeInfo", "PortInfo"} {
			m := mad(decode.ClassSMP, name, decode.MethodGet, nil)
			m.SetRoute(route)
			s.ask(decode.Address{LID: decode.PermissiveLID}, m, m.Reply(0))
		}
	}
	f.Add(s.Bytes())
	f.Add(version1(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := load(io.LimitReader(bytes.NewReader(file), 1<<20), "fuzz", 1<<24, model.At{})
		if err != nil {
			return
		}
		c.isSnapshot = len(file)%2 == 0
		played := c.Play()
		played.Ports("")
		for s := historyID(1); int(s) < min(len(c.histories), 21); s++ {
			client := umad.NewClient(played.attach(c.requestOf(s).localPort), umad.Options{AllowWrite: true, Timeout: time.Millisecond})
			for _, flip := range []int{decode.Size - 1, 23, 55, 99, 129} {
				r := c.requestOf(s)
				r.mad[flip] ^= 1
				if _, err := client.Do(context.Background(), umad.Request{To: r.to, MAD: r.mad, Once: true}); err != nil && err.Error() == "" {
					t.Error("an error with no text")
				}
			}
			client.Close()
		}
	})
}
