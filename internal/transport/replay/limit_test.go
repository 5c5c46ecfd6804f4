package replay

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestTheLimitGrowsWithTheFile(t *testing.T) {
	t.Setenv(limitVariable, "")
	for _, c := range []struct {
		start            string
		sizeMiB, wantMiB int
	}{{"plain", 1, 160}, {"plain", 500, 1000}, {"\x1f\x8b", 1, 160}, {"\x1f\x8b", 50, 800}, {"\x1f\x8b", 500, 4000}} {
		file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.WriteString(c.start); err != nil {
			t.Fatal(err)
		}
		if err := file.Truncate(int64(c.sizeMiB) << 20); err != nil {
			t.Fatal(err)
		}
		if got, err := memoryLimit(file); err != nil || got>>20 != c.wantMiB {
			t.Errorf("%+v: %d MiB, %v", c, got>>20, err)
		}
	}
}

func TestTheCostsAreTheTypesSizes(t *testing.T) {
	attemptSize := reflect.TypeFor[attempt]().Size()
	historySize := reflect.TypeFor[history]().Size() + reflect.TypeFor[historyID]().Size()
	if attemptSize != attemptCost || historySize != historyCost {
		t.Errorf("attemptCost should be %d, and historyCost %d", attemptSize, historySize)
	}
}
