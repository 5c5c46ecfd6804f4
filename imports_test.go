package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// mayImport lists, for each package, those of ours that it may import. Tests may import anything.
var mayImport = map[string][]string{
	".": {"repl"},
	"capture": {
		"capture/internal/afpacket", "capture/internal/live", "capture/internal/probe",
		"capture/internal/tracefs", "decode", "pcap", "umad", "internal/file/spill", "internal/pipeline/agelist",
		"internal/pipeline/cm", "internal/pipeline/recent", "internal/text",
	},
	"capture/filter": {
		"capture", "capture/internal/selection", "internal/pipeline", "internal/render/frame",
	},
	"capture/format": {
		"capture", "capture/filter", "capture/internal/selection", "internal/pipeline", "internal/render",
		"internal/render/frame",
	},
	"capture/internal/afpacket": {"capture/internal/live", "decode", "pcap"},
	"capture/internal/live":     {"decode"},
	"capture/internal/probe": {
		"capture/internal/live", "capture/internal/tracefs", "decode",
	},
	"capture/internal/selection": {
		"capture", "decode", "internal/model/names", "internal/pipeline", "internal/pipeline/filter",
	},
	"capture/internal/tracefs": {"capture/internal/live", "decode", "internal/text"},
	"decode":                   {"internal/text"},
	"fixtures": {
		"decode", "umad", "internal/model/topology", "internal/pipeline/export", "internal/transport/demo",
		"internal/transport/override", "internal/transport/replay",
	},
	"pcap":          {"decode", "internal/file/packed", "internal/text"},
	"pcap/madlayer": {"decode", "pcap"},
	"repl": {
		"pcap", "umad", "internal/file", "internal/render", "internal/shell", "internal/shell/commands",
		"internal/shell/pager", "internal/shell/script", "internal/text",
	},
	"umad": {"decode", "internal/text"},
	"umad/fabric": {
		"decode", "umad", "internal/fabric", "internal/fabric/counters", "internal/fabric/query",
		"internal/model/names", "internal/model/topology", "internal/text",
	},
	"umad/ibsim": {"umad", "internal/transport/ibsim"},

	"internal/check": {
		"decode", "umad", "internal/fabric", "internal/fabric/hardware", "internal/fabric/keys",
		"internal/fabric/multicast", "internal/fabric/parallel", "internal/fabric/query", "internal/model",
		"internal/model/credit", "internal/model/load", "internal/model/qos", "internal/model/shape",
		"internal/model/smp", "internal/model/topology", "internal/render", "internal/text",
	},

	"internal/fabric": {
		"decode", "umad", "internal/fabric/hardware", "internal/fabric/keys", "internal/fabric/parallel",
		"internal/fabric/query", "internal/model", "internal/model/credit", "internal/model/load",
		"internal/model/names", "internal/model/qos", "internal/model/smp", "internal/model/topology",
		"internal/ordered", "internal/text",
	},
	"internal/fabric/card": {
		"decode", "umad", "internal/fabric", "internal/fabric/counters", "internal/fabric/hardware",
		"internal/fabric/parallel", "internal/fabric/query", "internal/fabric/route", "internal/model",
		"internal/model/smp", "internal/model/topology", "internal/ordered",
	},
	"internal/fabric/change": {
		"decode", "umad", "internal/fabric", "internal/fabric/query", "internal/fabric/request", "internal/model",
		"internal/model/smp", "internal/model/topology",
	},
	"internal/fabric/counters": {
		"decode", "umad", "internal/fabric", "internal/fabric/parallel", "internal/fabric/query", "internal/file",
		"internal/model", "internal/model/smp", "internal/model/topology", "internal/ordered", "internal/text",
	},
	"internal/fabric/events": {
		"capture", "decode", "umad", "internal/fabric", "internal/fabric/parallel", "internal/fabric/query",
		"internal/model", "internal/model/names", "internal/model/smp", "internal/model/topology",
	},
	"internal/fabric/hardware": {
		"decode", "umad", "internal/fabric/parallel", "internal/fabric/query", "internal/model",
		"internal/model/smp", "internal/model/topology",
	},
	"internal/fabric/keys": {
		"decode", "umad", "internal/fabric/query", "internal/file", "internal/model", "internal/model/smp",
	},
	"internal/fabric/multicast": {
		"decode", "umad", "internal/model", "internal/model/smp", "internal/model/topology",
	},
	"internal/fabric/parallel": {"decode", "umad"},
	"internal/fabric/ping": {
		"decode", "umad", "internal/fabric/query", "internal/model/smp",
	},
	"internal/fabric/query": {
		"decode", "umad", "internal/fabric/parallel", "internal/model", "internal/model/names",
		"internal/model/refusal", "internal/model/smp", "internal/model/topology", "internal/text",
	},
	"internal/fabric/request": {
		"decode", "umad", "internal/fabric/query", "internal/model", "internal/text",
	},
	"internal/fabric/route": {
		"decode", "umad", "internal/fabric", "internal/fabric/query", "internal/model", "internal/model/smp",
		"internal/model/topology",
	},

	"internal/file": {"internal/file/packed"},

	"internal/model": {
		"capture", "decode", "umad", "internal/model/names", "internal/model/smp", "internal/model/topology",
		"internal/text",
	},
	"internal/model/codes": {"decode"},
	"internal/model/credit": {
		"decode", "umad", "internal/model", "internal/model/topology",
	},
	"internal/model/load": {
		"decode", "umad", "internal/model", "internal/model/topology",
	},
	"internal/model/names": {"decode", "internal/ordered"},
	"internal/model/qos": {
		"decode", "umad", "internal/model", "internal/model/smp", "internal/model/topology",
	},
	"internal/model/refusal":  {"decode", "internal/model/smp"},
	"internal/model/shape":    {"internal/model/topology"},
	"internal/model/smp":      {"decode"},
	"internal/model/topology": {"decode", "internal/file", "internal/text"},

	"internal/pipeline": {
		"capture", "decode", "pcap", "internal/model", "internal/model/names", "internal/pipeline/textdump",
		"internal/render", "internal/render/frame",
	},
	"internal/pipeline/analysis": {
		"capture", "decode", "pcap", "umad", "internal/file/spill", "internal/model", "internal/model/names",
		"internal/model/refusal", "internal/model/smp", "internal/model/topology", "internal/pipeline",
		"internal/pipeline/agelist", "internal/pipeline/cm", "internal/pipeline/recent", "internal/render",
		"internal/render/frame", "internal/text",
	},
	"internal/pipeline/cm": {"decode", "internal/pipeline/recent"},
	"internal/pipeline/export": {
		"capture", "decode", "pcap", "internal/file", "internal/pipeline/recent", "internal/render",
		"internal/text",
	},
	"internal/pipeline/filter": {
		"capture", "decode", "internal/model", "internal/model/names", "internal/model/topology",
		"internal/render", "internal/render/frame", "internal/text",
	},
	"internal/pipeline/index": {
		"capture", "decode", "internal/file/spill", "internal/model", "internal/model/names", "internal/pipeline",
		"internal/pipeline/cm", "internal/pipeline/filter", "internal/render", "internal/render/frame",
	},
	"internal/pipeline/sniff": {
		"capture", "decode", "internal/pipeline", "internal/pipeline/export", "internal/pipeline/recent",
		"internal/render", "internal/render/frame", "internal/text",
	},
	"internal/pipeline/textdump": {"decode", "pcap", "internal/file", "internal/text"},
	"internal/pipeline/timeline": {
		"capture", "decode", "internal/model", "internal/model/names", "internal/model/topology",
		"internal/pipeline", "internal/pipeline/recent", "internal/render", "internal/render/frame",
		"internal/text",
	},

	"internal/render": {"decode", "internal/model/names", "internal/text"},
	"internal/render/frame": {
		"capture", "decode", "internal/model/names", "internal/render", "internal/text",
	},
	"internal/render/watch": {"internal/file", "internal/text"},

	"internal/shell": {
		"capture", "decode", "pcap", "umad", "internal/fabric", "internal/fabric/counters",
		"internal/fabric/keys", "internal/fabric/parallel", "internal/fabric/query", "internal/fabric/request",
		"internal/file", "internal/model", "internal/model/names", "internal/model/topology", "internal/pipeline",
		"internal/pipeline/export", "internal/pipeline/filter", "internal/render", "internal/shell/pager",
		"internal/text", "internal/transport/demo", "internal/transport/ibsim", "internal/transport/override",
		"internal/transport/replay",
	},
	"internal/shell/commands": {
		"capture", "decode", "pcap", "umad", "internal/check", "internal/fabric", "internal/fabric/card",
		"internal/fabric/change", "internal/fabric/counters", "internal/fabric/events",
		"internal/fabric/hardware", "internal/fabric/keys", "internal/fabric/multicast",
		"internal/fabric/parallel", "internal/fabric/ping", "internal/fabric/query", "internal/fabric/request",
		"internal/fabric/route", "internal/file", "internal/model", "internal/model/codes",
		"internal/model/credit", "internal/model/load", "internal/model/names", "internal/model/qos",
		"internal/model/topology", "internal/ordered", "internal/pipeline", "internal/pipeline/analysis",
		"internal/pipeline/export", "internal/pipeline/filter", "internal/pipeline/index",
		"internal/pipeline/sniff", "internal/pipeline/timeline", "internal/render", "internal/render/frame",
		"internal/render/watch", "internal/shell", "internal/shell/screen", "internal/shell/screen/browse",
		"internal/shell/screen/top", "internal/text", "internal/transport/demo", "internal/transport/ibsim",
		"internal/transport/replay", "internal/wireshark",
	},
	"internal/shell/pager":  {"internal/render"},
	"internal/shell/screen": {"internal/render", "internal/shell"},
	"internal/shell/screen/browse": {
		"capture", "decode", "internal/pipeline/filter", "internal/pipeline/index", "internal/render",
		"internal/render/frame", "internal/shell/screen", "internal/text",
	},
	"internal/shell/screen/top": {
		"internal/check", "internal/fabric", "internal/fabric/counters", "internal/fabric/hardware",
		"internal/model", "internal/model/names", "internal/model/topology", "internal/pipeline/filter",
		"internal/render", "internal/shell/screen",
	},
	"internal/shell/script": {
		"decode", "umad", "internal/fabric/parallel", "internal/fabric/query", "internal/fabric/request",
		"internal/file", "internal/model/names", "internal/render", "internal/render/frame", "internal/shell",
		"internal/shell/commands", "internal/text", "internal/transport/override",
	},

	"internal/test/fabrictest": {"decode", "internal/model/topology"},
	"internal/test/ptytest":    {"internal/test/testenv"},
	"internal/test/routetest": {
		"decode", "internal/model/topology", "internal/test/fabrictest", "internal/test/simtest",
		"internal/test/testenv",
	},
	"internal/test/screentest": {"internal/test/emulator", "internal/test/testenv"},
	"internal/test/simtest":    {"internal/test/testenv"},

	"internal/tools/bench": {
		"decode", "pcap", "umad", "internal/fabric", "internal/fabric/counters", "internal/model/names",
		"internal/render", "internal/test/emulator", "internal/test/fabrictest", "internal/test/simtest",
		"internal/transport/ibsim",
	},
	"internal/tools/bench/run": {
		"internal/render", "internal/text", "internal/tools/bench",
	},
	"internal/tools/docgen": {
		"decode", "internal/check", "internal/ordered", "internal/shell", "internal/shell/commands",
		"internal/text",
	},
	"internal/tools/picture": {"internal/test/emulator"},
	"internal/tools/samples": {
		"capture", "decode", "pcap", "umad", "internal/shell", "internal/shell/commands",
		"internal/transport/demo", "internal/transport/replay",
	},

	"internal/transport/demo": {
		"decode", "umad", "internal/model", "internal/model/names", "internal/model/smp",
		"internal/model/topology", "internal/text", "internal/transport/inbox", "internal/transport/override",
	},
	"internal/transport/ibsim": {
		"decode", "umad", "internal/model/smp", "internal/model/topology", "internal/pipeline/recent",
		"internal/transport/inbox",
	},
	"internal/transport/inbox": {"umad"},
	"internal/transport/override": {
		"decode", "umad", "internal/fabric/request", "internal/model/topology", "internal/text",
	},
	"internal/transport/replay": {
		"capture", "decode", "pcap", "umad", "internal/fabric", "internal/fabric/change", "internal/fabric/query",
		"internal/fabric/route", "internal/model", "internal/model/names", "internal/model/smp",
		"internal/model/topology", "internal/text", "internal/transport/inbox", "internal/transport/override",
	},

	"internal/wireshark": {"decode"},
}

// imports returns the packages of ours that each folder's source imports, on any system.
func imports(t *testing.T) map[string][]string {
	found := map[string][]string{}
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if file == "examples" {
			return fs.SkipDir // TestOutsideModule holds them to the public packages
		}
		if err != nil || entry.IsDir() || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		dir := filepath.ToSlash(filepath.Dir(file))
		for _, spec := range parsed.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			if ours, ok := strings.CutPrefix(path, "madsh/"); ok && !slices.Contains(found[dir], ours) {
				found[dir] = append(found[dir], ours)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestImportRules(t *testing.T) {
	found := imports(t)
	for dir, paths := range found {
		for _, path := range paths {
			if !slices.Contains(mayImport[dir], path) {
				t.Errorf("%s imports %s, which mayImport does not allow", dir, path)
			}
			if isDevelopment(path) && !isDevelopment(dir) {
				t.Errorf("%s imports %s, which must stay out of the product", dir, path)
			}
		}
	}
	for dir, paths := range mayImport {
		for _, path := range paths {
			if !slices.Contains(found[dir], path) {
				t.Errorf("%s does not import %s: remove it from mayImport", dir, path)
			}
		}
	}
}

func isDevelopment(path string) bool {
	return strings.HasPrefix(path, "internal/test/") || strings.HasPrefix(path, "internal/tools/")
}
