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
class's), oui= (classes 0x30 to 0x4f), mask= (the SA's component mask), sl= and qp=.
Every method but Get and the SA's table reads counts as a write.`,
		Examples: []string{
			"mad 24 class=1 method=1 attr=0x11", "mad 2 class=PMA method=Get attr=PortCounters data=0004",
		},
		Args:      []shell.Arg{{Name: "TARGET", Kind: shell.Target}},
		Terms:     "class=N method=N attr=N [mod=N] [data=HEX]",
		MoreTerms: func(*decode.Attribute) []string { return request.MADTerms },
		Flags:     shell.Flags(resendFlag, answerHexFlag), Returns: shell.One, Run: runMAD,
	}}
}

// BuildMAD makes a request from the terms that the mad command takes.
func BuildMAD(ctx context.Context, s *shell.Session, terms []shell.Term) (umad.Request, error) {
	return builder(s).MAD(ctx, terms, func(class decode.Class, word string) (*decode.Attribute, error) {
		if id, err := text.ParseUint(word); err == nil {
			return s.Catalog.ByID(class, decode.AttrID(id)), nil
		}
		return s.Attribute(class, word)
	})
}

func runMAD(ctx context.Context, c *shell.Call) error {
	req, err := BuildMAD(ctx, c.Session, c.Terms)
	if err != nil {
		return err
	}
	req.Resend = resendFlag.Get(c)
	resp, err := SendMAD(ctx, c.Session, c.Args[0], req)
	if err == nil && resp.MAD == nil {
		c.Notice("sent; a %s takes no answer", req.MAD.Method())
	}
	if resp.MAD == nil {
		return err
	}
	return errors.Join(c.Emit(madWithHex(c, resp.MAD)), err)
}

// SendMAD sends a request to a target. An SMP is routed as the target asks.
func SendMAD(ctx context.Context, s *shell.Session, target string, req umad.Request) (umad.Response, error) {
	if umad.IsWrite(req.MAD) {
		ctx = query.ForWrite(ctx)
	}
	fabric, dest, err := s.ReachAgent(ctx, target, req.MAD.Class())
	if err != nil {
		return umad.Response{}, err
	}
	if req, err = request.Address(req, dest); err != nil {
		return umad.Response{}, err
	}
	return fabric.Client.Do(ctx, req)
}
