package browse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"madsh/capture"
	"madsh/internal/pipeline/index"
	"madsh/internal/shell/screen"
	"madsh/internal/text"
)

func (f *frames) jumpKeys() []screen.Binding {
	return []screen.Binding{
		{Keys: "r", Hint: "reply", Help: "to a request's response, or a response's request",
			Do: f.onFrame(f.toPartner)},
		{Keys: "t", Hint: "follow", Help: "follow the transaction: its request, retries and responses",
			Do: f.onFrame(func() error { return f.follow("transaction", f.Index.Transaction) })},
		{Keys: "T", Help: "follow the table: its segments and ACKs",
			Do: f.onFrame(func() error { return f.follow("table", f.Index.Table) })},
		{Keys: "c", Help: "follow the connection, from REQ to DREP",
			Do: f.onFrame(func() error { return f.follow("connection", f.Index.Connection) })},
		{Keys: "e", Hint: "error", Do: func() { f.toError(f.Index.NextError, "later") },
			Help: "to the next error, marked !: a bad status, no answer, a reject or damage; E goes to the one before"},
		{Keys: "E", Do: func() { f.toError(f.Index.PreviousError, "earlier") }},
		{Keys: ":", Help: "go to a frame by its number", Do: func() {
			f.screen.Ask(screen.Input{Label: "frame: ", Accept: f.toNumber})
		}},
	}
}

// toPartner looks for a response in the background, since that may be millions of frames on.
func (f *frames) toPartner() error {
	from := f.shown
	request, isFound, err := f.Index.Request(from)
	if err != nil {
		return err
	}
	if isFound {
		return f.moveTo(request)
	}
	whyNot := f.whyNoPartner()
	f.isFollowing = false
	f.screen.Go(func(context.Context) error {
		response, isFound, err := f.Index.Response(from)
		f.screen.Post(func() {
			switch {
			case f.shown != from:
			case err != nil:
				f.screen.Complain(err)
			case isFound:
				f.screen.Complain(f.moveTo(response))
			default:
				f.screen.Say("%s", whyNot)
			}
		})
		return nil
	})
	return nil
}

func (f *frames) whyNoPartner() string {
	switch outcome := f.current.Outcome(); {
	case f.current.IsResponse():
		return "The capture does not have this response's request."
	case !f.current.IsRequest():
		return "This MAD is neither a request nor a response."
	case outcome == capture.CutOff:
		return "The capture ends before any response to this request."
	case outcome == capture.NotJudged:
		return "This request was not judged: too many were waiting at once."
	case outcome == capture.Unanswered || f.Index.Progress().Done:
		return "The capture has no response to this request."
	}
	return "There is no response to this request so far."
}

func (f *frames) follow(what string, find func(context.Context, int) (*index.Selection, error)) error {
	from := f.shown
	number := f.current.Number
	search := func() (*index.Selection, error) {
		selection, err := find(f.ctx, from)
		if selection == nil && err == nil {
			err = fmt.Errorf("frame %d is part of no %s", number, what)
		}
		return selection, err
	}
	return f.enter(&scope{ix: f.Index, label: fmt.Sprintf("the %s of frame %d", what, number), search: search}, from)
}

func (f *frames) toError(find func(int, *index.Selection) (int, bool), which string) {
	position, isFound := find(f.position(), f.scope.selection)
	switch {
	case isFound:
		f.screen.Complain(f.moveTo(position))
	case f.scope.progress().Done:
		f.screen.Say("The list has no %s error.", which)
	default:
		f.screen.Say("The list has no %s error so far.", which)
	}
}

func (f *frames) toNumber(typed string) error {
	typed = strings.ReplaceAll(strings.TrimSpace(typed), ",", "")
	if typed == "" {
		return nil
	}
	number, err := text.ParseUint(typed)
	if err != nil || number == 0 || number > math.MaxInt {
		return errors.New("give a frame's number, as the list shows it")
	}
	progress := f.Index.Progress()
	position, isFound := f.Index.Position(int(number))
	if position >= progress.Frames {
		last := f.Index.Number(progress.Frames - 1)
		if progress.Done {
			return fmt.Errorf("the last MAD is frame %d", last)
		}
		return fmt.Errorf("the capture has been read up to frame %d so far", last)
	}
	if _, isShown := f.scope.row(position); isShown {
		err = f.enter(f.scope, position)
	} else {
		err = f.moveTo(position)
	}
	if !isFound {
		f.screen.Say("No MAD has the number %d. This is the next.", number)
	}
	return err
}
