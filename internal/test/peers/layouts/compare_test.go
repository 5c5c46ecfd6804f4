package layouts

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"madsh/decode"
	"madsh/internal/test/testenv"
	"madsh/internal/text"
)

// span is a run of bits, from start to before end.
type span struct{ start, end int }

func (s span) String() string { return fmt.Sprintf("%d+%d", s.start, s.end-s.start) }

func (s span) within(outer span) bool { return outer.start <= s.start && s.end <= outer.end }

// spanOf joins the bits that moved one value of a peer. It is false if they have a gap.
func spanOf(bits []int) (span, bool) {
	s := span{slices.Min(bits), slices.Max(bits) + 1}
	return s, s.end-s.start == len(bits)
}

// fieldSpan is where one of our values lies.
type fieldSpan struct {
	span
	value decode.Value
}

// places lists every group, list and single value of a view. With allVariants,
// it has those that the view's bytes do not select.
func fieldSpans(v decode.View, allVariants bool) []fieldSpan {
	var all []fieldSpan
	var visit func(decode.Value)
	visit = func(value decode.Value) {
		f := value.Field()
		if !allVariants && value.State() == decode.Absent {
			return
		}
		if value.IsList() {
			all = append(all, fieldSpan{span{value.Offset(), value.Offset() + f.Width()*f.Count()}, value})
			for i := range f.Count() {
				visit(value.Index(i))
			}
			return
		}
		all = append(all, fieldSpan{span{value.Offset(), value.Offset() + f.Width()}, value})
		for _, member := range f.Members() {
			visit(value.Member(member))
		}
	}
	for _, f := range v.Fields() {
		visit(v.Get(f))
	}
	return all
}

// headerSpans lists the fields of the headers of MADs of the given classes.
func headerSpans(classes ...decode.Class) []fieldSpan {
	var all []fieldSpan
	for _, class := range classes {
		m := decode.NewMAD(class, decode.MethodGet, 0, 0)
		for _, header := range m.Headers() {
			all = append(all, fieldSpans(header.Over(m), true)...)
		}
	}
	return all
}

// fieldAt finds the innermost value that has exactly the given bits.
func fieldAt(all []fieldSpan, s span) (fieldSpan, bool) {
	for _, p := range slices.Backward(all) {
		if p.span == s {
			return p, true
		}
	}
	return fieldSpan{}, false
}

// verdict collects what one peer agrees and disagrees with.
type verdict struct {
	agreed    int
	disagreed map[string]string
}

func (v *verdict) disagree(name, format string, args ...any) {
	if v.disagreed == nil {
		v.disagreed = map[string]string{}
	}
	v.disagreed[name] = fmt.Sprintf(format, args...)
}

// compare checks that a peer's field has the bits of one of ours, and that it is
// not the name of another of ours, as it would be if two were swapped.
func (v *verdict) compare(key, peerName string, s span, ours []fieldSpan) {
	if _, found := fieldAt(ours, s); !found {
		var near []string
		for _, p := range ours {
			if p.start < s.end && s.start < p.end && len(near) < 4 {
				near = append(near, p.value.Field().Name()+" "+p.String())
			}
		}
		v.disagree(key, "the peer has bits %v; we have %v", s, near)
		return
	}
	namesakes := slices.DeleteFunc(slices.Clone(ours), func(p fieldSpan) bool { return !text.SameName(p.value.Field().Name(), peerName) })
	if _, found := fieldAt(namesakes, s); len(namesakes) > 0 && !found {
		v.disagree(key, "the peer has %s at bits %v; we have it at %v", peerName, s, namesakes[0].span)
		return
	}
	v.agreed++
}

// check holds the verdict against the table under a heading of docs/verification.md,
// whose first column names the disagreements.
func (v *verdict) check(t *testing.T, heading string, atLeast int) {
	t.Helper()
	_, section, found := strings.Cut(readFile(t, filepath.Join(testenv.Root(t), "docs", "verification.md")), "\n## "+heading+"\n")
	if !found {
		t.Errorf("docs/verification.md has no section %q", heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	listed := map[string]bool{}
	for _, row := range matches("(?m)^\\| (`[^|]*)\\|", section) {
		for _, name := range matches("`([^`]+)`", row[1]) {
			listed[name[1]] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.disagreed)) {
		if !listed[name] {
			t.Errorf("%s: %s", name, v.disagreed[name])
		}
		delete(listed, name)
	}
	for name := range listed {
		t.Errorf("docs/verification.md lists %s, which is no disagreement", name)
	}
	t.Logf("%d agree, %d disagree", v.agreed, len(v.disagreed))
	if v.agreed < atLeast {
		t.Errorf("only %d agree; want at least %d", v.agreed, atLeast)
	}
}

func matches(pattern, text string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64)
	if err != nil {
		t.Fatal(err)
	}
	return int(n)
}

func numbers(t *testing.T, text string) []int {
	t.Helper()
	var all []int
	for word := range strings.FieldsSeq(text) {
		all = append(all, number(t, word))
	}
	return all
}

// rows runs a program, and splits its lines at tabs.
func rows(t *testing.T, program string, args ...string) [][]string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	var all [][]string
	for line := range strings.Lines(string(out)) {
		all = append(all, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return all
}

// runC compiles and runs a program in testdata.
func runC(t *testing.T, source string, flags ...string) [][]string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	rows(t, testenv.Program(t, "gcc"), append([]string{"-o", program, filepath.Join("testdata", source)}, flags...)...)
	return rows(t, program)
}

// field finds a field by "Class Attribute Field".
func field(t *testing.T, path string) *decode.Field {
	t.Helper()
	parts := strings.Fields(path)
	for _, a := range decode.Builtin().Attributes() {
		if a.Class().String() == parts[0] && a.Name() == parts[1] {
			return a.MustField(parts[2])
		}
	}
	t.Fatalf("no attribute for %s", path)
	return nil
}

// wordsFor returns our words for a code of a field.
func wordsFor(f *decode.Field, code uint64) string {
	for _, choice := range f.Choices() {
		if choice.Code == code {
			return choice.Words
		}
	}
	return ""
}

// spells reports whether each word of a constant's name, such as INVALID_ALT_GID,
// is in our words, in order, whole or with letters left out.
func spells(words, constant string) bool {
	pattern := "(?i)"
	for word := range strings.SplitSeq(constant, "_") {
		pattern += ".*" + strings.Join(strings.Split(word, ""), `\w*`)
	}
	return regexp.MustCompile(pattern).MatchString(words)
}
