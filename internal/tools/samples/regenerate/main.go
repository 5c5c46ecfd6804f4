// Command regenerate writes the sample captures into a directory. `go generate ./fixtures` runs it.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"madsh/internal/tools/samples"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: regenerate DIRECTORY")
		os.Exit(2)
	}
	for _, sample := range samples.All() {
		capture, err := sample.Record()
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[1], sample.Scenario+".pcapng.gz"), capture, 0o644)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", sample.Scenario, err)
			os.Exit(1)
		}
	}
}
