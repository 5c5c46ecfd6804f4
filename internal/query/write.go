package query

import "context"

type writeKey struct{}

// ForWrite returns the context in which to resolve everything that a write
// names: its target, and any node given as a field's value. In it, part of a
// name is refused, and the node found is asked who it is.
func ForWrite(ctx context.Context) context.Context { return context.WithValue(ctx, writeKey{}, true) }

// IsForWrite reports whether a context came from [ForWrite].
func IsForWrite(ctx context.Context) bool { return ctx.Value(writeKey{}) != nil }
