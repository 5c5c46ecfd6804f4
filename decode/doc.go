// Package decode reads and writes InfiniBand management datagrams (MADs).
//
// All attributes are described in one table. To read a MAD, ask a [Catalog] for its [Attribute], get a
// [View] of the MAD's bytes from the attribute, and ask the view for the [Value] of a [Field]. A view
// does not copy the bytes. Look a field up once, and use it with any view of the same [Layout].
//
// A value has a number, as on the wire, and may have "words": its meaning, such as "2048 bytes" for
// MTU code 4. Reading a value and appending its words do not allocate.
//
// If a MAD's class, attribute, version or vendor is not in the catalog, it has no attribute, and none is
// guessed. Its headers and bytes can still be read.
//
// [Value.Uint] reads zero where a value is not [Present]. [Value.Number] returns an error instead, and so does
// [Value.Count], which also knows the units, limits and capabilities of counters. A field of another layout is
// [Foreign], and never reads as a number.
//
// MADs, views and values print with fmt, encoding/json and log/slog in the shell's words. Keys are hidden unless a
// view is [View.Revealed]. A MAD alone knows only the [Builtin] attributes' keys.
//
// A view shares its MAD's bytes, and a reader of captures reuses its own: clone a MAD that you keep.
//
// Offsets and widths are in bits from the most significant bit of the first
// byte, as the InfiniBand specification counts them.
package decode
