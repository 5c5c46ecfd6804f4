package replay

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"madsh/decode"
)

const (
	// limitVariable lets a user who trusts a capture give it more memory.
	limitVariable = "MADSH_REPLAY_MIB"
	// defaultLimitMiB keeps the whole process under 300 MiB while it reads a small file or a pipe.
	defaultLimitMiB = 160
	// A larger file may take a multiple of its size, which no snapshot or recording comes near.
	plainFactor, gzipFactor = 2, 16
	// The limit stays below maxStore by what the last message and the last unfinished tables may add.
	greatestLimitMiB = maxStore>>20 - 96
)

// The approximate bytes that the index takes for each item.
const (
	digestCost = 36 // an entry of a map from a digest to an index
	tidCost    = 16
	entryCost  = 48  // an entry of any other map
	nodeCost   = 512 // an item with a map of its own
	noteCost   = 320

	// These are the model's, where a fact has its bytes and an entry of a map.
	modelNodeCost, portCost, factCost = 768, 320, 176

	attemptCost = 28
	historyCost = 28 // with its ID in byAttribute
)

func memoryLimit(stream io.Reader) (bytes int, _ error) {
	text := os.Getenv(limitVariable)
	if text == "" {
		return int(min(max(defaultLimitMiB, memoryLimitOf(stream)>>20), greatestLimitMiB)) << 20, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > greatestLimitMiB {
		return 0, fmt.Errorf("%s is a number of MiB from 1 to %d, not %q", limitVariable, greatestLimitMiB, text)
	}
	return n << 20, nil
}

// memoryLimitOf returns the memory that a file's size justifies, or 0 if it has no size.
func memoryLimitOf(stream io.Reader) int64 {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err == nil && string(magic[:]) == "\x1f\x8b" {
		return gzipFactor * info.Size()
	}
	return plainFactor * info.Size()
}

// memory estimates what the capture takes so far.
func (l *loader) memory() int {
	nodes, ports, facts := l.tracker.Size()
	// The attempts count twice, since a slice grows by copying.
	return l.indexBytes + l.file.size + l.messages.size + 2*cap(l.attempts)*attemptCost +
		cap(l.histories)*historyCost + len(l.byKey)*digestCost + len(l.byTID)*tidCost +
		(len(l.targets)+2*len(l.byAttribute)+len(l.unanswered)+len(l.deadEnds))*entryCost +
		nodes*modelNodeCost + ports*portCost + facts*factCost
}

func (l *loader) isFull() bool { return l.memory() > l.limit }

// hasRoomFor allows for the copies that storing a long table makes of it.
func (l *loader) hasRoomFor(m decode.MAD) bool { return l.memory()+3*len(m) <= l.limit }

func errFull(what string, limit int) error {
	return fmt.Errorf("%s more than the limit of %d MiB: choose some with `decode FILE -Y FILTER -w OUT`, "+
		"or raise the limit with %s=%d", what, limit>>20, limitVariable, min(4*limit>>20, greatestLimitMiB))
}
