package shell

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"madsh/umad"
)

func TestANoteThatIsTooLongIsCounted(t *testing.T) {
	getenv := func(string) string { return "" }
	options, err := NewOptions(getenv, []Setting{{"demo", bare}})
	if err != nil {
		t.Fatal(err)
	}
	s, err := NewSession(Env{Stdout: io.Discard, Stderr: io.Discard, Getenv: getenv}, options, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.Options.Record = filepath.Join(t.TempDir(), "r.pcap")
	if err := s.startRecording(); err != nil {
		t.Fatal(err)
	}
	s.Recording().Listed("", make([]umad.Port, 1000), false)
	if _, _, err := s.Reach(t.Context(), "host-b"); err != nil {
		t.Fatal(err)
	}
	if err := s.stopRecording(); StatusOf(err) != 1 || !strings.Contains(err.Error(), "lacks 1 of its notes") {
		t.Errorf("got %v", err)
	}
	played, err := s.ReadCapture(t.Context(), s.Options.Record)
	if err != nil || !strings.Contains(strings.Join(played.Notices(), ""), "lacks 1 of its notes") {
		t.Errorf("the replay does not count it: %v", err)
	}
}
