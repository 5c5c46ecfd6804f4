package commands

import (
	"context"
	"errors"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/fabric/request"
	"madsh/internal/shell"
	"madsh/internal/text"
	"madsh/umad"
)

func madCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "mad", Group: shell.Queries, Summary: "send any MAD at all",
		Help: `class, method and attr are numbers or names. data is hex, and follows the class's
headers; with a known attribute, Field=value works too. Also: version= (the
class's), oui= (classes 0x30 to 0x4f), mask= (the SA's component mask), status=, tid=,
sl= and qp=. header.Field=value sets any field of the headers, such as
header.BaseVersion or header.HopPointer, and is sent as it is. In a class with
RMPP, long data goes in segments.
Every method but Get and the SA's table reads counts as a write. With many
targets, reads go at once, and writes in the order given after one question.`,
		Examples: []string{
			"mad 24 class=1 method=1 attr=0x11", "mad 2 class=PMA method=Get attr=PortCounters data=0004",
		},
		Args:      []shell.Arg{{Name: "TARGET", Kind: shell.Target}},
		Terms:     "class=N method=N attr=N [mod=N] [data=HEX]",
		MoreTerms: func(*decode.Attribute) []string { return request.MADTerms },
		Flags:     shell.Flags(resendFlag, answerHexFlag), Returns: shell.One, Run: runMAD,
	}}
}

func attributeFinder(s *shell.Session) request.FindAttribute {
	return func(class decode.Class, word string) (*decode.Attribute, error) {
		if id, err := text.ParseUint(word); err == nil {
			return s.Catalog.ByID(class, decode.AttrID(id)), nil
		}
		return s.Attribute(class, word)
	}
}

// BuildMAD makes a request from the terms that the mad command takes.
func BuildMAD(ctx context.Context, s *shell.Session, terms []shell.Term) (request.Draft, error) {
	return builder(s).MAD(ctx, terms, attributeFinder(s))
}

// EditMAD makes a request from a message's bytes, changed by terms of the mad command.
func EditMAD(ctx context.Context, s *shell.Session, m decode.MAD, terms []shell.Term) (request.Draft, error) {
	draft, err := request.FromBytes(m)
	if err == nil {
		err = builder(s).Edit(ctx, &draft, s.Catalog.Of(m), terms, attributeFinder(s))
	}
	return draft, err
}

func runMAD(ctx context.Context, c *shell.Call) error {
	draft, err := BuildMAD(ctx, c.Session, c.Terms)
	if err != nil {
		return err
	}
	draft.Resend = resendFlag.Get(c)
	if umad.IsWrite(draft.MAD) {
		ctx = query.ForWrite(ctx)
	}
	ctx, targets, err := findTargets(ctx, c, c.Args[0])
	if err != nil {
		return err
	}
	if targets.IsList {
		return sendToMany(ctx, c, targets, draft)
	}
	resp, err := SendMAD(ctx, c.Session, c.Args[0], draft)
	return emitAnswer(c, draft.MAD, resp, err)
}

func emitAnswer(c *shell.Call, sent decode.MAD, resp umad.Response, err error) error {
	if err == nil && resp.MAD == nil {
		c.Notice("sent; a %s takes no answer", sent.Method())
	}
	if resp.MAD == nil {
		return err
	}
	return errors.Join(c.Emit(madWithHex(c, resp)), err)
}

// SendMAD sends a request to a target. An SMP is routed as the target asks.
func SendMAD(ctx context.Context, s *shell.Session, target string, draft request.Draft) (umad.Response, error) {
	if umad.IsWrite(draft.MAD) {
		ctx = query.ForWrite(ctx)
	}
	fabric, dest, err := s.ReachAgent(ctx, target, draft.MAD.Class())
	if err != nil {
		return umad.Response{}, err
	}
	req, err := draft.Address(dest)
	if err != nil {
		return umad.Response{}, err
	}
	return fabric.Client.Do(ctx, req)
}

// builder returns what makes MADs from the user's terms.
func builder(s *shell.Session) request.Builder {
	return request.Builder{ShowKeys: s.Options.ShowKeys, Open: func(ctx context.Context) (*query.Resolver, error) {
		open, err := s.Open(ctx)
		if err != nil {
			return nil, err
		}
		return open.Resolver, nil
	}}
}
