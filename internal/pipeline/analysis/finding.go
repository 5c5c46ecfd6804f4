package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"madsh/decode"
	"madsh/internal/model/names"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/text"
)

const (
	// maxFindings is how many separate findings a kind can have. Any more are merged into one.
	maxFindings = 300
	// keptFrames and keptPeers are how many frames and peers a finding lists.
	keptFrames = 8
	keptPeers  = 3
)

// findingKey is what makes two occurrences the same finding.
type findingKey struct {
	kind kind
	who  *peer
	// at is the model's port, for a finding that is about a port and not an address.
	at    *site
	about topic
	// a and b are further values that distinguish findings of one kind, such as a status or a trap number.
	a, b uint64
}

// describer returns the text of a finding. It runs when the finding is reported, so it sees the final counts.
type describer func(*Explain, *finding) (summary, cause string)

// finding is one fault, however often it occurred.
type finding struct {
	findingKey
	describe describer
	// sample is the first occurrence.
	sample *transaction
	incident
	requesters, responders peerSample
	// amount and total are the kind's own measures, such as the worst delay.
	amount, total uint64
	// isBelowThreshold is true until a finding has passed its kind's threshold.
	isBelowThreshold bool
	// reported is the count at which a live view last emitted it.
	reported int
	// unclaimed has the last link state traps that no change of a link explains, and dropped the SMP behind a trap.
	unclaimed []int
	dropped   *droppedSMP
}

// peerSample keeps the first few distinct peers that were added.
type peerSample struct {
	first   []*peer
	hasMore bool
}

func (s *peerSample) add(p *peer) {
	switch {
	case slices.Contains(s.first, p):
	case len(s.first) < keptPeers:
		s.first = append(s.first, p)
	default:
		s.hasMore = true
	}
}

func (s *peerSample) inSentence(directory *names.Directory) string {
	parts := text.Each(s.first, func(p *peer) string { return p.inSentence(directory) })
	if s.hasMore {
		parts = append(parts, "others")
	}
	return text.And(parts...)
}

// record counts an occurrence, which the given frame shows.
func (v *Explain) record(key findingKey, describe describer, t *transaction, frame int) *finding {
	f := v.findings[key]
	if f == nil && v.perKind[key.kind] >= maxFindings {
		key = findingKey{kind: key.kind, who: v.peers.others}
		describe = describeOverflow
		f = v.findings[key]
	}
	if f == nil {
		f = &finding{findingKey: key, describe: describe, sample: sampleOf(t)}
		v.findings[key] = f
		v.perKind[key.kind]++
	}
	f.add(frame)
	f.requesters.add(t.requester)
	f.responders.add(t.responder)
	if v.Live && f.reported == 0 {
		v.fresh = append(v.fresh, f)
	}
	return f
}

// sampleOf copies a transaction, with no more than the start of a long message.
func sampleOf(t *transaction) *transaction {
	sample := t.clone()
	for _, f := range []*frame.Frame{sample.request, sample.response} {
		if len(f.Message) > decode.Size {
			f.Message = f.Message[:decode.Size]
			*f = *cloneFrame(f) // frees the rest
		}
	}
	return sample
}

func describeOverflow(_ *Explain, f *finding) (summary, cause string) {
	return fmt.Sprintf("%s of this kind, beyond the first %d findings",
			render.Count(f.count, "more occurrence"), maxFindings),
		"something that the whole fabric shares; -Y narrows the capture to a part of it"
}

// report is a finding in words.
type report struct {
	reportKey
	occurrences
	summary, cause string
	// causeFrames show the cause.
	causeFrames   []int
	symptoms      []string
	symptomFrames []int
	// weight puts the findings of a kind in order.
	weight        int
	address, name string
	isSelected    bool
}

// cite names the frames that show a cause, and keeps them for the report that is being worded.
func (v *Explain) cite(frames ...int) string {
	frames = slices.Compact(slices.Sorted(slices.Values(frames)))
	v.cited = append(v.cited, frames...)
	return plural(len(frames), "frame ", "frames ") + text.And(text.Each(frames, strconv.Itoa)...)
}

func (v *Explain) newReport(k kind, i *incident, summary, cause string) report {
	r := report{
		reportKey: reportKey{kind: k}, summary: summary, cause: cause,
		symptoms: i.symptomsInWords(), symptomFrames: i.symptomFrames(), weight: i.count,
		causeFrames: slices.Compact(slices.Sorted(slices.Values(v.cited))), isSelected: i.isSelected,
	}
	r.merge(i.occurrences)
	v.cited = nil
	return r
}

func (v *Explain) report(f *finding) report {
	f.reported = f.count
	// The LIDs in a finding's words are those of its subnet, and of its time.
	own := v.Names
	if f.sample != nil && f.sample.first().Names != nil {
		v.Names = f.sample.first().Names.AsOf(f.sample.first().NamesVersion)
	}
	summary, cause := f.describe(v, f)
	v.Names = own
	if f.at != nil {
		return v.reportAt(f.kind, f.at, &f.incident, summary, cause)
	}
	r := v.newReport(f.kind, &f.incident, summary, cause)
	if f.who == v.peers.others {
		r.weight = 0
	}
	if f.who != nil {
		r.address = f.who.address()
		r.name = f.who.name(v.Names)
	}
	return r
}

func (r report) Data() render.Object {
	return render.Object{
		key("kind", render.String(r.kind.String())), key("summary", render.String(r.summary)),
		key("cause", render.String(r.cause)),
		key("count", render.Int(r.count)), key("frames", render.Ints(r.frames)), key("last_frame", render.Int(r.last)),
		key("peer", render.Optional(r.address)), key("name", render.Optional(r.name)),
		key("cause_frames", render.Ints(r.causeFrames)), key("symptoms", render.Strings(r.symptoms)),
	}
}

func (r report) Text(p *render.Printer) {
	p.Gap()
	p.Line(render.Plain(r.kind.String()).As(render.Bad), render.Plain(": "), render.Plain(r.summary).As(render.Strong))
	p.Linef("  %s", r.where())
	printWrapped(p, "cause", r.cause)
	printWrapped(p, "symptoms", strings.Join(r.symptoms, "; "))
}

// printWrapped prints a labelled paragraph, unless it is empty.
func printWrapped(p *render.Printer, label, text string) {
	const maxWidth = 100
	if text == "" {
		return
	}
	width := min(cmp.Or(p.Width, maxWidth), maxWidth)
	line := "  " + label + ":"
	for _, word := range splitOutsideCommands(text) {
		if len(line)+1+len(word) > width {
			p.Linef("%s", line)
			line = "   "
		}
		line += " " + word
	}
	p.Linef("%s", line)
}

// splitOutsideCommands cuts text into words, but keeps a `command to type` on one line.
func splitOutsideCommands(text string) []string {
	isCommand := false
	return strings.FieldsFunc(text, func(r rune) bool {
		isCommand = isCommand != (r == '`')
		return r == ' ' && !isCommand
	})
}

// times is how often something happened, for the end of a sentence, or "" for once.
func times(count int) string {
	switch count {
	case 1:
		return ""
	case 2:
		return ", twice"
	}
	return ", " + render.Grouped(count) + " times"
}

// target is how a command would name a peer.
func target(p *peer) string {
	if p.label != "" && !strings.HasPrefix(p.label, "dr:") {
		return "TARGET"
	}
	return p.address()
}

// field returns the value of a field in a frame, if the field is present.
func field(f *frame.Frame, name string) (decode.Value, bool) {
	if f.Attribute == nil || f.Message == nil {
		return decode.Value{}, false
	}
	view := f.Attribute.RawView(f.Message)
	if row := presentField(&view, view.Fields(), name); row != nil {
		return view.Get(row), true
	}
	return decode.Value{}, false
}

// presentField finds a leaf in the variant that is in use, since several may have one name.
func presentField(view *decode.View, rows []*decode.Field, name string) *decode.Field {
	for _, row := range rows {
		if member := presentField(view, row.Members(), name); member != nil {
			return member
		}
		if row.Name() == name && row.Members() == nil && view.Get(row).State() == decode.Present {
			return row
		}
	}
	return nil
}

// fieldNumber returns a field's wire value, or 0.
func fieldNumber(f *frame.Frame, name string) uint64 {
	if value, ok := field(f, name); ok {
		return value.Wire()
	}
	return 0
}

// fieldText returns a field in words, or "?".
func fieldText(f *frame.Frame, name string) string {
	if value, ok := field(f, name); ok {
		return value.String()
	}
	return "?"
}

func (v *Explain) lidInSentence(lid decode.LID) string {
	return "LID " + withName(lid.String(), v.Names.LID(lid))
}

// about is a request's content in brackets, or "".
func (v *Explain) about(f *frame.Frame) string {
	if f.Number == 0 {
		return ""
	}
	return withName("", f.Details(v.words))
}

// likewise counts the occurrences after the one that a summary tells of, or is "".
func likewise(count int) string {
	return plural(count, "", "; likewise "+render.Grouped(count-1)+" more")
}
