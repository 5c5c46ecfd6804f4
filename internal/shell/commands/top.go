package commands

import (
	"context"
	"fmt"
	"slices"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/counters"
	"madsh/internal/fabric/events"
	"madsh/internal/model"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline/filter"
	"madsh/internal/pipeline/timeline"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/shell/screen"
	"madsh/internal/shell/screen/top"
	"madsh/umad"
)

var topIntervalFlag = shell.DurationFlag{
	Name: "interval", Short: "i", Value: "TIME", Default: "1s",
	Help: "read the counters this often, if the fabric is small",
}

const (
	minTopInterval = 100 * time.Millisecond
	// The fabric is polled for events once in topEventRounds intervals, or after maxTopPoll.
	topEventRounds = 5
	maxTopPoll     = 30 * time.Second
)

func topCommand() *shell.Command {
	return &shell.Command{
		Name: "top", Group: shell.Problems, Summary: "watch the busiest, most congested and most error-prone ports",
		Help: `It takes the full screen: q leaves, and ? lists the keys. Tab sorts, Enter opens
a switch and then a port, and / takes a name, or a filter over the keys of counters.
The lines of events run beneath. With TARGETS it watches both ends of their cables.

It never writes, even with --allow-write. It reads a large fabric less often than
--interval asks, and says so. Without a terminal, use counters --watch.`,
		Examples: []string{"!top", "!top leaf-2 --interval 5s"},
		Args:     []shell.Arg{{Name: "TARGETS", Kind: shell.Target, Optional: true}},
		Flags:    shell.Flags(topIntervalFlag), Run: runTop,
	}
}

func runTop(ctx context.Context, c *shell.Call) error {
	interval := topIntervalFlag.Get(c)
	switch {
	case interval < minTopInterval:
		return shell.Usagef("--interval must be at least %v", minTopInterval)
	case c.Options.Fabric == "replay":
		return shell.Usagef("a replayed fabric never changes: `counters --fabric --top 20` ranks its ports")
	}
	plain := fmt.Sprintf("counters --fabric --watch %v --top 20", interval)
	if len(c.Args) > 0 {
		plain = fmt.Sprintf("counters TARGETS --watch %v --top 20", interval)
	}
	if err := screen.Check(c, plain); err != nil {
		return err
	}
	shared, err := c.Open(ctx)
	if err != nil {
		return err
	}
	var found *fabric.Result
	var only *scope
	first, err := events.RecordSweep(shared.Client, func() (_ *fabric.Result, err error) {
		found, only, err = sweepTargets(ctx, c, fabric.Plan{Routes: true, Managers: true}, nil)
		return found, err
	})
	if err != nil {
		return err
	}
	client, err := readOnlyClient(ctx, c)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // nothing is left to flush

	options := topOptions(c, client)
	var nodes []*topology.Node
	if only.Selection != nil {
		nodes = only.Nodes
		options.Title = fabric.List(nodes, c.Namer().Node)
	}
	options.Monitor = counters.NewMonitor(client, found, nodes, c.Namer(), interval)
	options.Events = func(ctx context.Context, sink render.Sink, status func(string)) error {
		return topEvents(ctx, c, first, nodes, sink, status, options.Monitor.FabricChanged)
	}
	err = screen.Run(ctx, c, plain, func(s *screen.Screen) (screen.View, error) {
		if only.missing != nil {
			c.Notice("watching only the rest: %v", only.missing)
		}
		return top.Start(s, options), nil
	})
	if ctx.Err() != nil {
		return nil // like any watch, it ends well on Ctrl-C
	}
	return err
}

// readOnlyClient is a client of one's own that cannot write, whatever the session allows, and sends no bursts.
func readOnlyClient(ctx context.Context, c *shell.Call) (*umad.Client, error) {
	client, err := c.OpenClient(ctx, c.Options.Location)
	if err != nil {
		return nil, err
	}
	options := client.Options()
	options.AllowWrite = false
	options.Confirm = nil
	options.Waiting = nil
	options.PerSecond = counters.QueriesPerSecond
	client.SetOptions(options)
	return client, nil
}

func topOptions(c *shell.Call, client *umad.Client) top.Options {
	keys := slices.Concat(counterKeys, peerKeys, []string{"stale", "new_errors"})
	filtering := filter.Options{Catalog: c.Catalog, Names: func() *names.Directory { return c.Names }}
	completing := filtering
	completing.Keys = keys
	style := &counterStyle{namer: c.Namer(), want: counters.AllCounters, watch: true}
	return top.Options{
		Interval: topIntervalFlag.Get(c), Namer: c.Namer(), Filter: completing,
		Item: func(t *counters.Track) render.Item {
			own := render.Object{
				render.Key("stale", render.Bool(t.Err != nil)), render.Key("new_errors", render.Uint(t.NewErrors())),
			}
			return render.Result{Object: slices.Concat(
				counterItem{&t.Sample, style}.Data(), portObject("peer_", t.Port.Peer, style.namer), own)}
		},
		NewListing: func(expression string) (*filter.Listing, error) {
			listing, err := filter.NewListing([]string{expression}, nil, nil, filtering)
			listing.Declare(keys...)
			listing.DeclareChoices(portChoices)
			return listing, err
		},
		ReadCable: func(ctx context.Context, found *fabric.Result, p *topology.Port) (*model.Node, error) {
			return found.ReadCable(ctx, client, p)
		},
	}
}

// topEvents is `events --poll`. It calls changed after each sweep that differs from the last.
func topEvents(
	ctx context.Context, c *shell.Call, first *events.Sweep, nodes []*topology.Node,
	sink render.Sink, status func(string), changed func(),
) error {
	client, err := readOnlyClient(ctx, c)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // nothing is left to flush

	lines := timeline.New(timeline.Options{
		Sink: sink, Names: c.Names, Nodes: nodeGUIDs(nodes), Live: true, Clock: frame.Absolute,
	})
	return events.Watch(ctx, client, events.Options{
		Interval: min(topEventRounds*topIntervalFlag.Get(c), maxTopPoll), Poll: true, First: first, Names: c.Names,
		Status: func(s events.Status) {
			paced := time.Duration(s.SMPs/counters.QueriesPerSecond) * time.Second
			status("polled every " + render.Duration((s.Pause + paced).Round(minEventsInterval)))
		},
		Changed: func(changes []model.Change) error {
			for _, change := range changes {
				lines.Add(change)
			}
			if slices.ContainsFunc(changes, func(change model.Change) bool { return !change.Setup }) {
				changed()
			}
			if err := lines.Finish(); err != nil {
				return err
			}
			return sink.Flush()
		},
	})
}
