package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/textdump"
	"madsh/internal/render"
	"madsh/pcap"
)

// InputOptions say how to read files.
type InputOptions struct {
	// Stdin is what the name "-" reads.
	Stdin io.Reader
	// As takes hex for this attribute alone, with no MAD header.
	As *decode.Attribute
	// CheckCRC puts a wrong CRC in a frame's Err.
	CheckCRC bool
	// Notice is told what had to be assumed of a hex dump.
	Notice func(string)
}

// Input is a [capture.Source] of the files that a user names: captures and hex
// dumps, merged by time if there are several.
type Input struct {
	capture.Source
	files []*inputFile
	// isPipe is true if a capture comes down a pipe, and hasPipe if a capture or text does.
	isPipe, hasPipe bool
	idle            func()
	paths           []string
}

// Open opens files, or reads the words themselves if they are hex and name none.
func Open(ctx context.Context, words []string, options InputOptions) (*Input, error) {
	in := new(Input)
	if isTypedHex(words, options.As != nil) {
		file := &inputFile{name: "the hex"}
		in.Source = file
		in.files = []*inputFile{file}
		return in, file.readHex(strings.NewReader(strings.Join(words, " ")), options)
	}
	var sources []capture.Source
	for _, path := range words {
		file, err := in.open(ctx, path, options)
		if err != nil {
			capture.Merge(sources...).Close()
			return nil, err
		}
		if len(words) > 1 {
			file.ports = map[string]string{}
			file.label = label(path, words)
		}
		in.files = append(in.files, file)
		sources = append(sources, file)
	}
	in.Source = capture.Merge(sources...)
	in.paths = words
	return in, nil
}

// again returns another source of the same frames, or nil if they cannot be read twice.
func (in *Input) again(ctx context.Context) capture.Source {
	if in.isPipe || len(in.paths) == 0 || slices.Contains(in.paths, "-") {
		return nil
	}
	for _, file := range in.files {
		if file.capture == nil {
			return nil // text is in memory already, and may have come from a FIFO
		}
	}
	other, err := Open(ctx, in.paths, InputOptions{})
	if err != nil {
		return nil // the files that are open can still be read once
	}
	return other
}

// label names a file among others, as shortly as tells it from them.
func label(path string, all []string) string {
	for _, other := range all {
		if other != path && filepath.Base(other) == filepath.Base(path) {
			return path
		}
	}
	return filepath.Base(path)
}

func isTypedHex(words []string, isPayload bool) bool {
	digits := 0
	for _, word := range words {
		if _, err := os.Lstat(word); err == nil || word == "-" {
			return false
		}
		if strings.Trim(word, "0123456789abcdefABCDEFxX:,\\ \t\r\n") == "" || strings.Contains(word, "\n") {
			digits += len(word)
		}
	}
	return digits >= 16 || isPayload && digits >= 2
}

func (in *Input) open(ctx context.Context, path string, options InputOptions) (*inputFile, error) {
	file := &inputFile{name: path, checkCRC: options.CheckCRC}
	stream, isPipe, err := openStream(ctx, path, options.Stdin)
	if path == "-" {
		file.name = "stdin"
	}
	if err != nil {
		return nil, err
	}
	in.hasPipe = in.hasPipe || isPipe
	file.capture, err = capture.NewFile(stream)
	if other, ok := errors.AsType[*pcap.NotCaptureError](err); ok {
		file.stream = stream
		if info, err := os.Stat(path); err == nil && !isPipe {
			file.written = info.ModTime()
		}
		if err := file.readHex(other.Content, options); err != nil {
			stream.Close()
			return nil, err
		}
		return file, nil
	}
	if err == nil && options.As != nil {
		err = ErrAsCapture
	}
	if err != nil {
		stream.Close()
		return nil, file.failed(err)
	}
	if isPipe {
		in.isPipe = true
		file.capture.Idle = func() {
			if in.idle != nil {
				in.idle()
			}
		}
	}
	return file, nil
}

// ErrAsCapture refuses [InputOptions.As] for a file that is a capture.
var ErrAsCapture = errors.New("it is a capture, whose MADs say what they carry; --as is for hex with no MAD header")

// Notices says what the files held beside MADs. Call it after they have been read.
func (in *Input) Notices() []string {
	var notices []string
	for _, file := range in.files {
		if file.capture == nil {
			continue
		}
		others := file.capture.Others()
		total := 0
		var kinds []string
		for _, verdict := range slices.Sorted(maps.Keys(others)) {
			kinds = append(kinds, render.Grouped(others[verdict])+" "+verdict.String())
			total += others[verdict]
		}
		switch list := strings.Join(kinds, ", "); {
		case total > 0 && file.count == 0:
			notices = append(notices,
				fmt.Sprintf("%s: no MADs in %s (%s)", file.name, render.Count(total, "packet"), list))
		case total > 0:
			notices = append(notices, fmt.Sprintf("%s: %s, and %s (%s)",
				file.name, render.Count(file.count, "MAD"), render.Count(total, "other packet"), list))
		case file.count == 0 && file.ended:
			notices = append(notices, file.name+": the capture has no packets")
		}
		if file.checkCRC && file.count > 0 && file.badCRCs == 0 {
			notices = append(notices, fmt.Sprintf("%s: no wrong CRC in %s", file.name, render.Count(file.count, "MAD")))
		}
	}
	return notices
}

// Err returns an error if CRCs were checked and any was wrong.
func (in *Input) Err() error {
	var errs []error
	for _, file := range in.files {
		if file.capture != nil && file.capture.Unfollowed() > 0 {
			errs = append(errs, fmt.Errorf("%s: the result is incomplete: the MADs that follow %s are left out, "+
				"past the limit on redirected queue pairs",
				file.name, render.Count(file.capture.Unfollowed(), "redirection")))
		}
		if file.badCRCs > 0 {
			errs = append(errs, fmt.Errorf("%s: a CRC is wrong in %s of %s",
				file.name, render.Grouped(file.badCRCs), render.Count(file.count, "MAD")))
		}
	}
	return errors.Join(errs...)
}

// inputFile is a capture, or the MADs of a hex dump or a log.
type inputFile struct {
	name    string
	capture *capture.File
	text    *textdump.Reader
	// stream is what text reads, if that is a file.
	stream  io.Closer
	written time.Time
	// label goes before the name of each port, if the file is one of several.
	label          string
	ports          map[string]string
	checkCRC       bool
	ended          bool
	count, badCRCs int
}

func (file *inputFile) readHex(text io.Reader, options InputOptions) error {
	var err error
	notice := func(notice string) {
		if options.Notice != nil {
			options.Notice(file.name + ": " + notice)
		}
	}
	file.text, err = textdump.NewReader(text, textdump.Options{As: options.As, Notice: notice, Written: file.written})
	if errors.Is(err, textdump.ErrNoHex) {
		err = fmt.Errorf("it is not a capture (pcap, pcapng or ERF), and %w", err)
	}
	return file.failed(err)
}

func (file *inputFile) failed(err error) error {
	if err == nil {
		return nil
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("%s: %w", file.name, err)
}

func (file *inputFile) Next(f *capture.Frame) error {
	var err error
	if file.capture != nil {
		err = file.capture.Next(f)
	} else {
		err = file.nextOfText(f)
	}
	if err != nil {
		file.ended = errors.Is(err, io.EOF)
		if file.ended {
			return io.EOF
		}
		return file.failed(err)
	}
	file.count++
	if file.checkCRC && f.Record.Data != nil {
		if err := f.Record.CheckCRC(); err != nil {
			f.Err = err
			file.badCRCs++
		}
	}
	if file.label != "" {
		f.Port = file.portName(f.Port)
	}
	return nil
}

func (file *inputFile) nextOfText(f *capture.Frame) error {
	dump, err := file.text.Next()
	if errors.Is(err, fs.ErrClosed) {
		return io.EOF
	}
	if err != nil {
		return err
	}
	f.Number = file.count + 1
	f.Packet = dump.Packet
	f.Record = dump.Record
	f.Log = capture.Log{IsLogged: dump.FromLog, TimedOut: dump.TimedOut, NoData: dump.NoData}
	f.Err = dump.Err
	if dump.Err != nil && dump.FromLog {
		f.Err = partlyLogged{dump.Err}
	}
	return nil
}

// partlyLogged makes a MAD of which a log omits a part count as snapped.
type partlyLogged struct{ error }

func (partlyLogged) Unwrap() error { return capture.ErrSnapped }

// portName tells the ports of different hosts apart.
func (file *inputFile) portName(port string) string {
	const maxPorts = 1024
	if port == "" {
		return file.label
	}
	name, known := file.ports[port]
	if !known {
		name = file.label + ":" + port
		if len(file.ports) < maxPorts {
			file.ports[port] = name
		}
	}
	return name
}

func (file *inputFile) Close() error {
	switch {
	case file.capture != nil:
		return file.capture.Close()
	case file.stream != nil:
		return file.stream.Close()
	}
	return nil
}
