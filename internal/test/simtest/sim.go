// Package simtest runs ibsim, OpenSM and the diags for tests and benchmarks.
// [Launch] and its methods return errors; [Start] wraps them for a test.
package simtest

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

// Small is a topology of six nodes. switch-1 (LID 1) holds sm-host (3) on port
// 1 and host-a (22 and 23) on ports 2 and 3. switch-2 (2) holds host-b (24) on
// port 1 and host-c (25, at 1X SDR) on port 2. Ports 7 and 8 join the switches.
//
//go:embed testdata/small.topo
var Small string

// Options say what to simulate. The zero value is [Small] under OpenSM.
type Options struct {
	// File is the path of a topology, which may be gzipped. Text is a topology itself.
	File, Text string
	// NoSM leaves the fabric unconfigured: only directed routes work.
	NoSM bool
	// SMHost is the node on which OpenSM runs; by default the topology's first.
	SMHost string
	// Segments makes OpenSM send long tables whole, as RMPP segments. madsh
	// reassembles them; saquery cannot.
	Segments bool
	// SMArgs are more arguments for OpenSM.
	SMArgs []string
}

// Sim is a running ibsim. Its [Socket] runs clients against it.
type Sim struct {
	Socket
	options    Options
	ibsim      *Process
	console    io.Writer
	sm         *Process
	topology   string
	smIsTapped bool
}

var names atomic.Int32

// UniqueName returns a socket name that no other process or call gives.
func UniqueName() string { return fmt.Sprintf("madsh-test-%d-%d", os.Getpid(), names.Add(1)) }

// Launch starts ibsim and OpenSM, and returns once the subnet is up.
func Launch(options Options) (*Sim, error) {
	dir, err := os.MkdirTemp("", "simtest")
	if err != nil {
		return nil, err
	}
	s := &Sim{Socket: Socket{Name: UniqueName(), Dir: dir}, options: options}
	if s.topology, err = options.topology(); err == nil {
		err = s.StartSimulator()
	}
	if err == nil && !options.NoSM {
		err = s.StartSM(s.At(options.SMHost))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (o Options) topology() (string, error) {
	switch {
	case o.Text != "":
		return o.Text, nil
	case o.File == "":
		return Small, nil
	}
	text, err := os.ReadFile(o.File)
	if err != nil || !strings.HasSuffix(o.File, ".gz") {
		return string(text), err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", o.File, err)
	}
	text, err = io.ReadAll(unzipped)
	return string(text), err
}

// sizeArgs raises ibsim's limits to fit the topology.
func sizeArgs(topology string) []string {
	nodes := 16
	switches := 16
	ports := 256
	for line := range strings.Lines(topology) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		if count, err := strconv.Atoi(words[1]); err == nil {
			nodes++
			ports += count + 1
			if words[0] == "Switch" {
				switches++
			}
		}
	}
	return []string{"-N", strconv.Itoa(nodes), "-S", strconv.Itoa(switches), "-P", strconv.Itoa(ports), "-L", "49152"}
}

const prompt = "sim> "

// StartSimulator starts ibsim alone, as after [Sim.KillSimulator].
func (s *Sim) StartSimulator() error {
	path := filepath.Join(s.Dir, "fabric.topo")
	if err := os.WriteFile(path, []byte(s.topology), 0o600); err != nil {
		return err
	}
	cmd := s.Command("ibsim", append(sizeArgs(s.topology), "-s", path)...)
	// Its warnings, one for each MAD that fails, would grow without end in memory.
	log, err := os.Create(filepath.Join(s.Dir, "ibsim.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stderr = log
	if s.console, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if s.ibsim, err = Spawn(cmd); err != nil {
		return err
	}
	// The first prompt comes before the sockets do, and the second after.
	if err = s.ibsim.AwaitStdout(prompt); err == nil {
		_, err = s.Console("Attached")
	}
	if err != nil {
		warnings, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, tail(string(warnings)))
	}
	return nil
}

// Console runs one of ibsim's console commands, and returns what it printed:
//
//	PerformanceSet "S-0002c90200400000"[2] PortCounters.SymbolErrorCounter=65535
//	Error "S-0002c90200400100" 100
//	Unlink "S-0002c90200400000"[7]
//
// A node goes by its quoted name in the topology, not by its description.
func (s *Sim) Console(command string) (string, error) {
	before := len(s.ibsim.Stdout())
	if _, err := io.WriteString(s.console, command+"\n"); err != nil {
		return "", err
	}
	var printed string
	err := s.ibsim.Await("the prompt after "+command, func() (done bool) {
		printed, done = strings.CutSuffix(s.ibsim.Stdout()[before:], prompt)
		return done
	})
	// Complaints start with "# ", as do the lines of a dump.
	complained := strings.HasPrefix(printed, "# ") || strings.Contains(printed, "unknown - skipped")
	if err == nil && complained && !strings.HasPrefix(command, "Dump") {
		err = errors.New("ibsim refused " + command + ": " + printed)
	}
	return printed, err
}

// Clients returns how many of ibsim's slots are taken, OpenSM's included.
func (s *Sim) Clients() (int, error) {
	list, err := s.Console("Attached")
	return strings.Count(list, "Client "), err
}

// Simulator returns ibsim's process.
func (s *Sim) Simulator() *Process { return s.ibsim }

// KillSimulator ends ibsim at once, and then OpenSM, which cannot run without it.
func (s *Sim) KillSimulator() {
	for _, p := range []*Process{s.ibsim, s.sm} {
		if p != nil {
			p.Kill()
		}
	}
	s.sm = nil
}

// Close ends the processes, and removes their files.
func (s *Sim) Close() {
	s.KillSimulator()
	_ = os.RemoveAll(s.Dir)
}
