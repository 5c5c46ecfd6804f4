package query

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Literal returns the text for one target that is never taken for a list, a pattern or a file, as a
// name from the fabric must not be. It writes their punctuation as \xNN, and leaves an address as it is.
func Literal(target string) string { return escape(target, `\*?[],@`+"\n") }

// Literals returns the text for a list of such targets, which may be LIDs and routes too.
func Literals(targets []string) string {
	var lines strings.Builder
	for _, target := range targets {
		lines.WriteString(escape(target, `\*?[],@; `+"\t\n") + "\n")
	}
	return lines.String()
}

func escape(target, special string) string {
	if IsAddress(target) && !strings.Contains(target, "\n") {
		return target
	}
	var escaped strings.Builder
	for _, c := range []byte(target) {
		if strings.IndexByte(special, c) >= 0 {
			fmt.Fprintf(&escaped, `\x%02x`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

type resolvedKey struct{ text string }

// Resolved returns a context in which some text means a destination that has been found already,
// so that code written for one target can serve each of a list without looking it up again.
func Resolved(ctx context.Context, text string, d Dest) context.Context {
	return context.WithValue(ctx, resolvedKey{text}, d)
}

// Word returns the destination as a user would type it.
func (d Dest) Word() string {
	switch {
	case d.IsRemote():
		return d.GID.String()
	case d.LID != 0:
		return strconv.Itoa(int(d.LID))
	}
	return "dr:" + d.Route.String()
}
