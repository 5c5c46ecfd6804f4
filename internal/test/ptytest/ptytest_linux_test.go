package ptytest

import (
	"slices"
	"testing"
)

func TestEnterReturnsWhatTheCommandShowed(t *testing.T) {
	sh := Shell(t, Options{Columns: 80}, "--demo")
	if got := sh.Enter("print('a'); print('b')"); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q", got)
	}
	if got := sh.Enter("x = 1"); len(got) != 0 {
		t.Errorf("got %q", got)
	}
	sh.Send("\x04")
	sh.Exits(0)
}
