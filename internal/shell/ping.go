package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/umad"
)

func pingCommands() []*Command {
	return []*Command{{
		Name: "ping", Group: Problems, Summary: "time round trips to another host's port, or answer them",
		Help: `The target's host must run "madsh ping --serve" or "ibping -S". When no answer
comes, ping says whether there is no route, or the port is alive and nobody
serves ping. The exit status is 1 if any ping is lost.

--serve listens on every InfiniBand port, unless -C or -P names some, and lists
them. It answers ibping too.`,
		Examples: []string{"ping host-b -c 3 -i 10ms", "!ping --serve"},
		Args:     []Arg{{Name: "TARGET", Kind: Target, Optional: true}},
		Flags: []Flag{
			{Name: "count", Short: "c", Kind: Number, Value: "N", Help: "stop after N pings; otherwise Ctrl-C stops"},
			{Name: "interval", Short: "i", Kind: Duration, Value: "TIME", Default: "1s", Help: "the time from one ping to the next; 0 floods"},
			{Name: "quiet", Short: "q", Help: "print no line for each ping"},
			{Name: "serve", Short: "S", Help: "answer other ports' pings"},
			{Name: "background", Help: "with --serve in the shell or a script: return at once, and go on answering"},
			{Name: "stop", Help: "end a server that runs in the background"},
		},
		Returns: Stream, Run: runPing,
	}}
}

func runPing(ctx context.Context, c *Call) error {
	serving := c.On("serve") || c.On("stop")
	switch {
	case serving && (len(c.Args) > 0 || c.Given("count") || c.Given("interval")):
		return Usagef("a ping server takes no TARGET, -c or -i; -C and -P choose its ports")
	case c.On("stop") && !c.pingServer.stop():
		return Usagef("no ping server runs in this session's background")
	case c.On("stop"):
		return nil
	case serving:
		return servePing(ctx, c)
	case len(c.Args) == 0:
		return Usagef("ping needs a TARGET, or --serve")
	case c.On("background"):
		return Usagef("--background goes with --serve")
	case c.Given("count") && c.Int("count") == 0:
		return Usagef("-c must be at least 1")
	}
	fabric, err := c.Open()
	if err != nil {
		return err
	}
	local := fabric.Client.Port()
	if local.Ethernet || local.State != umad.PortActive {
		return fmt.Errorf("cannot ping from %s, which is %s: `ports` lists the others, and -C and -P choose one", local.Name(), whyNotActive(local))
	}
	_, dest, err := c.ReachAgent(ctx, c.Arg(0), decode.ClassPing)
	if err != nil {
		return err
	}
	if c.WantsNames() && !dest.IsRemote() {
		fabric.LearnLIDs(ctx, []decode.LID{dest.LID})
	}
	p := pinger{Call: c, client: fabric.Client, dest: dest, stats: pingStats{from: local, to: dest.LID}}
	return p.run(ctx)
}

func whyNotActive(port umad.Port) string {
	switch {
	case port.Ethernet:
		return "an Ethernet port, with no LID"
	case port.State == umad.PortDown:
		return "down (" + port.PhysicalState + ")"
	}
	return "in " + port.State.String() + ", waiting for a subnet manager"
}

func pingAttribute() *decode.Attribute { return decode.MustAttribute(decode.ClassPing, "Ping") }

type pinger struct {
	*Call
	client *umad.Client
	dest   query.Dest
	stats  pingStats
	// silence is why the latest pings went unanswered, and is zero after an answer.
	silence silence
}

func (p *pinger) run(ctx context.Context) error {
	err := p.show(render.Note(func(out *render.Printer) {
		to := "LID " + out.LID(p.dest.LID)
		if p.dest.IsRemote() {
			to = p.dest.String() + " through the router at " + to
		}
		out.Linef("Pinging %s from %s (LID %d)", to, p.stats.from.Name(), p.stats.from.LID)
	}))
	for next := time.Now(); err == nil && (!p.Given("count") || p.stats.sent < p.Int("count")); {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(time.Until(next)):
			next = time.Now().Add(p.Duration("interval"))
			err = p.pingOnce(ctx)
		}
	}
	// Ctrl-C is how a ping with no count ends.
	if errors.Is(err, context.Canceled) && p.stats.sent > 0 && !p.Given("count") {
		err = nil
	}
	if p.stats.sent > 0 && !IsClosedPipe(err) {
		err = errors.Join(err, p.Emit(p.stats))
	}
	switch lost := p.stats.sent - p.stats.received; {
	case err != nil || lost == 0:
		return err
	case p.stats.received == 0:
		return fmt.Errorf("ping from %s to %s: %s\n%s", p.stats.from.Name(), p.dest, p.silence.cause, p.silence.advice)
	default:
		return fmt.Errorf("%d of %d pings were lost: `trace self %d` shows the links on the way, and `errors` their counters", lost, p.stats.sent, p.dest.LID)
	}
}

func (p *pinger) show(item render.Item) error {
	if err := p.Emit(item); err != nil {
		return err
	}
	return p.Flush()
}

// pingOnce fails only if pinging cannot go on.
func (p *pinger) pingOnce(ctx context.Context) error {
	attribute := pingAttribute()
	request := p.dest.Request(attribute.NewMAD(decode.MethodGet, 0))
	request.Once = true
	response, err := p.client.Do(ctx, request)
	item := pingItem{sequence: p.stats.sent + 1, lid: p.dest.LID}
	switch {
	case err == nil:
		// ibping adds a domain, even where the host has none.
		item.host = strings.TrimSuffix(attribute.View(response.MAD).Get(attribute.MustField("Host")).Text(), ".(none)")
		item.roundTrip = response.Latency
		p.silence = silence{}
		p.stats.add(response.Latency)
	case query.StatusOf(err) != 0:
		p.silence = refusal(query.StatusOf(err))
	case !errors.Is(err, umad.ErrTimeout):
		return err
	case p.stats.received > 0: // A server was there, so a probe would prove little.
		p.silence = silence{kind: "lost", cause: "lost"}
	case p.silence.kind == "":
		p.silence = p.diagnose(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	p.stats.sent++
	p.stats.silence, item.silence = p.silence, p.silence
	if p.On("quiet") {
		return nil
	}
	return p.show(item)
}

// silence is why a ping got no answer: a word for programs, and a cause and a next step for people.
type silence struct{ kind, cause, advice string }

var unserved = silence{
	"not_served", "the port is alive, but nobody serves ping",
	"Run `madsh ping --serve` on that host. `ibping -S` listens on one port only, which -C and -P choose.",
}

// refusal explains a status. Linux answers for a class that no program has claimed.
func refusal(status decode.Status) silence {
	if status == decode.StatusUnsupportedAttribute || status == decode.StatusUnsupportedMethod {
		return unserved
	}
	return silence{"refused", "the port is alive, but answered: " + status.Words(decode.ClassPing), "Try again, or restart the ping server there."}
}

// diagnose asks the target's own agents, which answer with no server. An SMP
// needs only a route; a performance query also needs what a ping does, active
// links and a shared partition.
func (p *pinger) diagnose(ctx context.Context) silence {
	lid := p.dest.LID
	trace := fmt.Sprintf("`trace self %d`", lid)
	probe := func(class decode.Class, name string) (decode.View, bool) {
		attribute := decode.MustAttribute(class, name)
		view, err := query.Get(ctx, p.client, p.dest, attribute, 0)
		return view, err == nil || query.StatusOf(err) != 0
	}
	reachedByGMP := make(chan bool, 1)
	go func() {
		_, reached := probe(decode.ClassPMA, "ClassPortInfo")
		reachedByGMP <- reached
	}()
	node, nodeErr := query.GetNode(ctx, p.client, p.dest)
	switch alive := <-reachedByGMP; {
	case nodeErr == nil && node.IsSwitch:
		return silence{unserved.kind, "the switch is alive, but a switch does not serve ping", fmt.Sprintf("Ping a host, or ask the switch itself: `smp get NodeInfo %d`.", lid)}
	case alive:
		return unserved
	case p.dest.IsRemote():
		return silence{"no_route", "nothing answers from the other subnet", trace + " shows the route as far as the router."}
	case nodeErr == nil:
		info, _ := probe(decode.ClassSMP, "PortInfo")
		if info.Layout() != nil {
			if state := umad.PortState(info.Uint(info.Layout().MustField("PortState"))); state != umad.PortActive {
				return silence{"not_active", "the port is alive, but in " + state.String(), "No subnet manager has made it active: `sm` lists them, and `doctor` such ports."}
			}
		}
		return silence{"blocked", "the port is alive, but only SMPs reach it", fmt.Sprintf("The ports may share no partition (`path self %d`), or a link between them may not be active (%s).", lid, trace)}
	}
	nodeRecord := decode.MustAttribute(decode.ClassSA, "NodeRecord")
	if found, err := query.NewSA(nodeRecord, decode.MethodGet).Where(nodeRecord.MustField("LID"), uint64(lid)).Do(ctx, p.client); err == nil && found.Len() == 0 {
		return silence{"no_route", "no route: the SA knows no such LID", "Check the LID with `ports` on that host, or `sa table NodeRecord` here."}
	}
	return silence{"no_route", "no route: not even an SMP is answered", trace + " shows where the route ends, or whether the node itself is dead."}
}

type pingItem struct {
	sequence  int
	lid       decode.LID
	host      string
	roundTrip time.Duration
	silence   silence
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func timeIf(known bool, d time.Duration) render.Value {
	if !known {
		return render.Null{}
	}
	return render.Float(milliseconds(d))
}

func (i pingItem) Data() render.Object {
	return render.Object{
		render.Key("seq", render.Int(i.sequence)), render.Key("lid", render.Int(i.lid)), render.Key("host", render.Optional(i.host)),
		render.Key("rtt_ms", timeIf(i.silence.kind == "", i.roundTrip)), render.Key("error", render.Optional(i.silence.kind)),
	}
}

func (i pingItem) Text(p *render.Printer) {
	if i.silence.kind != "" {
		p.Line(render.Plainf("%d: ", i.sequence), render.Plain(i.silence.cause).As(render.Warning))
		return
	}
	p.Linef("%d: answer from %s in %.3f ms", i.sequence, i.host, milliseconds(i.roundTrip))
}

type pingStats struct {
	from               umad.Port
	to                 decode.LID
	sent, received     int
	least, most, total time.Duration
	silence            silence
}

func (s *pingStats) add(roundTrip time.Duration) {
	if s.received == 0 {
		s.least = roundTrip
	}
	s.least = min(s.least, roundTrip)
	s.most = max(s.most, roundTrip)
	s.total = s.total + roundTrip
	s.received++
}

func (s pingStats) mean() time.Duration { return s.total / time.Duration(max(s.received, 1)) }

func (s pingStats) lossPercent() float64 { return 100 * float64(s.sent-s.received) / float64(s.sent) }

func (s pingStats) Data() render.Object {
	answered := s.received > 0
	return render.Object{
		render.Key("from", render.String(s.from.Name())), render.Key("from_lid", render.Int(s.from.LID)), render.Key("lid", render.Int(s.to)),
		render.Key("sent", render.Int(s.sent)), render.Key("received", render.Int(s.received)), render.Key("loss_percent", render.Float(s.lossPercent())),
		render.Key("min_ms", timeIf(answered, s.least)), render.Key("avg_ms", timeIf(answered, s.mean())), render.Key("max_ms", timeIf(answered, s.most)),
		render.Key("error", render.Optional(s.silence.kind)),
	}
}

func (s pingStats) Text(p *render.Printer) {
	line := fmt.Sprintf("%d sent, %d answered, %.3g%% lost", s.sent, s.received, s.lossPercent())
	if s.received > 0 {
		line += fmt.Sprintf("; min/avg/max %.3f/%.3f/%.3f ms", milliseconds(s.least), milliseconds(s.mean()), milliseconds(s.most))
	}
	p.Linef("%s", line)
}
