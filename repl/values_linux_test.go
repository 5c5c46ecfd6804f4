package repl

import (
	"testing"

	"madsh/internal/test/ptytest"
)

func TestTabCompletesAKeptCommandAndItsValues(t *testing.T) {
	sh := ptytest.Shell(t, ptytest.Options{Columns: 80}, "--demo")
	sh.Enter("p = sa get PathRecor\tSLID=22 DLID=24")
	sh.Send("smp get ND $p.DLI\t\r")
	sh.Await("NodeDescription of LID 24")
}
