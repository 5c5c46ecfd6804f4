package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"madsh/internal/ordered"
	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/internal/text"
)

// commandsPage shows a flag that several commands share under the first, and
// only names it under the rest.
func commandsPage() []byte {
	var page bytes.Buffer
	page.WriteString("# Commands\n\n<!-- Generated from the command table: go run ./internal/tools/docgen -->\n\n" +
		"`madsh [OPTIONS] COMMAND [ARGS]` runs one command, spelt as in [the shell](shell.md). " +
		"`help COMMAND` prints the same text.\n\n" +
		"## Options\n\nOn the command line these may also follow the command.\n\n")
	writeFlagTable(&page, shell.SessionFlags())
	firstUser := map[string]string{}
	for _, group := range shell.Groups {
		rows := inGroup(group)
		if len(rows) > 0 {
			fmt.Fprintf(&page, "## %s\n\n", group)
		}
		for i, c := range rows {
			fmt.Fprintf(&page, "### %s\n\n`%s`: %s.\n\n", c.Name, c.Usage(), c.Summary)
			same := slices.IndexFunc(rows[:i], func(other *shell.Command) bool { return other.Help == c.Help })
			if c.Help != "" && same >= 0 {
				fmt.Fprintf(&page, "As %s.\n\n", linkTo(rows[same].Name))
			} else if c.Help != "" {
				fmt.Fprintf(&page, "```text\n%s\n```\n\n", c.Help)
			}
			writeCommandFlags(&page, c, firstUser)
			if len(c.Examples) > 0 {
				fmt.Fprintf(&page, "```sh\nmadsh %s\n```\n\n", strings.Join(examples(c), "\nmadsh "))
			}
		}
	}
	return append(bytes.TrimRight(page.Bytes(), "\n"), '\n')
}

func inGroup(group shell.Group) []*shell.Command {
	return slices.DeleteFunc(commands.Builtin(), func(c *shell.Command) bool { return c.Group != group })
}

func examples(c *shell.Command) []string {
	return text.Each(c.Examples, func(example string) string { return strings.TrimPrefix(example, "!") })
}

func linkTo(name string) string { return fmt.Sprintf("[%s](#%s)", name, anchor(name)) }

func writeCommandFlags(page *bytes.Buffer, c *shell.Command, firstUser map[string]string) {
	var own []shell.Flag
	var shared ordered.Groups[string, string]
	for _, flag := range c.Flags {
		key := flag.Spelling() + flag.Description()
		owner, seen := firstUser[key]
		if !seen {
			firstUser[key] = c.Name
			own = append(own, flag)
			continue
		}
		shared.Add(owner, "`--"+flag.Name+"`")
	}
	writeFlagTable(page, own)
	for _, owner := range shared.Keys {
		fmt.Fprintf(page, "As for %s: %s.\n\n", linkTo(owner), strings.Join(shared.Values[owner], ", "))
	}
}

func writeFlagTable(page *bytes.Buffer, flags []shell.Flag) {
	if len(flags) == 0 {
		return
	}
	page.WriteString("| flag | meaning |\n|---|---|\n")
	escape := strings.NewReplacer("|", `\|`).Replace
	for _, flag := range flags {
		fmt.Fprintf(page, "| `%s` | %s |\n", escape(flag.Spelling()), escape(flag.Description()))
	}
	page.WriteString("\n")
}
