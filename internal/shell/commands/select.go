package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"madsh/internal/fabric"
	"madsh/internal/fabric/query"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/render/frame"
	"madsh/internal/shell"
	"madsh/internal/text"
)

var (
	filterFlag = shell.TextFlag{
		Name: "filter", Short: "Y", Kind: shell.Filter, Value: "FILTER",
		Help: "select the MADs for which this holds, as in 'attr == PathRecord && DLID == 24'; " +
			"see help filters",
	}
	nodeFlag = shell.TextFlag{
		Name: "node", Kind: shell.Target, Value: "TARGETS",
		Help: "select the MADs to or from these nodes, and paths that start or end at them; " +
			"self is the capturing host",
	}
	namesFlag = shell.TextFlag{
		Name: "names", Kind: shell.File, Value: "FILE",
		Help: "take nodes' names from a saved fabric (discover, ibnetdiscover) or a name map",
	}
	fieldsFlag = shell.TextFlag{
		Name: "fields", Kind: shell.FieldList, Value: "A,B",
		Help: "print these fields as columns, a row for each MAD or each record of a table",
	}
)

// nameTimeout bounds the queries by which a sniff finds the nodes that its filter names.
const nameTimeout = 5 * time.Second

var filterFlags = shell.Flags(filterFlag, nodeFlag, namesFlag)

// selection is a pipeline, with the filter and the columns that the flags ask for. Either may be nil.
type selection struct {
	*pipeline.Pipeline
	filter  *filter.Filter
	columns *filter.Columns
}

// choose gives a pipeline its filter, and its names if they are from a file.
func choose(c *shell.Call, p *selection) error {
	session := c.Names
	options := filter.Options{
		Catalog: c.Catalog, ShowKeys: c.Options.ShowKeys,
		Names: func() *names.Directory { return cmp.Or(p.Names, session) }, Fabric: p.Pipeline,
	}
	conditions, err := selectingFlags(c, options)
	if err != nil {
		return err
	}
	if len(conditions) > 0 {
		if p.filter, err = filter.Compile("("+strings.Join(conditions, ") && (")+")", options); err != nil {
			return shell.Usagef("%w", err)
		}
		p.Match = p.filter.Match
		p.Unanswered = p.filter.NeedsUnanswered()
		p.MatchesNames = len(p.namedNodes()) > 0
		p.Finally = p.noteUnknownNodes
	}
	// In a command that lists, --fields picks keys of the rows.
	if fieldsFlag.Given(c) && !c.Command.Lists {
		if len(fieldsFlag.List(c)) == 0 || verboseFlag.Get(c) || hexFlag.Get(c) || writeFlag.Given(c) ||
			viewFlag.Given(c) {
			return shell.Usagef("--fields takes names between commas, and prints those alone: " +
				"it cannot go with -V, -x, -w or --view")
		}
		if p.columns, err = filter.CompileColumns(fieldsFlag.List(c), options); err != nil {
			return shell.Usagef("--fields: %w", err)
		}
		p.Unanswered = p.Unanswered || p.columns.NeedsUnanswered()
	}
	if namesFlag.Given(c) {
		if p.Names, err = savedNames(c, namesFlag.Get(c)); err != nil {
			return fmt.Errorf("--names: %w", err)
		}
	}
	return nil
}

// selectingFlags returns each flag that selects frames as an expression, checked alone so that an error
// points into what was typed.
func selectingFlags(c *shell.Call, options filter.Options) ([]string, error) {
	var all []string
	add := func(flag, condition string) error {
		if _, err := filter.Compile(condition, options); err != nil && flag == "-Y" {
			return shell.Usagef("-Y: %w", err)
		} else if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return shell.Usagef("%s: %s", flag, reason)
		}
		if strings.TrimSpace(condition) != "" {
			all = append(all, condition)
		}
		return nil
	}
	for _, text := range filterFlag.Values(c) {
		if err := add("-Y", text); err != nil {
			return nil, err
		}
	}
	for _, flag := range []shell.TextFlag{nodeFlag, attrFlag, connectionFlag, frameFlag} {
		values := flag.List(c)
		switch {
		case flag.Name == nodeFlag.Name:
			var err error
			if values, err = nodeWords(c); err != nil {
				return nil, err
			}
		case flag.Name == attrFlag.Name && isSniff(c):
			continue // its source tests --attr
		}
		choices := text.Each(values, func(value string) string { return filter.EqualTo(flag.Name, value) })
		if err := add("--"+flag.Name, strings.Join(choices, " || ")); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// withoutFlags returns the call as if some flags had not been given.
func withoutFlags(c *shell.Call, flags ...shell.TextFlag) *shell.Call {
	bare := *c
	bare.Flags = maps.Clone(c.Flags)
	for _, flag := range flags {
		delete(bare.Flags, flag.Name)
	}
	return &bare
}

func isSniff(c *shell.Call) bool { return c.Command.Flag(tapFlag.Name) != nil }

// namedNodes returns the names that the filter uses for nodes.
func (p *selection) namedNodes() []string {
	if p.filter == nil {
		return nil
	}
	return p.filter.Nodes()
}

// findNodes asks the fabric for the nodes that a sniff's filter names. One that it cannot find may yet show
// in the traffic.
func findNodes(ctx context.Context, c *shell.Call, p *selection) {
	if namesFlag.Given(c) || interfaceFlag.Given(c) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	for _, name := range p.namedNodes() {
		if node, _ := names.ParseNode(name); !node.IsRole() && !c.Names.Knows(node) {
			if fabric, err := c.Open(ctx); err == nil {
				_, _ = fabric.EndPorts(ctx)
			}
			return
		}
	}
}

func (p *selection) noteUnknownNodes() {
	var unknown []string
	for _, name := range p.namedNodes() {
		unknown = append(unknown, p.Names.Unknown(name)...)
	}
	if len(unknown) > 3 {
		p.Notice(fmt.Sprintf("no node is known by %d of the names, so nothing matched them: %s",
			len(unknown), strings.Join(text.Truncate(unknown, shell.MaxProblemLines), ", ")))
		return
	}
	for _, name := range unknown {
		if node, _ := names.ParseNode(name); node.IsRole() {
			p.Notice(fmt.Sprintf("the capture does not show which port is %s, so nothing matched that: "+
				"give its LID", name))
		} else {
			p.Notice(fmt.Sprintf("no node is known as %q, so nothing matched that%s", name,
				cmp.Or(text.Hint(name, p.Names.All()),
					"; give its LID, or take names from a saved fabric with --names FILE")))
		}
	}
}

// savedNames returns a directory of its own, since the file may be of another fabric than the session's.
func savedNames(c *shell.Call, path string) (*names.Directory, error) {
	directory := c.Names.Fresh()
	saved, fabricErr := topology.ReadFile(path)
	if fabricErr != nil {
		mapped, notices, err := topology.ReadNameMap(path)
		if err != nil || len(mapped) == 0 || len(notices) > len(mapped) {
			return nil, fabricErr
		}
		c.Notices(notices)
		return directory.WithMap(mapped), nil
	}
	c.Notices(saved.Notices)
	fabric.TeachSaved(saved, directory)
	return directory, nil
}

// useOwnNames gives a pipeline names of its own. A file may be of another fabric, where the same LIDs are
// other nodes'.
func useOwnNames(c *shell.Call, p *selection) {
	if p.Names == c.Names {
		p.Names = c.Names.Fresh()
	}
}

func (p *selection) needsNames() bool { return p.filter != nil && p.filter.NeedsNames() }

// learnFileNames lets a filter know a node from the first frame on, if the files can be read twice.
func learnFileNames(ctx context.Context, p *selection, files []string) {
	if !p.needsNames() || slices.Contains(files, "-") || slices.ContainsFunc(files, isPipe) {
		return
	}
	if input, err := pipeline.Open(ctx, files, pipeline.InputOptions{Notice: func(string) {}}); err == nil {
		p.LookAhead(ctx, input)
	}
}

// columnPrinter is the consumer for --fields.
type columnPrinter struct {
	*selection
	sink    render.Sink
	inWords bool
}

func (c columnPrinter) Take(f *frame.Frame) error {
	if c.Context != nil {
		return c.columns.Emit(c.sink, f, nil, c.inWords)
	}
	return c.columns.Emit(c.sink, f, c.filter, c.inWords)
}

// Flush holds back a file's rows, so that their columns line up.
func (c columnPrinter) Flush() error {
	if !c.Live && !c.IsPiped() {
		return nil
	}
	return c.sink.Flush()
}

const filtersHelp = `A filter (-Y) reads like Wireshark's, and Tab completes it:
  attr == PathRecord && DLID == 24     any attribute's field; also PathRecord.DLID
  class == CM || status != 0           also: and, or, not, eq, ne, lt, le, gt, ge
  lid in {22, 30..39}                  lid, gid and node mean either end
  node == host-a, src == self          a node's name, GUID or GID; self; sm
  Rate < 100 || MTU <= 1024            rates and MTUs compare by what they mean
  NodeDescription contains "host"      matches takes a regular expression
  CapabilityMask & IsSM                bits, by name or number
  unanswered || retry || latency > 5ms
  Port[73] == 0, data[0:2] == de:ad    a list's element, as decode numbers it; bytes
  SLID == DLID, time > 10:39:48        field against field; a time of day
  summary contains "no records"        the MAD's whole line
A listing takes the same over its JSON keys: links -Y 'rate_gbps < 400' --sort -lid
The packet's own addresses are in lower case (slid, dlid, sl); DLID is a record's.
A table matches if any one record does, and a request only on what it asks for.
Every MAD has: frame time class method attr mod tid status request response`

// nodeWords returns what --node names. A list stays whole, since only the capture can show whether it is
// one node's name, but its addresses are words of their own.
func nodeWords(c *shell.Call) ([]string, error) {
	var words []string
	for _, value := range nodeFlag.Values(c) {
		text, err := c.TargetText(value)
		if err != nil {
			return nil, err
		}
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			words = append(words, line)
			if !names.IsList(line) || query.IsAddress(line) {
				continue
			}
			members, err := names.Expand(line)
			if errors.Is(err, names.ErrTooMany) {
				return nil, shell.Usagef("--node: %w", err)
			}
			for _, member := range members {
				if query.IsAddress(member) {
					words = append(words, member)
				}
			}
		}
		if len(words) > maxRuns {
			return nil, shell.Usagef("--node takes at most %d lines and addresses", maxRuns)
		}
	}
	return words, nil
}
