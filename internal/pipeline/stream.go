package pipeline

import (
	"context"
	"fmt"
	"io"
	"os"
)

// openStream opens a file, or stdin for "-". A wait for a pipe's writer ends when the context does.
func openStream(ctx context.Context, path string, stdin io.Reader) (stream io.ReadCloser, isPipe bool, err error) {
	if path == "-" {
		if IsRegular(stdin) {
			return io.NopCloser(stdin), false, nil
		}
		return &pipe{ctx: ctx, source: io.NopCloser(stdin)}, true, nil
	}
	file, err := OpenFile(ctx, path)
	if err != nil {
		return nil, false, (&inputFile{name: path}).failed(err)
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		file.Close()
		return nil, false, fmt.Errorf("%s is a directory: name the files in it", path)
	}
	if IsRegular(file) {
		return file, false, nil
	}
	return &pipe{ctx: ctx, source: file}, true, nil
}

// OpenFile is [os.Open], whose wait for a FIFO's writer ends when the context does.
func OpenFile(ctx context.Context, path string) (*os.File, error) {
	return await(ctx, func() (*os.File, error) { return os.Open(path) })
}

// IsRegular reports whether a stream is a regular file, which never keeps a reader waiting.
func IsRegular(stream io.Reader) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// await returns the result of work that nothing can interrupt, or leaves it running when the context ends.
func await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// pipe reads into memory of its own, because a read may outlast its caller's interest.
type pipe struct {
	ctx    context.Context
	source io.ReadCloser
	buffer []byte
}

func (p *pipe) Read(b []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	if len(p.buffer) < len(b) {
		p.buffer = make([]byte, len(b))
	}
	buffer := p.buffer[:len(b)]
	n, err := await(p.ctx, func() (int, error) { return p.source.Read(buffer) })
	return copy(b, buffer[:n]), err
}

func (p *pipe) Close() error { return p.source.Close() }
