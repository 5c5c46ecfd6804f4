package commands

import (
	"context"
	"fmt"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/pipeline/sniff"
	"madsh/internal/shell"
	"madsh/internal/transport/ibsim"
)

var (
	interfaceFlag = shell.TextFlag{
		Name: "interface", Short: "i", Value: "INTERFACE",
		Help: "capture RoCE MADs from this Ethernet interface, or from any",
	}
	tapFlag = shell.TextFlag{
		Name: "tap", Value: "SOCKNAME",
		Help: "offer the simulated fabric under this ibsim socket name, and show its clients' MADs",
	}
	smpFlag   = shell.SwitchFlag{Name: "smp", Help: "subnet management MADs only"}
	gmpFlag   = shell.SwitchFlag{Name: "gmp", Help: "all but subnet management MADs"}
	classFlag = shell.TextFlag{
		Name: "class", Value: "CLASS,...", Help: "these management classes only, by name (SA, CM) or number",
	}
	sniffAttrFlag = shell.TextFlag{
		Name: "attr", Value: "ATTR,...", Help: "these attributes only, by name (PathRecord) or number",
	}
	headersOnlyFlag = shell.SwitchFlag{
		Name: "headers-only",
		Help: "use the kernel's trace events, which end at the MAD's header, instead of eBPF",
	}
)

// sourceFlags say what to listen to, and for how long.
var sourceFlags = shell.Flags(interfaceFlag, tapFlag, smpFlag, gmpFlag, classFlag, sniffAttrFlag, headersOnlyFlag,
	durationFlag)

func openSniff(ctx context.Context, c *shell.Call) (*selection, *sniff.Sniff, error) {
	p, err := newPipeline(c)
	if err != nil {
		return nil, nil, err
	}
	findNodes(ctx, c, p)
	wanted := sniff.Selection{
		SMP: smpFlag.Get(c), GMP: gmpFlag.Get(c), Classes: classFlag.List(c), Attributes: sniffAttrFlag.List(c),
	}
	options, exact, err := wanted.Resolve(c.Catalog)
	if err != nil {
		return nil, nil, shell.Usagef("%w", err)
	}
	if exact != nil {
		narrow(p, func(f *capture.Frame) bool { return exact(f.MAD) })
	}
	options.Adapter = c.Options.Adapter
	options.Port = c.Options.Port
	options.HeadersOnly = headersOnlyFlag.Get(c)
	source, err := openLive(ctx, c, options)
	if err != nil {
		return nil, nil, err
	}
	return p, sniff.New(p.Pipeline, source), nil
}

func openLive(ctx context.Context, c *shell.Call, options capture.LiveOptions) (capture.LiveSource, error) {
	for _, flag := range impairmentFlags {
		if flag.Given(c) && !tapFlag.Given(c) {
			return nil, shell.Usagef("--%s acts on a tap's clients, so it needs --tap", flag.Name)
		}
	}
	source, err := sniff.ChooseSource(c.Options.Fabric, interfaceFlag.Given(c), tapFlag.Given(c),
		options.HeadersOnly)
	if err != nil {
		return nil, shell.Usagef("%w", err)
	}
	switch source {
	case sniff.Interface:
		if !c.InShell && (options.Adapter != "" || options.Port != 0) {
			return nil,
				shell.Usagef("-C and -P choose an adapter's port, and -i an Ethernet interface: " +
					"give one or the other")
		}
		return capture.OpenInterface(interfaceFlag.Get(c), options)
	case sniff.Tap:
		return openTap(ctx, c, tapFlag.Get(c), options)
	case sniff.Demo:
		return openDemoTraffic(ctx, c, options)
	default:
		return capture.OpenKernel(options)
	}
}

func openTap(ctx context.Context, c *shell.Call, name string, options capture.LiveOptions) (capture.LiveSource, error) {
	behind := "the " + c.Options.Fabric + " fabric"
	if c.Options.Fabric == "sim" {
		behind = fmt.Sprintf("ibsim on %q", ibsim.SocketName(c.Options.Source))
	}
	start := func(observe func(decode.Packet)) (sniff.Server, error) { return startServer(ctx, c, name, observe) }
	notice := fmt.Sprintf("listening on socket %q, in front of %s", name, behind)
	return sniff.OpenTap(options, start, notice, clientHint(name))
}

func openDemoTraffic(ctx context.Context, c *shell.Call, options capture.LiveOptions) (capture.LiveSource, error) {
	fabric, err := c.Open(ctx)
	if err != nil {
		return nil, err
	}
	host, err := fabric.Demo.Attach(c.Options.Adapter, c.Options.Port)
	if err != nil {
		return nil, err
	}
	notice := "listening to " + host.Port().Name() +
		" of the demo fabric, where an application connects once a second"
	source, err := sniff.OpenDemo(options, host, notice)
	isShown := c.Command.Returns == shell.Stream || c.Command.Name == "browse"
	if err == nil && wantsNames(c) && isShown {
		_, _ = fabric.EndPorts(ctx) // without names the LIDs still show
	}
	return source, err
}
