package model_test

import (
	"strings"
	"testing"
	"time"

	"madsh/internal/model"
)

// lastBefore returns the last frame that is not past a moment, of ten that come 400 ms apart over midnight.
func lastBefore(at model.At) (last int, _ error) {
	start := time.Date(2026, 3, 1, 23, 59, 58, 100e6, time.UTC)
	cutoff := model.Cutoff{At: at}
	for i := 0; i < 10 && !cutoff.IsFound(); i++ {
		if frame := 3 + i; !cutoff.IsPast(frame, start.Add(time.Duration(i)*400*time.Millisecond)) {
			last = frame
		}
	}
	return last, cutoff.Err()
}

func TestAMomentIsAFrameOrATime(t *testing.T) {
	for text, want := range map[string]int{
		"3": 3, "7": 7, "12": 12, "0.0": 3, "0.8": 5, "0.799999": 4, "+1.200000": 6, "2s": 8, "3.600000": 12,
		"23:59:58Z": 5, "23:59:58.5Z": 4, "00:00:00Z": 10, "01:00:00+01:00": 10, "00:00:01Z": 12,
		"2026-03-01T23:59:59.300000Z": 6, "2026-03-02 00:00:00.1Z": 8,
		"2": 0, "13": 0, "3.7": 0, "1m": 0, "23:59:57Z": 0, "00:00:02Z": 0, "2026-03-01T00:00:00Z": 0,
	} {
		at, err := model.ParseAt(text)
		if err != nil {
			t.Fatal(err)
		}
		switch got, err := lastBefore(at); {
		case want == 0 && (err == nil || !strings.Contains(err.Error(), "frames 3 to 12, from ")):
			t.Errorf("%s is outside, but gave frame %d and %v", text, got, err)
		case want != 0 && (got != want || err != nil):
			t.Errorf("%s gave frame %d and %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "-1", "-1.5", "1e3", ".", "25:00:00", "noon", "99999999999"} {
		if _, err := model.ParseAt(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseAt(f *testing.F) {
	for _, seed := range []string{"7", "0.8", "2s", "23:59:58", "2026-03-01T23:59:59.3Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := model.ParseAt(text); err == nil {
			if last, err := lastBefore(at); last == 0 && err == nil {
				t.Errorf("%q is before every frame, with no error", text)
			}
		}
	})
}
