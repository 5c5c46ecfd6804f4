package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"madsh/fixtures"
	"madsh/internal/test/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"madsh": main}) }

// TestCommands runs the scripts in testdata/script, in which $ROOT is the
// project, and which have three commands of their own:
//
//	status N madsh ARGS   run it, and want that exit status
//	shared VAR NAME       set VAR to the path of outside test data, or skip
//	fixture FILE NAME     write one of package fixtures' samples to FILE
func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", testenv.Root(t))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[testingKey{}] = env.T()
			return nil
		},
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus, "shared": sharedData, "fixture": writeFixture},
		UpdateScripts: os.Getenv("MADSH_UPDATE") != "",
	})
}

type testingKey struct{}

func wantStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM [ARGS]")
	}
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int }) //nolint:errorlint // Exec does not wrap
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func sharedData(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: shared VAR NAME")
	}
	ts.Setenv(args[0], testenv.Data(ts.Value(testingKey{}).(testing.TB), args[1]))
}

func writeFixture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: fixture FILE NAME")
	}
	sample, err := map[string]fixtures.Capture{
		"SlowPath": fixtures.SlowPath, "Loopback": fixtures.Loopback, "Saturated": fixtures.Saturated,
		"TwoPorts": fixtures.TwoPorts, "NoAllPorts": fixtures.NoAllPorts,
	}[args[1]].Open()
	ts.Check(err)
	defer sample.Close()
	content, err := io.ReadAll(sample)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o600))
}
