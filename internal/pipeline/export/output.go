package export

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"madsh/internal/file"
	"madsh/pcap"
)

const writeSize = 256 << 10

// output is the file, or the run of files, that a capture goes to. It writes
// only whole records, so that a file is readable wherever it stops.
type output struct {
	options    Options
	path       string
	format     pcap.Format
	formatName string
	zipped     bool
	series     *file.Series // or nil
	files      []string
	removed    int // by rotation

	sink  io.Writer
	claim *file.Claim
	file  *file.Writer // the sink, unless that is standard output
	// isPublished says that the file has its name, or needs none.
	isPublished    bool
	zip            *gzip.Writer
	records        *pcap.Writer
	buffer         bytes.Buffer
	size           int64 // of the records flushed to this file, before any zipping
	wholeSize      int64 // the file's length when it was last whole, or -1 if it cannot be truncated
	count          int   // records in this file
	hasPlaceholder bool
}

func openOutput(path string, options Options) (*output, error) {
	if options.Files == nil {
		options.Files = new(file.Guard)
	}
	o := &output{options: options, path: path}
	if err := o.chooseFormat(); err != nil {
		return nil, err
	}
	switch {
	case path == "":
		return nil, usagef("the capture's name is empty: give a file, or - for standard output")
	case options.RotateSize < 0 || options.RotateCount < 0 || options.RotateCount > 0 && options.RotateSize == 0:
		return nil, usagef("keeping a number of files needs a size at which to start the next")
	case options.RotateSize > 0 && (!options.Live || IsStdout(path) || file.IsStream(path)):
		return nil, usagef("only a live capture to a regular file can rotate")
	}
	var err error
	if options.RotateSize > 0 {
		if o.series, err = options.Files.ClaimSeries(path, o.fileOptions()); err != nil {
			return nil, err
		}
	}
	if err := o.open(); err != nil {
		o.abandon()
		return nil, err
	}
	return o, nil
}

func (o *output) fileOptions() file.Options {
	return file.Options{Private: true, Secret: o.options.keepsKeys(), Provisional: o.options.Provisional}
}

// keepsKeys reports whether real keys are written.
func (o *Options) keepsKeys() bool { return o.Keys.Keep && !o.Scrub && !o.Anonymize }

// makePrivate removes other users' access to a capture that is about to hold real keys.
func (o *output) makePrivate() error {
	o.options.Keys.Keep = true
	if o.file == nil {
		return nil
	}
	return o.file.Conceal()
}

func (o *output) chooseFormat() error {
	var name string
	name, o.zipped = strings.CutSuffix(strings.ToLower(o.path), ".gz")
	format := o.options.Format
	if format == "" {
		switch extension := filepath.Ext(name); extension {
		case ".pcap", ".cap":
			format = "pcap"
		case ".json", ".jsonl", ".csv", ".txt", ".hex", ".erf", ".zst", ".xz", ".bz2", ".zip":
			return usagef("a capture is written as pcap or pcapng, not as %s: name it .pcap or .pcapng, "+
				"with .gz to compress it; for text, redirect the output of decode or list", extension)
		}
	}
	o.formatName = strings.ToLower(cmp.Or(format, "pcapng"))
	var ok bool
	o.format, ok = map[string]pcap.Format{"pcap": pcap.FormatPcap, "pcapng": pcap.FormatPcapng}[o.formatName]
	if !ok {
		return usagef("%q is not a capture format: the formats are pcap and pcapng", format)
	}
	return nil
}

// IsStdout reports whether a path means [Options.Stdout].
func IsStdout(path string) bool { return path == "-" || path == "/dev/stdout" }

// open starts the next file.
func (o *output) open() error {
	o.buffer.Reset()
	o.records = pcap.NewWriter(&o.buffer, o.format)
	o.size = 0
	o.wholeSize = -1
	o.count = 0
	open := o.openFile
	if IsStdout(o.path) {
		open = o.openStdout
	}
	if err := open(); err != nil {
		return err
	}
	if o.zipped {
		o.zip = gzip.NewWriter(o.sink)
	}
	return nil
}

func (o *output) openStdout() error {
	o.files = []string{o.path}
	o.sink = o.options.Stdout
	o.isPublished = true
	if o.sink == nil {
		return usagef("standard output cannot take a capture here: name a file")
	}
	if stdout, ok := o.sink.(*os.File); ok {
		return o.options.Files.CheckOpen(o.name(), stdout)
	}
	return nil
}

func (o *output) openFile() error {
	path := o.path
	var err error
	if o.series != nil {
		path, o.claim, err = o.series.Next()
	} else {
		o.claim, err = o.options.Files.Claim(path, o.fileOptions())
	}
	if err != nil {
		return err
	}
	o.files = append(o.files, path)
	if o.file, err = o.claim.Create(); err != nil {
		return err
	}
	o.sink = o.file
	o.isPublished = o.file.IsStream()
	if o.isPublished {
		return nil
	}
	o.wholeSize = 0
	// An existing file is replaced only once there is a MAD to write.
	if !o.options.Live || o.options.Provisional || o.claim.Replaces() {
		return nil
	}
	// Until the first packet says what its link type is, the file is an empty capture.
	if err := pcap.NewWriter(o.file, o.format).Start(); err != nil {
		return o.writeError(err)
	}
	o.hasPlaceholder = true
	return o.publish()
}

func (o *output) publish() error {
	err := o.file.Publish()
	o.isPublished = err == nil
	return err
}

func (o *output) write(r *pcap.Record) error {
	before := o.buffer.Len()
	if err := o.records.Write(r); err != nil {
		return fmt.Errorf("%s: %w", o.name(), err)
	}
	if limit := o.options.RotateSize; limit > 0 && o.count > 0 && o.size+int64(o.buffer.Len()) > limit {
		o.buffer.Truncate(before)
		if err := o.rotate(); err != nil {
			return err
		}
		return o.write(r)
	}
	o.count++
	if o.count == 1 {
		if err := o.prune(o.options.RotateCount); err != nil {
			return err
		}
	}
	if o.options.Live && !o.isPublished {
		if err := o.flush(); err != nil {
			return err
		}
		return o.publish()
	}
	if o.buffer.Len() >= writeSize {
		return o.flush()
	}
	return nil
}

func (o *output) rotate() error {
	if err := o.finish(); err != nil {
		return err
	}
	o.claim.Release()
	// The oldest goes first, so that the files never take more room than was allowed.
	if err := o.prune(o.options.RotateCount - 1); err != nil {
		return err
	}
	return o.open()
}

// prune leaves the newest files of a rotation that has a count, this run's or not.
func (o *output) prune(keep int) error {
	if o.options.RotateCount == 0 {
		return nil
	}
	removed, err := o.series.Prune(keep)
	o.removed += len(removed)
	o.files = slices.DeleteFunc(o.files, func(path string) bool { return slices.Contains(removed, path) })
	return err
}

func (o *output) flush() error {
	if o.buffer.Len() == 0 {
		return nil
	}
	err := o.removePlaceholder()
	switch {
	case err != nil:
	case o.zip == nil:
		_, err = o.sink.Write(o.buffer.Bytes())
	default:
		_, err = o.zip.Write(o.buffer.Bytes())
		if err == nil && o.options.Live {
			err = o.zip.Flush()
		}
	}
	if err != nil {
		o.truncatePartial()
		return o.writeError(err)
	}
	o.size += int64(o.buffer.Len())
	o.buffer.Reset()
	if o.wholeSize >= 0 && o.zip == nil {
		o.wholeSize = o.size
	}
	return nil
}

func (o *output) removePlaceholder() error {
	if !o.hasPlaceholder {
		return nil
	}
	o.hasPlaceholder = false
	if _, err := o.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return o.file.Truncate(0)
}

// truncatePartial drops the part of a record that a failed write left, if it can.
func (o *output) truncatePartial() {
	if o.wholeSize < 0 || o.zip != nil || o.file.Truncate(o.wholeSize) != nil || o.wholeSize > 0 {
		return
	}
	if _, err := o.file.Seek(0, io.SeekStart); err == nil {
		_ = pcap.NewWriter(o.file, o.format).Start() // the first failure is the one to report
	}
}

// finish completes the current file.
func (o *output) finish() error {
	if o.count == 0 && !o.isPublished && o.claim.Replaces() {
		return fmt.Errorf("there was no MAD to write, so %s is left as it was", o.name())
	}
	if err := o.records.Start(); err != nil {
		return err
	}
	if err := o.flush(); err != nil {
		return err
	}
	if o.zip != nil {
		if err := o.zip.Close(); err != nil {
			return o.writeError(err)
		}
	}
	if o.file == nil {
		return nil
	}
	return o.file.Commit()
}

// abandon releases the file, and removes it if it never got its name.
func (o *output) abandon() {
	if o.file != nil {
		o.file.Discard()
	}
	if o.claim != nil {
		o.claim.Release()
	}
	if o.series != nil {
		o.series.Release()
	}
}

// divert sends a file that has no name yet to another.
func (o *output) divert(path string) error {
	if o.isPublished {
		return fmt.Errorf("%s has been written to already", o.name())
	}
	claim, err := o.options.Files.Claim(path, o.fileOptions())
	if err != nil {
		return err
	}
	o.file.Divert(claim)
	o.claim.Release()
	o.claim = claim
	o.files = []string{path}
	return nil
}

func (o *output) name() string {
	if path := o.files[len(o.files)-1]; !IsStdout(path) {
		return path
	}
	return "standard output"
}

// writeError says what is left of a live capture when the disk fills.
func (o *output) writeError(err error) error {
	if file.IsFull(err) && o.options.Live && o.size > 0 && o.wholeSize >= 0 {
		return fmt.Errorf("cannot write %s: %w; the capture is readable up to there. Free some room, or rotate it",
			o.name(), errors.Unwrap(err))
	}
	return file.WriteError(o.name(), err)
}
