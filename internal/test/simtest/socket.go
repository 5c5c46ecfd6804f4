package simtest

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Socket is where ibsim's clients attach: a simulator, a tap on one,
// or a fabric that madsh serves.
type Socket struct {
	// Name is IBSIM_SOCKNAME, and Host is SIM_HOST.
	Name, Host string
	// Dir is where clients run: the preload library leaves files there.
	Dir string
}

// At returns the socket for clients on another node.
func (s Socket) At(host string) Socket {
	s.Host = host
	return s
}

// Named returns another socket, whose clients run in the same directory.
func (s Socket) Named(name string) Socket {
	s.Name = name
	return s
}

// Command prepares a program that speaks to ibsim by itself, as madsh --sim does.
func (s Socket) Command(program string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(program); err != nil && !filepath.IsAbs(program) {
		program = "/usr/sbin/" + program
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.Name, "SIM_HOST="+s.Host, "IBSIM_SERVER_NAME=")
	return cmd
}

// Diag prepares a libibumad program, such as smpquery, under ibsim's preload library.
func (s Socket) Diag(program string, args ...string) *exec.Cmd {
	if program == "ibqueryerrors" {
		// It would take LIDs from the part of a table that ibsim cuts off, and now and then crash on one.
		args = append([]string{"--skip-sl"}, args...)
	}
	cmd := s.Command(program, args...)
	cmd.Env = append(cmd.Env, "LD_PRELOAD="+preload())
	return cmd
}

var preloadPatterns = []string{"/usr/lib/*/umad2sim/libumad2sim.so", "/usr/lib*/umad2sim/libumad2sim.so"}

func preload() string {
	for _, pattern := range preloadPatterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			return matches[0]
		}
	}
	return "libumad2sim.so"
}
