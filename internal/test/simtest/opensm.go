package simtest

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed testdata/segment.c
var segmentSource string

// StartSM starts the simulator's OpenSM on a socket, which is the simulator's
// own or a tap on it.
func (s *Sim) StartSM(on Socket) (err error) {
	s.smIsTapped = on.Name != s.Name
	s.sm, err = on.StartOpenSM(s.options.Segments, s.options.SMArgs...)
	return err
}

// SpawnOpenSM starts OpenSM, and returns the path of its log. segments is as in [Options].
func (s Socket) SpawnOpenSM(segments bool, args ...string) (sm *Process, log string, err error) {
	dir, err := os.MkdirTemp(s.Dir, "opensm")
	if err != nil {
		return nil, "", err
	}
	// Nothing reads these dumps, which are 800 MB on 5,000 nodes. OpenSM skips a file that it cannot create.
	for _, name := range []string{"opensm-lid-matrix.dump", "opensm-lfts.dump"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return nil, "", err
		}
	}
	log = filepath.Join(dir, "log")
	// -d2 flushes each line of the log. No configuration file of this host is read.
	cmd := s.Diag("opensm", append([]string{"-d2", "-f", log, "-F", os.DevNull, "-s", "0"}, args...)...)
	cmd.Env = append(cmd.Env, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir)
	if segments {
		library, err := s.buildSegmenter()
		if err != nil {
			return nil, "", err
		}
		cmd.Env = append(cmd.Env, "LD_PRELOAD="+library+" "+preload())
	}
	sm, err = Spawn(cmd)
	return sm, log, err
}

// StartOpenSM is [Socket.SpawnOpenSM], and returns once the subnet is up.
func (s Socket) StartOpenSM(segments bool, args ...string) (*Process, error) {
	sm, log, err := s.SpawnOpenSM(segments, args...)
	if err != nil {
		return nil, err
	}
	var text []byte
	if err := sm.awaitUpTo(subnetUpTimeout, "SUBNET UP", func() bool {
		text, _ = os.ReadFile(log)
		return strings.Contains(string(text), "SUBNET UP")
	}); err != nil {
		sm.Kill()
		return nil, fmt.Errorf("%w\n%s", err, tail(string(text)))
	}
	return sm, nil
}

// SM returns OpenSM's process. SIGHUP makes it sweep.
func (s *Sim) SM() *Process { return s.sm }

// StopSM kills OpenSM, which takes seconds to exit cleanly, and frees its slot.
func (s *Sim) StopSM() error {
	s.sm.Kill()
	s.sm = nil
	if s.smIsTapped {
		// The tap frees the slot. Freeing it here too could disconnect its next owner.
		return s.ibsim.Await("the SM's slot back", func() bool {
			list, err := s.Console("Attached")
			return err == nil && !strings.Contains(list, " SM\n")
		})
	}
	list, err := s.Console("Attached")
	for line := range strings.Lines(list) {
		var slot int
		if _, scanErr := fmt.Sscanf(line, "Client %d:", &slot); scanErr == nil && strings.HasSuffix(line, " SM\n") {
			_, err = s.Console(fmt.Sprint("X ", slot))
		}
	}
	return err
}

func (s Socket) buildSegmenter() (string, error) {
	library := filepath.Join(s.Dir, "segment.so")
	if _, err := os.Stat(library); err == nil {
		return library, nil
	}
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-Wall", "-o", library, "-x", "c", "-", "-libumad", "-ldl")
	gcc.Stdin = strings.NewReader(segmentSource)
	if out, err := gcc.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the segmenting preload: %w\n%s", err, out)
	}
	return library, nil
}
