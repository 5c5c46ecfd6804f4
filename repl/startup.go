package repl

import (
	"context"
	"os"
	"path/filepath"
)

func startupPath() string {
	if path, set := os.LookupEnv("MADSH_INIT"); set {
		return path
	}
	dir := os.Getenv("XDG_CONFIG_HOME")
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		dir = filepath.Join(home, ".config")
	}
	// A relative directory would be the current one's, which nobody asked to run.
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "madsh", "init.star")
}

// runStartupFile reports whether there was one. An error in it is reported and
// ignored, so that it cannot lock anyone out of the shell.
func (sh *runner) runStartupFile() bool {
	path := startupPath()
	info, err := os.Stat(path)
	if path == "" || path == os.DevNull || err != nil && os.Getenv("MADSH_INIT") == "" {
		return false
	}
	if err == nil && !trusted(info) {
		sh.session.Notice("madsh: %s was not run, because another user owns it or anyone can change it", path)
		return false
	}
	report(sh.interruptible(func(ctx context.Context) error { return sh.scripts.Startup(ctx, path) }))
	return true
}
