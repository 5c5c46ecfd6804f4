package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/keys"
	"madsh/internal/file"
	"madsh/internal/pipeline/export"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/internal/transport/replay"
	"madsh/umad"
)

var snapshotAllSLToVLFlag = shell.SwitchFlag{
	Name: "all-sl2vl", Help: "read the SL to VL table of every pair of ports, however large the fabric",
}

// partialFile is discarded if the session closes before the file is finished.
type partialFile struct{ *export.Writer }

func (f partialFile) Stop() error {
	f.Discard()
	return nil
}

func snapshotCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "snapshot", Group: shell.Sweeps, Summary: "save the whole fabric, so that it can be debugged offline",
		Help: `It reads every node, link and counter, the forwarding, multicast, partition and
QoS tables, and the SA's records, into a capture. It changes nothing. In a
large fabric it reads one SL to VL table for each port. With --replay FILE,
doctor, trace, counters and the other commands that read then work as they did
on the fabric, and what did not answer still does not.

The file appears whole or not at all. Name it .gz to compress it.

If something could not be read, it is named and the exit status is 1. Such a
snapshot replaces only another incomplete one: otherwise FILE is kept, and the
new file has .incomplete in its name.`,
		Examples: []string{"snapshot fabric.pcapng.gz"},
		Args:     []shell.Arg{{Name: "FILE", Kind: shell.File, Output: true}},
		Flags:    shell.Flags(scrubFlag, snapshotAllSLToVLFlag),
		Returns:  shell.One, Run: runSnapshot,
	}}
}

func runSnapshot(ctx context.Context, c *shell.Call) error {
	path := c.Arg(0)
	if export.IsStdout(path) {
		return shell.Usagef("snapshot needs a file, because its summary goes to stdout")
	}
	open, err := c.Open(ctx)
	if err != nil {
		return err
	}
	w, err := shell.NewRecorder(path, export.Options{Files: &c.Files, Scrub: scrubFlag.Get(c),
		Keys: c.KeyRules()})
	if err != nil {
		return err
	}
	c.Jobs.Add(partialFile{w.File})
	defer c.Jobs.Remove(partialFile{w.File})
	defer w.File.Discard()
	found, err := recordFabric(ctx, c, open, w)
	saved := path
	if err == nil {
		saved, err = finishSnapshot(c, w, path, found)
	}
	if err != nil {
		return fmt.Errorf("no snapshot was written: %w", err)
	}
	found.Teach(c.Names)
	if saved != path {
		c.Notice("%s is left as it was, because the new snapshot is incomplete", path)
	}
	return errors.Join(reportSnapshot(c, saved, found, w.File.Result()), c.Incomplete(found.Problems), w.Gap())
}

// recordFabric asks through a client of its own, so that the file has every answer and nothing else.
func recordFabric(ctx context.Context, c *shell.Call, open *shell.Fabric, w *shell.Recorder) (*fabric.Result, error) {
	transport, err := open.Attach(c.Options.Adapter, c.Options.Port)
	if err != nil {
		return nil, err
	}
	w.MarkSnapshot()
	w.Opened(transport.Port(), replay.Opening{Adapter: c.Options.Adapter, Port: c.Options.Port})
	if ports, err := open.Ports(); err == nil {
		w.Listed(c.Options.Adapter, ports, open.OpensToList)
	}
	if session := c.Recording(); session != nil {
		session.MarkSnapshot()
		transport = session.Watch(transport)
	}
	asking, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	options := c.ClientOptions()
	options.SMPGuard = new(keys.Guard) // so that the evidence of a refused key is in the file
	options.Observe = func(p decode.Packet) {
		c.Observe(p)
		if asking.Err() == nil {
			if err := w.Packet(p); err != nil {
				fail(err)
			}
		}
	}
	client := umad.NewClient(w.Watch(transport), options)
	defer client.Close()
	progress, stop := c.ShowProgress()
	defer stop()
	slToVL := fabric.Affordable
	if snapshotAllSLToVLFlag.Get(c) {
		slToVL = fabric.EveryPair
	}
	found, err := fabric.AskEverything(asking, client, slToVL, counters.NewPMA(client).ReadAll, progress)
	if asking.Err() != nil {
		err = context.Cause(asking)
	}
	return found, err
}

func reportSnapshot(c *shell.Call, path string, found *fabric.Result, written export.Result) error {
	const worthCompressing = 20 << 20
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	c.Notices(written.Notices)
	noticeWrongGuesses(c, found.Nodes)
	if size > worthCompressing && !strings.HasSuffix(strings.ToLower(path), ".gz") {
		c.Notice("gzip makes the file far smaller, and --replay reads it so")
	}
	return c.Emit(render.Result{
		Object: render.Object{
			render.Key("file", render.String(path)), render.Key("nodes", render.Int(len(found.Nodes))),
			render.Key("mads", render.Int(written.MADs)), render.Key("bytes", render.Int(size)),
			render.Key("problems", render.Int(len(found.Problems))),
			render.Key("complete", render.Bool(len(found.Problems) == 0)),
			render.Key("missing", render.Strings(missingFrom(c, found))),
		},
		Print: func(p *render.Printer) {
			p.Linef("Saved %s to %s: %s, %s bytes.", census(found.Fabric), path,
				render.Count(written.MADs, "MAD"), render.Grouped(uint64(size)))
			if len(found.Problems) > 0 {
				p.Linef("It is incomplete: the sweep met %s.", render.Count(len(found.Problems), "problem"))
			}
			p.Linef("Next: madsh --replay %s doctor", path)
		},
	})
}

// missingFrom says what a snapshot lacks, one problem at a time.
func missingFrom(c *shell.Call, found *fabric.Result) []string {
	missing := make([]string, len(found.Problems))
	for i, problem := range found.Problems {
		missing[i], _ = problem.Describe(c.Namer())
	}
	return missing
}

// finishSnapshot notes in the file what it lacks, and returns the name under which it was saved.
func finishSnapshot(c *shell.Call, w *shell.Recorder, path string, found *fabric.Result) (string, error) {
	const maxNoted = 3
	w.Skipped(found.Unroutable)
	missing := missingFrom(c, found)
	if len(missing) == 0 {
		return path, w.Close()
	}
	w.MarkIncomplete(strings.Join(text.Truncate(missing, maxNoted), "; "))
	aside := path
	if w.File.Replaces() {
		aside = file.NameForIncomplete(path, replay.IsIncompleteSnapshot)
	}
	if aside == path {
		return path, w.Close()
	}
	if err := w.Finish(); err != nil {
		return "", err
	}
	return aside, w.File.CloseAs(aside)
}
