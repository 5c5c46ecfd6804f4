package commands

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"madsh/capture"
	"madsh/decode"
	"madsh/internal/fabric/request"
	"madsh/internal/pipeline"
	"madsh/internal/shell"
	"madsh/umad"
)

var (
	sendToFlag = shell.TextFlag{
		Name: "to", Kind: shell.Target, Value: "TARGET", Help: "send it here, and not where it went before",
	}
	asResponseFlag = shell.SwitchFlag{
		Name: "response", Help: "send a response itself, with its TID, and not the request that it answers",
	}
)

func resendCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "resend", Group: shell.Queries, Summary: "send a frame of the buffer again, with changes",
		Help: `It takes the terms of the mad command. The MAD goes to its recorded LID or route, with
a new TID and the session's keys; a recorded key is never sent. A segment stands for
its whole message, and a response for the request that it answers.`,
		Examples:  []string{"!resend 1", "!resend 7 DLID=host-b", "!resend 3 mod=2 --to leaf1"},
		Args:      []shell.Arg{{Name: "FRAME", Kind: shell.Number}},
		Terms:     "[Field=value...] [header.Field=value...]",
		MoreTerms: func(*decode.Attribute) []string { return request.MADTerms[1:] },
		Flags:     shell.Flags(sendToFlag, asResponseFlag, resendFlag, answerHexFlag), Returns: shell.One, Run: runResend,
	}}
}

// bufferedMessage returns a frame of the buffer, or if it is a segment, the frame that completes its message.
func bufferedMessage(s *shell.Session, word string) (*capture.Frame, error) {
	number, err := strconv.Atoi(word)
	if err != nil {
		return nil, shell.Usagef("%q is not a frame's number: `list` shows them", word)
	}
	f, err := pipeline.FindMessage(bufferAround(s, number), s.Catalog, number)
	if f == nil && err == nil {
		return nil, shell.Usagef("the buffer has no frame %d: `list` shows its frames, and `load FILE` fills it", number)
	}
	return f, err
}

// IsBuffered reports whether the buffer's frame of a number holds a MAD.
func IsBuffered(s *shell.Session, number int, m decode.MAD) bool {
	stream := capture.NewStream(bufferAround(s, number), capture.Options{Catalog: s.Catalog})
	defer stream.Close()
	var f capture.Frame
	for stream.Next(&f) == nil {
		if f.Number == number {
			return bytes.Equal(f.MAD, m)
		}
	}
	return false
}

func runResend(ctx context.Context, c *shell.Call) error {
	f, err := bufferedMessage(c.Session, c.Args[0])
	if err != nil {
		return err
	}
	if f.IsResponse() && f.Request != 0 && !asResponseFlag.Get(c) {
		c.Notice("frame %s is a response, so this sends its request, frame %d", c.Args[0], f.Request)
		if f, err = bufferedMessage(c.Session, strconv.Itoa(f.Request)); err != nil {
			return err
		}
	}
	if err := pipeline.CheckWhole(f); err != nil {
		return shell.Usagef("%w", err)
	}
	if f.MAD.IsResponse() && !asResponseFlag.Get(c) {
		return shell.Usagef("frame %d is a response whose request is not in the buffer: "+
			"--response sends the response itself", f.Number)
	}
	recorded := request.Recorded{Packet: f.Packet, Catalog: c.Catalog}
	if f.Message != nil {
		recorded.MAD = f.Message
	}
	options := umad.Options{MKey: c.Options.MKey, CCKey: c.Options.CCKey}
	if c.Options.KeyDir != "" {
		options = umad.Options{} // a flag's key in the payload would replace the port's own
	}
	draft, err := builder(c.Session).Again(ctx, recorded, options, c.Terms, attributeFinder(c.Session))
	if err != nil {
		return fmt.Errorf("frame %d: %w", f.Number, err)
	}
	draft.Resend = resendFlag.Get(c)
	var resp umad.Response
	if sendToFlag.Given(c) {
		draft.RouteByTarget()
		resp, err = SendMAD(ctx, c.Session, sendToFlag.Get(c), draft)
	} else {
		resp, err = sendAsRecorded(ctx, c, recorded, draft)
	}
	return emitAnswer(c, draft.MAD, resp, err)
}

func sendAsRecorded(ctx context.Context, c *shell.Call, r request.Recorded, d request.Draft) (umad.Response, error) {
	req, err := d.AddressAsRecorded(r)
	if err != nil {
		return umad.Response{}, fmt.Errorf("frame %s: %w", c.Args[0], err)
	}
	fabric, err := c.Open(ctx)
	if err != nil {
		return umad.Response{}, err
	}
	return fabric.Client.Do(ctx, req)
}
