package commands

import (
	"context"

	"madsh/decode"
	"madsh/internal/fabric/query"
	"madsh/internal/shell"
)

// routeEnd finds where the route to a target ends in this subnet.
func routeEnd(ctx context.Context, c *shell.Call, fabric *shell.Fabric, target string) (query.Dest, error) {
	dest, err := fabric.ResolveGlobal(ctx, target)
	if dest.IsRemote() {
		c.Notice("%s is in another subnet: this goes only as far as its router, at LID %d", dest.GID, dest.LID)
		dest.GID = decode.GID{}
	}
	return dest, err
}

// WantsNames reports whether to send queries whose only use is a name.
func WantsNames(c *shell.Call) bool { return c.ForPeople() && !c.Options.NoNames }

// Describe returns a destination with its node's name, such as "LID 22 (host-a)".
// The node should have just answered, for it may be asked its name.
func Describe(ctx context.Context, c *shell.Call, fabric *shell.Fabric, dest query.Dest) string {
	name := c.Names.LID(dest.LID)
	if WantsNames(c) || name != "" && query.IsForWrite(ctx) {
		name = fabric.NameOf(ctx, dest)
	}
	if name == "" || dest.IsRemote() {
		return dest.String()
	}
	return dest.String() + " (" + name + ")"
}
