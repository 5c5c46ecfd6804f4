package capture

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"madsh/pcap"
)

// File is a [Source] of the MADs in a capture file. It passes over other packets, and counts them.
type File struct {
	reader   *pcap.Reader
	deframer pcap.Deframer
	closer   io.Closer
	closed   atomic.Bool
	others   map[pcap.Verdict]int
	// Idle, if not nil, is called before [File.Next] waits for a pipe's writer.
	Idle func()
}

// OpenFile opens a capture in any format that package pcap reads.
func OpenFile(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	source, err := NewFile(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return source, nil
}

// NewFile reads a capture from a stream, which [File.Close] closes if it is an
// io.Closer. The error is a [*pcap.NotCaptureError] if the stream holds something else.
func NewFile(stream io.Reader) (*File, error) {
	reader, err := pcap.NewReader(stream)
	if err != nil {
		return nil, err
	}
	closer, _ := stream.(io.Closer)
	return &File{reader: reader, closer: closer, others: map[pcap.Verdict]int{}}, nil
}

// Next gives the next MAD. If the file is cut or damaged, the error is a [*pcap.FileError].
func (s *File) Next(f *Frame) error {
	for {
		if s.Idle != nil && !s.reader.Ready() {
			s.Idle()
		}
		err := s.reader.Next(&f.Record)
		if s.closed.Load() {
			return io.EOF
		}
		if err != nil {
			return err
		}
		verdict := s.deframer.Deframe(&f.Record, &f.Packet)
		if verdict == pcap.IsMAD {
			f.Number = f.Record.Number
			return nil
		}
		s.others[verdict]++
	}
}

// Others returns how many packets so far were not MADs, by the reason. The caller must not change the map.
func (s *File) Others() map[pcap.Verdict]int { return s.others }

// Close closes the file.
func (s *File) Close() error {
	if s.closed.Swap(true) || s.closer == nil {
		return nil
	}
	return s.closer.Close()
}

// Unfollowed is [pcap.Deframer.Unfollowed], for the packets read so far.
func (s *File) Unfollowed() int { return s.deframer.Unfollowed() }
