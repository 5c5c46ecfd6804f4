package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/shell/script"
	"madsh/umad"
)

// terminal is the line editor.
type terminal struct {
	*runner
	editor  *readline.Instance
	stdin   *readline.CancelableStdin
	history *history
	inBlock bool
	tab     tab
}

func (sh *runner) interact() error {
	t, err := openTerminal(sh)
	if err != nil {
		return err
	}
	defer t.close()
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil {
		sh.signals.Lock()
		sh.signals.restore = func() { _ = term.Restore(fd, state) } // the terminal may be gone
		sh.signals.Unlock()
	}
	sh.session.Ask = t.ask
	report(sh.interruptible(func(ctx context.Context) error {
		_, err := sh.session.Open(ctx)
		return err
	}))
	sh.session.Notice("Type help for the commands. Tab completes, and Ctrl-D leaves.")
	for {
		entry, err := t.readEntry()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err = sh.runEntry(entry, 1); shell.IsQuit(err) {
			return err
		}
		report(err)
	}
}

// readEntry reads a line, and the rest of a script's block up to a blank line.
func (t *terminal) readEntry() (string, error) {
	first, err := t.readLine(t.prompt(), "")
	if err != nil || !t.scripts.IsCode(first) {
		return first, err
	}
	t.inBlock = true
	defer func() { t.inBlock = false }()
	entry := strings.TrimSpace(first) + "\n"
	last := first
	for script.IsOpen(entry) || script.StartsBlock(entry) && strings.TrimSpace(last) != "" {
		if last, err = t.readLine("... ", entry); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		entry += last + "\n"
	}
	return entry, nil
}

func openTerminal(sh *runner) (*terminal, error) {
	session := sh.session
	t := &terminal{runner: sh, stdin: readline.NewCancelableStdin(withoutNULs{os.Stdin})}
	config := &readline.Config{
		Stdin: t.stdin, AutoComplete: t, FuncGetWidth: screenWidth, InterruptPrompt: "^C", EOFPrompt: "\n",
		Listener: t, FuncFilterInputRune: t.filterKey,
		HistoryLimit: historyLines, HistorySearchFold: true,
		// The editor's own history file would keep keys, and lose its mode when trimmed.
		DisableAutoSaveHistory: true,
	}
	if !session.StdoutIsTerminal {
		config.Stdout = os.Stderr
	}
	var err error
	if t.editor, err = readline.NewEx(config); err != nil {
		return nil, fmt.Errorf("opening the terminal: %w", err)
	}
	var earlier []string
	if t.history, earlier, err = openHistory(&session.Files, historyPath()); err != nil {
		session.Notice("history is not kept: %v", err)
	}
	for _, line := range earlier {
		_ = t.editor.SaveHistory(line) // it has no file to fail on
	}
	return t, nil
}

func (t *terminal) close() {
	// The editor's Close waits for a read that only this ends.
	t.stdin.Close()
	t.editor.Close()
	t.history.close()
}

// readLine takes the earlier lines of a block, in which a key's name may be.
func (t *terminal) readLine(prompt, earlier string) (string, error) {
	t.editor.SetPrompt(prompt)
	line, err := t.editor.Readline()
	if err == nil && strings.TrimSpace(line) != "" && !t.session.MayHoldKey(earlier+line) {
		_ = t.editor.SaveHistory(line)
		t.history.add(line)
	}
	return line, err
}

// shortPort leaves room to type after a simulated port, which is named after its node.
func shortPort(port umad.Port) string {
	const maxName = 14
	port.Adapter = render.Cut(render.Printable(port.Adapter), maxName)
	return port.Name()
}

// prompt names the port, and the capture if one is loaded. It ends in # while
// writes are allowed, as root's does.
func (t *terminal) prompt() string {
	s := t.session
	var parts []string
	if fabric := s.Opened(); fabric != nil && s.Options.Fabric != "" {
		parts = append(parts, s.Options.Fabric+":"+shortPort(fabric.Client.Port()))
	} else if fabric != nil {
		parts = append(parts, fabric.Client.Port().Name())
	}
	if s.Loaded != "" {
		parts = append(parts, s.Loaded)
	}
	if len(parts) == 0 {
		parts = []string{"(no port)"}
	}
	text := "madsh " + render.Printable(strings.Join(parts, " "))
	end := "> "
	if s.Options.AllowWrite {
		end = "# "
	}
	if s.Color() {
		text = "\x1b[1m" + text + "\x1b[0m"
	}
	return text + end
}

func (t *terminal) ask(_ context.Context, question string) bool {
	lastLine := strings.LastIndexByte(question, '\n') + 1
	fmt.Fprint(os.Stderr, question[:lastLine])
	t.editor.SetPrompt(question[lastLine:])
	answer, err := t.editor.Readline()
	return err == nil && isYes(answer)
}

func isYes(answer string) bool {
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// askOnStdin puts the question in a run of one command, which has no line editor.
func askOnStdin(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question)
	answer := make(chan string, 1)
	go func() {
		line := make([]byte, 256)
		n, _ := os.Stdin.Read(line) // a terminal gives a line at a time, and no line is a no
		answer <- string(line[:n])
	}()
	select {
	case text := <-answer:
		return isYes(text)
	case <-ctx.Done():
		return false
	}
}

// screenWidth is never 0, at which the editor turns completion off.
func screenWidth() int {
	if width, _, err := term.GetSize(int(os.Stdin.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// withoutNULs drops what Ctrl-Space sends, which the editor takes for the end
// of input, running the half-typed line.
type withoutNULs struct{ io.Reader }

func (r withoutNULs) Read(p []byte) (int, error) {
	for {
		n, err := r.Reader.Read(p)
		kept := len(slices.DeleteFunc(p[:n], func(b byte) bool { return b == 0 }))
		if kept > 0 || n == 0 || err != nil {
			return kept, err
		}
	}
}
