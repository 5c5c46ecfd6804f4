// Package textdump finds MADs in hex as people paste it: bare, from xxd,
// hexdump, od, tcpdump or Wireshark, in the debug output of infiniband-diags,
// in opensm.log, or as madeye logged it.
//
// Lines become rows of bytes, rows become blocks, and each block is then recognised
// by its content: frames with link headers, MADs, or an attribute alone.
package textdump

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/pcap"
)

const (
	maxText  = 32 << 20
	maxLines = 400_000
	maxBytes = 8 << 20
	maxDumps = 30_000
	// maxHeld is how many of a log's MADs may wait for later lines that tell more of them.
	maxHeld = 20_000
)

// ErrNoHex is the error for a text in which no line is hex.
var ErrNoHex = errors.New("no line of it is a hex dump")

// Options say how to read a text.
type Options struct {
	// As takes the hex for this attribute alone, with no MAD header.
	As *decode.Attribute
	// Notice, if set, is told what was passed over or had to be assumed.
	Notice func(string)
	// Written is when the text was last written, which gives a log its year. Zero means now.
	Written time.Time
}

// Dump is one MAD of a text.
type Dump struct {
	// Line is where its hex begins.
	Line int
	// Packet has only the time and the addresses that the text gave.
	Packet decode.Packet
	// Record has Data only if the hex had link headers.
	Record pcap.Record
	// Err says that the text holds only part of the MAD.
	Err error
	// FromLog marks a MAD of a log, which need not print every answer, and TimedOut a request that it says had none.
	FromLog, TimedOut bool
	// NoData marks a directed-route SMP of which only the common header and the paths are known.
	NoData bool

	heldUntil time.Time
}

// Reader gives the MADs of a text in order. A log is streamed. Other text is read whole
// first, since its rows are understood only together.
type Reader struct {
	lines  *file.Scanner
	found  *finder
	blocks *assembler
	madeye *madeyeLog
	openSM *openSMLog
	// size and count measure the text since the last line of a log.
	size, count int
	// err is io.EOF once all the text has been read.
	err error
}

// NewReader reads up to the first MAD, and fails if the text has none.
func NewReader(text io.Reader, options Options) (*Reader, error) {
	found := &finder{Options: options}
	found.diags.finder = found
	r := &Reader{
		lines: file.NewScanner(text), found: found, blocks: &assembler{finder: found},
		madeye: &madeyeLog{finder: found},
		openSM: &openSMLog{
			finder: found, clock: logClock{written: cmp.Or(options.Written, time.Now())},
			held: map[madKey]*Dump{}, failures: map[string]*failure{},
		},
	}
	r.fill()
	if r.err != nil && !errors.Is(r.err, io.EOF) && (!r.found.isLog || len(found.dumps) == 0) {
		return nil, r.err
	}
	return r, nil
}

// Next returns the next MAD, or io.EOF.
func (r *Reader) Next() (*Dump, error) {
	r.fill()
	if len(r.found.dumps) == 0 {
		return nil, r.err
	}
	d := r.found.dumps[0]
	r.found.dumps[0] = nil
	r.found.dumps = r.found.dumps[1:]
	r.openSM.release(d)
	return d, nil
}

// fill reads until no later line can change the first MAD.
func (r *Reader) fill() {
	for r.err == nil && !r.isReady() {
		if !r.lines.Scan() {
			r.err = r.finish()
			return
		}
		// A system log may fold a message's lines into one.
		for line := range strings.SplitSeq(r.lines.Text(), "#012") {
			if r.err == nil {
				r.err = r.read(withoutDecoration(line), r.lines.Line())
			}
		}
	}
}

func (r *Reader) isReady() bool {
	dumps := r.found.dumps
	return r.found.isLog && len(dumps) > 0 &&
		(len(dumps) > maxHeld || !r.openSM.isHolding(dumps[0]) && !r.found.diags.isHolding(dumps[0]))
}

func (r *Reader) read(line string, number int) error {
	isDiag := isDiagLine(line)
	if isDiag || line == "SA Request:" || line == "send buf" || strings.Contains(line, "Madeye:") {
		r.openSM.finish()
	}
	wasOpenSM := r.openSM.isActive
	switch {
	case isDiag:
		err := r.interruptHex()
		r.found.diags.read(line, number)
		return err
	case !r.openSM.read(line, number):
		return r.readHex(line, number)
	case wasOpenSM:
		return nil
	}
	r.blocks.dropSMPData()
	err := r.interruptHex()
	r.found.diags.endCall()
	return err
}

// interruptHex ends the hex that comes before a line of a log.
func (r *Reader) interruptHex() error {
	r.found.isLog = true
	r.size = 0
	r.count = 0
	r.madeye.finish()
	err := r.blocks.finish()
	r.blocks.total = 0
	r.blocks.title = ""
	return err
}

func (r *Reader) readHex(line string, number int) error {
	r.size += len(line)
	r.count++
	if r.size > maxText || r.count > maxLines {
		return fmt.Errorf("the text is past the limit for hex dumps, %d MiB or %d lines: split it, "+
			"or read the capture that it came from", maxText>>20, maxLines)
	}
	isMadeye, err := r.madeye.read(line, number, r.blocks)
	if err == nil && !isMadeye {
		err = r.blocks.read(line, number)
	}
	if err == nil && len(r.found.dumps) > maxDumps {
		return errTooMany
	}
	return err
}

// finish returns io.EOF if all went well.
func (r *Reader) finish() error {
	r.openSM.finish()
	r.madeye.finish()
	if err := cmp.Or(r.lines.Err(), r.blocks.finish()); err != nil {
		return err
	}
	r.found.diags.endCall()
	return cmp.Or(r.found.result(), io.EOF)
}

var errTooMany = fmt.Errorf("the text is past the limit for hex dumps, %d MADs or %d MiB of bytes: split it, "+
	"or read the capture that it came from", maxDumps, maxBytes>>20)
