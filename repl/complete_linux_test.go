package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"madsh/internal/test/fabrictest"
	"madsh/internal/test/ptytest"
)

func TestTabRewritesANameAndAsksBeforeALongList(t *testing.T) {
	tree := fabrictest.FatTree(2, 8)
	fabrictest.Named(tree, "host-2-1-1").Description = "MF0;IBLEAF-01-03:MQM9701/U1"
	fabrictest.Named(tree, "leaf-1-1").Description = "rack one"
	fabrictest.Named(tree, "leaf-1-2").Description = "rack two"
	path := filepath.Join(t.TempDir(), "net")
	if err := os.WriteFile(path, []byte(fabrictest.Text(tree)), 0o600); err != nil {
		t.Fatal(err)
	}
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo="+path)
	sh.Send("smp get ND IBLEAF-01\t\r")
	sh.Await("'MF0;IBLEAF-01-03:MQM9701/U1'", "NodeString  MF0;IBLEAF-01-03")
	sh.AwaitPrompt()

	sh.Send("smp get ND ra\t\t")
	sh.Await(`rack\ one`, `rack\ two`)
	sh.Send("one\r")
	sh.Await("NodeString  rack one")
	sh.AwaitPrompt()

	sh.Send("smp get ND host-\t")
	sh.Await("List all 127 names? [y/N]")
	sh.Send("n\t")
	if shown := sh.Await("List all"); strings.Contains(shown, "host-2") {
		t.Errorf("listed after a no: %q", shown)
	}
	sh.Send("y")
	sh.Await("host-2-8-8")
	sh.Send("1-2-3\r")
	sh.Await("NodeString  host-1-2-3")
}
