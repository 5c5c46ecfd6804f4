package capture_test

import (
	"bytes"
	"testing"

	"madsh/capture"
	"madsh/internal/tools/bench"
)

// The capture is long enough for the frames behind a lost request to fill the front of the queue and be packed.
func TestAPreviewGivesTheOutcomesThatHoldingBackDoes(t *testing.T) {
	var file bytes.Buffer
	if err := bench.WriteCapture(&file, 10_000); err != nil {
		t.Fatal(err)
	}
	open := func() capture.Source {
		source, err := capture.NewFile(bytes.NewReader(file.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		return source
	}
	want := capture.ReadAll(t, open(), capture.Options{Unanswered: true})
	got := capture.ReadAll(t, open(), capture.Options{Unanswered: true, Preview: open()})
	if len(got) != len(want) {
		t.Fatalf("%d frames, want %d", len(got), len(want))
	}
	outcomes := map[capture.Outcome]int{}
	for i, f := range got {
		outcomes[f.Outcome()]++
		if f.Outcome() != want[i].Outcome() || !bytes.Equal(f.Message, want[i].Message) {
			t.Fatalf("frame %d is %v, want %v, or its message differs", f.Number, f.Outcome(), want[i].Outcome())
		}
	}
	if outcomes[capture.Unanswered] == 0 || outcomes[capture.CutOff] == 0 {
		t.Errorf("the capture lacks an outcome: %v", outcomes)
	}
}
