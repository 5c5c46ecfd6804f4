package peers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/model/topology"
	"madsh/internal/test/fabrictest"
	"madsh/internal/test/simtest"
)

// leavesAndSpines has leaves with some numbers of hosts, and cables from each leaf to each spine.
func leavesAndSpines(spines, cables int, hosts ...int) (text, roots string) {
	const firstUplink = 9
	f := &topology.Fabric{}
	link := topology.Link{Width: 4, Speed: topology.QDR}
	add := func(kind topology.NodeType, ports uint8) *topology.Node {
		guid := decode.GUID(0x1000 + 0x10*len(f.Nodes))
		n := f.Add(kind, guid, fmt.Sprint("node", len(f.Nodes)), ports)
		n.Ports[0].GUID = guid
		return n
	}
	for range spines {
		roots += add(topology.Switch, 24).GUID.String() + "\n"
	}
	for i, count := range hosts {
		leaf := add(topology.Switch, 24)
		for up := range spines * cables {
			topology.Connect(leaf.Port(firstUplink+up), f.Nodes[up/cables].Port(1+i*cables+up%cables), link)
		}
		for number := range count {
			host := add(topology.Adapter, 1)
			host.Ports[1].GUID = host.GUID + 1
			topology.Connect(leaf.Port(1+number), host.Port(1), link)
		}
	}
	f.Origin = f.Nodes[spines+1].Port(1)
	return fabrictest.Text(f), roots
}

func TestOpenSMsEnginesAreUnevenOnlyByDesign(t *testing.T) {
	for shape, hosts := range map[string][]int{"full": {8, 8, 8, 8}, "part empty": {8, 2, 2, 1, 3}} {
		text, roots := leavesAndSpines(4, 2, hosts...)
		for _, engine := range []string{"minhop", "minhop -l 1", "updn", "ftree", "dfsssp", "dfsssp -l 1", "lash"} {
			t.Run(shape+" "+engine, func(t *testing.T) {
				args := strings.Fields("-R " + engine)
				if engine == "updn" {
					path := filepath.Join(t.TempDir(), "roots")
					must(t, os.WriteFile(path, []byte(roots), 0o600))
					args = append(args, "-a", path)
				}
				sim := simtest.Start(t, simtest.Options{Text: text, Segments: true, SMArgs: args})
				stdout, stderr, _ := simtest.Run(t, sim.Madsh(t, "doctor", "--json"))
				if !strings.Contains(stdout+stderr, "route balance") {
					t.Fatalf("the balance was not checked:\n%s%s", stdout, stderr)
				}
				got := ""
				for line := range strings.Lines(stdout) {
					var finding struct{ Kind, Severity string }
					must(t, json.Unmarshal([]byte(line), &finding))
					if finding.Kind == "route-imbalance" {
						got += finding.Severity
					}
				}
				// lash takes the first shortest way whatever its load, and ftree keeps uplinks for missing hosts.
				want := ""
				if engine == "lash" || engine == "ftree" && shape == "part empty" {
					want = "minor"
				}
				if got != want {
					t.Errorf("got %q, want %q\n%s", got, want, stdout)
				}
			})
		}
	}
}
