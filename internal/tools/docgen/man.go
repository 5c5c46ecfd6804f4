package main

import (
	"bytes"
	"fmt"
	"strings"

	"madsh/internal/shell"
	"madsh/internal/shell/commands"
)

// roff escapes text, so that no line of it is taken for a request.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text)
}

func manPage() []byte {
	var page bytes.Buffer
	page.WriteString(`.TH MADSH 1
.SH NAME
madsh \- query, sniff and decode InfiniBand management datagrams
.SH SYNOPSIS
.B madsh
[\fIOPTIONS\fR] [\fICOMMAND\fR [\fIARGS\fR]]
.SH DESCRIPTION
With no command, madsh is a shell; from a pipe, it runs one command a line.
Nothing changes a fabric without \fB\-\-allow\-write\fR, or a yes at the terminal.
Try \fBmadsh \-\-demo\fR, which needs no adapter.
.SH OPTIONS
`)
	flags := func(flags []shell.Flag) {
		for _, flag := range flags {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", roff(flag.Spelling()), roff(flag.Description()))
		}
	}
	verbatim := func(text string) {
		if text != "" {
			fmt.Fprintf(&page, ".PP\n.nf\n%s\n.fi\n", roff(text))
		}
	}
	flags(shell.SessionFlags())
	for _, group := range shell.Groups {
		for i, c := range inGroup(group) {
			if i == 0 {
				fmt.Fprintf(&page, ".SH %s\n", strings.ToUpper(string(group)))
			}
			fmt.Fprintf(&page, ".SS %s\n%s\n", roff(c.Usage()), roff(c.Summary))
			verbatim(c.Help)
			flags(c.Flags)
			verbatim(strings.Join(examples(c), "\n"))
		}
	}
	for _, topic := range commands.ManualTopics() {
		fmt.Fprintf(&page, ".SH %s\n", topic[0])
		verbatim(topic[1])
	}
	page.WriteString(".SH SEE ALSO\nThe manual in /usr/share/doc/madsh, and \\fBmadsh help\\fR.\n")
	return page.Bytes()
}
