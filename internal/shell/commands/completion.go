package commands

import (
	"context"
	"strings"

	"madsh/internal/render"
	"madsh/internal/shell"
)

var (
	lineFlag = shell.TextFlag{Name: "line", Value: "TEXT",
		Help: "for the script: print what could finish this command line"}
	wordFlag = shell.TextFlag{Name: "word", Value: "TEXT",
		Help: "for the script: the end of the line, which the shell will replace"}
)

func completionCommands() []*shell.Command {
	return []*shell.Command{{
		Name: "completion", Group: shell.Shell, Summary: "print the Tab completion script for bash or zsh",
		Help: `The packages install both. Otherwise, put  source <(madsh completion bash)  in
.bashrc. Completion at a system shell opens no fabric.`,
		Examples: []string{"completion bash"},
		Args:     []shell.Arg{{Name: "SHELL", Kind: shell.Word, Choices: []string{"bash", "zsh"}}},
		Flags:    shell.Flags(lineFlag, wordFlag),
		Run:      runCompletion,
	}}
}

var completionScripts = map[string]string{
	"bash": `_madsh() {
    mapfile -t COMPREPLY < <("$1" completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
}
complete -o nospace -F _madsh madsh`,
	"zsh": `#compdef madsh
_madsh() {
    local -a found
    found=(${(f)"$(${words[1]} completion zsh --line="${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" --word="$PREFIX" 2>/dev/null)"})
    compadd -U -Q -S '' -- $found
}
if [[ $funcstack[1] == _madsh ]]; then _madsh; else compdef _madsh madsh; fi`,
}

// shellSpecial is what a system shell would act on, in a name that a node chose for itself.
const shellSpecial = " \t\\\"'`$&|;<>()[]{}*?!#~^"

func runCompletion(ctx context.Context, c *shell.Call) error {
	if !lineFlag.Given(c) {
		return page(completionScripts[c.Args[0]])(c)
	}
	_, line, _ := strings.Cut(strings.TrimLeft(lineFlag.Get(c), " "), " ")
	completion := c.Complete(ctx, line)
	for _, candidate := range completion.Candidates {
		ending, whole := strings.CutSuffix(candidate[len(completion.Typed):], " ")
		if render.Printable(ending) != ending || completion.Quoted && strings.ContainsAny(ending, "\\\"'`$!") {
			continue
		}
		word := wordFlag.Get(c)
		// Where the shell replaces all that was typed, the right case goes in.
		start, ok := strings.CutSuffix(word, completion.Typed)
		if ok && !strings.ContainsAny(completion.Typed, shellSpecial) {
			word = start + candidate[:len(completion.Typed)]
		}
		for _, r := range ending {
			if !completion.Quoted && strings.ContainsRune(shellSpecial, r) {
				word += `\`
			}
			word += string(r)
		}
		if whole && !completion.Quoted {
			word += " "
		}
		err := c.Emit(render.Result{
			Object: render.Object{render.Key("word", render.String(word))},
			Print:  func(p *render.Printer) { p.Line(render.Plain(word)) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}
