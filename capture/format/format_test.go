package format_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"madsh/capture"
	"madsh/capture/filter"
	"madsh/capture/format"
	"madsh/decode"
	"madsh/internal/test/testenv"
)

const sample = "../../fixtures/samples/slow-path.pcapng.gz"

func open(t *testing.T) capture.Source {
	t.Helper()
	file, err := capture.OpenFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func compile(t *testing.T, expression string) *filter.Filter {
	t.Helper()
	compiled, err := filter.Compile(expression)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestWriteIsTheShellsDecode(t *testing.T) {
	forms := map[format.Form][]string{format.Line: nil, format.Tree: {"-V"}, format.JSON: {"--json"}}
	for form, flags := range forms {
		for _, expression := range []string{"frame > 0", "attr == PortInfo && !unanswered"} {
			args := append([]string{"decode", sample, "-Y", expression}, flags...)
			want, err := exec.Command(testenv.Madsh(t), args...).Output()
			if err != nil || len(want) == 0 {
				t.Fatalf("%v: %v", args, err)
			}
			var got strings.Builder
			err = form.Write(t.Context(), &got, open(t), compile(t, expression))
			if err != nil || got.String() != string(want) {
				t.Errorf("%v: %v; got %d bytes that differ from the shell's %d", args, err, got.Len(), len(want))
			}
		}
	}
}

func TestKeysAreHidden(t *testing.T) {
	attr := decode.MustAttribute(decode.ClassSMP, "PortInfo")
	m := attr.NewMAD(decode.MethodSet, 1)
	attr.View(m).SetUint(attr.MustField("M_Key"), 0x1122334455667788)
	f := &capture.Frame{Number: 1, Packet: decode.Packet{MAD: m}, Message: m, Attribute: attr}
	for _, form := range []format.Form{format.Line, format.Tree, format.JSON} {
		text := form.Text(f)
		if !strings.Contains(text, "PortInfo") || strings.Contains(text, "11223344") ||
			strings.Contains(text, "1234605616436508552") || strings.Contains(text, "\n") != (form == format.Tree) {
			t.Errorf("form %d:\n%s", form, text)
		}
	}
	if _, err := filter.Compile("M_Key == 1"); err == nil {
		t.Error("a filter can test a key")
	}
}

func TestNamesInFilters(t *testing.T) {
	var out strings.Builder
	err := format.Line.Write(t.Context(), &out, open(t), compile(t, "node == host-b"))
	if err != nil || out.Len() == 0 {
		t.Errorf("host-b: %v, %d bytes", err, out.Len())
	}
	err = format.Line.Write(t.Context(), &out, open(t), compile(t, "node == nobody"))
	if err == nil || !strings.Contains(err.Error(), `"nobody"`) {
		t.Errorf("nobody: %v", err)
	}
}

func TestTakeCanStop(t *testing.T) {
	enough := errors.New("enough")
	taken := 0
	var all *filter.Filter
	err := all.Select(t.Context(), open(t), func(*capture.Frame) error {
		taken++
		return enough
	})
	if !errors.Is(err, enough) || taken != 1 {
		t.Errorf("%v after %d frames", err, taken)
	}
}
