package counters

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"madsh/decode"
	"madsh/internal/file"
)

// A ledger file is a header line, and then a line of JSON for each port.
const (
	totalsFormat   = "madsh counter totals"
	baselineFormat = "madsh counter baseline"
	// maxPorts is ten times what a fabric of 5,000 nodes has.
	maxPorts = 200_000
)

// versions are those that are written, and the newest that are read. Version 2
// of a baseline added each counter's own time, and what is said of the port.
var versions = map[string]int{totalsFormat: 1, baselineFormat: 3}

// withoutFindings is the version of a baseline that has no findings. Version 3 adds a line for each, after the ports.
const withoutFindings = 2

// ledger is what a baseline or a state file remembers of each port.
type ledger struct {
	format   string
	accounts map[PortID]*account
	// findings are those that doctor saved, if hasFindings.
	findings    []findingLine
	hasFindings bool
}

func newLedger(format string) *ledger {
	return &ledger{format: format, accounts: map[PortID]*account{}}
}

// account returns a port's account, which may be new.
func (l *ledger) account(k PortID) *account {
	if l.accounts[k] == nil {
		l.accounts[k] = &account{}
	}
	return l.accounts[k]
}

type account struct {
	// Reading is the last one. Its Port is not kept.
	Reading
	totals [NumCounters]uint64
	misses [NumCounters]uint32
	// clearing are the counters that may have been cleared since they were last read.
	clearing CounterSet

	// The rest is a baseline's. earlier has the times of the counters that the last save left out.
	earlier   map[Counter]time.Time
	name      string
	node      decode.GUID
	up, sysfs bool
}

type headerLine struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Ports shows a file that has lost its last lines.
	Ports    *int `json:"ports"`
	Findings *int `json:"findings,omitempty"`
}

type portLine struct {
	GUID     string                 `json:"guid"`
	Port     *uint8                 `json:"port"`
	Name     string                 `json:"name,omitempty"`
	Node     string                 `json:"node_guid,omitempty"`
	Up       bool                   `json:"up,omitempty"`
	Sysfs    bool                   `json:"sysfs,omitempty"`
	Time     time.Time              `json:"time"`
	Counters map[string]counterLine `json:"counters"`
}

type counterLine struct {
	Last     uint64 `json:"last,omitempty"`
	Wide     bool   `json:"wide,omitempty"`
	Total    uint64 `json:"total,omitempty"`
	Misses   uint32 `json:"misses,omitempty"`
	Clearing bool   `json:"clearing,omitempty"`
	// Time is set if it is not the port's.
	Time time.Time `json:"time,omitzero"`
}

// readLedger takes an empty file for a new one, as mktemp leaves it.
func readLedger(r io.Reader, format string) (*ledger, error) {
	l := newLedger(format)
	lines := file.NewScanner(r)
	var header *headerLine
	for lines.Scan() {
		var err error
		switch line := strings.TrimSpace(lines.Text()); {
		case line == "":
		case header == nil:
			if header, err = readHeader(line, format); err != nil {
				return nil, err
			}
		case len(l.accounts) == *header.Ports && header.Findings != nil && len(l.findings) < *header.Findings:
			err = l.readFinding(line)
		case len(l.accounts) == *header.Ports:
			err = fmt.Errorf("its header counts only %d ports", *header.Ports)
		default:
			err = l.readPort(line)
		}
		if err != nil {
			return nil, fmt.Errorf("it is damaged at line %d: %w", lines.Line(), err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if header != nil && len(l.accounts) < *header.Ports {
		return nil, fmt.Errorf("it is damaged: it ends after %d of its %d ports", len(l.accounts), *header.Ports)
	}
	l.hasFindings = header != nil && header.Findings != nil
	if l.hasFindings && len(l.findings) != *header.Findings {
		return nil, fmt.Errorf("it is damaged: it ends after %d of its %d findings", len(l.findings), *header.Findings)
	}
	return l, nil
}

func readHeader(line, format string) (*headerLine, error) {
	var header headerLine
	switch err := json.Unmarshal([]byte(line), &header); {
	case header.Format != format && (header.Format == totalsFormat || header.Format == baselineFormat):
		return nil, fmt.Errorf("it is a %q file, not a %q file", header.Format, format)
	case header.Format != format:
		return nil, fmt.Errorf("it is damaged, or not a %q file", format)
	case header.Version > versions[format]:
		return nil, fmt.Errorf("a newer madsh wrote it, in version %d of the format, and this one reads version %d",
			header.Version, versions[format])
	case err != nil || header.Version < 1 || header.Ports == nil || *header.Ports < 0:
		return nil, errors.New("its first line is damaged")
	case *header.Ports > maxPorts:
		return nil, fmt.Errorf("it has %d ports, and the limit is %d", *header.Ports, maxPorts)
	}
	return &header, nil
}

func (l *ledger) readPort(text string) error {
	var line portLine
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&line); err != nil {
		return err
	}
	guid, err := decode.ParseGUID(line.GUID)
	switch {
	case err != nil || line.Port == nil || line.Time.IsZero() || line.Counters == nil:
		return errors.New("it lacks a GUID, a port, a time or counters")
	case strings.Count(text, "null") > strings.Count(line.Name, "null"): // which the decoder would take for zero
		return errors.New("a value is null")
	case decoder.InputOffset() < int64(len(text)):
		return errors.New("text follows the port's object")
	case l.accounts[PortID{guid, *line.Port}] != nil:
		return fmt.Errorf("port %d of %s is there twice", *line.Port, guid)
	}
	a := &account{Reading: Reading{Time: line.Time}, name: line.Name, up: line.Up, sysfs: line.Sysfs}
	if line.Node != "" {
		if a.node, err = decode.ParseGUID(line.Node); err != nil {
			return err
		}
	}
	for name, value := range line.Counters {
		counter, ok := CounterNamed(name)
		if !ok || counter.String() != name {
			return fmt.Errorf("no counter is named %.40q", name)
		}
		a.Has |= counter.Set()
		a.Values[counter] = value.Last
		a.totals[counter] = value.Total
		a.misses[counter] = value.Misses
		if value.Wide {
			a.Wide |= counter.Set()
		}
		if !value.Time.IsZero() {
			if a.earlier == nil {
				a.earlier = map[Counter]time.Time{}
			}
			a.earlier[counter] = value.Time
		}
		if value.Clearing {
			a.clearing |= counter.Set()
		}
	}
	l.accounts[PortID{guid, *line.Port}] = a
	return nil
}

func (l *ledger) write(w io.Writer) error {
	if len(l.accounts) > maxPorts {
		return fmt.Errorf("it would have more than %d ports", maxPorts)
	}
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	header := headerLine{Format: l.format, Version: versions[l.format], Ports: new(len(l.accounts))}
	if l.hasFindings {
		header.Findings = new(len(l.findings))
	} else if l.format == baselineFormat {
		header.Version = withoutFindings
	}
	if err := encoder.Encode(header); err != nil {
		return err
	}
	counters := map[string]counterLine{}
	for _, k := range slices.SortedFunc(maps.Keys(l.accounts), PortID.compare) {
		a := l.accounts[k]
		clear(counters)
		for c := range a.Has.All() {
			counters[c.String()] = counterLine{
				a.Values[c], a.Wide.Has(c), a.totals[c], a.misses[c], a.clearing.Has(c), a.earlier[c].Round(0),
			}
		}
		line := portLine{
			GUID: k.GUID.String(), Port: &k.Port, Name: a.name, Up: a.up, Sysfs: a.sysfs,
			Time: a.Time.Round(0), Counters: counters,
		}
		if a.node != 0 {
			line.Node = a.node.String()
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	for _, line := range l.findings {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func (l *ledger) save(path string) error { return file.Update(path, l.write) }

func loadLedger(path, format string) (*ledger, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	l, err := readLedger(f, format)
	if err != nil {
		return nil, fmt.Errorf("%s was left as it is, because %w\n"+
			"Give another file, or move this one away to start afresh", path, err)
	}
	return l, nil
}

// edit holds a file's lock while it gives its ledger, which may be new, to a
// function. The lock is a file of its own, since saving replaces the ledger's.
func edit(ctx context.Context, path, format string, waiting func(), change func(*ledger) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	lockPath := path + ".lock"
	_, absent := os.Lstat(lockPath)
	unlock, err := lock(ctx, lockPath, waiting)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer func() {
		if err != nil && absent != nil {
			os.Remove(lockPath)
		}
		unlock()
	}()
	l, err := loadLedger(path, format)
	if errors.Is(err, os.ErrNotExist) {
		l = newLedger(format)
	} else if err != nil {
		return err
	}
	return change(l)
}

// lock calls waiting if another run keeps it waiting for a second.
func lock(ctx context.Context, path string, waiting func()) (unlock func(), _ error) {
	type outcome struct {
		unlock func()
		err    error
	}
	locked := make(chan outcome)
	go func() {
		unlock, err := lockNamed(path)
		select {
		case locked <- outcome{unlock, err}:
		case <-ctx.Done():
			if err == nil {
				unlock()
			}
		}
	}()
	for slow := time.After(time.Second); ; {
		select {
		case got := <-locked:
			return got.unlock, got.err
		case <-slow:
			waiting()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// lockNamed locks the file that has a name, which its last holder may have removed meanwhile.
func lockNamed(path string) (unlock func(), _ error) {
	for {
		f, err := lockedfile.Edit(path)
		if err != nil {
			return nil, err
		}
		held, err := f.Stat()
		if err != nil {
			f.Close()
			return nil, err
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return func() { f.Close() }, nil
		}
		f.Close()
	}
}
