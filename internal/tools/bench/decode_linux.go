package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// The field filter is one that both programs have. The two must select the same frames.
var (
	ourFilter   = []string{"-Y", "PathRecord.DLID == 24 && method == GetResp"}
	theirFilter = []string{
		"-Y", "infiniband.pathrecord.dlid == 24 && infiniband.mad.method == 0x81", "-T", "fields", "-e", "frame.number",
	}
)

// largeCapture is the file that each part overwrites, since it takes gigabytes.
const largeCapture = "large.pcap"

const decodeMemory = 32 << 20

// Decodes runs madsh beside tshark, and beside an earlier madsh if there is one, on a capture of so many MADs.
// It then runs madsh on ten times as many, to show whether time grows linearly. All output goes to /dev/null.
func Decodes(madsh Binaries, dir string, mads, runs int, report func(Row)) error {
	small := filepath.Join(dir, "small.pcap")
	large := filepath.Join(dir, largeCapture)
	if err := errors.Join(writeFile(small, WriteCapture, mads), writeFile(large, WriteCapture, 10*mads)); err != nil {
		return err
	}
	program := func(name, path string, args ...string) func() (Run, error) {
		return func() (Run, error) { return measure(name, exec.Command(path, args...), 0, 3) }
	}
	for _, work := range []struct {
		ours, theirs []string
		aims         Row     // beside tshark
		maxSlowdown  float64 // beside the earlier madsh
	}{
		{[]string{"decode"}, []string{}, Row{Target: 9, MaxMemory: decodeMemory}, 1.6},
		{[]string{"decode", "-V"}, []string{"-V"}, Row{Target: 20, MaxMemory: decodeMemory}, 1.25},
		{[]string{"decode", "--json"}, []string{"-T", "json"}, Row{Target: 40, MaxMemory: decodeMemory}, 1.25},
		{append([]string{"decode"}, ourFilter...), theirFilter, Row{Target: 37, MaxMemory: decodeMemory}, 2},
		{ours: []string{"stats"}},
		{ours: []string{"explain"}},
	} {
		name := strings.Join(work.ours[:min(len(work.ours), 2)], " ")
		programs := []func() (Run, error){program("madsh", madsh.Current, append(work.ours, small)...)}
		if work.theirs != nil {
			programs = append(programs, program("tshark", "tshark", append([]string{"-r", small}, work.theirs...)...))
		}
		if madsh.Earlier != "" {
			programs = append(programs, program(earlierName, madsh.Earlier, append(work.ours, small)...))
		}
		times, err := inTurn(runs, time.Minute, programs...)
		if err != nil {
			return err
		}
		for _, theirs := range times[1:] {
			row := work.aims
			if theirs.Name == earlierName {
				row = Row{MaxSlowdown: work.maxSlowdown}
			}
			row.Work = fmt.Sprintf("%s, %d MADs", name, mads)
			row.Ours = times[0]
			row.Theirs = theirs
			report(row)
		}
		if err := warm(large); err != nil {
			return err
		}
		scaled, err := program("madsh", madsh.Current, append(work.ours, large)...)()
		if err != nil {
			return err
		}
		report(Row{
			Work: fmt.Sprintf("%s, %d MADs", name, 10*mads), MaxMemory: work.aims.MaxMemory,
			Ours: scaled, Theirs: Run{Name: "ten times the small run", Time: 10 * times[0].Time},
		})
	}
	return nil
}

// warm reads a file, which may have left the page cache while the peer ran.
func warm(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

func writeFile(path string, write func(io.Writer, int) error, mads int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// Synced, so that writing it back does not compete with what is timed.
	return errors.Join(write(file, mads), file.Sync(), file.Close())
}
