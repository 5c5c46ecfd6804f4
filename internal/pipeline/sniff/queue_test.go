package sniff

import (
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline"
)

func TestTheQueueKeepsSelectedMADsInOrder(t *testing.T) {
	q := idleQueue(capture.LiveOptions{Classes: []decode.Class{decode.ClassSA}, Attributes: []decode.AttrID{0x35}})
	q.add(packet(decode.ClassSA, 0x35, 1))
	q.add(packet(decode.ClassSA, 0x11, 2))
	q.add(packet(decode.ClassPMA, 0x35, 3))
	q.add(packet(decode.ClassSA, 0x35, 4))
	_ = q.Close()
	var tids []decode.TID
	for f := new(capture.Frame); q.Next(f) == nil; {
		tids = append(tids, f.MAD.TID())
	}
	if !slices.Equal(tids, []decode.TID{1, 4}) || q.Lost() != 0 {
		t.Errorf("read %v, lost %d", tids, q.Lost())
	}
}

func TestAWaitingReaderWakesForAMADAndForTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := idleQueue(capture.LiveOptions{})
		results := make(chan error)
		read := func() { results <- q.Next(new(capture.Frame)) }
		go read()
		synctest.Wait()
		q.add(packet(decode.ClassSA, 0x35, 1))
		if err := <-results; err != nil {
			t.Errorf("after a MAD: %v", err)
		}
		go read()
		synctest.Wait()
		_ = q.Close()
		if err := <-results; !errors.Is(err, io.EOF) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestTheQueueStopsOnceAndReportsTheFailureLast(t *testing.T) {
	failure := errors.New("the server died")
	stops := 0
	q := newQueue(capture.LiveOptions{})
	q.stop = func() error {
		stops++
		return failure
	}
	q.add(packet(decode.ClassSA, 0x35, 1))
	_ = q.Close()
	_ = q.Close()
	first := q.Next(new(capture.Frame))
	second := q.Next(new(capture.Frame))
	if stops != 1 || first != nil || !errors.Is(second, failure) {
		t.Errorf("%d stops; the reads gave %v, then %v", stops, first, second)
	}
}

func TestAFullQueueCountsLossAndStillDrains(t *testing.T) {
	q := idleQueue(capture.LiveOptions{NoSMPs: true})
	wanted := packet(decode.ClassSA, 0x35, 1)
	for range maxQueued + 3 {
		q.add(wanted)
	}
	q.add(packet(decode.ClassSMP, 0x15, 1))
	_ = q.Close()
	var f capture.Frame
	var err error
	for err == nil {
		err = q.Next(&f)
	}
	if f.Number != maxQueued || q.Lost() != 3 || !errors.Is(err, io.EOF) {
		t.Errorf("read %d, lost %d, then %v", f.Number, q.Lost(), err)
	}
	if New(new(pipeline.Pipeline), q).Incomplete() == nil {
		t.Error("a sniff that lost MADs is not called incomplete")
	}
}
