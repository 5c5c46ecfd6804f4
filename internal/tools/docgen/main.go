// Docgen writes the pages that are made from the tables of attributes,
// commands and checks. Run it in the project's top directory:
//
//	go run ./internal/tools/docgen        renews the pages under docs
//	go run ./internal/tools/docgen man    prints the man page
package main

import (
	"errors"
	"fmt"
	"os"
)

var pages = map[string]func() []byte{
	"docs/attributes.md": attributesPage, "docs/commands.md": commandsPage, "docs/checks.md": checksPage,
}

func main() {
	var err error
	if len(os.Args) == 2 && os.Args[1] == "man" {
		_, err = os.Stdout.Write(manPage())
	} else {
		for path, page := range pages {
			err = errors.Join(err, os.WriteFile(path, page(), 0o644))
		}
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "docgen: %v: run it in the project's top directory\n", err)
		os.Exit(1)
	}
}
