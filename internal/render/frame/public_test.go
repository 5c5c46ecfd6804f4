package frame

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/internal/render"
	"madsh/internal/test/testenv"
)

// The shell prints frames through caches that package capture cannot use, so this holds the two together.
func TestFramesPrintInGoAsInTheShell(t *testing.T) {
	captures, _ := filepath.Glob(filepath.Join(testenv.Data(t, "captures"), "*.pcap"))
	cases, _ := filepath.Glob(filepath.Join(testenv.Data(t, "cases"), "*.pcap*"))
	compared := 0
	for _, path := range append(captures, cases...) {
		file, err := capture.OpenFile(path)
		if err != nil {
			t.Fatal(err)
		}
		stream := capture.NewStream(file, capture.Options{Unanswered: true, LookAhead: true})
		var f capture.Frame
		for n := 0; n < 300 && !t.Failed() && stream.Next(&f) == nil; n++ {
			compareWithShell(t, path, &f)
			compared++
		}
		stream.Close()
	}
	if compared < 1000 && !t.Failed() {
		t.Errorf("only %d frames were compared", compared)
	}
}

// lineStart is who sent what to whom, with any status or count of records. After it the shell picks and shortens.
var lineStart = regexp.MustCompile(`^\S+ -> \S+  [^:\[]*[^:\[ ](: [^:]*\(status 0x....\)|: \d+ records?)?`)

var lastSegment = regexp.MustCompile(`segment \d+ \(last\), `)

func compareWithShell(t *testing.T, path string, f *capture.Frame) {
	t.Helper()
	shell := &Frame{Frame: f, Style: new(Style)}
	ours, err := json.Marshal(f)
	theirs := render.AppendJSON(nil, shell.Data())
	if err != nil || !reflect.DeepEqual(parseJSON(t, ours), parseJSON(t, theirs)) {
		t.Errorf("%s: %v\n%s\nbut the shell has\n%s", path, err, ours, theirs)
	}
	_, line, _ := strings.Cut(f.String(), "  ")
	summary := shell.Summary(new(render.Printer))
	summary = lastSegment.ReplaceAllString(summary, "")
	if want := lineStart.FindString(summary); want == "" || !strings.HasPrefix(line, want) {
		t.Errorf("%s:\n%s\nbut the shell has\n%s", path, line, summary)
	}
}

func parseJSON(t *testing.T, data []byte) (object map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		t.Fatal(err)
	}
	return object
}
