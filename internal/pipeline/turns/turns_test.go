package turns

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestTurnsComeInOrderWhetherAwaitedOrLeft(t *testing.T) {
	const count = 2000
	var (
		order   []int
		numbers atomic.Int64
		workers sync.WaitGroup
	)
	step := New()
	for range 5 {
		workers.Go(func() {
			for n := int(numbers.Add(1) - 1); n < count; n = int(numbers.Add(1) - 1) {
				if n%100 == 0 {
					time.Sleep(2 * longestWatch) // so that the next goes to sleep
				}
				take := func() { order = append(order, n) }
				if n%3 == 0 {
					step.Leave(n, take)
					continue
				}
				step.Await(n)
				take()
				step.Pass()
			}
		})
	}
	if workers.Wait(); len(order) != count || !slices.IsSorted(order) || !step.HasCome(count) || step.HasCome(count+1) {
		t.Errorf("%d turns of %d, in order: %t", len(order), count, slices.IsSorted(order))
	}
}
