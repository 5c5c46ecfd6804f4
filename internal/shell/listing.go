package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"madsh/internal/model/names"
	"madsh/internal/pipeline/filter"
	"madsh/internal/render"
	"madsh/internal/text"
)

var (
	rowFilterFlag = TextFlag{
		Name: "filter", Short: "Y", Kind: Filter, Value: "FILTER",
		Help: "list only the rows for which this holds, by their JSON keys; see help filters",
	}
	rowFieldsFlag = TextFlag{
		Name: "fields", Kind: FieldList, Value: "A,B", Help: "print only these JSON keys, as columns",
	}
	rowSortFlag = TextFlag{
		Name: "sort", Kind: FieldList, Value: "KEY,...", Help: "sort by these JSON keys; -KEY is descending",
	}
)

// AddListingFlags gives -Y, --fields and --sort to each command that Lists. A flag that a command has already keeps
// its meaning, and a live [Stream] is not sorted.
func AddListingFlags(commands []*Command) []*Command {
	for _, c := range commands {
		for _, flag := range Flags(rowFilterFlag, rowFieldsFlag, rowSortFlag) {
			isLive := c.Returns == Stream && !c.streamsFiles()
			if c.Lists && c.Flag(flag.Name) == nil && (!isLive || flag.Name != rowSortFlag.Name) {
				c.Flags = append(slices.Clip(c.Flags), flag)
			}
		}
	}
	return commands
}

// streamsFiles is true of a stream that ends with its input, so that its rows can be one batch.
func (c *Command) streamsFiles() bool {
	return c.Returns == Stream && c.ArgAt(0) != nil && c.ArgAt(0).Kind == File
}

// hasListingFlag is false if the command's flag of that name is its own.
func (c *Call) hasListingFlag(flag TextFlag) bool {
	return flag.Given(c) && c.Command.Flag(flag.Name).Help == flag.Help
}

// WantsEveryRow reports whether rows are filtered, sorted or cut to some keys, so that none may be folded away.
func (c *Call) WantsEveryRow() bool {
	return slices.ContainsFunc([]TextFlag{rowFilterFlag, rowFieldsFlag, rowSortFlag}, c.hasListingFlag)
}

// listingSink holds a command's items until it ends or waits, and passes on the rows that the flags ask for.
type listingSink struct {
	render.Sink
	listing     *filter.Listing
	call        *Call
	isSorted    bool
	held        []render.Item
	rows, shown int
	err         error
}

// runListing runs a command with a [listingSink] round its own sink.
func (c *Call) runListing(ctx context.Context) error {
	listing, err := c.newListing()
	if err != nil {
		return Usagef("%w", err)
	}
	sink := &listingSink{Sink: c.Sink, listing: listing, call: c, isSorted: c.hasListingFlag(rowSortFlag)}
	isFiltered := c.hasListingFlag(rowFilterFlag)
	if isFiltered && c.Command.Returns == One {
		c.AsList()
	}
	c.Sink = sink
	c.listing = sink
	err = c.Command.Run(ctx, c)
	c.Sink = sink.Sink
	c.listing = nil
	if sink.rows+len(sink.held) == 0 && err != nil {
		return err
	}
	if sink.release() != nil {
		return sink.err
	}
	if !listing.HasKeys() && c.IsPrinted() {
		c.Notice("there are no rows, so the keys in -Y, --fields and --sort were not checked")
	}
	for _, name := range listing.Nodes() {
		if node, _ := names.ParseNode(name); !c.Names.Knows(node) {
			c.Notice("no node is known as %q, so nothing matched that%s", name, text.Hint(name, c.Names.All()))
		}
	}
	if sink.shown == sink.rows {
		return err
	}
	noteErr := c.Note(func(p *render.Printer) {
		p.Line(render.Plainf("-Y selects %s of %s. Any totals, and the exit status, are of them all.",
			render.Grouped(sink.shown), render.Count(sink.rows, "row")).As(render.Faint))
	}, render.Key("rows", render.Int(sink.rows)), render.Key("selected", render.Int(sink.shown)))
	return cmp.Or(err, noteErr)
}

func (c *Call) newListing() (*filter.Listing, error) {
	var filters []string
	if c.hasListingFlag(rowFilterFlag) {
		filters = rowFilterFlag.Values(c)
	}
	lists := map[string][]string{}
	for _, flag := range []TextFlag{rowFieldsFlag, rowSortFlag} {
		if !c.hasListingFlag(flag) {
			continue
		}
		lists[flag.Name] = flag.List(c)
		if len(lists[flag.Name]) == 0 {
			return nil, fmt.Errorf("--%s takes keys between commas, which --json shows", flag.Name)
		}
	}
	listing, err := filter.NewListing(filters, lists[rowFieldsFlag.Name], lists[rowSortFlag.Name], filter.Options{
		Catalog: c.Catalog, ShowKeys: c.Options.ShowKeys, Names: func() *names.Directory { return c.Names },
	})
	if err != nil {
		return nil, err
	}
	listing.Declare(c.Command.Keys...)
	if arg := c.Command.ArgAt(0); arg != nil && arg.Kind == Attribute {
		// The command itself says what is wrong with an attribute's name.
		if attr, err := c.Attribute(c.Command.Class, c.Arg(0)); err == nil {
			listing.Declare("attr")
			listing.DeclareLayout(attr.Layout)
		}
	}
	listing.DeclareChoices(c.Command.Choices)
	if c.Command.HasOnlyKeys {
		_, _, err = listing.Apply(nil)
	}
	return listing, err
}

// Emit holds an item.
func (s *listingSink) Emit(item render.Item) error {
	s.held = append(s.held, item)
	return s.err
}

// Flush ends a batch, such as one round of a watch. Each batch is sorted by itself.
func (s *listingSink) Flush() error {
	if !s.call.Command.streamsFiles() && slices.ContainsFunc(s.held, isRow) && s.release() != nil {
		return s.err
	}
	return errors.Join(s.err, s.Sink.Flush())
}

func isRow(item render.Item) bool { return !render.IsNote(item) }

// release passes on what is held. Notes keep their places among the rows, but follow rows that are sorted.
func (s *listingSink) release() error {
	held := s.held
	s.held = nil
	if s.err != nil {
		return s.err
	}
	rows := slices.DeleteFunc(slices.Clone(held), render.IsNote)
	chosen, positions, err := s.listing.Apply(rows)
	if err != nil {
		s.err = Usagef("%w", err)
		return s.err
	}
	s.rows += len(rows)
	s.shown += len(chosen)
	passed := 0
	for _, item := range held {
		if !isRow(item) {
			s.pass(item)
			continue
		}
		passed++
		for len(chosen) > 0 && (s.isSorted || positions[0] < passed) {
			s.pass(chosen[0])
			chosen = chosen[1:]
			positions = positions[1:]
		}
	}
	return s.err
}

func (s *listingSink) pass(item render.Item) {
	s.call.keep(item)
	if s.err == nil {
		s.err = s.Sink.Emit(item)
	}
}

// ownSink returns the sink that the call was given, without a listing round it.
func (c *Call) ownSink() render.Sink {
	if c.listing != nil {
		return c.listing.Sink
	}
	return c.Sink
}
