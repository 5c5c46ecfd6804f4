package script

import (
	"context"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/shell"
	"madsh/internal/shell/commands"
	"madsh/umad"
)

// reportingMatches returns the job's context, in which a target named in part gives a notice.
func (j *job) reportingMatches() context.Context {
	return j.session.ReportingMatches(j.ctx, &shell.Results{Notifier: j.out})
}

// builtinBuildMAD takes the terms of the mad command, the first three also by position.
func builtinBuildMAD(c call) (starlark.Value, error) {
	positions := []string{"class", "method", "attr"}
	if len(c.args) > len(positions) {
		return nil, fmt.Errorf("build_mad takes a class, a method and an attribute, and all else by name")
	}
	var kwargs []starlark.Tuple
	for i, value := range c.args {
		kwargs = append(kwargs, starlark.Tuple{starlark.String(positions[i]), value})
	}
	in, err := invocation(&shell.Command{Terms: "..."}, nil, append(kwargs, c.kwargs...))
	if err != nil {
		return nil, err
	}
	var req request.Draft
	c.waiting(func() { req, err = commands.BuildMAD(c.reportingMatches(), c.session, in.Terms) })
	return starlark.Bytes(req.MAD), err
}

func builtinSendMAD(c call) (starlark.Value, error) {
	var target starlark.Value
	var data starlark.Bytes
	check := true
	resend := false
	var terms []starlark.Tuple
	c.kwargs = slices.DeleteFunc(slices.Clone(c.kwargs), func(pair starlark.Tuple) bool {
		isTerm := !slices.Contains([]starlark.String{"target", "mad", "check", "resend"}, pair[0].(starlark.String))
		if isTerm {
			terms = append(terms, pair)
		}
		return isTerm
	})
	if err := c.unpack("target", &target, "mad", &data, "check?", &check, "resend?", &resend); err != nil {
		return nil, err
	}
	word, err := spell(target, shell.Target, false)
	if err != nil {
		return nil, fmt.Errorf("the target %w", err)
	}
	in, err := invocation(&shell.Command{Terms: "..."}, nil, terms)
	if err != nil {
		return nil, err
	}
	var draft request.Draft
	c.waiting(func() { draft, err = commands.EditMAD(c.reportingMatches(), c.session, decode.MAD(data), in.Terms) })
	if err != nil {
		return nil, err
	}
	draft.Resend = resend
	var resp umad.Response
	c.waiting(func() { resp, err = commands.SendMAD(c.reportingMatches(), c.session, word, draft) })
	var answer starlark.Value = starlark.None
	if resp.MAD != nil {
		answer = c.newObject(commands.Answered(c.session, resp))
	}
	if err != nil {
		return c.failed(err, answer, check)
	}
	return answer, nil
}

func builtinDecodeMAD(c call) (starlark.Value, error) {
	var data starlark.Bytes
	if err := c.unpack("mad", &data); err != nil {
		return nil, err
	}
	if len(data) < decode.HeaderSize {
		return nil, fmt.Errorf("a MAD starts with a header of %d bytes, and this has %d", decode.HeaderSize, len(data))
	}
	return c.newObject(commands.Decoded(c.session, decode.MAD(data))), nil
}
