// Package testenv finds what tests need from outside the project: the peers'
// programs and the shared test data. A test skips where one is absent, except
// in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for the given reason, or fails it in CI.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("MADSH_REQUIRE_PEERS") != "" {
		tb.Fatalf("%s (in CI a skip is a failure)", reason)
	}
	tb.Skip(reason)
}

// Program returns the path of a peer's program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(tb, name+" is not installed; .ci/packages lists the peers")
	return ""
}

// File returns the first file that matches one of the patterns, such as a
// peer's header or library.
func File(tb testing.TB, patterns ...string) string {
	tb.Helper()
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			return matches[0]
		}
	}
	Missing(tb, patterns[0]+" is absent")
	return ""
}

// Root returns the project's top directory.
func Root(tb testing.TB) string {
	tb.Helper()
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			tb.Fatalf("no go.mod above %s", startDir)
		}
	}
}

// startDir is taken before any test can change directory.
var startDir, _ = os.Getwd()

// Data returns the path of a file of outside test data, such as
// "captures/public-ib-2008.pcap". The data lies beside the checkout, in
// ../shared/data, and is not part of the project.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(filepath.Dir(Root(tb)), "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the outside test data is absent: "+path)
	}
	return path
}

// Madsh returns the path of the static binary, built from the working tree
// unless MADSH_BINARY names one. The go command's cache makes a rebuild quick.
func Madsh(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("MADSH_BINARY"); path != "" {
		return path
	}
	path, err := buildOnce(Root(tb))
	if err != nil {
		tb.Fatal(err)
	}
	return path
}
