package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"madsh/internal/render"
	"madsh/internal/test/emulator"
)

const (
	browseMemory = 200 << 20
	firstScreen  = 300 * time.Millisecond
	keyTime      = 50 * time.Millisecond
	// keyPause is that of a key that is held down.
	keyPause = 30 * time.Millisecond
	// stepLimit ends a run whose screen never shows what it should.
	stepLimit = 10 * time.Minute
)

// browseFilters are one that needs a single pass, and one that needs the names of the whole capture and its outcomes.
var browseFilters = []string{"class == SA && response", "node == sm && !unanswered"}

// Browsing runs browse in a terminal emulator, on a capture of so many MADs. It holds keys down while that indexes
// and filters. A time ends when the emulator shows the result.
func Browsing(madsh, dir string, mads int, report func(Row)) error {
	path := filepath.Join(dir, largeCapture)
	if err := writeFile(path, WriteCapture, mads); err != nil {
		return err
	}
	tshark, err := measure("tshark -c 20", exec.Command("tshark", "-r", path, "-c", "20"), 0)
	if err != nil {
		return err
	}
	// The times to beat are those of finding the same frames again with decode.
	var decodes []Run
	for _, filter := range append([]string{"frame == 1"}, browseFilters...) {
		run, err := measure("decode -Y", exec.Command(madsh, "decode", path, "-Y", filter), 0)
		if err != nil {
			return err
		}
		decodes = append(decodes, run)
	}

	b := &browsing{cmd: exec.Command(madsh, "browse", path)}
	b.cmd.Env = []string{"HOME=" + dir, "TERM=xterm-256color", "TMPDIR=" + os.TempDir()}
	start := time.Now()
	if b.terminal, err = emulator.Start(b.cmd, 80, 24); err != nil {
		return err
	}
	defer b.close()
	b.await(func(list listStatus) bool { return list.count >= min(mads, 24) })
	rows := []Row{{Work: "first screen", Ours: b.since(start), Theirs: tshark, MaxTime: firstScreen}}
	rows = append(rows, b.whileBusy("indexing", start, decodes[0])...)
	if list := b.list(); b.err == nil && list.count != mads {
		return fmt.Errorf("browse lists %d of %d MADs", list.count, mads)
	}
	for i, filter := range browseFilters {
		for _, key := range []string{"Home", "/", "Ctrl-U", filter} {
			b.terminal.Press(key)
		}
		b.await(func(list listStatus) bool { return strings.Contains(list.screen.Line(-1), filter) })
		start = time.Now()
		b.terminal.Press("Enter")
		b.await(func(list listStatus) bool { return strings.Contains(list.line, "filter: "+filter) })
		rows = append(rows, b.whileBusy("filtering by `"+filter+"`", start, decodes[i+1])...)
	}
	for i := 0; i < len(rows) && b.err == nil; i++ {
		rows[i].Work = fmt.Sprintf("browse, %d MADs: %s", mads, rows[i].Work)
		report(rows[i])
	}
	return b.err
}

// browsing is a running browse. It keeps the first error.
type browsing struct {
	cmd      *exec.Cmd
	terminal *emulator.Terminal
	err      error
}

// listStatus is what the screen says above the list.
type listStatus struct {
	screen        emulator.Screen
	line          string
	cursor, count int
	isBusy        bool
}

var cursorOfCount = regexp.MustCompile(`(?m)^.* ([\d,]+) of ([\d,]+).*$`)

func (b *browsing) list() listStatus {
	list := listStatus{screen: b.terminal.Screen()}
	text := list.screen.String()
	list.isBusy = strings.Contains(text, ", reading") || strings.Contains(text, ", searching")
	if match := cursorOfCount.FindStringSubmatch(text); match != nil {
		list.line = match[0]
		list.cursor, _ = strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
		list.count, _ = strconv.Atoi(strings.ReplaceAll(match[2], ",", ""))
	}
	return list
}

// await looks every millisecond, since the emulator's own wait would add the pause by which it knows a whole screen.
func (b *browsing) await(isWanted func(listStatus) bool) {
	for limit := time.Now().Add(stepLimit); b.err == nil && !isWanted(b.list()); {
		select {
		case <-b.terminal.Closed:
			b.err = fmt.Errorf("browse has ended:\n%s", b.terminal.Screen())
		case now := <-time.After(time.Millisecond):
			if now.After(limit) {
				b.err = fmt.Errorf("browse stays at:\n%s", b.terminal.Screen())
			}
		}
	}
}

// whileBusy presses keys until the work that began at a time is done, and returns the rows of the work and the keys.
func (b *browsing) whileBusy(work string, start time.Time, decode Run) []Row {
	var waits []time.Duration
	for list := b.list(); list.isBusy && b.err == nil; list = b.list() {
		pressed := time.Now()
		if list.cursor < list.count {
			b.terminal.Press([]string{"Down", "PgDn"}[len(waits)%2])
			b.await(func(now listStatus) bool { return now.cursor > list.cursor })
		} else {
			// With nothing to move to, the help stands in.
			b.terminal.Press("?")
			b.await(func(now listStatus) bool { return now.line == "" })
		}
		waits = append(waits, time.Since(pressed))
		if list.cursor >= list.count {
			b.terminal.Press("?")
			b.await(func(now listStatus) bool { return now.line != "" })
		}
		time.Sleep(keyPause)
	}
	rows := []Row{{Work: work, Ours: b.since(start), Theirs: decode, MaxMemory: browseMemory}}
	if len(waits) == 0 {
		return rows
	}
	slices.Sort(waits)
	return append(rows, Row{
		Work: fmt.Sprintf("the slowest of %s while %s", render.Count(len(waits), "key"), work), MaxTime: keyTime,
		Ours: Run{Time: waits[len(waits)-1]}, Theirs: Run{Name: "the median", Time: waits[len(waits)/2]},
	})
}

// since returns the time from a start, with the peak memory so far.
func (b *browsing) since(start time.Time) Run {
	run := Run{Name: "madsh", Time: time.Since(start)}
	status, readErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &run.PeakMemory); b.err == nil {
		b.err = errors.Join(readErr, err)
	}
	run.PeakMemory <<= 10
	return run
}

func (b *browsing) close() {
	// It has been measured, or has failed already.
	_ = b.cmd.Process.Kill()
	_ = b.cmd.Wait()
	b.terminal.Close()
}
