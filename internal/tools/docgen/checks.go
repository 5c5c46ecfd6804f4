package main

import (
	"bytes"
	"fmt"

	"madsh/internal/check"
)

func checksPage() []byte {
	var b bytes.Buffer
	b.WriteString("# What doctor checks\n\n" +
		"These are the kinds of finding that [`doctor`](fabric.md#doctor) reports, and that `--skip` takes. " +
		"This page is\ngenerated from the table of checks.\n\n" +
		"| check | kind | severity | means |\n|---|---|---|---|\n")
	for _, c := range check.Table() {
		for _, kind := range c.Kinds {
			fmt.Fprintf(&b, "| %s | `%s` | %s | %s |\n", c.Name, kind.Name, kind.Severity, kind.Means)
		}
	}
	return b.Bytes()
}
