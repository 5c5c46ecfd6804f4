package peers

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/internal/test/simtest"
)

type qosWeight struct{ VL, Weight int }

type qosSetting struct {
	SL2VL     []int
	High, Low []qosWeight
}

func numbersIn(t *testing.T, row string) (numbers []int) {
	t.Helper()
	for _, cell := range strings.Split(strings.Trim(row, "| \n"), "|") {
		n, err := strconv.ParseInt(strings.TrimSpace(cell), 0, 0)
		must(t, err)
		numbers = append(numbers, int(n))
	}
	return numbers
}

// wantQoSAsSmpquery compares a node whose ports are alike with smpquery's tables of its port 1.
func wantQoSAsSmpquery(t *testing.T, on simtest.Socket, lid string) {
	t.Helper()
	ours := jsonLines[qosSetting](t, simtest.Output(t, on.Madsh(t, "qos", lid, "--json")))
	if len(ours) != 1 {
		t.Fatalf("LID %s has the settings %v", lid, ours)
	}
	row := regexp.MustCompile(`(?m)^ports: in +0, out +\d+: (.*)$`).FindStringSubmatch(
		diagOutput(t, on, "smpquery sl2vl "+lid+" 1"))
	if row == nil || !slices.Equal(ours[0].SL2VL, numbersIn(t, row[1])) {
		t.Errorf("LID %s: %v, and smpquery has %q", lid, ours[0].SL2VL, row)
	}
	tables := regexp.MustCompile(`VL +: (.*)\nWEIGHT: (.*)`).FindAllStringSubmatch(
		diagOutput(t, on, "smpquery vlarb "+lid+" 1"), -1)
	for i, got := range [][]qosWeight{ours[0].Low, ours[0].High} {
		var want []qosWeight
		lanes := numbersIn(t, tables[i][1])
		for entry, weight := range numbersIn(t, tables[i][2]) {
			if weight > 0 {
				want = append(want, qosWeight{lanes[entry], weight})
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("LID %s: weights %v, and smpquery has %v", lid, got, want)
		}
	}
}

func qosFindings(t *testing.T, on simtest.Socket) (findings []string) {
	t.Helper()
	stdout, stderr, _ := simtest.Run(t, on.Madsh(t, "doctor", "--json"))
	if !strings.Contains(stderr, `"QoS",`) || strings.Contains(stderr, "port pairs in use") {
		t.Errorf("QoS was not checked whole: %s", stderr)
	}
	for _, f := range jsonLines[struct{ Kind, Summary string }](t, stdout) {
		if f.Kind == "dropped-sl" || f.Kind == "starved-vl" {
			what, _, _ := strings.Cut(f.Summary, " at ")
			findings = append(findings, what)
		}
	}
	return findings
}

func TestQoSUnderOpenSM(t *testing.T) {
	t.Parallel()
	const twoLevels = "qos TRUE\nqos_sl2vl 0,1,15,15,15,15,15,15,15,15,15,15,15,15,15,15\nqos_vlarb_high 0:0\n"
	const fair = twoLevels + "qos_vlarb_low 0:64,1:8\n"
	for _, c := range []struct {
		name, config, partitions string
		plant, want              []string
	}{
		{name: "default"},
		{name: "QoS", config: "qos TRUE\n"},
		{name: "one VL", config: "max_op_vls 1\n"},
		{name: "unused SLs dropped", config: fair},
		{name: "starved", config: twoLevels + "qos_vlarb_low 0:64,1:0\n", want: []string{"VL 1 has no weight"}},
		{
			name: "a group's SL", config: fair, want: []string{"SL 2 is dropped"},
			partitions: "Default=0x7fff,ipoib:ALL=full;\nother=0x1,ipoib,sl=2:ALL=full;\n",
		},
		{
			name: "a path's SL", config: "qos TRUE\n", want: []string{"SL 3 is dropped"},
			partitions: "Default=0x7fff,sl=3:ALL=full;\n",
			plant:      strings.Fields("--allow-write smp set SL2VL 2 port=1 InputPort=2 VL[3]=15"),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			write := func(text string) string {
				path := filepath.Join(t.TempDir(), "conf")
				must(t, os.WriteFile(path, []byte(text), 0o600))
				return path
			}
			args := []string{"-F", write(c.config)}
			if c.partitions != "" {
				args = append(args, "-P", write(c.partitions))
			}
			sim := simtest.Start(t, simtest.Options{SMArgs: args})
			if c.plant != nil {
				simtest.Output(t, sim.Madsh(t, c.plant...))
			}
			if got := qosFindings(t, sim.Socket); !slices.Equal(got, c.want) {
				t.Errorf("findings %q, want %q", got, c.want)
			}
			if !strings.Contains(c.config, "max_op_vls") { // smpquery also lists the VLs that are not operational
				wantQoSAsSmpquery(t, sim.Socket, "1")
				wantQoSAsSmpquery(t, sim.Socket, "24")
			}
		})
	}
}
