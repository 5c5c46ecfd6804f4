//go:build unix

package export_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/internal/pipeline/export"
	"madsh/pcap"
)

func queries(n int) (packets []decode.Packet) {
	for i := range n {
		packets = append(packets, query(decode.TID(i+1)))
	}
	return packets
}

func TestFormatByName(t *testing.T) {
	const classic, ng, zipped = "\xd4\xc3\xb2\xa1", "\n\r\r\n", "\x1f\x8b"
	frames := conversation(t, queries(3)...)
	for _, c := range []struct{ name, format, magic string }{
		{"a.pcap", "", classic}, {"A.CAP", "", classic}, {"a.pcapng", "", ng}, {"a", "", ng}, {"a.pcap.gz", "", zipped}, {"a.txt", "pcap", classic},
	} {
		for _, live := range []bool{false, true} {
			for _, n := range []int{0, 3} {
				path, result := exported(t, c.name, export.Options{Format: c.format, Live: live}, frames[:n], all)
				info, err := os.Stat(path)
				must(t, err)
				if !bytes.HasPrefix(contents(t, path), []byte(c.magic)) || len(readCapture(t, path)) != n || result.MADs != n || info.Mode() != 0o600 {
					t.Errorf("%+v, live %t, %d MADs: mode %v, %+v", c, live, n, info.Mode(), result)
				}
			}
		}
	}
	for name, options := range map[string]export.Options{"a.json": {}, "a.pcap": {Format: "erf"}, "b.pcap": {RotateSize: 1000}, "c.pcap": {Live: true, RotateCount: 2}} {
		if _, err := export.Create(filepath.Join(t.TempDir(), name), options); !errors.As(err, new(*export.UsageError)) {
			t.Errorf("%s with %+v: %v", name, options, err)
		}
	}
}

func TestExportIsAtomic(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "old.pcap"), filepath.Join(dir, "link.pcap")
	must(t, os.WriteFile(path, []byte("old"), 0o644))
	must(t, os.Chmod(path, 0o644))
	must(t, os.Symlink("old.pcap", link))
	many := conversation(t, queries(2000)...)
	for _, ending := range []string{"discard", "mixed links", "close"} {
		w, err := export.Create(link, export.Options{})
		must(t, err)
		must(t, writeAll(w, many, all))
		switch ending {
		case "discard":
			w.Discard()
		case "mixed links":
			if err := w.Write(shared(t, "kernel-cm-ipv4")[0]); !errors.Is(err, pcap.ErrMixedLinks) || !errors.Is(w.Close(), err) {
				t.Errorf("got %v", err)
			}
		default:
			if string(contents(t, path)) != "old" {
				t.Error("the old file was touched too soon")
			}
			must(t, w.Close())
			w.Discard()
		}
		if names := namesIn(t, dir); len(names) != 2 || (string(contents(t, path)) == "old") == (ending == "close") {
			t.Errorf("after %s: %v", ending, names)
		}
	}
	if info, _ := os.Stat(path); info.Mode() != 0o644 || len(readCapture(t, link)) != len(many) {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestInputIsNeverWrittenOver(t *testing.T) {
	dir := t.TempDir()
	input := filepath.Join(dir, "in.pcap")
	must(t, os.WriteFile(input, []byte("precious"), 0o644))
	must(t, os.Link(input, filepath.Join(dir, "hard.pcap")))
	must(t, os.Symlink(input, filepath.Join(dir, "soft.pcap")))
	appended, err := os.OpenFile(input, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer appended.Close()
	var files file.Guard
	must(t, files.Protect(input))
	for _, path := range []string{input, dir + "/./in.pcap", dir + "/hard.pcap", dir + "/soft.pcap", "-"} {
		for _, live := range []bool{false, true} {
			_, err := export.Create(path, export.Options{Files: &files, Stdout: appended, Live: live})
			if !errors.As(err, new(*file.RefusedError)) || string(contents(t, input)) != "precious" {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestFIFOAndDeviceAreWrittenAsTheyAre(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(fifo, 0o644))
	frames, done := conversation(t, queries(3)...), make(chan error, 1)
	go func() {
		w, err := export.Create(fifo, export.Options{})
		if err == nil {
			err = errors.Join(writeAll(w, frames, all), w.Close())
		}
		done <- err
	}()
	got := readCapture(t, fifo)
	must(t, <-done)
	if info, _ := os.Stat(fifo); len(got) != 3 || info.Mode()&os.ModeNamedPipe == 0 {
		t.Errorf("%d MADs, mode %v", len(got), info.Mode())
	}
	for path, want := range map[string]string{filepath.Dir(fifo): "is a directory", fifo + "-not/a.pcap": "make its directory first"} {
		if _, err := export.Create(path, export.Options{}); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLiveCaptureIsAlwaysReadable(t *testing.T) {
	for _, name := range []string{"live.pcap", "live.pcapng"} {
		path := filepath.Join(t.TempDir(), name)
		w, err := export.Create(path, export.Options{Live: true})
		must(t, err)
		defer w.Discard()
		if len(readCapture(t, path)) != 0 {
			t.Fatal("a new capture is not empty")
		}
		// The segment of a table that may yet be wanted must not hold up what follows it.
		frames := append(conversation(t, table("NodeRecord", 9, 5, func(int, decode.View) {})...)[:1], shared(t, "kernel-cm-ipv4")...)
		must(t, w.Skip(frames[0]))
		must(t, writeAll(w, frames[1:], all))
		for deadline := time.Now().Add(10 * time.Second); len(contents(t, path)) < 5*322; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("nothing was flushed")
			}
		}
		must(t, w.Flush())
		if got := readCapture(t, path); len(got) != 5 || got[0].Record.Link != pcap.LinkEthernet {
			t.Errorf("%s has %d MADs", name, len(got))
		}
	}
}

func TestRotation(t *testing.T) {
	const limit = 24 + 10*322
	path, result := exported(t, "ring.pcap", export.Options{Live: true, RotateSize: limit, RotateCount: 3}, conversation(t, queries(45)...), all)
	if names := namesIn(t, filepath.Dir(path)); !slices.Equal(names, []string{"ring-00003.pcap", "ring-00004.pcap", "ring-00005.pcap"}) {
		t.Fatal(names)
	}
	next := decode.TID(21)
	for _, file := range result.Files {
		for _, f := range readCapture(t, file) {
			if f.MAD.TID() != next || len(contents(t, file)) > limit {
				t.Fatalf("%s has TID %v, want %v", file, f.MAD.TID(), next)
			}
			next++
		}
	}
	if next != 46 {
		t.Errorf("the last TID is %v", next-1)
	}
}

// A limit on file size fails a write part of the way through, as a full disk
// does. It binds a whole process, so the test runs in a child.
func TestFullDisk(t *testing.T) {
	dir := os.Getenv("MADSH_TEST_FULL_DISK")
	if dir == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestFullDisk$")
		child.Env = append(os.Environ(), "MADSH_TEST_FULL_DISK="+t.TempDir())
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4000, Max: old.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	frames := conversation(t, queries(20)...)
	for name, live := range map[string]bool{"live.pcap": true, "whole.pcap": false} {
		w, err := export.Create(filepath.Join(dir, name), export.Options{Live: live})
		must(t, err)
		must(t, writeAll(w, frames[:10], all))
		must(t, w.Flush())
		_ = writeAll(w, frames[10:], all) // Close repeats any error
		if err := w.Close(); !strings.Contains(fmt.Sprint(err), name+": file too large") || !strings.Contains(err.Error(), "ree some room") {
			t.Errorf("got %v", err)
		}
	}
	if names := namesIn(t, dir); !slices.Equal(names, []string{"live.pcap"}) || len(readCapture(t, dir+"/live.pcap")) < 10 {
		t.Errorf("left %v", names)
	}
}
