package main

import (
	"bytes"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"madsh/internal/shell"
	"madsh/internal/test/testenv"
)

func TestTheEmbeddedSamplesReplayTheirCommands(t *testing.T) {
	roundTrips := regexp.MustCompile(`[0-9./]+ ms`)
	for _, sample := range samples {
		path := filepath.Join(testenv.Root(t), "fixtures", "samples", sample.Scenario+".pcapng.gz")
		for _, line := range append(sample.Commands, "links", "errors", "doctor") {
			live, want := run("--demo="+sample.Scenario+" "+line, snapshotAt)
			replayed, got := run(line, time.Time{}, "--replay", path)
			if want == shell.StatusRefused && line != "counters old-switch 255" {
				t.Errorf("%s: %s is no longer a command: %s", sample.Scenario, line, live)
			}
			if got != want || roundTrips.ReplaceAllString(live, "") != roundTrips.ReplaceAllString(replayed, "") {
				t.Errorf("%s: %s: run `go generate ./fixtures`; the demo gives status %d:\n%s\nand the sample, %d:\n%s", sample.Scenario, line, want, live, got, replayed)
			}
		}
	}
}

func TestRecordingGivesTheSameBytesEachTime(t *testing.T) {
	for _, sample := range samples {
		first, err := sample.Record()
		second, again := sample.Record()
		if err != nil || again != nil || !bytes.Equal(first, second) || len(first) > 32<<10 {
			t.Errorf("%s: %d bytes (%v), and then %d (%v)", sample.Scenario, len(first), err, len(second), again)
		}
	}
}
