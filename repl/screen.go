package repl

import (
	"os"

	"golang.org/x/term"

	"madsh/internal/render"
	"madsh/internal/shell/pager"
)

// minColumns is the width below which nothing useful fits, and text is left whole.
const minColumns = 20

// screenOf returns the size of a file's terminal, asked anew each time so that resizing is followed.
func screenOf(file *os.File) render.Screen {
	fd := int(file.Fd())
	return func() (columns, rows int) {
		columns, rows, err := term.GetSize(fd)
		if err != nil || columns < minColumns {
			return 0, 0
		}
		if os.Getenv("TERM") == "dumb" {
			return columns, 0 // it has no pages
		}
		return columns, rows
	}
}

// userPager returns the pager's command, if a person is at the keyboard to leave it.
func userPager() string {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return ""
	}
	return pager.Command()
}

// forStderr wraps a message for the terminal, if stderr is one.
func forStderr(text string) string { return render.Wrap(text, screenOf(os.Stderr).Width()) }
