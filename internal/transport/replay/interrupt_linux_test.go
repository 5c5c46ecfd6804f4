package replay_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestCtrlCEndsTheWaitForAReplaysPipe(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "whole.pcapng")
	newShell(t, "--demo").run("snapshot " + recording)
	whole, err := os.ReadFile(recording)
	must(t, err)
	for name, hasWriter := range map[string]bool{"no writer": false, "a writer that stalls": true} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "fifo")
			must(t, syscall.Mkfifo(path, 0o600))
			ctx, interrupt := context.WithCancel(t.Context())
			go func() {
				defer interrupt()
				if hasWriter {
					writer, _ := os.OpenFile(path, os.O_WRONLY, 0)
					t.Cleanup(func() { writer.Close() })
					_, _ = writer.Write(whole[:len(whole)/2])
				}
			}()
			// The half that was read must not pass for a capture that was cut short.
			if _, err := newShell(t, "--replay", path).Open(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}
