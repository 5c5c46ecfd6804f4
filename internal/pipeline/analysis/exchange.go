package analysis

import (
	"strconv"

	"madsh/decode"
	"madsh/internal/render"
)

// exchange is a transaction as a result.
type exchange struct {
	*transaction
	view *Transactions
}

// outcomeWords has each outcome's name in JSON. A request that has no answer gets a remark in text.
var outcomeWords = [...]struct {
	name, remark string
	style        render.Style
}{
	answered:   {name: "answered"},
	late:       {name: "late answer"},
	oneWay:     {name: "one way"},
	unanswered: {"unanswered", "no answer", render.Bad},
	cutOff:     {"cut off", "no answer before the capture ends", render.Normal},
	notJudged:  {"not judged", "not judged", render.Warning},
	unasked:    {"no request", "its request is not in the capture", render.Normal},
}

func (e exchange) Data() render.Object {
	first := e.first()
	words := e.view.words
	how := outcomeWords[e.outcome].name
	if e.isRefused() {
		how = "refused"
	}
	var status, failure, question, answer, count render.Value
	if e.request.Number != 0 {
		question = render.String(e.request.Details(words))
	}
	if e.response.Number != 0 {
		status = render.Uint(e.status())
		answer = render.String(e.response.Details(words))
	}
	if e.response.Err != nil {
		failure = render.String(e.response.Err.Error())
	}
	if e.response.Message.IsTable() {
		_, n := e.response.RecordLines(words, 0)
		count = render.Int(n)
	}
	object := render.Object{
		key("request", frameNumber(e.request.Number)), key("response", frameNumber(e.response.Number)),
		key("time", timestamp(first.Time)),
		key("from", render.String(e.requester.address())), key("from_name", render.Optional(e.requesterName)),
		key("to", render.String(e.responder.address())), key("to_name", render.Optional(e.responderName)),
		key("class", render.String(first.MAD.Class().String())),
		key("method", render.String(first.MAD.Method().String())),
		key("attr", render.String(attributeName(first))), key("mod", render.Uint(first.MAD.Modifier())),
		key("tid", render.Hex(first.MAD.TID())),
		key("outcome", render.String(how)), key("status", status),
		key("latency_us", render.NullUnless(e.hasLatency(), microseconds(e.latency()))),
		key("retries", render.Int(e.retries)),
		key("connection", frameNumber(e.connection)), key("question", question), key("answer", answer),
		key("record_count", count), key("error", failure),
	}
	if e.view.Sink.Format() == render.CSV { // a cell cannot hold a list of records
		return object
	}
	var asked render.Value
	if contents := e.request.Contents(1); len(contents) > 0 {
		asked = contents[0]
	}
	records := render.List{}
	if e.status() == 0 {
		records = e.response.Contents(listedRecords)
	}
	return append(object, key("asked", asked), key("records", records))
}

// Text prints who asked whom, then what was asked and what came back.
func (e exchange) Text(p *render.Printer) {
	first := e.first()
	if style := first.Style; style.Verbose || style.Hex {
		e.frames(p)
		return
	}
	title := []render.Span{
		render.Plain(stamp(first)).As(render.Faint),
		render.Plain(withName(e.requester.address(), e.requesterName) + " -> " +
			withName(e.responder.address(), e.responderName) + "  "),
		render.Plain(subject(first)).As(render.Strong),
	}
	if e.connection != 0 && e.connection != first.Number {
		title = append(title, render.Plainf("  [connection of frame %d]", e.connection).As(render.Faint))
	}
	p.Line(append(title, e.verdict()...)...)
	if question := e.request.Details(p); question != "" {
		p.Line(label("asked"), render.Plain(question))
	}
	if e.response.Number != 0 {
		e.answer(p)
	}
}

func label(text string) render.Span { return render.Plainf("%16s  ", text).As(render.Faint) }

func (e exchange) verdict() []render.Span {
	words := outcomeWords[e.outcome].remark
	style := outcomeWords[e.outcome].style
	switch e.outcome {
	case answered, late:
		words = "answered"
		if e.isRefused() {
			words = "refused"
			style = render.Bad
		}
		if e.outcome == late {
			words += " late,"
		}
		if e.hasLatency() {
			words += " in " + render.Duration(e.latency())
		}
		words += " by frame " + strconv.Itoa(e.response.Number)
	case oneWay:
		return nil
	}
	spans := []render.Span{render.Plain(": "), render.Plain(words).As(style)}
	if e.retries > 0 {
		spans = append(spans, render.Plain(", after "+render.Count(e.retries, "retry")).As(render.Warning))
	}
	return spans
}

func (e exchange) answer(p *render.Printer) {
	f := e.response
	lines, count := f.RecordLines(p, shownRecords)
	if count < 2 {
		details := f.Details(p)
		if f.MAD.Class() == decode.ClassCM || f.MAD.AttrID() != e.first().MAD.AttrID() {
			details = attributeName(f) + ": " + details
		}
		lines = nil
		if details != "" {
			p.Line(label("got"), render.Plain(details))
		}
	} else {
		p.Line(label("got"), render.Plain(render.Count(count, "record")))
	}
	for _, line := range lines {
		p.Line(label(""), render.Plain(line))
	}
	if count > shownRecords {
		more := render.Grouped(count - shownRecords)
		p.Line(label(""), render.Plainf("and %s more; -V shows them all", more).As(render.Faint))
	}
	if f.Err != nil {
		p.Line(label(""), render.Plain(f.Err.Error()).As(render.Warning))
	}
}

// frames prints the request and the response in full.
func (e exchange) frames(p *render.Printer) {
	if e.request.Number != 0 {
		request := *e.request
		request.Frame = request.Clone()
		request.Unanswered = e.outcome == unanswered || e.outcome == cutOff
		request.CutOff = e.outcome == cutOff
		request.NotJudged = e.outcome == notJudged
		request.Text(p)
	}
	if e.response.Number != 0 {
		e.response.Text(p)
	}
}
