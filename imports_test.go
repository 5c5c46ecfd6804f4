package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// mayImport is the package layout: which of our packages each one may import,
// by its last name. Tests may import anything.
var mayImport = map[string]string{
	".":    "repl",
	"repl": "command script render file textfile",

	"decode":        "spelling stencilhook digits",
	"umad":          "decode",
	"pcap":          "decode",
	"pcap/madlayer": "decode pcap",
	"capture":       "decode spill pcap umad live probe tracefs afpacket wallclock agelist cm turns",
	"fixtures":      "decode pcap umad capture inbox replay",

	"capture/internal/live":     "decode",
	"capture/internal/probe":    "decode live",
	"capture/internal/tracefs":  "decode live",
	"capture/internal/afpacket": "decode pcap live",

	"internal/textfile":    "",
	"internal/file":        "",
	"internal/spelling":    "",
	"internal/stencilhook": "",
	"internal/agelist":     "",
	"internal/spill":       "",
	"internal/cm":          "decode",
	"internal/wallclock":   "",
	"internal/turns":       "",
	"internal/suggest":     "",
	"internal/names":       "decode",
	"internal/topology":    "decode spelling textfile",
	"internal/hexdump":     "decode pcap textfile",

	"internal/inbox":  "umad",
	"internal/ibsim":  "decode umad inbox",
	"internal/demo":   "decode spelling umad inbox names topology",
	"internal/replay": "decode spelling pcap umad capture inbox names query change fabric route",

	"internal/query":    "decode spelling umad names suggest",
	"internal/change":   "decode umad query",
	"internal/fabric":   "decode spelling umad names suggest query topology",
	"internal/route":    "decode umad names query topology fabric",
	"internal/counters": "decode spelling umad textfile file query topology fabric",

	"internal/render":   "decode spelling capture names digits stencilhook",
	"internal/filter":   "decode spelling capture names render suggest stencilhook",
	"internal/listen":   "decode pcap capture names render hexdump wallclock turns",
	"internal/analysis": "decode spill pcap capture names render agelist cm",
	"internal/export":   "decode pcap capture render file",

	"internal/command": "decode spelling pcap umad capture textfile file suggest names topology hexdump ibsim demo replay " +
		"query change fabric route counters render filter listen analysis export",
	"internal/script": "decode spelling umad textfile suggest names query render command",

	// Nothing in the binary may import these.
	"internal/testenv":    "",
	"internal/simtest":    "testenv",
	"internal/fabrictest": "decode topology",
	"internal/docgen":     "decode command filter",
	"internal/bench":      "decode pcap umad ibsim fabric counters fabrictest simtest",
	"internal/bench/run":  "bench render",

	"internal/samples":            "decode pcap umad capture command demo replay",
	"internal/samples/regenerate": "samples",
}

func TestImportRules(t *testing.T) {
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		dir := filepath.ToSlash(filepath.Dir(file))
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if strings.HasPrefix(imported, "madsh/") && !slices.Contains(strings.Fields(mayImport[dir]), path.Base(imported)) {
				t.Errorf("%s imports %s, which the package layout does not allow", file, imported)
			}
			if strings.Contains(imported, "gopacket") && dir != "pcap/madlayer" {
				t.Errorf("%s imports %s, whose start-up takes longer than a query", file, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
