package repl

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"madsh/internal/file"
	"madsh/internal/shell"
	"madsh/internal/shell/script"
)

// maxEntryBytes bounds a block, which an unclosed bracket would let swallow the whole pipe.
const maxEntryBytes = 128 << 10

// pipe reads entries: commands, and Starlark statements with their blocks.
type pipe struct {
	lines   *file.Scanner
	scripts *script.Engine
	unread  bool // the current line ended a block, and starts the next entry
}

func (p *pipe) scan() bool {
	unread := p.unread
	p.unread = false
	return unread || p.lines.Scan()
}

// entry returns what starts at the current line. A block ends as it does in a
// file, at the first line that is not indented.
func (p *pipe) entry() (string, error) {
	entry := p.lines.Text()
	if !p.scripts.IsCode(entry) {
		for strings.HasSuffix(entry, ` \`) && !strings.Contains(entry, "#") && len(entry) <= maxEntryBytes && p.scan() {
			entry = strings.TrimSuffix(entry, `\`) + p.lines.Text()
		}
		return entry, nil
	}
	for entry = strings.TrimSpace(entry) + "\n"; len(entry) <= maxEntryBytes; entry += p.lines.Text() + "\n" {
		open := script.IsOpen(entry)
		if !open && !script.StartsBlock(entry) || !p.scan() {
			return entry, nil
		}
		if next := p.lines.Text(); !open && strings.TrimSpace(next) != "" && !script.ContinuesBlock(next) {
			p.unread = true
			return entry, nil
		}
	}
	return "", shell.Usagef("this statement is longer than the limit of %d KiB: is a bracket or a quote left open?",
		maxEntryBytes>>10)
}

// runPipe stops at the first failure, whose status becomes the program's.
func (sh *runner) runPipe() error {
	sh.session.Stdin = takenStdin{}
	p := pipe{lines: file.NewScanner(os.Stdin), scripts: sh.scripts}
	for begun := false; p.scan(); {
		line := p.lines.Line()
		start := strings.TrimSpace(p.lines.Text())
		first := !begun
		begun = begun || start != "" && start[0] != '#'
		entry, err := p.entry()
		if err == nil {
			err = sh.runEntry(entry, line)
		}
		if err == nil {
			continue
		}
		status := shell.StatusOf(err)
		if text := shell.Explain(err); text != "" {
			if first && isTitle(start, err) {
				text += "\n" + script.TitleHint
			}
			// Starlark's errors have their line already.
			if !strings.HasPrefix(text, "<stdin>:") {
				text = fmt.Sprintf("line %d: %s", line, text)
			}
			fmt.Fprintln(os.Stderr, forStderr("madsh: "+text))
		}
		if status != shell.StatusDone && !shell.IsQuit(err) {
			fmt.Fprintf(os.Stderr, "madsh: stopped at line %d with status %d\n", line, status)
		}
		return &shell.Exit{Status: status}
	}
	if err := p.lines.Err(); err != nil {
		return shell.Usagef("the commands on stdin: %w; to read a capture from stdin, run `madsh decode -`", err)
	}
	return nil
}

// isTitle tells a first line that is prose from a command with a typo.
func isTitle(line string, err error) bool {
	if shell.StatusOf(err) != shell.StatusRefused || !script.MayBeTitle(line) {
		return false
	}
	isLower := line[0] >= 'a' && line[0] <= 'z'
	return !isLower || errors.Is(err, shell.ErrNoCommand) && strings.Contains(line, " ")
}

type takenStdin struct{}

func (takenStdin) Read([]byte) (int, error) {
	return 0, errors.New("stdin is where the commands come from: name a file instead")
}
