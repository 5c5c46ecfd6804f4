package acceptance

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"madsh/decode"
	"madsh/internal/shell/commands"
	"madsh/internal/test/testenv"
	"madsh/pcap"
)

const (
	key     = 0x5ec2e7aa11bb22cc
	keyText = "0x5ec2e7aa11bb22cc"
	// forged starts a line only if a name's newline got through.
	forged = "FORGED"
)

// hostile keeps the name inside it, so that the examples still find their targets.
func hostile(name string) string {
	return "=1+1 " + name + "\"\x1b[2J\n" + forged + "\r\xff\u009b\u202e',;<b>%%{$(x)\\"
}

// moreLines reach what no example does.
var moreLines = []string{
	"sa table ServiceRecord", "sa table ServiceRecord -V", "sa table PortInfoRecord -V", "sa table SMInfoRecord -V", "sa table NodeRecord -V",
	"sa get ServiceRecord ServiceID=9 ServiceKey=" + keyText + keyText[2:], "sa set ServiceRecord ServiceID=9 ServiceKey=" + keyText + keyText[2:],
	"smp get ND 24", "smp get PortInfo 24 -V", "smp get SMInfo sm", "cc get CongestionKeyInfo 2", "smp get ND host", "smp get ND hots-b",
	"smp set PortInfo 24 M_KeyLeasePeriod=1", "smp set PortInfo 24 M_Key=" + keyText, "mad 24 class=1 method=1 attr=0x15", "mad 24 class=1 method=1 attr=0x10",
	"mad 24 class=1 method=2 attr=0x15 data=" + keyText, "mad 3 class=SA method=GetTable attr=ServiceRecord", "port disable switch 2", "counters 24 --reset",
	"path 22 99", "path 22 24 P_Key=0x8009", "trace 22 99", "ping 23 -c 1", "ping 2 -c 1", "pma get PortCounters 24 port=2", "counters 24 9", "routes 24", "links 24",
	"counters --fabric --prometheus", "diff plain.topo", "discover -o out.dot", "discover -o out.topo", "export out.pcapng", "set",
	"decode in.pcap -x", "decode in.pcap -V", "decode in.pcap --fields NodeString,ServiceName,M_Key,SM_Key,ServiceKey,CC_Key", "decode in.pcap -w out.pcapng",
	"decode in.pcap --node host", "decode in.pcap --names in.topo", "decode in.pcap -Y 'M_Key == " + keyText + " &&'", "decode in.pcap -Y 'MKye == " + keyText + "'",
	"transactions in.pcap -V -x", "stats in.pcap --all", "explain in.pcap --all", "flow in.pcap --mermaid", "show 1- -x",
	"run examples/cabling-check.star", "run examples/pkey-audit.star", "run examples/slow-sa.star in.pcap",
	`[print(f) or print(json.encode(f)) or print(repr(f.get("fields")), repr(f.get("meaning"))) for f in decode("in.pcap", verbose = True, hex = True)]`,
	`r = smp.get("PortInfo", 24); print(r.M_Key, r.meaning.M_Key, r.fields.items()); table([r.fields])`,
	`table([[r.NodeString] for r in sa.table("NodeRecord")], ["name"])`, `send_mad(24, build_mad(1, 1, 0x15)).data`, `send_mad(24, build_mad(1, 2, 0x15))`,
	`pmap(lambda lid: smp.set("PortInfo", lid, HOQLife = 1, check = False), [22, 24])`, `set_("allow-write", True)`,
	// Slips of the finger, next to a key.
	"ports --m-key" + keyText, "smp set PortInfo 24 M_Key:" + keyText, "smp set PortInfo 24 M_Key " + keyText, "set m-key" + keyText, "m-key:" + keyText,
	"smp set PortInfo M_Key " + keyText, "sa get ServiceRecord ServiceKey=" + keyText + "zz", "set m-key " + keyText + "z",
}

var (
	captureArgument  = regexp.MustCompile(`^(decode|load|transactions|stats|explain|flow|use replay)( \S+\.pcap(ng)?)+`)
	topologyArgument = regexp.MustCompile(`\S+day\.topo`)
	// Left out: an interface's traffic, a path outside the scratch directory, and a socket's name.
	leavesTheSandbox = regexp.MustCompile(`^sniff.* -i |[ =]/|--sysfs|^serve `)
	endless          = regexp.MustCompile(`^events|^watch |^sniff|--serve|--watch|^ping \S+$`)
)

// everyLine returns each command's examples, made to run in the scratch directory and without permission to write.
func everyLine() (lines []string) {
	for _, c := range commands.Builtin() {
		if len(c.Examples) == 0 {
			lines = append(lines, c.Name)
		}
		for _, line := range c.Examples {
			line = strings.ReplaceAll(strings.TrimPrefix(line, "!"), " --allow-write", "")
			line = topologyArgument.ReplaceAllString(captureArgument.ReplaceAllString(line, "$1 in.pcap"), "in.topo")
			if !leavesTheSandbox.MatchString(line) {
				lines = append(lines, line)
			}
		}
	}
	return append(lines, moreLines...)
}

// hostileShell has keys from a flag, a file and the environment, and a fabric that gives them back.
func hostileShell(t *testing.T, flags ...string) *testShell {
	t.Helper()
	sh := newShell(t, map[string]string{"MADSH_CC_KEY": keyText}, append([]string{"--m-key", keyText, "--sm-key", "@key", "--allow-write"}, flags...)...)
	sh.fabric.SetSMKey(key)
	for _, name := range []string{"host-a", "host-b", "sm-host", "switch"} {
		node := sh.fabric.Node(name).SetDescription(hostile(name))
		if name == "host-b" {
			node.Port(1).SetMKey(key, 0).ServePing(hostile(name))
		}
	}
	check(sh.Execute(t.Context(), []string{
		"sa", "set", "ServiceRecord", "ServiceID=1", "ServiceGID=self", "ServiceP_Key=0xffff", "ServiceLease=0xffffffff",
		"ServiceKey=" + keyText + keyText[2:], "ServiceName=" + hostile("service"),
	}))
	sh.mustRun(t, "set allow-write off")
	return sh
}

// prepare makes a scratch directory the current one, with the files that the lines read.
func prepare(t *testing.T) {
	examples := filepath.Join(testenv.Root(t), "examples")
	t.Chdir(t.TempDir())
	check(os.CopyFS("examples", os.DirFS(examples)))
	writeFile(".", "key", keyText)
	mapped := strings.NewReplacer("\n", "", "\r", "", `"`, "").Replace(hostile("mapped host-b"))
	writeFile(".", "map", `0x0002c9030000a5b4 "`+mapped+"\"\n")
	newShell(t, nil).mustRun(t, "discover -o plain.topo")
	sh := hostileShell(t)
	sh.mustRun(t, "discover -o in.topo", "sa table NodeRecord", "sa table ServiceRecord", "smp get PortInfo 24", "sa get PR SLID=22 DLID=24", "cc get CongestionInfo 2")
	sh.run(t.Context(), "smp get NodeInfo 24 --m-key 1 --retries 0")
	sh.run(t.Context(), "mad 24 class=1 method=1 attr=0x9999")
	sh.run(t.Context(), "sa get PR SLID=24 DLID=99")
	if got := sh.run(t.Context(), "export in.pcap --show-keys"); !strings.Contains(got.stderr, "key") {
		t.Errorf("export does not say that the capture holds keys: %s", got.stderr)
	}
	shown := sh.run(t.Context(), "decode in.pcap -V --show-keys").stdout
	for _, field := range []string{"M_Key", "SM_Key", "CC_Key", "ServiceKey"} {
		if !regexp.MustCompile(field + ` +(0x)?5e ?c2`).MatchString(shown) {
			t.Errorf("the capture lacks the %s that it is meant to hold", field)
		}
	}
}

func TestEveryCommandKeepsTextKeysAndTheFabricSafe(t *testing.T) {
	prepare(t)
	for _, flags := range []string{"--color=never", "--json", "--csv", "--node-name-map=map"} {
		if testing.Short() && flags != "--json" {
			continue
		}
		named := 0
		for _, line := range everyLine() {
			sh := hostileShell(t, flags, "--record", "traffic.pcap")
			sh.mustRun(t, "load in.pcap")
			ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
			if endless.MatchString(line) {
				time.AfterFunc(30*time.Millisecond, cancel)
			}
			got := sh.run(ctx, line)
			cancel()
			check(sh.Close())
			if closing := sh.stderr.take(); !strings.Contains(closing, "key") {
				t.Errorf("%s: --record does not say what became of the keys: %s", line, closing)
			}
			if strings.Contains(got.stdout, forged) {
				named++
			}
			faults := errors.Join(staysText(got.stdout), staysText(got.stderr), hidesKey(got.stdout+got.stderr), parses(flags, line, got.stdout), filesAreSafe())
			if strings.Contains(readFile(".", "traffic.pcap"), string(binary.BigEndian.AppendUint64(nil, key))) {
				faults = errors.Join(faults, errors.New("the recording holds the key"))
			}
			// The one write is the test's own, of the service.
			if writes := writesIn("traffic.pcap"); writes != 1 {
				faults = errors.Join(faults, fmt.Errorf("%d writes were sent", writes-1))
			}
			if faults != nil {
				t.Errorf("%s %s: %v", flags, line, faults)
			}
		}
		if named < 30 {
			t.Errorf("%s: only %d lines printed a hostile name", flags, named)
		}
	}
}

func TestWrittenCapturesOwnUpAndReplaysKeepKeysHidden(t *testing.T) {
	prepare(t)
	sh := hostileShell(t)
	for _, line := range []string{"snapshot snap.pcapng --show-keys", "decode in.pcap -w copy.pcap"} {
		if got := sh.run(t.Context(), line); !strings.Contains(got.stderr, "key") {
			t.Errorf("%s does not say that the capture holds keys: %s", line, got.stderr)
		}
	}
	for _, flag := range []string{"--scrub", "--anonymize"} {
		sh.mustRun(t, "decode snap.pcapng -w clean.pcapng "+flag)
		if strings.Contains(readFile(".", "clean.pcapng"), string(binary.BigEndian.AppendUint64(nil, key))) {
			t.Errorf("%s leaves the key", flag)
		}
	}
	// Most of these were never recorded, and show the nearest request that was.
	for _, capture := range []string{"snap.pcapng", "in.pcap"} {
		sh.mustRun(t, "use replay "+capture)
		for _, line := range slices.Concat(queries, moreLines, []string{"ports", "doctor", "sa table ServiceRecord ServiceKey=0x1"}) {
			got := sh.run(t.Context(), line)
			if err := errors.Join(staysText(got.stdout), staysText(got.stderr), hidesKey(got.stdout+got.stderr)); err != nil {
				t.Errorf("replaying %s: %s: %v", capture, line, err)
			}
		}
	}
}

func staysText(text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		acts := func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if !utf8.ValidString(line) || strings.ContainsFunc(line, acts) || strings.HasPrefix(strings.TrimSpace(line), forged) {
			return fmt.Errorf("a name got through in %.200q", line)
		}
	}
	return nil
}

func hidesKey(text string) error {
	squeezed := strings.NewReplacer(" ", "", ":", "", `\x`, "").Replace(strings.ToLower(text))
	for _, spelling := range []string{keyText[2:10], keyText[10:], strconv.FormatUint(key, 10)} {
		if i := strings.Index(squeezed, spelling); i >= 0 {
			return fmt.Errorf("the key shows in %q", squeezed[max(0, i-80):i+8])
		}
	}
	return nil
}

// ownFormat matches the lines whose output is the same in every format.
var ownFormat = regexp.MustCompile(`^(help|completion|run )|--format|--mermaid|--prometheus|\(`)

func parses(format, line, text string) error {
	switch {
	case strings.HasSuffix(line, "--prometheus"):
		return eachLineMatches(text, `^(#.*|\w+(\{(\w+="([^"\\]|\\[\\"n])*",?)*\})? \S+)$`)
	case strings.HasSuffix(line, "--mermaid") && format != "--json" && format != "--csv":
		// Mermaid ends a statement at a semicolon, but for that of an entity such as #59;.
		return eachLineMatches(text, `^([^;<%]|#\w+;|<br/>)*$`)
	case strings.HasSuffix(line, "--format dot"):
		return eachLineMatches(text, dotLine)
	case ownFormat.MatchString(line) && !strings.HasPrefix(line, "table("):
	case format == "--json" || strings.HasSuffix(line, " --json"):
		for row := range strings.Lines(text) {
			if !json.Valid([]byte(row)) {
				return fmt.Errorf("not JSON: %.200s", row)
			}
		}
	case format == "--csv":
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		rows, err := reader.ReadAll()
		for _, row := range rows {
			for _, cell := range row {
				if strings.HasPrefix(strings.TrimSpace(cell), "=") {
					return fmt.Errorf("a formula: %s", cell)
				}
			}
		}
		return err
	}
	return nil
}

// dotLine has nothing of a name outside quotes.
const dotLine = `^([^"$]|"([^"\\]|\\.)*")*$`

func eachLineMatches(text, pattern string) error {
	matches := regexp.MustCompile(pattern).MatchString
	for line := range strings.Lines(text) {
		if !matches(strings.TrimSuffix(line, "\n")) {
			return fmt.Errorf("a name breaks the line %.300s", line)
		}
	}
	return nil
}

// filesAreSafe checks and removes the files that a line wrote.
func filesAreSafe() (err error) {
	for _, name := range must(filepath.Glob("out.*")) {
		switch content := readFile(".", name); name {
		case "out.pcapng":
			// A packet's bytes hold the name as it came. Its comment must hold it escaped.
			if !strings.Contains(content, `\x1b[2J`) {
				err = errors.New("no comment of the pcapng file has the name, escaped")
			}
			if strings.Contains(content, string(binary.BigEndian.AppendUint64(nil, key))) {
				err = errors.New("the pcapng file holds the key")
			}
		case "out.dot":
			err = errors.Join(staysText(content), eachLineMatches(content, dotLine))
		default:
			err = errors.Join(staysText(content), hidesKey(content))
		}
		check(os.Remove(name))
	}
	return err
}

func writesIn(path string) (writes int) {
	file := must(os.Open(path))
	defer file.Close()
	reader := must(pcap.NewReader(file))
	var deframer pcap.Deframer
	for {
		var record pcap.Record
		var packet decode.Packet
		if err := reader.Next(&record); errors.Is(err, io.EOF) {
			return writes
		} else if check(err); deframer.Deframe(&record, &packet) == pcap.IsMAD {
			if method := packet.MAD.Method(); method == decode.MethodSet || method == decode.MethodDelete {
				writes++
			}
		}
	}
}

func TestQuestionsAndCompletionStayText(t *testing.T) {
	prepare(t)
	sh := hostileShell(t)
	asked := 0
	sh.Ask = func(_ context.Context, question string) bool {
		asked++
		if err := errors.Join(staysText(question), hidesKey(question)); err != nil {
			t.Error(err)
		}
		return false
	}
	sh.mustRun(t, "set retries 2", "discover")
	writes := []string{
		"smp set PortInfo 24 M_Key=" + keyText, "smp set ND 24 NodeString=x", "port disable 2 2", "port reset 24", "counters 24 --reset",
		"pma set PortCounters 24 SymbolErrorCounter=0", "sa delete ServiceRecord ServiceKey=" + keyText + keyText[2:], "mad 24 class=1 method=2 attr=0x15",
	}
	for _, line := range writes {
		if got := sh.run(t.Context(), line); got.status != 2 {
			t.Errorf("%s: status %d after a no: %s", line, got.status, got.stderr)
		}
	}
	if asked != len(writes) {
		t.Errorf("%d questions for %d writes", asked, len(writes))
	}
	for _, typed := range []string{"smp get ND ", "smp get ND =", "smp get ND '=", "list --node ", "sa get PR DLID="} {
		if err := staysText(sh.run(t.Context(), `completion bash --line "madsh `+typed+`"`).stdout); err != nil {
			t.Errorf("completing %q: %v", typed, err)
		}
	}
}
