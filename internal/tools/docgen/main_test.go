package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"madsh/internal/test/testenv"
)

func TestPagesAreCurrent(t *testing.T) {
	for path, page := range pages {
		saved, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(bytes.ReplaceAll(saved, []byte("\r\n"), []byte("\n")), page()) {
			t.Errorf("%s is stale: renew it with\n\tgo run ./internal/tools/docgen", path)
		}
	}
}
