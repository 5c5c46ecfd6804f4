package commands

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/render"
	"madsh/internal/shell"
	"madsh/internal/transport/replay"
	"madsh/umad"
)

var fullFlag = shell.SwitchFlag{Name: "verbose", Short: "V", Help: "every field on a line of its own, zeros too"}

const conditionsHelp = `Naming a field sets its bit in the component mask. MTU, Rate and PacketLifeTime
also take < and >, and the value "best". A LID, GID or GUID may be any target, as
in DLID=host-b. "help ATTR" lists the fields, and mod=N sets the modifier.
A read gives only the records that match, even where the SA ignores a condition.`

func saCommands() []*shell.Command {
	command := func(verb, summary string, shape shell.Shape, method decode.Method, examples ...string) *shell.Command {
		return &shell.Command{
			Name: "sa " + verb, Group: shell.Queries, Summary: summary, Help: conditionsHelp, Examples: examples,
			Args: []shell.Arg{{Name: "ATTR", Kind: shell.Attribute}}, Terms: "[Field=value...]", Class: decode.ClassSA,
			Flags: shell.Flags(fullFlag, answerHexFlag), Returns: shape, Lists: verb == "get" || verb == "table",
			Run: func(ctx context.Context, c *shell.Call) error { return runSA(ctx, c, method) },
		}
	}
	set := command("set", "create or change an SA record, such as a multicast membership", shell.One, decode.MethodSet,
		"!sa set MCMemberRecord MGID=ff12:401b:ffff::ffff:ffff PortGID=self JoinState=1")
	set.MoreTerms = shell.FieldTerms
	return []*shell.Command{
		command("get", "ask the SA for the one record that matches", shell.One, decode.MethodGet,
			"sa get PathRecord SLID=22 DLID=24", "sa get PR SGID=self DGID=host-b 'MTU>1024'"),
		command("table", "ask the SA for all the records that match", shell.Many, decode.MethodGetTable,
			"sa table NodeRecord", "sa table LinkRecord FromLID=2", "sa table PathRecord SLID=23 'Rate>2.5'"),
		set,
		command("delete", "delete an SA record", shell.One, decode.MethodDelete,
			"!sa delete MCMemberRecord MGID=ff12:401b:ffff::ffff:ffff PortGID=self JoinState=1"),
	}
}

func runSA(ctx context.Context, c *shell.Call, method decode.Method) error {
	attr, err := c.Attribute(decode.ClassSA, c.Args[0])
	if err != nil {
		return err
	}
	isWrite := method == decode.MethodSet || method == decode.MethodDelete
	if isWrite {
		ctx = query.ForWrite(ctx)
	}
	asTable := method == decode.MethodGetTable
	q, err := builder(c.Session).SA(ctx, attr, method, c.Terms)
	if err != nil {
		return err
	}
	fabric, err := c.Open(ctx)
	if err != nil {
		return err
	}
	if port := fabric.Client.Port(); port.Ethernet {
		return fmt.Errorf("%s is an Ethernet port, and RoCE has no SA: `sniff -i INTERFACE` shows its connections",
			port.Name())
	}
	asked := builder(c.Session).Conditions(q)
	if isWrite {
		change := fmt.Sprintf("%s a %s at the SA: %s", strings.ToLower(method.String()), attr.Name(), asked)
		if ctx, err = fabric.Client.Permit(ctx, change); err != nil {
			return err
		}
	}
	found, err := askSA(ctx, c, fabric, q, isWrite)
	records := found.Records
	if emitErr := emitRecords(ctx, c, fabric, found, asTable); emitErr != nil {
		return emitErr
	}
	noteOmissions(c, found)
	switch {
	case errors.Is(err, umad.ErrIncomplete) && !errors.Is(err, replay.ErrNotRecorded):
		return fmt.Errorf("%w\nOnly %s came whole: add conditions to make the table smaller",
			err, render.Count(len(records), "record"))
	case err != nil:
		return errors.Join(err, q.DiagnoseJoin(ctx, fabric.Client, err))
	case len(records) > 0:
		return nil
	case asTable:
		c.Notice("no records: the SA has no %s with %s", attr.Name(), asked)
		return nil
	}
	return fmt.Errorf("no records: the SA has no %s with %s%s", attr.Name(), asked, noRecordsHint[attr.Name()])
}

// askSA sends a write as it is. A read falls back on the request as it was typed, if a recording has
// that one and lacks those that madsh would send.
func askSA(ctx context.Context, c *shell.Call, fabric *shell.Fabric, q query.SA, isWrite bool) (query.Found, error) {
	if isWrite {
		return q.Send(ctx, fabric.Client)
	}
	found, err := q.Find(ctx, fabric.Client)
	if !errors.Is(err, replay.ErrNotRecorded) {
		return found, err
	}
	asTyped, typedErr := q.Send(ctx, fabric.Client)
	if errors.Is(typedErr, replay.ErrNotRecorded) {
		return found, err
	}
	c.Notice("the recording has only the SA's own answer, " +
		"so it is unknown whether the SA applied each condition rightly")
	return asTyped, typedErr
}

// noteOmissions says what the SA left out of its records, and what madsh left out of the SA's answer.
func noteOmissions(c *shell.Call, found query.Found) {
	// A script would hear this for every query of a loop.
	if !c.IsPrinted() {
		return
	}
	if len(found.Hidden) > 0 && len(found.Records) > 0 {
		c.Notice("the SA hid %s: it gives zeros to a request without the SA key (--sm-key)",
			strings.Join(found.Hidden, ", "))
	}
	if len(found.Ignored) > 0 {
		c.Notice("the SA ignores %s here, so madsh left out the records that do not match; "+
			"`mad` shows the SA's own answer",
			strings.Join(found.Ignored, ", "))
	}
}

var noRecordsHint = map[string]string{"PathRecord": "; `path SRC DST` looks for the reason"}

func emitRecords(ctx context.Context, c *shell.Call, fabric *shell.Fabric, found query.Found, asTable bool) error {
	records := found.Records
	if len(records) == 0 {
		return nil
	}
	if wantsNames(c) && (records[0].Layout().Name() != "NodeRecord" || c.Names.HasMap()) {
		fabric.LearnLIDs(ctx, lidsIn(records))
	}
	record := render.Record{Full: fullFlag.Get(c), TID: found.TID, Latency: found.Latency}
	if asTable && !record.Full {
		record.Columns = render.Columns(records)
	}
	return emitEach(c, records, func(view decode.View) render.Item {
		record.View = c.Reveal(view)
		return withHex(c, record)
	})
}

// lidsIn returns the ports' LIDs that some records of one layout mention.
func lidsIn(records []decode.View) (lids []decode.LID) {
	leaves := records[0].Layout().Leaves()
	for _, record := range records {
		for _, f := range leaves {
			if f.Kind() == decode.KindLID && f.Count() == 0 && f.Name() != "LinearFDBTop" {
				lids = append(lids, decode.LID(record.Uint(f)))
			}
		}
	}
	return lids
}
