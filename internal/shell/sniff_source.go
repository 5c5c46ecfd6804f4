package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/text"
	"madsh/internal/transport/ibsim"
)

// sourceFlags say what to listen to, and for how long.
func sourceFlags() []Flag {
	return []Flag{
		{Name: "interface", Short: "i", Kind: Word, Value: "INTERFACE", Help: "capture RoCE MADs from this Ethernet interface, or from any"},
		{Name: "tap", Kind: Word, Value: "SOCKNAME", Help: "offer the simulated fabric under this ibsim socket name, and show its clients' MADs"},
		{Name: "smp", Help: "subnet management MADs only"},
		{Name: "gmp", Help: "all but subnet management MADs"},
		{Name: "class", Kind: Word, Value: "CLASS,...", Help: "these management classes only, by name (SA, CM) or number"},
		{Name: "attr", Kind: Word, Value: "ATTR,...", Help: "these attributes only, by name (PathRecord) or number"},
		{Name: "headers-only", Help: "use the kernel's trace events, which end at the MAD's header, instead of eBPF"},
		durationFlag,
	}
}

// liveSelection reads the flags that a source tests. A source knows an
// attribute only by its number, which classes share; exact, if not nil, tells them apart.
func (c *Call) liveSelection() (s capture.LiveOptions, exact func(decode.MAD) bool, err error) {
	s = capture.LiveOptions{Adapter: c.Options.Adapter, Port: c.Options.Port, NoSMPs: c.On("gmp"), HeadersOnly: c.On("headers-only")}
	if s.Classes, err = c.wantedClasses(); err != nil {
		return s, nil, err
	}
	allowed := func(class decode.Class) bool {
		return (!s.NoSMPs || !class.IsSMP()) && (len(s.Classes) == 0 || slices.ContainsFunc(s.Classes, func(wanted decode.Class) bool { return sameFamily(wanted, class) }))
	}
	var named []*decode.Attribute
	var numbered []decode.AttrID
	var classes []decode.Class
	for _, word := range c.List("attr") {
		if n, err := parseNumber(word); err == nil && n <= 0xffff {
			numbered = append(numbered, decode.AttrID(n))
			continue
		}
		found, err := c.attributesNamed(word, allowed)
		if err != nil {
			return s, nil, err
		}
		for _, a := range found {
			named, s.Attributes, classes = append(named, a), append(s.Attributes, a.ID()), append(classes, routings(a.Class())...)
		}
	}
	s.Attributes = append(s.Attributes, numbered...)
	if len(named) == 0 {
		return s, nil, nil
	}
	if len(numbered) == 0 && len(s.Classes) == 0 {
		s.Classes = classes
	}
	return s, func(m decode.MAD) bool {
		return slices.Contains(numbered, m.AttrID()) ||
			slices.ContainsFunc(named, func(a *decode.Attribute) bool { return a.ID() == m.AttrID() && sameFamily(a.Class(), m.Class()) })
	}, nil
}

func sameFamily(a, b decode.Class) bool { return a == b || a.IsSMP() && b.IsSMP() }

// routings returns a class, and for the SMP's its directed twin too.
func routings(class decode.Class) []decode.Class {
	if class == decode.ClassSMP {
		return []decode.Class{class, decode.ClassDirectedSMP}
	}
	return []decode.Class{class}
}

func (c *Call) wantedClasses() (classes []decode.Class, _ error) {
	smp := c.On("smp")
	gmp := c.On("gmp")
	if smp && gmp {
		return nil, Usagef("--smp and --gmp leave nothing between them: give neither to see both")
	}
	var names []string
	for class := range 256 {
		names = append(names, decode.Class(class).String())
	}
	for _, word := range c.List("class") {
		var class decode.Class
		if n, err := parseNumber(word); err == nil && n <= 0xff {
			class = decode.Class(n)
			classes = append(classes, class)
		} else if i := slices.IndexFunc(names, func(name string) bool { return text.SameName(name, word) }); i >= 0 {
			class = decode.Class(i)
			classes = append(classes, routings(class)...)
		} else {
			names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "0x") })
			return nil, Usagef("no class is named %q: give a number up to 0xff, or one of %s", word, strings.Join(names, ", "))
		}
		if smp && !class.IsSMP() || gmp && class.IsSMP() {
			return nil, Usagef("--class %s selects nothing that --smp or --gmp lets through", word)
		}
	}
	if smp && len(classes) == 0 {
		return routings(decode.ClassSMP), nil
	}
	return classes, nil
}

// attributesNamed returns the attributes of a name, in all the classes that are allowed.
func (c *Call) attributesNamed(name string, allowed func(decode.Class) bool) (found []*decode.Attribute, _ error) {
	var known []string
	var barred *decode.Attribute
	for _, a := range c.Catalog.Attributes() {
		known = append(known, a.Name())
		switch {
		case !a.IsNamed(name) && !text.SameName(a.Class().String()+"."+a.Name(), name):
		case allowed(a.Class()):
			found = append(found, a)
		default:
			barred = a
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case barred != nil:
		return nil, Usagef("%s is of class %s, which the other flags leave out", barred.Name(), barred.Class())
	}
	return nil, Usagef("no attribute is named %q%s", name, text.Hint(name, known))
}

func (c *Call) openLive(ctx context.Context, selection capture.LiveOptions) (capture.LiveSource, error) {
	fabric := c.Options.Fabric
	tap := c.Given("tap")
	onInterface := c.Given("interface")
	for _, flag := range impairmentFlags {
		if c.Given(flag.Name) && !tap {
			return nil, Usagef("--%s acts on a tap's clients, so it needs --tap", flag.Name)
		}
	}
	switch {
	case tap && onInterface:
		return nil, Usagef("-i and --tap are two sources: choose one")
	case selection.HeadersOnly && (tap || onInterface || fabric != ""):
		return nil, Usagef("--headers-only applies only to the kernel's MADs")
	case onInterface && !c.InShell && (selection.Adapter != "" || selection.Port != 0):
		return nil, Usagef("-C and -P choose an adapter's port, and -i an Ethernet interface: give one or the other")
	case onInterface:
		return capture.OpenInterface(c.Text("interface"), selection)
	case tap && fabric == "":
		return nil, Usagef("--tap stands between ibsim and its clients: start madsh with --sim")
	case tap:
		return c.openTap(selection)
	case fabric == "":
		return capture.OpenKernel(selection)
	case fabric == "demo":
		return c.openDemoTraffic(ctx, selection)
	case fabric == "sim":
		return nil, Usagef("ibsim shows no client another's MADs: use `sniff --tap NAME`, and run the programs to watch with IBSIM_SOCKNAME=NAME")
	}
	return nil, Usagef("a replayed capture has no traffic of its own: `decode FILE` shows it, and `sniff --tap NAME` shows what clients ask of it")
}

func (c *Call) openTap(selection capture.LiveOptions) (capture.LiveSource, error) {
	name := c.Text("tap")
	queue := newPacketQueue(selection)
	server, err := c.startServer(name, queue.add)
	if err != nil {
		return nil, err
	}
	behind := "the " + c.Options.Fabric + " fabric"
	if c.Options.Fabric == "sim" {
		behind = fmt.Sprintf("ibsim on %q", ibsim.SocketName(c.Options.Source))
	}
	queue.stop = server.Close
	queue.notices = []string{fmt.Sprintf("listening on socket %q, in front of %s", name, behind), clientHint(name)}
	go func() {
		<-server.Done()
		_ = queue.Close()
	}()
	return queue, nil
}

// openDemoTraffic plays a connection from the session's port once a second.
func (c *Call) openDemoTraffic(ctx context.Context, selection capture.LiveOptions) (capture.LiveSource, error) {
	fabric, err := c.Open()
	if err != nil {
		return nil, err
	}
	host, err := fabric.Demo.Attach(c.Options.Adapter, c.Options.Port)
	if err != nil {
		return nil, err
	}
	packets, err := host.Traffic(0)
	if err != nil {
		_ = host.Close()
		return nil, err
	}
	if c.WantsNames() && c.Command.Returns == Stream {
		_, _ = fabric.EndPorts(ctx) // without names the LIDs still show
	}
	playing, stop := context.WithCancel(context.Background())
	queue := newPacketQueue(selection)
	queue.stop = func() error { stop(); return host.Close() }
	queue.notices = []string{"listening to " + host.Port().Name() + " of the demo fabric, where an application connects once a second"}
	// The connection is set up at once, so that even the shortest sniff has it.
	began := packets[0].Time
	for len(packets) > 0 && packets[0].Time.Sub(began) < 10*time.Millisecond {
		queue.add(packets[0])
		packets = packets[1:]
	}
	go func() {
		for round := 1; ; round++ {
			for _, p := range packets {
				if !sleepUntil(playing, p.Time) {
					return
				}
				queue.add(p)
			}
			if !sleepUntil(playing, began.Add(time.Second)) {
				return
			}
			// If a Set has cut the host off, it is silent until another mends that.
			began = time.Now()
			packets, _ = host.Traffic(round)
		}
	}()
	return queue, nil
}

// sleepUntil returns false if the context ends first.
func sleepUntil(ctx context.Context, when time.Time) bool {
	select {
	case <-time.After(time.Until(when)):
		return true
	case <-ctx.Done():
		return false
	}
}
