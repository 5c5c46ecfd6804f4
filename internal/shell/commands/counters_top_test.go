package commands

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTopRanksByTheCountersAskedFor(t *testing.T) {
	// Port 2 has old errors and the most data received. Port 7 is down.
	for line, want := range map[string][]int{
		"--only PortXmitWait":                 {5, 3},
		"--only PortXmitWait --since FILE":    {3, 4},
		"--only PortXmitWait --watch 2s -c 1": {3, 4},
		"--only errors":                       {2, 7},
		"--only errors --since FILE":          {7, 4},
		"--only errors --watch 2s -c 1":       {7, 4},
		"--only PortRcvData":                  {2, 3},
	} {
		t.Run(line, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "baseline")
			synctest.Test(t, func(t *testing.T) {
				var out bytes.Buffer
				s := demoSession(t, &out)
				open, err := s.Open(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				sw := open.Demo.Node("switch")
				sw.Port(5).SetCounter("PortXmitWait", 9000)
				if err := s.Execute(t.Context(), []string{"counters", "--fabric", "--save", file}); err != nil {
					t.Fatal(err)
				}
				time.AfterFunc(time.Second, func() {
					sw.Port(3).SetCounter("PortXmitWait", 800)
					sw.Port(4).SetCounter("PortXmitWait", 700).SetCounter("PortRcvErrors", 1)
					sw.Port(7).SetCounter("LinkDownedCounter", 2)
				})
				if !strings.Contains(line, "--watch") {
					time.Sleep(2 * time.Second)
				}
				out.Reset()
				words := strings.Fields("counters --fabric --json --top 2 " + line)
				if i := slices.Index(words, "FILE"); i >= 0 {
					words[i] = file
				}
				if line == "--only PortRcvData" {
					words[1] = "switch"
				}
				if err := s.Execute(t.Context(), words); err != nil {
					t.Fatal(err)
				}
				var got []int
				for text := range bytes.Lines(out.Bytes()) {
					var row struct {
						Name string
						Port int
					}
					if err := json.Unmarshal(text, &row); err != nil || row.Name != "switch" {
						t.Fatalf("%v: %s", err, text)
					}
					got = append(got, row.Port)
				}
				if !slices.Equal(got, want) {
					t.Errorf("got ports %v, want %v", got, want)
				}
			})
		})
	}
}
