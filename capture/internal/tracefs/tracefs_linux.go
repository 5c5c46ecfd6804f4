package tracefs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"madsh/capture/internal/live"
)

// Tracer is a [live.Feed] of MADs' headers, from a trace instance of its own.
type Tracer struct {
	dir      string
	cleaner  *exec.Cmd
	stdin    io.Closer // the cleaner's
	pipe     *os.File
	lines    *bufio.Reader
	adapters Adapters
	boot     time.Time
	current  traced
	garbled  atomic.Uint64
}

// Open starts tracing the selected MADs. Its error names the cause and the remedy.
func Open(selection live.Selection) (*Tracer, error) {
	root, err := live.TracefsDir()
	if err != nil {
		return nil, err
	}
	instances := filepath.Join(root, "instances")
	removeAbandoned(instances)
	dir, err := os.MkdirTemp(instances, fmt.Sprintf("madsh-%d-", os.Getpid()))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return nil, fmt.Errorf("this user may not write to %s; run with sudo", root)
	} else if err != nil {
		return nil, fmt.Errorf("cannot create a trace instance: %w", err)
	}
	t := &Tracer{dir: dir, boot: live.BootTime(), adapters: ListAdapters()}
	t.startCleaner()
	if err := t.start(selection); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// startCleaner starts a shell that removes the instance if this process is
// killed: unlike a file descriptor, an instance outlives its maker. Where there
// is no shell, the next tracer removes it.
func (t *Tracer) startCleaner() {
	// An instance is busy until the dying process's last descriptor is closed.
	cleaner := exec.Command("/bin/sh", "-c",
		`trap "" HUP INT TERM; read line; for try in 1 2 3 4 5; do [ -d "$0" ] && ! rmdir "$0" || exit; sleep 1; done`, t.dir)
	cleaner.Dir = "/"
	cleaner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if stdin, err := cleaner.StdinPipe(); err == nil && cleaner.Start() == nil {
		t.cleaner = cleaner
		t.stdin = stdin
	}
}

// removeAbandoned removes the instances of dead processes. The kernel keeps any that is being read.
func removeAbandoned(instances string) {
	entries, _ := os.ReadDir(instances)
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), "madsh-%d-", &pid); err == nil && unix.Kill(pid, 0) == unix.ESRCH {
			_ = unix.Rmdir(filepath.Join(instances, entry.Name()))
		}
	}
}

func (t *Tracer) start(selection live.Selection) (err error) {
	if _, err := os.Stat(filepath.Join(t.dir, "events", "ib_mad")); err != nil {
		return errors.New("the kernel has no ib_mad trace events; use Linux 5.2 or later, " +
			"with an RDMA stack that has them")
	}
	if t.pipe, err = os.OpenFile(filepath.Join(t.dir, "trace_pipe"), os.O_RDONLY|unix.O_NONBLOCK, 0); err != nil {
		return err
	}
	t.lines = bufio.NewReaderSize(drainer{t.pipe}, 64<<10)

	// An instance inherits the host's options. These shape a line, and not every kernel has them all.
	for _, option := range []string{"context-info", "nolatency-format", "noraw", "nohex", "nobin", "nofields",
		"nostacktrace", "nouserstacktrace"} {
		_ = t.set("trace_options", option)
	}
	// A reader is woken only once this much of the buffer is full.
	_ = t.set("buffer_percent", "0")
	const totalKiB = 8 << 10
	settings := [][2]string{{"trace_clock", "mono"},
		{"buffer_size_kb", strconv.Itoa(max(totalKiB/runtime.NumCPU(), 256))}}
	for _, event := range events {
		if expression := filter(selection); expression != "" {
			settings = append(settings, [2]string{"events/ib_mad/" + event + "/filter", expression})
		}
		settings = append(settings, [2]string{"events/ib_mad/" + event + "/enable", "1"})
	}
	for _, setting := range settings {
		if err := t.set(setting[0], setting[1]); err != nil {
			return fmt.Errorf("cannot set up tracing: %w", err)
		}
	}
	return nil
}

func (t *Tracer) set(name, value string) error {
	return os.WriteFile(filepath.Join(t.dir, name), []byte(value), 0)
}

// A drainer waits for data until its file's deadline, and then reads only what is there.
type drainer struct{ file *os.File }

func (d drainer) Read(p []byte) (int, error) {
	n, err := d.file.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		n, err = live.ReadNow(d.file, func(fd int) (int, error) { return unix.Read(fd, p) })
	}
	return n, err
}

// Read implements [live.Feed].
func (t *Tracer) Read(e *live.Event) error {
	for {
		line, err := t.lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return io.EOF
		} else if err != nil {
			return fmt.Errorf("cannot read the trace: %w", err)
		}
		if t.current.parse(line) {
			break
		}
		if strings.Contains(line, ": ib_mad_") {
			t.garbled.Add(1)
		}
	}
	*e = t.current.Event
	e.Time = t.boot.Add(t.current.sinceBoot)
	e.Adapter = t.adapters.Name(t.current.device)
	return nil
}

// Stop implements [live.Feed].
func (t *Tracer) Stop() {
	_ = t.set("tracing_on", "0") // Close will end it anyway
	_ = t.pipe.SetReadDeadline(time.Unix(1, 0))
}

// Lost counts the events that the kernel overwrote or dropped, and any that could not be read.
func (t *Tracer) Lost() uint64 {
	lost := t.garbled.Load()
	files, _ := filepath.Glob(filepath.Join(t.dir, "per_cpu", "*", "stats"))
	for _, file := range files {
		stats, _ := os.ReadFile(file)
		for line := range strings.Lines(string(stats)) {
			name, value, _ := strings.Cut(line, ":")
			if strings.HasSuffix(name, "overrun") || name == "dropped events" {
				n, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
				lost += n
			}
		}
	}
	return lost
}

// Close implements [live.Feed].
func (t *Tracer) Close() error {
	if t.pipe != nil {
		t.pipe.Close()
	}
	err := unix.Rmdir(t.dir)
	if t.cleaner != nil {
		t.stdin.Close()
		_ = t.cleaner.Wait() // its status is that of a test
	}
	if _, gone := os.Stat(t.dir); err != nil && gone == nil {
		return fmt.Errorf("cannot remove the trace instance (%w); run: sudo rmdir %s", err, t.dir)
	}
	return nil
}
