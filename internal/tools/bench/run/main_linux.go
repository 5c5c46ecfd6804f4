// Run times madsh beside its peers on the same input, and prints a Markdown
// table of ratios and peak memory. From the project's top directory:
//
//	go run ./internal/tools/bench/run [--earlier BINARY] [PART...]
//
// The parts are decode, timeline, browse, sweeps, counters, query and routing.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"madsh/internal/render"
	"madsh/internal/text"
	"madsh/internal/tools/bench"
)

var (
	mads     = pflag.Int("mads", 500_000, "the MADs in the smaller capture")
	browsed  = pflag.Int("browsed", 5_000_000, "the MADs in the capture for browse")
	runs     = pflag.Int("runs", 5, "how many times to run each sweep; each decode runs three times as often")
	earlier  = pflag.String("earlier", "", "an earlier madsh binary, to take turns with in decode, sweeps and query")
	topology = pflag.String("topology", "../shared/data/topologies/public-hdr-5007-nodes.topo.gz",
		"the ibnetdiscover file for counters and routing")
)

func main() {
	pflag.Parse()
	if err := run(pflag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(chosen []string) error {
	madsh, err := filepath.Abs("dist/bench/madsh")
	if err != nil {
		return err
	}
	binaries := bench.Binaries{Current: madsh}
	if *earlier != "" {
		// The simulator's clients run in another directory.
		if binaries.Earlier, err = filepath.Abs(*earlier); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "madsh-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	parts := map[string]func() error{
		"decode":   func() error { return bench.Decodes(binaries, dir, *mads, 3**runs, printRow) },
		"timeline": func() error { return bench.Histories(madsh, dir, *mads, *runs, printRow) },
		"browse":   func() error { return bench.Browsing(madsh, dir, *browsed, printRow) },
		"query":    func() error { return bench.OneQuery(binaries, 60**runs, printRow) },
		"sweeps":   func() error { return bench.Sweeps(binaries, *runs, printRow) },
		"routing":  func() error { return bench.Routing(madsh, *topology, min(*runs, 3), printRow) },
		"counters": func() error { return bench.CounterSweeps(madsh, *topology, min(*runs, 3), printRow) },
	}
	all := []string{"decode", "timeline", "browse", "sweeps", "counters", "query", "routing"}
	if len(chosen) == 0 {
		chosen = all
	}
	if i := slices.IndexFunc(chosen, func(name string) bool { return parts[name] == nil }); i >= 0 {
		return fmt.Errorf("no part is named %q: choose from %s", chosen[i], text.And(all...))
	}
	build := exec.Command("go", "build", "-o", madsh, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building madsh, which needs the project's top directory: %w", err)
	}
	fmt.Println("| work | madsh | beside | result | aim |\n|---|---|---|---|---|")
	var shares []string
	for _, name := range chosen {
		stolen, err := bench.StolenDuring(parts[name])
		if err != nil {
			return fmt.Errorf("%s: %w (.ci/packages lists the peers)", name, err)
		}
		shares = append(shares, fmt.Sprintf("%s %.0f%%", name, 100*stolen))
	}
	fmt.Printf("\nCPU time stolen by the hypervisor: %s.\n", strings.Join(shares, ", "))
	return nil
}

func printRow(row bench.Row) {
	result := fmt.Sprintf("%.3g×", row.Ratio())
	var aims []string
	switch {
	case row.Target > 0:
		aims = append(aims, fmt.Sprintf("%g×", row.Target))
	case row.MaxSlowdown > 0:
		result = fmt.Sprintf("%.3g× as long", 1/row.Ratio())
		aims = append(aims, fmt.Sprintf("at most %g× as long", row.MaxSlowdown))
	case row.Allowance > 0:
		result = render.Duration(row.Ours.Time-row.Theirs.Time) + " longer"
		aims = append(aims, render.Duration(row.Allowance))
	case row.MaxTime > 0:
		aims = append(aims, "within "+render.Duration(row.MaxTime))
	}
	if row.MaxMemory > 0 {
		aims = append(aims, fmt.Sprintf("%d MiB", row.MaxMemory>>20))
	}
	if !row.Met() {
		aims = append(aims, "missed")
	}
	fmt.Printf("| %s | %s | %s: %s | %s | %s |\n",
		row.Work, figures(row.Ours), row.Theirs.Name, figures(row.Theirs), result, strings.Join(aims, ", "))
}

func figures(run bench.Run) string {
	words := render.Duration(run.Time)
	if run.PeakMemory > 0 {
		words += fmt.Sprintf(", %d MiB", run.PeakMemory>>20)
	}
	if run.MADs > 0 {
		words += ", " + render.Count(run.MADs, "MAD")
	}
	return words
}
