package filter

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
)

const generatedMark = "<!-- The rest is generated: MADSH_UPDATE=1 go test ./internal/pipeline/filter -->\n"

func fieldList() string {
	index := &fieldIndex{catalog: decode.Builtin()}
	var page strings.Builder
	page.WriteString("\n## Fields of every MAD\n\n| field | type | meaning |\n|---|---|---|\n")
	for _, o := range index.frameOperands() {
		if kind := o.kind.String(); o.about != "" {
			if o.isEnd() {
				kind = "a node"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", o.name, kind, o.about)
		}
	}
	var layouts []string
	rows := map[string][]string{}
	for _, o := range index.rowOperands() {
		layout := o.path[0]
		if o.attribute != nil {
			layout = o.attribute.Class().String() + "." + layout
		}
		if rows[layout] == nil {
			layouts = append(layouts, layout)
		}
		if name := strings.Join(o.path[1:], "."); !slices.Contains(rows[layout], name) {
			rows[layout] = append(rows[layout], name)
		}
	}
	page.WriteString("\n## Fields of headers and attributes\n\n[attributes.md](attributes.md) has their widths and values.\n\n| layout | fields |\n|---|---|\n")
	for _, layout := range layouts {
		fmt.Fprintf(&page, "| `%s` | %s |\n", layout, strings.Join(rows[layout], ", "))
	}
	return page.String()
}

func TestFieldListIsCurrent(t *testing.T) {
	path := filepath.Join(testenv.Root(t), "docs", "filters.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), generatedMark)
	if os.Getenv("MADSH_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(written+generatedMark+fieldList()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if generated != fieldList() {
		t.Error("docs/filters.md is stale: renew it with\n\tMADSH_UPDATE=1 go test ./internal/pipeline/filter")
	}
}

// Each field must be within reach by its full name, or the list promises too much.
func TestEveryListedFieldCanBeNamed(t *testing.T) {
	index := &fieldIndex{catalog: decode.Builtin()}
	for _, o := range index.rowOperands() {
		name := strings.Join(o.path, ".")
		if o.attribute != nil {
			name = o.attribute.Class().String() + "." + name
		}
		isSame := func(found *operand) bool { return found.field == o.field && found.attribute == o.attribute }
		if !slices.ContainsFunc(index.find(name), isSame) || len(lex(name)) != 2 {
			t.Errorf("%s does not find its field", name)
		}
	}
}
