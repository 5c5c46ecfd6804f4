package shell

import (
	"strings"
	"testing"
)

var redirectCommands = []*Command{
	{Name: "links", Flags: []Flag{
		{Name: "filter", Short: "Y", Kind: Filter}, {Name: "count", Short: "c", Kind: Number},
	}},
	{Name: "sa table", Args: []Arg{{Name: "ATTR"}}, Terms: "..."},
	{Name: "path", Args: []Arg{{Name: "FROM"}, {Name: "TO", Optional: true}}, Terms: "..."},
	{Name: "watch", Args: []Arg{{Name: "TIME"}, {Name: "COMMAND", Repeated: true}}, Verbatim: true},
}

func TestCutRedirection(t *testing.T) {
	// Each line has its operator, if any, between « and ».
	for _, marked := range []string{
		`links «|» grep "a' > b`, `links«|»wc`, `links -c 5«|»head`, `links «>» out`, `links «>>»out`,
		`«!»vi a | b`,
		`links -Y a||b`, `links -Y a|b`, `links -Ya|b`, `links --filter=a>1`, `links -Y 'a > 1 || b | c'`,
		`links -Y 'a > 1'«|»wc`, `links -Y 'a' «>» out`, `links -Y a «|» wc`, `links -Y a «>» a.txt`,
		`links -Y a>1 «>» out`,
		`links # > out | wc`, `links a\|b \> c`, `links «>» ./1024`, `links «>» 2026.csv`, `links «>» "a b" # c`,
		`sa table PR MTU>1024`, `sa table PR MTU > 1024`, `sa table PR MTU >1024`, `sa table PR MTU> 1024`,
		`sa table PR MTU >= 1024`, `sa table PR DLID > x`, `sa table PR Name=a|b`, `sa table PR «>» out`,
		`sa table PR MTU > 1024 «>» out`, `sa table PR MTU > 1024 «|» wc`, `madsh --json sa table PR MTU > 1024`,
		`path a Rate > EDR`, `path a b «>» out`, `watch 2s sa table PR MTU > 1024`, `watch 2s links «|» wc`,
		`path $(a | b > c) «|» wc $(x)`, `path $(f(")|")) «>» out`, `path "$(f("|"))"`, `path $(a | b`,
	} {
		var want redirection
		var rest string
		want.Command, rest, _ = strings.Cut(marked, "«")
		want.Operator, want.Rest, _ = strings.Cut(rest, "»")
		got, err := cutRedirection(redirectCommands, want.Command+want.Operator+want.Rest)
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v", marked, got, err)
		}
	}
}

func TestDoubtfulRedirectionsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		`links -Y MTU > 1024`: "comparison", `links -Y a.SLID > a.DLID`: "comparison", `links MTU > 1024`: "comparison",
		`links -Y a >> 4`: "comparison", `path a b > 0x10`: "comparison", `watch 1 links -Y a > b`: "comparison",
		`links -Y a==1 && b > c`: "comparison", `links >`: "one file", `links > a b`: "one file",
		`links > a | wc`: "one file", `links > $p.Name`: "expands nothing", `links >&2`: "expands nothing",
		`links > ~root/a`: "expands nothing", `links |`: "must follow", `!`: "must follow", `| wc`: "must come before",
		"links -Y " + strings.Repeat("a|", 99): "limit",
	} {
		_, err := cutRedirection(redirectCommands, line)
		if StatusOf(err) != StatusRefused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func FuzzCutRedirection(f *testing.F) {
	for _, seed := range []string{
		`links -Y a||b | wc`, `sa table PR MTU > 1 >> "a b"`, `path $(a|")") \| “>” # |`, `!a`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		r, err := cutRedirection(redirectCommands, line)
		if err != nil || r.Operator == "!" {
			return
		}
		if r.Command+r.Operator+r.Rest != line {
			t.Fatalf("the parts %q are not the line", r)
		}
		if again, err := cutRedirection(redirectCommands, r.Command); again.Operator != "" || err != nil {
			t.Fatalf("the command of %q has another operator: %q, %v", r, again, err)
		}
		if _, open := tokenize(r.Command); r.Operator != "" && open != 0 && !strings.Contains(line, "$(") {
			t.Fatalf("cut inside quotes: %q", r)
		}
		quoted := "links '" + strings.ReplaceAll(line, "'", "") + "'"
		if r, _ := cutRedirection(redirectCommands, quoted); r.Operator != "" {
			t.Fatalf("%s has an operator", quoted)
		}
	})
}
