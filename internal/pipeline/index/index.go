// Package index gives any frame of a capture of any size at once. It runs the usual pipeline over the capture in the
// background, and keeps each frame's place and what was concluded of it in temporary files. Memory holds a few bits
// for each frame. A frame's position counts MADs from 0, where its number counts all packets from 1.
package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/file/spill"
	"madsh/internal/model/names"
	"madsh/internal/pipeline"
	"madsh/internal/render/frame"
)

// maxLiveBytes is the most that the temporary files of a live capture may hold: about 4.5 million MADs.
const maxLiveBytes = 2 << 30

// Options say how frames are read and shown.
type Options struct {
	// Catalog is the built-in one if it is nil.
	Catalog *decode.Catalog
	// Names are those known beforehand. The index learns in a copy. It may be nil.
	Names *names.Directory
	Style frame.Style
	// Live is as in [pipeline.Pipeline]. A live capture ends with an error at [maxLiveBytes].
	Live bool
	// Notice, if not nil, is given the pipeline's notices in place of [Progress]. The caller then reports what the
	// input itself says, by [pipeline.Input.Notices] and [pipeline.Input.Err].
	Notice func(string)
	// liveLimit, if not zero, takes the place of maxLiveBytes.
	liveLimit int64
}

// Progress says how far work in the background has come.
type Progress struct {
	// Frames is how many have been read.
	Frames int
	// Fraction is the part that is done, from 0 to 1, or negative if the end is not known.
	Fraction float64
	Done     bool
	// Err says why the frames end early, or what was not judged. The frames so far are still good.
	Err error
	// Notices are what a command would print beside its results.
	Notices []string
}

// Index is safe for concurrent use, and no method waits for the capture to be read unless it says so.
type Index struct {
	options Options
	// given are the names before the first frame, and names those that the capture adds to.
	given, names *names.Directory
	// isOpenEnded is true if the capture may never end.
	isOpenEnded bool
	cancel      context.CancelFunc
	done        chan struct{}
	borrowers   atomic.Int32
	// entries has an [entry] for each frame, records a [record], and spool the bytes that no file has.
	entries, records, spool tempFile
	// files has the file of each input, or nil if it is spooled.
	files []*captureFile

	mu      sync.Mutex
	changed chan struct{}
	// progress counts the frames that can be read. The sets below may be ahead of it.
	progress Progress
	first    time.Time
	// numbers has the number of each frame, so that its rank is the frame's position.
	numbers bitSet
	// These hold positions. A request that is judged has its outcome, which is answered if no other set has it.
	faulty, judged, answered, unanswered, cutOff, notJudged bitSet
	times                                                   timeline
	attributes                                              spill.Shared[*decode.Attribute]
	subnets                                                 spill.Shared[*names.Directory]
}

// Open starts to index an input, which is closed at its end. Frames of plain capture files are read from the files.
// Those of pipes, gzip files and text are spooled.
func Open(ctx context.Context, input *pipeline.Input, options Options) (*Index, error) {
	var files []*captureFile
	for _, path := range input.Captures() {
		files = append(files, openCaptureFile(path))
	}
	return start(ctx, input, files, options)
}

// New starts to index a source, such as a sniff or a snapshot of the shell's buffer. It is closed at its end.
func New(ctx context.Context, source capture.Source, options Options) (*Index, error) {
	return start(ctx, source, nil, options)
}

func start(ctx context.Context, source capture.Source, files []*captureFile, options Options) (*Index, error) {
	options.Catalog = cmp.Or(options.Catalog, decode.Builtin())
	options.Style.Catalog = options.Catalog
	options.liveLimit = cmp.Or(options.liveLimit, maxLiveBytes)
	ix := &Index{
		options: options, given: cmp.Or(options.Names, names.New(nil)).Copy(), files: files,
		done: make(chan struct{}), changed: make(chan struct{}), progress: Progress{Fraction: -1},
	}
	for _, file := range []*tempFile{&ix.entries, &ix.records, &ix.spool} {
		var err error
		if file.TempFile, err = spill.CreateTemp(); err != nil {
			ix.closeFiles()
			return nil, errors.Join(noRoom(err), source.Close())
		}
	}
	ix.names = ix.given.Recording()
	w := &writer{Index: ix, read: make([]int64, len(files))}
	p := &pipeline.Pipeline{
		Source: source, Live: options.Live, Catalog: options.Catalog, Names: ix.names,
		Settled: w.settle, Notice: ix.addNotice,
	}
	if options.Notice != nil {
		p.Notice = options.Notice
	}
	ix.isOpenEnded = p.IsOpenEnded()
	ctx, ix.cancel = context.WithCancel(ctx)
	go ix.run(ctx, p, w)
	return ix, nil
}

func (ix *Index) run(ctx context.Context, p *pipeline.Pipeline, w *writer) {
	defer close(ix.done)
	err := catchPanic(func() error { return p.Run(ctx, w) })
	if input, ok := p.Source.(*pipeline.Input); ok && ctx.Err() == nil && ix.options.Notice == nil {
		for _, notice := range input.Notices() {
			ix.addNotice(notice)
		}
		err = errors.Join(err, input.Err())
	}
	if change := ix.Check(); errors.Is(change, ErrChanged) {
		err = change // it explains a file that seems cut or damaged
	}
	ix.update(func() {
		ix.progress.Done = true
		ix.progress.Fraction = 1
		ix.progress.Err = err
	})
}

func (ix *Index) addNotice(text string) {
	ix.update(func() { ix.progress.Notices = append(ix.progress.Notices, text) })
}

// update makes a change, and wakes those who wait for one.
func (ix *Index) update(change func()) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	change()
	close(ix.changed)
	ix.changed = make(chan struct{})
}

// Changed returns a channel that is closed at the next change to the index or to one of its selections. Take it
// before reading what it stands for. While a file is read, that is about every millisecond.
func (ix *Index) Changed() <-chan struct{} {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.changed
}

// await waits until a condition holds, which it tests under the lock.
func (ix *Index) await(ctx context.Context, holds func() bool) error {
	for {
		ix.mu.Lock()
		changed := ix.changed
		isMet := holds()
		ix.mu.Unlock()
		if isMet {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Wait returns the [Progress.Err] once the capture has been read. If the context ends first, reading goes on.
func (ix *Index) Wait(ctx context.Context) error {
	select {
	case <-ix.done:
		return ix.Progress().Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Progress says how much of the capture has been read.
func (ix *Index) Progress() Progress {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.progress
}

// Len returns how many frames there are so far.
func (ix *Index) Len() int { return ix.Progress().Frames }

// Duration returns the time from the first frame to the latest.
func (ix *Index) Duration() time.Duration {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.times.length
}

// Names returns what the frames so far say nodes are called, as for completion.
func (ix *Index) Names() *names.Directory { return ix.names }

// IsOpenEnded reports whether the capture may never end, as a pipe or a sniff may not.
func (ix *Index) IsOpenEnded() bool { return ix.isOpenEnded }

// GivenNames returns a copy of the names that were known before the first frame, for a pipeline on [Index.Source].
func (ix *Index) GivenNames() *names.Directory { return ix.given.Copy() }

// Position returns the position of the frame that has a number. If there is none, it is that of the next frame, or
// [Index.Len].
func (ix *Index) Position(number int) (position int, isFound bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	position = min(ix.numbers.rank(number), ix.progress.Frames)
	return position, position < ix.progress.Frames && ix.numbers.has(number)
}

// Number returns the number of the frame at a position, or 0.
func (ix *Index) Number(position int) int {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if position < 0 || position >= ix.progress.Frames {
		return 0
	}
	return ix.numbers.at(position)
}

// Frame returns the frame at a position as decode prints it, in memory of its own and with a Style of its own.
// A request has its outcome too, once that is known. If its bytes are no longer in the file, the error is an
// [ErrChanged].
func (ix *Index) Frame(position int) (*frame.Frame, error) {
	if position < 0 || position >= ix.Len() {
		return nil, fmt.Errorf("the capture has no MAD at position %d", position)
	}
	f := &frame.Frame{Frame: new(capture.Frame), Style: new(ix.options.Style)}
	if err := ix.newReader(0).describe(position, f); err != nil {
		return nil, err
	}
	if f.Style.Clock == frame.Delta {
		var before capture.Frame
		if err := ix.newReader(0).read(max(position-1, 0), &before); err != nil {
			return nil, err
		}
		f.Elapsed = f.Time.Sub(before.Time)
	}
	return f, nil
}

// Check returns an error if a file is no longer as it was opened: an [ErrChanged], unless it has only grown.
func (ix *Index) Check() error {
	var errs []error
	for _, file := range ix.files {
		if file != nil {
			errs = append(errs, file.check())
		}
	}
	return errors.Join(errs...)
}

// Stop asks the reading to end, and keeps the frames so far. That is the normal end of a live capture.
func (ix *Index) Stop() { ix.cancel() }

// Lend returns the index for one more user, who must close it too. Frames have that user's style from then on.
// Nobody else may be using it during the call.
func (ix *Index) Lend(style frame.Style) *Index {
	ix.borrowers.Add(1)
	ix.options.Style = style
	ix.options.Style.Catalog = ix.options.Catalog
	return ix
}

// Close stops the reading and frees the files. Sources and selections then fail.
func (ix *Index) Close() {
	if ix.borrowers.Add(-1) >= 0 {
		return
	}
	ix.cancel()
	if !ix.isOpenEnded || ix.options.Live {
		<-ix.done // only a pipe's read cannot be interrupted
	}
	ix.closeFiles()
}

func (ix *Index) closeFiles() {
	ix.entries.Free()
	ix.records.Free()
	ix.spool.Free()
	for _, file := range ix.files {
		if file != nil {
			_ = file.Close() // it was only read
		}
	}
}
