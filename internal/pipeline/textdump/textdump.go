// Package textdump finds MADs in hex as people paste it: bare, from xxd,
// hexdump, od, tcpdump or Wireshark, in the debug output of infiniband-diags,
// or as madeye logged it.
//
// Lines become rows of bytes, rows become blocks, and each block is then recognised
// by its content: frames with link headers, MADs, or an attribute alone.
package textdump

import (
	"errors"
	"fmt"
	"io"

	"madsh/decode"
	"madsh/internal/file"
	"madsh/pcap"
)

const (
	maxText  = 32 << 20
	maxLines = 400_000
	maxBytes = 8 << 20
	maxDumps = 30_000
)

// ErrNoHex is the error for a text in which no line is hex.
var ErrNoHex = errors.New("no line of it is a hex dump")

// Options say how to read a text.
type Options struct {
	// As takes the hex for this attribute alone, with no MAD header.
	As *decode.Attribute
	// Notice, if set, is told what was passed over or had to be assumed.
	Notice func(string)
}

// Dump is one MAD of a text.
type Dump struct {
	// Line is where its hex begins.
	Line int
	// Packet has no time, and only the addresses that the text gave.
	Packet decode.Packet
	// Record has Data only if the hex had link headers.
	Record pcap.Record
	// Err says that the text holds only part of the MAD.
	Err error
}

// Read returns the MADs of a text, of which there is at least one.
func Read(text io.Reader, options Options) ([]Dump, error) {
	found := &finder{Options: options}
	blocks := &assembler{finder: found}
	log := &madeyeLog{finder: found}
	lines := file.NewScanner(text)
	size := 0
	for lines.Scan() {
		line := lines.Text()
		number := lines.Line()
		size += len(line)
		if size > maxText || number > maxLines {
			return nil,
				fmt.Errorf("the text is past the limit for hex dumps, %d MiB or %d lines: split it, "+
					"or read the capture that it came from", maxText>>20, maxLines)
		}
		line = withoutDecoration(line)
		isLog, err := log.read(line, number, blocks)
		if err == nil && !isLog {
			err = blocks.read(line, number)
		}
		if err != nil {
			return nil, err
		}
		if len(found.dumps) > maxDumps {
			return nil, errTooMany
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	log.finish()
	if err := blocks.finish(); err != nil {
		return nil, err
	}
	return found.result()
}

var errTooMany = fmt.Errorf("the text is past the limit for hex dumps, %d MADs or %d MiB of bytes: split it, "+
	"or read the capture that it came from", maxDumps, maxBytes>>20)
