package simtest

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// DumpRoutes is the argument that makes OpenSM write the files that ibdmchk reads.
const DumpRoutes = "-D0x43"

// SMFile returns the path of a file that the simulator's first and only OpenSM writes.
func (s *Sim) SMFile(name string) string {
	dirs, _ := filepath.Glob(filepath.Join(s.Dir, "opensm*"))
	return filepath.Join(dirs[0], name)
}

// Ibdmchk prepares ibdmchk on OpenSM's dumps. It crashes after its verdict, so its output is not buffered, and its
// exit status means nothing.
func (s *Sim) Ibdmchk(args ...string) *exec.Cmd {
	return s.Command("stdbuf", append([]string{
		"-oL", "ibdmchk",
		"-s", s.SMFile("opensm-subnet.lst"), "-f", s.SMFile("opensm.fdbs"), "-m", s.SMFile("opensm.mcfdbs"),
	}, args...)...)
}

// RoutingVerdict is a judgement of the routes between all adapter ports.
type RoutingVerdict struct {
	// PairsByHops counts the pairs that have a route, by the cables that it crosses. Missing counts the others.
	PairsByHops map[int]int
	Missing     int
	// HasLoop means nothing if pairs are missing: ibdmchk then stops before it looks for credit loops.
	HasLoop bool
	// HasCycle says that there is a loop if all routes are taken to be on one VL.
	HasCycle bool
}

var missingPaths = regexp.MustCompile(`Found (\d+) missing paths`)

// ReadIbdmchk reads ibdmchk's output. It fails if ibdmchk ended before a verdict.
func ReadIbdmchk(output string) (RoutingVerdict, error) {
	verdict := RoutingVerdict{
		PairsByHops: map[int]int{},
		HasLoop:     strings.Contains(output, "-E- credit loops in routing"),
	}
	if match := missingPaths.FindStringSubmatch(output); match != nil {
		verdict.Missing, _ = strconv.Atoi(match[1])
	}
	_, histogram, hasHistogram := strings.Cut(output, "LFT ROUTE HOP HISTOGRAM")
	hasVerdict := verdict.HasLoop || verdict.Missing > 0 || strings.Contains(output, "no credit loops found")
	if !hasHistogram || !hasVerdict {
		return verdict, errors.New("ibdmchk gave no verdict:\n" + tail(output))
	}
	histogram, _, _ = strings.Cut(histogram, "\n---")
	for line := range strings.Lines(histogram) {
		var hops, pairs int
		if _, err := fmt.Sscan(line, &hops, &pairs); err == nil {
			verdict.PairsByHops[hops] = pairs
		}
	}
	return verdict, nil
}
