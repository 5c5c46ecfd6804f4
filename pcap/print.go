package pcap

import (
	"fmt"

	"madsh/internal/text"
)

// String describes the record without its bytes, which may hold keys.
func (r Record) String() string {
	return fmt.Sprintf("record %d: %d bytes of %s", r.Number, len(r.Data), r.Link)
}

// Format prints [Record.String], whatever the verb.
func (r Record) Format(f fmt.State, verb rune) { text.Format(f, verb, r.String()) }

// MarshalText returns [Record.String]. To store a record, use a [Writer].
func (r Record) MarshalText() ([]byte, error) { return []byte(r.String()), nil }
