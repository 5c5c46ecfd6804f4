package repl

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"madsh/internal/file"
	"madsh/internal/render"
	"madsh/internal/text"
)

const (
	historyLines = 1000
	// historyBytes is the most that is read of a history file, from its end.
	historyBytes = 1 << 20
)

// history is the file of typed lines, which several shells may append to at once.
// A nil history keeps nothing.
type history struct {
	file *os.File
	last string
}

func historyPath() string {
	if path := os.Getenv("MADSH_HISTORY"); path != "" {
		return path
	}
	dir := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		dir = filepath.Join(home, ".local", "state")
	}
	if dir == "" {
		return os.DevNull
	}
	return filepath.Join(dir, "madsh", "history")
}

// openHistory returns the file and its last lines, and trims it when it has grown to twice that.
func openHistory(files *file.Guard, path string) (*history, []string, error) {
	if path == os.DevNull {
		return nil, nil, nil
	}
	// Under sudo the directory may be another user's, who must not redirect root's writes.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a plain file", path)
	}
	if err := files.Check(path); err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, nil, err
	}
	lines, err := readTail(path)
	if err != nil {
		return nil, nil, err
	}
	kept := lines[max(0, len(lines)-historyLines):]
	if len(lines) > 2*historyLines {
		// Another shell that starts at the same moment trims it as well as this one would.
		if err := rewrite(files, path, kept); err != nil && !errors.Is(err, file.ErrBusy) {
			return nil, kept, err
		}
	}
	log, err := files.Append(path)
	if err != nil {
		return nil, kept, err
	}
	return &history{file: log}, kept, nil
}

// storedHistory includes what other shells have added.
func storedHistory() ([]string, error) {
	path := historyPath()
	// Under sudo a link could be another user's, and a FIFO would never end.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	return readTail(path)
}

func readTail(path string) ([]string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	_, seekErr := file.Seek(-historyBytes, io.SeekEnd)
	tail, err := io.ReadAll(file)
	lines := strings.FieldsFunc(string(tail), func(r rune) bool { return r == '\n' || r == '\r' })
	if seekErr == nil && len(lines) > 0 {
		lines = lines[1:] // it starts in the middle
	}
	return text.Each(lines, render.Printable), err
}

func rewrite(files *file.Guard, path string, lines []string) error {
	return files.Write(path, file.Options{Private: true, NoFollow: true}, func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
		return err
	})
}

func (h *history) add(line string) {
	if h != nil && line != h.last {
		h.last = line
		_, _ = h.file.WriteString(line + "\n") // a full disk must not stop the shell
	}
}

func (h *history) close() {
	if h != nil {
		h.file.Close()
	}
}
