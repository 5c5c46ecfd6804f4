// Package packed recognises compressed files that madsh does not unpack.
package packed

import (
	"bytes"
	"fmt"
)

// Check returns an error that says how to unpack a file, if its first bytes show that it is packed.
// Callers unpack gzip themselves first, if they take it.
func Check(head []byte) error {
	if len(head) >= 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY" {
		return advise("bzip2", "bzcat")
	}
	for _, format := range [...]struct{ magic, name, command string }{
		{"\x28\xb5\x2f\xfd", "zstd", "zstdcat"}, {"\xfd7zXZ\x00", "xz", "xzcat"},
		{"\x04\x22\x4d\x18", "lz4", "lz4cat"}, {"PK\x03\x04", "zip", "unzip -p"},
	} {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return advise(format.name, format.command)
		}
	}
	return nil
}

func advise(name, command string) error {
	return fmt.Errorf("the file is packed with %s: unpack it with %s, into a file or a pipe", name, command)
}
