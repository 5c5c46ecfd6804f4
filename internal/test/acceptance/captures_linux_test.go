package acceptance

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

var full = flag.Bool("full", false, "give every reader the floods at their whole size, which takes minutes")

const maxMemory = 300 << 20

// readers are the ways to read a capture, which is FILE.
var readers = []string{
	"decode FILE", "decode FILE -V", "decode FILE --json", "decode FILE -Y unanswered", "decode FILE -w /dev/null --format pcapng",
	"load FILE", "stats FILE", "explain FILE", "transactions FILE", "flow FILE",
	"--replay FILE sa get PathRecord SLID=2 DLID=1",
}

// ends keeps the start and the end of an output that may be gigabytes long.
type ends struct{ head, tail []byte }

func (e *ends) Write(p []byte) (int, error) {
	const kept = 8 << 10
	e.head = append(e.head, p[:min(len(p), kept-len(e.head))]...)
	e.tail = append(e.tail[max(0, len(e.tail)-kept):], p[max(0, len(p)-kept):]...)
	return len(p), nil
}

// finishMeasured also gives the peak memory, from GNU time: a child of this
// process would report this one's, if that were larger.
func finishMeasured(t *testing.T, cmd *exec.Cmd) (got outcome, peak int) {
	t.Helper()
	report := filepath.Join(t.TempDir(), "peak")
	cmd.Args = append([]string{"time", "--quiet", "--format=%M", "--output=" + report, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = testenv.File(t, "/usr/bin/time")
	got = finish(t, cmd)
	return got, must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(report)))))) << 10
}

func cpuSeconds(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// readBounded runs a reader, and wants no crash and at most maxMemory in use at any time.
func readBounded(t *testing.T, reader, path string, more ...string) outcome {
	t.Helper()
	args := append(strings.Fields(reader), more...)
	args[slices.Index(args, "FILE")] = path
	var stdout ends
	cmd := madsh(t, t.TempDir(), args...)
	cmd.Stdout = &stdout
	got, peak := finishMeasured(t, cmd)
	got.stdout = string(stdout.head) + string(stdout.tail)
	t.Logf("%-48s status %d, %3d MiB, %5.2f s of CPU", reader, got.status, peak>>20, cpuSeconds(cmd))
	if peak > maxMemory {
		t.Errorf("%s took %d MiB", reader, peak>>20)
	}
	if strings.Contains(got.stderr, "goroutine ") || len(got.stderr) > 8<<10 {
		t.Errorf("%s: status %d, and %d bytes on stderr: %.500s", reader, got.status, len(got.stderr), got.stderr)
	}
	return got
}

func create(t *testing.T, fill func(io.Writer)) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "hostile")))
	buffered := bufio.NewWriterSize(file, 1<<20)
	fill(buffered)
	check(buffered.Flush())
	check(file.Close())
	return file.Name()
}

// unanswered varies all that a reader might keep a table of.
func unanswered(w io.Writer, requests int) {
	tape := newTape(w, pcap.FormatPcap)
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	slid, dlid := attr.MustField("SLID"), attr.MustField("DLID")
	m := attr.NewMAD(decode.MethodGet, 0)
	m.SetComponentMask(slid.Mask() | dlid.Mask())
	for i := range requests {
		from := decode.LID(2 + i%49000)
		m.SetTID(decode.TID(i + 1))
		attr.View(m).SetUint(slid, uint64(from))
		attr.View(m).SetUint(dlid, uint64(1+i/49000))
		tape.add(from, 1, m)
	}
	tape.goOn()
}

// unfinished gives the first segment of each table, which promises 2 GiB more.
func unfinished(w io.Writer, tables int) {
	tape := newTape(w, pcap.FormatPcap)
	attr := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	m := attr.NewMAD(decode.MethodGetTableResp, 0)
	m.SetRecordStride(attr.Size())
	m.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	binary.BigEndian.PutUint32(m[32:], 1<<31)
	for i := range tables {
		m.SetTID(decode.TID(i + 1))
		attr.Over(m.Data()).SetUint(attr.MustField("LID"), uint64(1+i%49000))
		attr.Over(m.Data()).SetUint(attr.MustField("NodeGUID"), uint64(1+i))
		tape.add(1, decode.LID(2+i%49000), m)
	}
}

func TestFloodsTakeBoundedMemory(t *testing.T) {
	for _, flood := range []struct {
		name  string
		write func(io.Writer, int)
		size  int
		// says is what the readers that give a verdict must say, by their first word.
		says map[string]string
	}{
		{"a million unanswered requests", unanswered, 1_000_000, map[string]string{"explain": "did not answer", "stats": "unanswered", "transactions": "no answer", "--replay": "no answer"}},
		{"300,000 tables that never finish", unfinished, 300_000, map[string]string{"explain": "not judged", "stats": "not judged", "transactions": "incomplete"}},
	} {
		t.Run(flood.name, func(t *testing.T) {
			t.Parallel()
			skipIfShort(t)
			fill := func(size int) string { return create(t, func(w io.Writer) { flood.write(w, size) }) }
			var short, long string
			if *full {
				long = fill(flood.size)
				short = long
			} else {
				// These pass the requests that wait in memory, and the limits on open transfers and on the MADs that are kept.
				short, long = fill(20_000), fill(105_000)
			}
			for _, reader := range readers {
				t.Run(reader, func(t *testing.T) {
					path := short
					if strings.HasPrefix(reader, "load") || strings.HasPrefix(reader, "--replay") {
						path = long
					}
					got := readBounded(t, reader, path)
					said := got.stdout + got.stderr
					if strings.Contains(said, "not judged") && got.status != 1 {
						t.Errorf("%s: something was not judged, but the status is %d", reader, got.status)
					}
					if want := flood.says[strings.Fields(reader)[0]]; got.status == 2 || got.status == 1 && got.stderr == "" || !strings.Contains(said, want) {
						t.Errorf("%s: status %d, want %q in\n%.600s\n%s", reader, got.status, want, got.stdout, got.stderr)
					}
				})
			}
		})
	}
}

// twoExchanges is a short capture that holds a table.
func twoExchanges(format pcap.Format) []byte {
	var file bytes.Buffer
	tape := newTape(&file, format)
	attr := decode.MustAttribute(decode.ClassSA, "PathRecord")
	request := attr.NewMAD(decode.MethodGetTable, 0)
	tape.add(2, 1, request)
	table := append(request.Reply(0)[:attr.Start()], make([]byte, 4*attr.Size())...)
	table.SetRecordStride(attr.Size())
	table.SetRMPP(decode.RMPP{Version: 1, Type: decode.RMPPData, Active: true, First: true, Segment: 1})
	tape.add(1, 2, table)
	return file.Bytes()
}

func TestDamagedCapturesAreRefused(t *testing.T) {
	t.Parallel()
	claim := func(format pcap.Format, offsets ...int) func(io.Writer) {
		return func(w io.Writer) {
			file := twoExchanges(format)
			last := len(file) - int(binary.LittleEndian.Uint32(file[len(file)-4:]))
			if format == pcap.FormatPcap {
				last = len(file) - (len(file)-24)/3
			}
			for _, offset := range offsets {
				binary.LittleEndian.PutUint32(file[last+offset:], 0xffff_fffc)
			}
			must(w.Write(file))
		}
	}
	// bomb repeats a gzip member, so that 4 GiB costs nothing to make.
	bomb := func(start, repeated []byte) func(io.Writer) {
		pack := func(data []byte) []byte {
			var packed bytes.Buffer
			z := gzip.NewWriter(&packed)
			must(z.Write(data))
			check(z.Close())
			return packed.Bytes()
		}
		return func(w io.Writer) {
			must(w.Write(pack(start)))
			must(w.Write(bytes.Repeat(pack(bytes.Repeat(repeated, 4<<20/len(repeated))), 1024)))
		}
	}
	file := twoExchanges(pcap.FormatPcap)
	header, request := file[:24], file[24:24+(len(file)-24)/3]
	// Requests alone shrink too little to be a bomb: madsh itself may write such a file.
	padded := append(bytes.Clone(request), make([]byte, 512<<10)...)
	binary.LittleEndian.PutUint32(padded[8:], uint32(len(padded)-16))
	binary.LittleEndian.PutUint32(padded[12:], uint32(len(padded)-16))
	clear(padded[16:])
	damages := []struct {
		name, says string
		fill       func(io.Writer)
	}{
		{"a pcap packet of 4 GiB", "damaged", claim(pcap.FormatPcap, 8, 12)},
		{"a pcapng block of 4 GiB", "damaged", claim(pcap.FormatPcapng, 4)},
		{"a pcapng packet of 4 GiB", "damaged", claim(pcap.FormatPcapng, 20, 24)},
		{"a gzip bomb of zeros", "offset 24", bomb(header, []byte{0})},
		{"a gzip bomb of long packets", "zcat", bomb(header, padded)},
		{"a gzip bomb of hex", "", bomb(nil, []byte("01 03 02 01 00 00 00 00\n"))},
	}
	if !*full {
		damages = damages[:len(damages)-2]
	}
	for _, damage := range damages {
		t.Run(damage.name, func(t *testing.T) {
			path := create(t, damage.fill)
			for _, reader := range readers {
				got := readBounded(t, reader, path)
				if got.status != 1 || !strings.Contains(got.stderr, damage.says) || !strings.Contains(got.stderr, path) {
					t.Errorf("%s: status %d, want 1 and %q: %s", reader, got.status, damage.says, got.stderr)
				}
			}
		})
	}
}

// One process for each reader tries all the cuts, in a script.
func TestCutAtEveryOffset(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script := writeFile(dir, "cuts.star", `
def drained(stream):
    if failed(stream):
        return stream.error
    for frame in stream:
        str(frame), json.encode(frame)
    return stream.error

def error(result):
    return drained(result) if type(result) == "stream" else result.error if failed(result) else None

for file in args:
    errors = [error(result) for result in [
        decode(file, check = False), decode(file, verbose = True, check = False), decode(file, filter = "unanswered", check = False),
        decode(file, write = "/dev/null", format = "pcapng", check = False), load_(file, check = False), stats(file, check = False),
        explain(file, check = False), transactions(file, check = False), flow(file, check = False),
    ]]
    print(file, *[int(e != None and file in e) for e in errors])
    replay = use("replay", file, check = False)
    if failed(replay):
        notice(replay.error)
`)
	for _, format := range []pcap.Format{pcap.FormatPcap, pcap.FormatPcapng} {
		whole := twoExchanges(format)
		// A cut between two packets leaves a sound file, which the library's own reader tells.
		args, damaged := []string{"run", script}, map[string]bool{}
		step := 29
		if *full {
			step = 1
		}
		for size := 0; size < len(whole); size += step {
			name := "cut" + strconv.Itoa(size)
			writeFile(dir, name, string(whole[:size]))
			reader, err := pcap.NewReader(bytes.NewReader(whole[:size]))
			for err == nil {
				err = reader.Next(new(pcap.Record))
			}
			args, damaged[name] = append(args, name), err != io.EOF //nolint:errorlint // a wrapped EOF would be a cut
		}
		got, peak := finishMeasured(t, madsh(t, dir, args...))
		if got.status != 0 || peak > maxMemory || strings.Count(got.stdout, "\n") != len(damaged) {
			t.Fatalf("status %d, %d MiB: %s", got.status, peak>>20, got.stderr[max(0, len(got.stderr)-600):])
		}
		for line := range strings.Lines(got.stdout) {
			if name, failures, _ := strings.Cut(line, " "); damaged[name] && strings.Contains(failures, "0") {
				t.Errorf("%v: a reader took a cut file for whole (0), or did not name it: %s", format, line)
			} else if damaged[name] && !strings.Contains(got.stderr, name+":") {
				t.Errorf("%v: replay says nothing of the damage to %s", format, name)
			}
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	t.Parallel()
	const depth = 60_000
	dir := t.TempDir()
	path := writeFile(dir, "short.pcap", string(twoExchanges(pcap.FormatPcap)))
	for _, filter := range []string{strings.Repeat("(", depth) + "lid==1" + strings.Repeat(")", depth), strings.Repeat("!", depth) + "response"} {
		for _, reader := range []string{"decode FILE", "decode FILE -w out.pcap", "stats FILE", "explain FILE", "transactions FILE", "flow FILE"} {
			if got := readBounded(t, reader, path, "-Y", filter); got.status != 2 || len(got.stderr) > 600 {
				t.Errorf("%s: status %d: %.600s", reader, got.status, got.stderr)
			}
		}
	}
	for _, link := range []string{"(", "-", "not ", "lambda:", "1 if 1 else ", "1+", "x.", "x[0]"} {
		source := "x = " + strings.Repeat(link, 1_000_000/len(link)) + "1\n"
		if got := readBounded(t, "run FILE", writeFile(dir, "deep.star", source)); got.status != 2 || !strings.Contains(got.stderr, "deep.star:1") {
			t.Errorf("a script of %q: status %d: %.600s", link, got.status, got.stderr)
		}
	}
}
