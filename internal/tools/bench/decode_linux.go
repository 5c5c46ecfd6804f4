package bench

import (
	"bufio"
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
	theirFilter = []string{"-Y", "infiniband.pathrecord.dlid == 24 && infiniband.mad.method == 0x81", "-T", "fields", "-e", "frame.number"}
)

// Decodes runs the madsh binary beside tshark on a capture of so many MADs, and
// then beside itself on ten times as many. All output goes to /dev/null.
func Decodes(madsh string, mads, runs int, report func(Row)) error {
	dir, err := os.MkdirTemp("", "madsh-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	small := filepath.Join(dir, "small.pcap")
	large := filepath.Join(dir, "large.pcap")
	if err := errors.Join(writeCaptureFile(small, mads), writeCaptureFile(large, 10*mads)); err != nil {
		return err
	}
	program := func(name, path string, args ...string) func() (Run, error) {
		return func() (Run, error) { return measure(name, exec.Command(path, args...), 0, 3) }
	}
	for _, work := range []struct {
		ours, theirs []string
		target       float64
	}{
		{[]string{"decode"}, []string{}, 15},
		{[]string{"decode", "-V"}, []string{"-V"}, 25},
		{[]string{"decode", "--json"}, []string{"-T", "json"}, 50},
		{append([]string{"decode"}, ourFilter...), theirFilter, 75},
		{ours: []string{"stats"}},
		{ours: []string{"explain"}},
	} {
		name := strings.Join(work.ours[:min(len(work.ours), 2)], " ")
		programs := []func() (Run, error){program("madsh", madsh, append(work.ours, small)...)}
		if work.theirs != nil {
			programs = append(programs, program("tshark", "tshark", append([]string{"-r", small}, work.theirs...)...))
		}
		times, err := inTurn(runs, time.Minute, programs...)
		if err != nil {
			return err
		}
		ours := times[0]
		if work.theirs != nil {
			report(Row{Work: fmt.Sprintf("%s, %d MADs", name, mads), Ours: ours, Theirs: times[1], Target: work.target})
		}
		if err := warm(large); err != nil {
			return err
		}
		scaled, err := program("madsh", madsh, append(work.ours, large)...)()
		if err != nil {
			return err
		}
		ours.Name = "ten times the small run"
		ours.Time = 10 * ours.Time
		report(Row{Work: fmt.Sprintf("%s, %d MADs", name, 10*mads), Ours: scaled, Theirs: ours})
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

func writeCaptureFile(path string, mads int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	// Synced, so that writing it back does not compete with what is timed.
	return errors.Join(WriteCapture(w, mads), w.Flush(), file.Sync(), file.Close())
}
