package capture

import (
	"reflect"
	"testing"

	"madsh/decode"
)

func TestAFileThatGrowsEndsWhereItsPreviewDid(t *testing.T) {
	get := mad(decode.ClassPMA, decode.MethodGet, 0x12, 7)
	grown := sourceOf(from(4, 1, get), from(1, 4, get.Reply(0)))
	frames := readAll(t, grown, Options{Unanswered: true, Preview: sourceOf(from(4, 1, get))})
	if got := column(frames, (*Frame).Outcome); !reflect.DeepEqual(got, []Outcome{CutOff}) {
		t.Errorf("got %v", got)
	}
}

// ReadAll is for the tests that must be outside the package.
var ReadAll = readAll
