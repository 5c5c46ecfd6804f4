package sniff

import (
	"testing"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
)

// A signal must not cut a sniff short while it is still making progress, however slowly.
func TestASniffIsDrainingWhileItReadsOrDetaches(t *testing.T) {
	detaching, detached := make(chan struct{}), make(chan struct{})
	queue := newQueue(capture.LiveOptions{})
	queue.stop = func() error { close(detaching); <-detached; return nil }
	queue.add(decode.Packet{MAD: decode.NewMAD(decode.ClassSA, decode.MethodGet, 1, 0)})
	sniff := New(new(pipeline.Pipeline), queue).InForeground(func() {})
	want := func(draining bool, when string) {
		t.Helper()
		if sniff.IsDraining() != draining {
			t.Errorf("%s, draining is not %v", when, draining)
		}
	}

	want(false, "at first")
	if err := sniff.Next(new(capture.Frame)); err != nil {
		t.Fatal(err)
	}
	want(true, "after a MAD")
	want(false, "with no MAD since")
	closed := make(chan error)
	go func() { closed <- sniff.Close() }()
	<-detaching
	want(true, "while it detaches")
	close(detached)
	<-closed
	want(true, "just after it has detached")
	want(false, "later")
}
