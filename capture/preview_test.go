package capture

import (
	"bytes"
	"reflect"
	"testing"

	"madsh/decode"
	"madsh/internal/tools/bench"
)

// The capture is long enough for the frames behind a lost request to fill the front of the queue and be packed.
func TestAPreviewGivesTheOutcomesThatHoldingBackDoes(t *testing.T) {
	var file bytes.Buffer
	if err := bench.WriteCapture(&file, 10_000); err != nil {
		t.Fatal(err)
	}
	open := func() Source {
		source, err := NewFile(bytes.NewReader(file.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		return source
	}
	want := readAll(t, open(), Options{Unanswered: true})
	got := readAll(t, open(), Options{Unanswered: true, Preview: open()})
	if len(got) != len(want) {
		t.Fatalf("%d frames, want %d", len(got), len(want))
	}
	outcomes := map[Outcome]int{}
	for i, f := range got {
		outcomes[f.Outcome()]++
		if f.Outcome() != want[i].Outcome() || !bytes.Equal(f.Message, want[i].Message) {
			t.Fatalf("frame %d is %v, want %v, or its message differs", f.Number, f.Outcome(), want[i].Outcome())
		}
	}
	if outcomes[Unanswered] == 0 || outcomes[CutOff] == 0 {
		t.Errorf("the capture lacks an outcome: %v", outcomes)
	}
}

func TestAFileThatGrowsEndsWhereItsPreviewDid(t *testing.T) {
	get := mad(decode.ClassPMA, decode.MethodGet, 0x12, 7)
	grown := sourceOf(from(4, 1, get), from(1, 4, get.Reply(0)))
	frames := readAll(t, grown, Options{Unanswered: true, Preview: sourceOf(from(4, 1, get))})
	if got := column(frames, (*Frame).Outcome); !reflect.DeepEqual(got, []Outcome{CutOff}) {
		t.Errorf("got %v", got)
	}
}
