package spill

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func useTemp(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestAQueueHoldsWhatASliceDoes(t *testing.T) {
	dir := t.TempDir()
	useTemp(t, dir)
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	record := func() []byte {
		data := make([]byte, random.IntN([]int{1, 400, 400, 3 * blockSize}[random.IntN(4)]))
		_, _ = source.Read(data)
		return data
	}
	var q Queue
	defer q.Close()
	var tickets []Ticket
	want := map[Ticket][]byte{}
	for step := range 12000 {
		isGrowing := step/1500%2 == 0
		if len(tickets) == 0 || isGrowing && random.IntN(2) == 0 {
			data := record()
			ticket := q.Push(data)
			tickets = append(tickets, ticket)
			want[ticket] = data
			continue
		}
		i := random.IntN(len(tickets)) * random.IntN(2)
		ticket := tickets[i]
		if !q.Has(ticket) || !bytes.Equal(q.Append(nil, ticket), want[ticket]) {
			t.Fatalf("step %d: record %d has changed", step, ticket)
		}
		if i > 0 && q.After(tickets[i-1]) != ticket || q.First() != tickets[0] || q.Len() != len(tickets) {
			t.Fatalf("step %d: the order has changed", step)
		}
		switch random.IntN(4) {
		case 0:
			want[ticket] = record()
			q.Replace(ticket, want[ticket])
		case 1:
			start := want[ticket][:min(len(want[ticket]), 20)]
			_, _ = source.Read(start)
			q.WriteStart(ticket, start)
		default:
			q.Remove(ticket)
			tickets = slices.Delete(tickets, i, i+1)
			if q.Has(ticket) {
				t.Fatalf("step %d: a removed record stays", step)
			}
		}
	}
	if q.Err() != nil || q.store.fileSize == 0 || q.store.fileSize > q.store.end/2 {
		t.Errorf("the file has %d of %d bytes, and should be used and reused: %v", q.store.fileSize, q.store.end, q.Err())
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 && runtime.GOOS != "windows" {
		t.Errorf("the file has a name: %v", left)
	}
}

func TestAQueueWithNoRoomSaysSo(t *testing.T) {
	useTemp(t, filepath.Join(t.TempDir(), "missing"))
	var q Queue
	first := q.Push([]byte("first"))
	for range 2 * recentBlocks {
		q.Push(make([]byte, blockSize))
	}
	q.Remove(first)
	if err := q.Err(); err == nil || !strings.Contains(err.Error(), "TMPDIR") || q.First() != 0 {
		t.Errorf("the first record is %d, and the error %v", q.First(), err)
	}
}

// FuzzCodec reads any bytes, and wants what it read to survive being written.
func FuzzCodec(f *testing.F) {
	f.Add([]byte("\x05\x03ab\x02xy\x01\x02\x01"))
	type value struct {
		number int
		data   []byte
		name   string
		when   time.Time
	}
	code := func(c *Codec, v *value) {
		Int(c, &v.number)
		Bytes(c, &v.data)
		c.Name(&v.name)
		c.Time(&v.when)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		var read, again value
		var written Codec
		code(&Codec{Record: record, IsReading: true}, &read)
		code(&written, &read)
		code(&Codec{Record: written.Record, IsReading: true}, &again)
		if read.number != again.number || !bytes.Equal(read.data, again.data) || read.name != again.name || !read.when.Equal(again.when) {
			t.Errorf("%v became %v", read, again)
		}
	})
}
