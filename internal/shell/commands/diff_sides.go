package commands

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"madsh/internal/fabric"
	"madsh/internal/fabric/hardware"
	"madsh/internal/model"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline"
	"madsh/internal/shell"
	"madsh/internal/transport/replay"
	"madsh/pcap"
)

// diffSide is a side of a diff, with what to call it, and why it may mislead.
type diffSide struct {
	*model.Side
	name  string
	doubt error
	// swept is set for the fabric's answers, if their cables' registers are compared.
	swept *fabric.Result
}

// readSides gives --at to the replay if that is a side, and otherwise to the first capture.
func readSides(ctx context.Context, c *shell.Call, skip []model.Kind) (before, after diffSide, _ error) {
	at := c.Options.At
	if len(c.Args) == 1 && c.Options.Fabric == "replay" {
		at = model.At{}
	}
	var sides [2]diffSide
	for i, path := range c.Args {
		var err error
		if sides[i], err = readSaved(ctx, c, path, at); err != nil {
			return before, after, err
		}
		if !sides[i].IsTopology() {
			at = model.At{}
		}
	}
	if !at.IsEnd() {
		return before, after, shell.Usagef("--at is a moment of a capture, and neither side is one")
	}
	if len(c.Args) > 1 {
		return sides[0], sides[1], nil
	}
	plan := fabric.PlanToCompare(sides[0].Side, skip)
	found, err := sweep(ctx, c, plan)
	if err != nil {
		return before, after, err
	}
	after = diffSide{Side: found.Side(), name: "the fabric's answers", doubt: c.Incomplete(found.Problems)}
	if plan.Hardware&hardware.Modules != 0 {
		after.swept = found
	}
	return sides[0], after, nil
}

// readLabels reads them only from the switches at some changes, and reports whether any is new.
func (s diffSide) readLabels(ctx context.Context, c *shell.Call, changes []model.Change) bool {
	if s.swept == nil {
		return false
	}
	var ports []*topology.Port
	for _, change := range changes {
		ports = append(ports, change.Port, change.Peer)
	}
	progress, stop := c.ShowProgress()
	defer stop()
	return s.swept.ReadLabelsAround(ctx, c.Opened().Client, ports, progress)
}

// readSaved reads a topology, a capture or a log.
func readSaved(ctx context.Context, c *shell.Call, path string, at model.At) (_ diffSide, err error) {
	var saved *topology.Fabric
	switch {
	case isCapture(path):
		return readCaptured(ctx, c, path, at)
	case path != "-":
		saved, err = topology.ReadFile(path)
	case c.InShell:
		return diffSide{}, shell.Usagef("the shell reads its commands from stdin, so name a file")
	default:
		saved, err = topology.Read(c.Stdin)
	}
	switch format := formatNamed(path); {
	case err == nil:
		c.Notices(saved.Notices)
		return topologySide(path, saved), nil
	case (format == "csv" || format == "dot" || format == "picture") && !errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s: diff reads discover's text or JSON, not its %s: "+
			"save one with `discover -o fabric.topo`", path, format)
	case errors.Is(err, topology.ErrNoNodes) && isRegularFile(path):
		if side, logErr := readCaptured(ctx, c, path, at); side.Side != nil {
			return side, logErr
		}
	}
	return diffSide{}, err
}

func topologySide(path string, saved *topology.Fabric) diffSide {
	side := diffSide{Side: &model.Side{State: model.NewState(saved)}, name: path}
	if path == "-" {
		side.name = "stdin"
	}
	if saved.Incomplete {
		side.doubt = fmt.Errorf("in %s, the result is incomplete: the discovery that wrote it met problems, "+
			"so a node or a link may only seem new or lost", side.name)
	}
	return side
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
}

// isCapture looks only at regular files: a pipe could not be opened again.
func isCapture(path string) bool {
	if !isRegularFile(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = pcap.NewReader(file)
	return err == nil
}

// readCaptured reads a capture or a log. With an error, the side is nil only if the file is neither.
func readCaptured(ctx context.Context, c *shell.Call, path string, at model.At) (side diffSide, _ error) {
	input, err := pipeline.Open(ctx, []string{path}, pipeline.InputOptions{})
	if err != nil {
		return side, err
	}
	defer input.Close()
	side.name = path
	if !at.IsEnd() {
		side.name += " at " + at.String()
	}
	side.Side, side.doubt, err = input.ReadSide(ctx, at)
	if err != nil {
		return side, fmt.Errorf("%s: %w", path, err)
	}
	if len(side.Nodes) == 0 {
		return side, errors.Join(side.doubt, fmt.Errorf("%s shows no node, as it has no NodeInfo or NodeRecord: "+
			"save the fabric with `snapshot FILE`", side.name))
	}
	if missing := missingFromSnapshot(path); missing != "" {
		c.Notice("%s is an incomplete snapshot: %s", path, missing)
	}
	if silent := side.Silent(); len(silent) > 0 {
		side.doubt = errors.Join(side.doubt, fmt.Errorf("in %s, the result is in doubt: nothing answers through %s, "+
			"so a node or a link may only seem new or lost", side.name, fabric.List(silent, c.Namer().Port)))
	}
	if side.Incomplete {
		side.doubt = errors.Join(side.doubt, fmt.Errorf("%s shows more of a fabric than madsh keeps", side.name))
	}
	return side, nil
}

func missingFromSnapshot(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return replay.MissingFrom(file)
}
