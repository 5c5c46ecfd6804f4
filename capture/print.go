package capture

import (
	"fmt"
	"strconv"

	"madsh/decode"
	"madsh/internal/text"
)

// These methods take a Frame by value, so that one which is not behind a pointer prints in the same way.

// String sums the frame up on one line: its number, who sent it to whom, and what it carries. Keys are hidden.
func (f Frame) String() string { return f.summary(false) }

func (f *Frame) summary(isFull bool) string {
	line := strconv.Itoa(f.Number) + "  "
	switch {
	case f.isStreamed():
		line += f.Summary(f.Attribute, f.Message, isFull)
	case isFull:
		line += fmt.Sprintf("%+v", f.Packet)
	default:
		line += f.Packet.String()
	}
	if f.Request != 0 && f.Message != nil {
		line += "  [answers " + strconv.Itoa(f.Request) + "]"
	}
	if outcome := f.Outcome(); outcome != Answered {
		line += "  [" + outcome.String() + "]"
	}
	if f.Err != nil {
		line += "  [" + text.Printable(f.Err.Error()) + "]"
	}
	return line
}

// isStreamed is false of a frame that came straight from a source, with its packet alone.
func (f *Frame) isStreamed() bool {
	return f.Attribute != nil || f.Message != nil || f.Transfer != 0 || f.Duplicate || f.Err != nil
}

// Format prints [Frame.String], with the verbs of [decode.MAD.Format].
func (f Frame) Format(state fmt.State, verb rune) {
	if text.IsHexVerb(verb) {
		f.MAD.Format(state, verb)
		return
	}
	text.Format(state, verb, f.summary(state.Flag('+') || state.Flag('#')))
}

// MarshalText returns [Frame.String].
func (f Frame) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// MarshalJSON gives the object that the shell's `decode --json` does, with keys hidden.
func (f Frame) MarshalJSON() ([]byte, error) {
	var o text.Object
	o.Number("frame", uint64(f.Number))
	packet, err := f.packetJSON()
	if err != nil {
		return nil, err
	}
	o.Merge(packet)
	o.Count("request", f.Request)
	if f.Request != 0 && !f.Time.IsZero() {
		o.Float("latency_us", float64(f.Latency)/1e3)
	}
	o.Count("retry_of", f.Retry)
	o.Count("redirected_by", f.Redirect)
	o.Count("same_as", f.SameAs)
	o.Count("transfer", f.Transfer)
	o.Flag("duplicate", f.IsResent())
	o.Flag("unanswered", f.Unanswered && !f.CutOff)
	o.Flag("cut_off", f.CutOff)
	o.Flag("not_judged", f.NotJudged)
	o.Flag("late", f.Late)
	if f.Err != nil && len(f.MAD) >= decode.HeaderSize {
		o.Text("error", f.Err.Error())
	}
	return o.Bytes(), nil
}

func (f *Frame) packetJSON() ([]byte, error) {
	if f.isStreamed() {
		return f.AppendJSON(nil, f.Attribute, f.Message), nil
	}
	return f.Packet.MarshalJSON()
}

// Format implements [fmt.Formatter].
func (o Outcome) Format(f fmt.State, verb rune) { text.FormatNumber(f, verb, o, uint64(o)) }

// MarshalText returns [Outcome.String].
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what [Outcome.String] gives.
func (o *Outcome) UnmarshalText(str []byte) error {
	for outcome := range NotJudged + 1 {
		if text.SameName(outcome.String(), string(str)) {
			*o = outcome
			return nil
		}
	}
	return fmt.Errorf("%q is not an outcome: choose from %v, %v, %v, %v", str, Answered, Unanswered, CutOff, NotJudged)
}
