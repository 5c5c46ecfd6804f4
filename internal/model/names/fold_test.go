package names

import (
	"slices"
	"testing"
)

func TestFoldMakesHostLists(t *testing.T) {
	got := Fold([]string{"n07 mlx5_0", "n02 mlx5_0", "n01 mlx5_0", "n01 mlx5_1", "store", "store", "r1-c9x", "r1-c8x"})
	want := []string{"n[01-02,07] mlx5_0", "n01 mlx5_1", "r1-c[8-9]x", "store"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
