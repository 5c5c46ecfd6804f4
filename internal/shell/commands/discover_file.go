package commands

import (
	"bufio"
	"compress/gzip"
	"io"
	"strings"

	"madsh/internal/fabric"
	"madsh/internal/file"
	"madsh/internal/model/topology"
	"madsh/internal/shell"
)

// saveTopology writes an incomplete topology beside a complete one, and any other in its place.
func saveTopology(c *shell.Call, output *file.Claim, path string, found *fabric.Result, format string) error {
	fill := func(w io.Writer) error { return writeZipped(c, w, path, found, format) }
	saved := path
	if len(found.Problems) > 0 && output.Replaces() {
		saved = nameForIncomplete(path, isIncompleteTopology)
	}
	var err error
	if saved == path {
		err = output.Write(fill)
	} else {
		c.Notice("%s is left as it was, because the new topology is incomplete", path)
		err = c.Files.Write(saved, file.Options{}, fill)
	}
	if err == nil {
		c.Notice("wrote %s to %s", census(found.Fabric), saved)
	}
	return err
}

// isIncompleteTopology goes by the first line, which has the mark in each of discover's formats.
func isIncompleteTopology(stream io.Reader) bool {
	buffered := bufio.NewReader(stream)
	stream = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return false
		}
		stream = unzipped
	}
	const maxLine = 1 << 20
	line, _ := bufio.NewReader(io.LimitReader(stream, maxLine)).ReadString('\n')
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, topology.IncompleteMark) ||
		strings.HasSuffix(line, `,"incomplete":true}`) || strings.HasSuffix(line, ",incomplete")
}
