package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"madsh/capture"
	"madsh/internal/model/names"
	"madsh/internal/model/topology"
	"madsh/internal/pipeline"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render/frame"
	"madsh/internal/text"
)

// namePatience bounds the queries by which a sniff finds the nodes that its filter names.
const namePatience = 5 * time.Second

func filterFlags() []Flag {
	return []Flag{
		{Name: "filter", Short: "Y", Kind: Filter, Value: "FILTER", Help: "select the MADs for which this holds, as in 'attr == PathRecord && DLID == 24'; see help filters"},
		{Name: "node", Kind: Target, Value: "NODE", Help: "select the MADs to or from this node, and paths that start or end at it; self is the capturing host"},
		{Name: "names", Kind: File, Value: "FILE", Help: "take nodes' names from a saved fabric (discover, ibnetdiscover) or a name map"},
	}
}

var fieldsFlag = Flag{Name: "fields", Kind: FieldList, Value: "A,B", Help: "print these fields as columns, a row for each MAD or each record of a table"}

// selection is what the flags ask of a stream of frames.
type selection struct {
	filter  *filter.Filter
	columns *filter.Columns
}

// choose gives a pipeline its filter, and its names if they are from a file.
func (c *Call) choose(p *pipeline.Pipeline) error {
	session := c.Names
	options := filter.Options{Catalog: c.Catalog, ShowKeys: c.Options.ShowKeys, Names: func() *names.Directory { return cmp.Or(p.Names, session) }}
	conditions, err := c.selectingFlags(options)
	if err != nil {
		return err
	}
	if len(conditions) > 0 {
		if c.selection.filter, err = filter.Compile("("+strings.Join(conditions, ") && (")+")", options); err != nil {
			return Usagef("%w", err)
		}
		p.Match = c.selection.filter.Match
		p.RulesOut = c.selection.filter.RulesOut
		p.Unanswered = c.selection.filter.NeedsUnanswered()
		p.MatchesNames = len(c.namedNodes()) > 0
		p.Finally = func() { c.noteUnknownNodes(p) }
	}
	if c.Given("fields") {
		if len(c.List("fields")) == 0 || c.On("verbose") || c.On("hex") || c.Given("write") || c.Given("view") {
			return Usagef("--fields takes names between commas, and prints those alone: it cannot go with -V, -x, -w or --view")
		}
		if c.selection.columns, err = filter.CompileColumns(c.List("fields"), options); err != nil {
			return Usagef("--fields: %w", err)
		}
		p.Unanswered = p.Unanswered || c.selection.columns.NeedsUnanswered()
	}
	if c.Given("names") {
		if p.Names, err = c.savedNames(c.Text("names")); err != nil {
			return fmt.Errorf("--names: %w", err)
		}
	} else if c.Command.Flag("tap") != nil && !c.Given("interface") {
		c.findNodes()
	}
	return nil
}

// selectingFlags returns each flag that selects frames as an expression, checked alone so that an error points into what was typed.
func (c *Call) selectingFlags(options filter.Options) ([]string, error) {
	var all []string
	add := func(flag, condition string) error {
		if _, err := filter.Compile(condition, options); err != nil && flag == "-Y" {
			return Usagef("-Y: %w", err)
		} else if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return Usagef("%s: %s", flag, reason)
		}
		if strings.TrimSpace(condition) != "" {
			all = append(all, condition)
		}
		return nil
	}
	for _, text := range c.Flags["filter"] {
		if err := add("-Y", text); err != nil {
			return nil, err
		}
	}
	flags := map[string][]string{"node": c.Flags["node"], "connection": c.List("connection"), "frame": c.List("frame")}
	if c.Command.Flag("tap") == nil { // a sniff's source tests --attr itself
		flags["attr"] = c.List("attr")
	}
	for _, name := range []string{"node", "attr", "connection", "frame"} {
		var choices []string
		for _, value := range flags[name] {
			choices = append(choices, equalTo(name, value))
		}
		if err := add("--"+name, strings.Join(choices, " || ")); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// equalTo returns the expression for one value of a flag.
func equalTo(flag, value string) string {
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	switch _, err := parseNumber(value); {
	case flag == "connection":
		return "commid == " + quoted
	case flag != "node":
		return flag + " == " + quoted
	case err == nil && len(value) < 16:
		return fmt.Sprintf("lid == %s || PathRecord.SLID == %[1]s || PathRecord.DLID == %[1]s", value)
	}
	return fmt.Sprintf("node == %s || PathRecord.SLID == %[1]s || PathRecord.DLID == %[1]s || PathRecord.SGID == %[1]s || PathRecord.DGID == %[1]s", quoted)
}

// namedNodes returns the names that the filter uses for nodes.
func (c *Call) namedNodes() []string {
	if c.selection.filter == nil {
		return nil
	}
	return c.selection.filter.Nodes()
}

// findNodes asks the fabric for the nodes that a sniff's filter names. One that it cannot find may yet show in the traffic.
func (c *Call) findNodes() {
	ctx, cancel := context.WithTimeout(context.Background(), namePatience)
	defer cancel()
	for _, name := range c.namedNodes() {
		if node, _ := names.ParseNode(name); !node.IsRole() && !c.Names.Knows(node) {
			if fabric, err := c.Open(); err == nil {
				_, _ = fabric.EndPorts(ctx)
			}
			return
		}
	}
}

func (c *Call) noteUnknownNodes(p *pipeline.Pipeline) {
	for _, name := range c.namedNodes() {
		switch node, _ := names.ParseNode(name); {
		case p.Notice == nil || p.Names.Knows(node):
		case node.IsRole():
			p.Notice(fmt.Sprintf("the capture does not show which port is %s, so nothing matched that: give its LID", name))
		default:
			p.Notice(fmt.Sprintf("no node is known as %q, so nothing matched that%s", name,
				cmp.Or(text.Hint(name, p.Names.All()), "; give its LID, or take names from a saved fabric with --names FILE")))
		}
	}
}

// savedNames returns a directory of its own, since the file may be of another fabric than the session's.
func (c *Call) savedNames(path string) (*names.Directory, error) {
	directory := c.Names.Fresh()
	fabric, fabricErr := topology.ReadFile(path)
	if fabricErr != nil {
		mapped, notices, err := topology.ReadNameMap(path)
		if err != nil || len(mapped) == 0 || len(notices) > len(mapped) {
			return nil, fabricErr
		}
		c.notices(notices)
		return directory.WithMap(mapped), nil
	}
	c.notices(fabric.Notices)
	for _, node := range fabric.Nodes {
		directory.AddNode(node.GUID, node.Description)
		for i := range node.Ports {
			if port := &node.Ports[i]; port.EndPort() == port {
				directory.AddPort(node.GUID, port.GUID, port.LID, port.LMC)
			}
		}
	}
	return directory, nil
}

// leaveSessionNames gives a pipeline names of its own. A file may be of another fabric, where the same LIDs are other nodes'.
func (c *Call) leaveSessionNames(p *pipeline.Pipeline) {
	if p.Names == c.Names {
		p.Names = c.Names.Fresh()
	}
}

// learnNames reads a source once beforehand, so that a filter knows a node by its name from the first frame on.
func (c *Call) learnNames(ctx context.Context, p *pipeline.Pipeline, source capture.Source) {
	first := pipeline.Pipeline{Source: source, Catalog: p.Catalog, Names: p.Names, Match: func(*capture.Frame) bool { return false }}
	_ = first.Run(ctx, pipeline.ConsumerFunc(nil)) // the second reading meets any error again
}

// learnFileNames is [Call.learnNames] for files that can be read twice.
func (c *Call) learnFileNames(ctx context.Context, p *pipeline.Pipeline, files []string) {
	if len(c.namedNodes()) == 0 || slices.Contains(files, "-") || slices.ContainsFunc(files, isPipe) {
		return
	}
	if input, err := pipeline.Open(ctx, files, pipeline.InputOptions{Notice: func(string) {}}); err == nil {
		c.learnNames(ctx, p, input)
	}
}

// columnPrinter is the consumer for --fields.
type columnPrinter struct {
	*Call
	inWords, isAwaited bool
}

func (c columnPrinter) Take(f *frame.Frame) error {
	return c.selection.columns.Emit(c.Sink, f, c.selection.filter, c.inWords)
}

// Flush leaves a file's rows to gather, so that their columns line up.
func (c columnPrinter) Flush() error {
	if !c.isAwaited {
		return nil
	}
	return c.Sink.Flush()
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
The packet's own addresses are in lower case (slid, dlid, sl); DLID is a record's.
A table matches if any one record does, and a request only on what it asks for.
Every MAD has: frame time class method attr mod tid status request response`
