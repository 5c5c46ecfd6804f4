package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

var build struct {
	once sync.Once
	path string
	err  error
}

// buildOnce builds into the checkout's ignored dist directory, where the go
// command leaves an up-to-date binary alone and replaces a stale one atomically.
func buildOnce(root string) (string, error) {
	build.once.Do(func() {
		build.path = filepath.Join(root, "dist", "test", "madsh")
		cmd := exec.Command("go", "build", "-o", build.path, ".")
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			build.err = fmt.Errorf("go build: %w\n%s", err, out)
		}
	})
	return build.path, build.err
}
