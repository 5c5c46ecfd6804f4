// Package request turns the Field=value terms that a user types into MADs: a query of a node's agent,
// a request to the SA, or any MAD at all. It prints nothing. The rules for a Set are in package change.
package request

import (
	"context"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/model"
	"madsh/internal/text"
)

// Term is a name=value word. Op is '=', '<' or '>'.
type Term struct {
	Name  string
	Op    byte
	Value string
}

func (term Term) number(bits int) (uint64, error) {
	n, err := text.ParseUint(term.Value)
	if err != nil || term.Op != '=' || n>>bits != 0 {
		return 0, query.Refusef("%s takes = and a number from 0 to %d", term.Name, uint64(1)<<bits-1)
	}
	return n, nil
}

// Builder makes MADs from terms.
type Builder struct {
	// Open returns the fabric's resolver. It is called only when a value names a node.
	Open func(context.Context) (*query.Resolver, error)
	// ShowKeys lets results and descriptions show keys.
	ShowKeys bool
}

// Reveal returns a view that shows its keys, if the user asked to see them.
func (b Builder) Reveal(view decode.View) decode.View {
	if b.ShowKeys {
		return view.Revealed()
	}
	return view
}

// Store parses a term's value into a field. A LID, GID or GUID may be given as any target.
func (b Builder) Store(ctx context.Context, value decode.Value, word string) error {
	parseErr := value.Set(word)
	if parseErr == nil {
		return nil
	}
	refusal := query.Refusef("%w", parseErr)
	kind := value.Field().Kind()
	_, notNumber := text.ParseUint(word)
	mayBeTarget := kind == decode.KindGID || notNumber != nil && (kind == decode.KindLID || kind == decode.KindGUID)
	if word == "" || value.IsList() || !mayBeTarget {
		return refusal
	}
	resolver, err := b.Open(ctx)
	if err != nil {
		return err
	}
	dest, err := resolver.Resolve(ctx, word)
	if err != nil {
		return err
	}
	switch kind {
	case decode.KindLID:
		dest, err = query.ByLID(ctx, resolver.Client, dest)
		value.SetUint(uint64(dest.LID))
	case decode.KindGID:
		var gid decode.GID
		gid, err = query.GIDOf(ctx, resolver.Client, dest)
		value.SetBytes(gid[:])
	default:
		var node model.Identity
		node, err = query.LookUpNode(ctx, resolver.Client, dest)
		switch value.Field().Name() {
		case "NodeGUID":
			value.SetUint(uint64(node.GUID))
		case "PortGUID", "GUID":
			value.SetUint(uint64(node.PortGUID))
		default:
			return refusal
		}
	}
	return err
}
