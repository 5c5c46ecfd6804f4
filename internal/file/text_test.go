package file

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func linesOf(r io.Reader) ([]string, error) {
	var lines []string
	s := NewScanner(r)
	for s.Scan() {
		lines = append(lines, s.Text())
	}
	return lines, s.Err()
}

func TestEveryWayOfSavingGivesTheSameLines(t *testing.T) {
	want := []string{"aé", "", "b"}
	for name, text := range map[string]string{
		"plain": "aé\n\nb\n", "no final newline": "aé\n\nb", "CRLF": "aé\r\n\r\nb\r\n", "CR": "aé\r\rb\r",
		"BOM":      "\ufeffaé\n\nb\n",
		"UTF-16LE": "\xff\xfea\x00\xe9\x00\r\x00\n\x00\r\x00\n\x00b\x00",
		"UTF-16BE": "\xfe\xff\x00a\x00\xe9\x00\n\x00\n\x00b",
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := linesOf(r); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %q, %v", name, got, err)
			}
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	for text, want := range map[string]string{"ok\na\x00b\x00": "line 2 has a NUL", strings.Repeat("x", MaxLine+1): "line 1 is longer"} {
		if _, err := linesOf(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("a\r\nb\rc\n")
	f.Add("\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, text string) {
		lines, _ := linesOf(strings.NewReader(text))
		if joined := strings.Join(lines, ""); strings.ContainsAny(joined, "\r\n\x00") {
			t.Errorf("lines %q", lines)
		}
	})
}
