package render

import "strings"

// Note is an item that only people see, such as a title, a total or a help
// page. JSON, CSV and scripts leave it out.
type Note func(*Printer)

// Data returns nil.
func (Note) Data() Object { return nil }

// Text prints the note.
func (n Note) Text(p *Printer) { n(p) }

// IsNote reports whether an item is a [Note], with or without facts or a link.
func IsNote(item Item) bool {
	switch item.(type) {
	case Note, dataNote, linkedNote:
		return true
	}
	return false
}

// With attaches the facts that a note states, for a note whose facts no row carries.
// JSON output writes them to standard error as {"note": "the text", ...}.
func (n Note) With(facts ...Member) Item {
	if len(facts) == 0 {
		return n
	}
	return dataNote{n, facts}
}

type dataNote struct {
	Note
	facts Object
}

func (n dataNote) json() string {
	text := Key("note", String(strings.TrimSpace(TextOf(n, nil))))
	return string(append(Object{text}, n.facts...).appendJSON(nil))
}
